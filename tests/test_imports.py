"""Imports point one way, including those inside functions, those for type checkers and those written as text."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# A package may import only those before it. docs/architecture.md has the same order.
ORDER = [
    *(
        "limits",
        "errors",
        "python_wording",
        "text",
        "runtime",
        "portability",
        "scratch",
        "console",
        "results",
        "config",
        "data",
        "stats",
    ),
    *("predictions", "language", "dataset", "models", "kept", "planning", "evaluation", "checks", "render", "tasks"),
    *("extensions", "load", "plans", "studies", "archive", "mail", "apply", "starter", "examples", "demo", "overview"),
    *("build_result", "pipeline", "api", "cli", "__main__"),
]
# Shared code calls a task and its presenter, so it may name their base classes in annotations.
INTERFACES = {"report.tasks.base", "report.render.presenter"}
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "report").rglob("*.py")
}


def imported_by(module):
    names = set()
    tree = ast.parse(FILES[module].read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            node.body = [line for line in node.body if getattr(line, "module", None) not in INTERFACES]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {own if (own := f"{node.module}.{alias.name}") in FILES else node.module for alias in node.names}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names |= set(re.findall(r"^(report(?:\.\w+)+)(?::\w+)?$", node.value))
    return names & FILES.keys() - {module}


def test_no_files_import_in_a_circle():
    graph = {module: imported_by(module) for module in FILES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


def test_a_package_imports_only_those_before_it():
    place = {module: ORDER.index(module.split(".")[1]) for module in FILES if module != "report"}
    assert [(one, other) for one in place for other in imported_by(one) if place[other] > place[one]] == []


def test_help_loads_no_library_of_numbers():
    heavy = ("numpy", "pandas", "pydantic", "report.tasks.registry")
    code = f"import sys, report.cli; print([name for name in {heavy} if name in sys.modules])"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == "[]"
    )
