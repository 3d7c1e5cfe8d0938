"""A user's folder with a small table and its config, and the command line as a function."""

import hashlib
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from report import cli

STUDY = """
[studies.returns]
kind = "classification"
data = "orders.csv"
target = "returned"
costs = { false_positive = 5, false_negative = 30 }
models.vendor = { column = "score", threshold = 0.2 }
"""


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    err: str

    @property
    def folder(self):
        return Path(self.out.splitlines()[-1])


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    argv = ["model-report", *map(str, arguments)]
    with patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as end:
        cli.main()
    return Run(end.value.code, out.getvalue(), err.getvalue())


def orders(count=400, *, seed=0, skill=2.5):
    """`score` ranks the returns well, or with `skill=0` not at all."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=count)
    returned = rng.random(count) < 1 / (1 + np.exp(2.2 - skill * risk))
    score = 1 / (1 + np.exp(2.2 - 2.5 * risk))
    return pd.DataFrame({"risk": risk.round(3), "score": score.round(4), "returned": returned.astype(int)})


class Project:
    def __init__(self, folder, config=STUDY):
        self.folder, self.config, self.output = folder, folder / "shop.toml", folder / "output"
        self.report = self.output / "shop"
        self.write(config)
        self.export(orders())

    def write(self, config):
        self.config.write_text(config, "utf-8")

    def export(self, table, name="orders.csv"):
        table.to_csv(self.folder / name, index=False)

    def arguments(self, *options, formats="json"):
        return ["build", str(self.config), "--output", str(self.output), "--format", formats, "--no-cache", *options]

    def build(self, *options, formats="json", code=0):
        done = run(*self.arguments(*options, formats=formats))
        assert done.code == code, done.err
        return done

    def builds(self):
        return sorted(self.report.glob("[0-9]*"))

    def verifies(self):
        done = run("verify", self.output)
        assert done.code == 0, done.out + done.err
        return done


def read(build, name="results.json"):
    return json.loads((build / name).read_bytes())


def snapshot(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def mend_hashes(build):
    """What anyone who can write to the archive could do after changing a file."""
    manifest = read(build, "manifest.json")
    files = {name: content for name, content in snapshot(build).items() if not name.startswith("manifest.")}
    manifest["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    content = json.dumps(manifest).encode()
    (build / "manifest.json").write_bytes(content)
    (build / "manifest.sha256").write_bytes(f"{hashlib.sha256(content).hexdigest()}  manifest.json\n".encode())


def forge(build, key, change):
    """Pass the value at a dotted key of results.json through `change`, and mend the hashes."""
    node = results = read(build)
    *steps, last = (int(step) if step.lstrip("-").isdigit() else step for step in key.split("."))
    for step in steps:
        node = node[step]
    node[last] = change(node[last])
    (build / "results.json").write_text(json.dumps(results))
    mend_hashes(build)
