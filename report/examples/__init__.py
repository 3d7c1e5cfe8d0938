"""The examples of the manual's guides, which `model-report demo --example` copies and builds.

An example is a folder under assets/examples, with a config called report.toml. If it needs made-up data, this package
has a module of the same name, whose function `make_files` returns the further files by their names.
"""

from importlib import import_module
from importlib.util import find_spec

import pandas as pd

from report.errors import InputError, suggest_name
from report.runtime import bundled_folder

CONFIG_NAME = "report.toml"


def list_examples() -> list[str]:
    """Return the names of the examples."""
    return sorted(config.parent.name for config in (bundled_folder("assets") / "examples").glob(f"*/{CONFIG_NAME}"))


def example_files(name: str) -> dict[str, bytes]:
    """Return the content of an example's files, by their paths in its folder."""
    if name not in list_examples():
        raise InputError(f"--example: there is no example called {name!r}. {suggest_name(name, list_examples())}")
    folder = bundled_folder("assets") / "examples" / name
    files = {file.name: file.read_bytes() for file in sorted(folder.iterdir()) if file.is_file()}
    module_name = f"{__name__}.{name.replace('-', '_')}"
    if find_spec(module_name):
        files |= import_module(module_name).make_files()
    return files


def as_csv(table: pd.DataFrame) -> bytes:
    """Return the content of a table's CSV file, which is the same on every platform."""
    return table.to_csv(index=False, lineterminator="\n").encode()
