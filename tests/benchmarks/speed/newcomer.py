"""A newcomer's path, `init` and then `build`, and the cost of its decisions beside those of an analyst's script."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from tests.benchmarks.speed import analyst
from tests.benchmarks.speed.processes import measured

SCRIPT = Path(analyst.__file__)
_COMMAND = (sys.executable, "-m", "report")
_COSTS = f"costs = {{ false_positive = {analyst.FALSE_POSITIVE_COST}, false_negative = {analyst.FALSE_NEGATIVE_COST} }}"


def first_config(table):
    """Have `init` write a config beside the table, add the costs, and return its path."""
    config = table.with_suffix(".toml")
    config.unlink(missing_ok=True)
    measured(*_COMMAND, "init", table, "--target", "y", "--no-input", "--output", config)
    config.write_text(_with_study_line(config, _COSTS))
    return config


def cost_of_build(config, fresh_table):
    """Return the cost per row of the decisions that the build's chosen model makes for the fresh rows."""
    keeping_config = config.with_stem(f"{config.stem}-kept")
    keeping_config.write_text(_with_study_line(config, "keep_model = true"))
    with TemporaryDirectory(dir=config.parent) as output:
        measured(*_COMMAND, "build", keeping_config, "--output", output, "--format", "pdf", "--no-cache")
        (build,) = Path(output).glob("*/latest")
        model = json.loads((build / "results.json").read_bytes())["studies"]["y"]["verdict"]["model"]
        file = Path(output, "decisions.csv")
        measured(*_COMMAND, "apply", build, fresh_table, "--option", model, "--keep", "y", "--trust", "--output", file)
        decisions = pd.read_csv(file)
    return analyst.mean_cost(decisions["y"], decisions["decision"] == "act")


def cost_of_script(table, fresh_table):
    """Return the cost per row of the decisions that the script's model makes for the fresh rows."""
    return float(subprocess.check_output([sys.executable, SCRIPT, table, fresh_table]))


def _with_study_line(config, line):
    before, header, after = config.read_text().partition("[studies.y]\n")
    assert header, f"{config} has no study y"
    return f"{before}{header}{line}\n{after}"
