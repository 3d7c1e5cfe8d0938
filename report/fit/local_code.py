"""The user's own modules, which lie beside the config."""

import ast
import hashlib
import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

from report.config.report import Config, home


def _files(folder: Path, module: str) -> list[Path]:
    top = module.partition(".")[0]
    if not top.isidentifier() or top == __name__.partition(".")[0]:
        return []
    return sorted([*folder.glob(f"{top}.py"), *(folder / top).rglob("*.py")])


def digests(folder: Path, modules: Iterable[str]) -> dict[str, str]:
    """The SHA-256 of these modules' files under `folder`, and of those that they import. Nothing is run."""
    found: dict[str, str] = {}
    waiting = [file for module in modules for file in _files(folder, module)]
    while waiting:
        file = waiting.pop()
        name = file.relative_to(folder).as_posix()
        if name in found:
            continue
        source = file.read_bytes()
        found[name] = hashlib.sha256(source).hexdigest()
        with suppress(SyntaxError, ValueError):  # Importing it names the fault.
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Import):
                    waiting += [file for alias in node.names for file in _files(folder, alias.name)]
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    waiting += _files(folder, node.module)
    return dict(sorted(found.items()))


def config_digests(config: Config) -> dict[str, str]:
    """Of all the local modules that the config's models name."""
    estimators = [model.estimator for study in config.studies.values() for model in study.options.values()]
    return digests(home(config), [path for path in estimators if isinstance(path, str)])


def loaded(folder: Path) -> list[ModuleType]:
    """The modules in use that were imported from `folder` itself, and not from an environment inside it."""
    tops = {entry.name.removesuffix(".py") for entry in folder.iterdir()} - {__name__.partition(".")[0]}
    return [
        module
        for name, module in list(sys.modules.items())
        if (top := name.partition(".")[0]) in tops
        and (file := getattr(module, "__file__", None))
        and (Path(file) == folder / f"{top}.py" or Path(file).is_relative_to(folder / top))
    ]


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Let the modules in `folder` be imported, then forget them, so that a later build sees their files afresh."""
    before, bytecode = set(sys.modules), sys.dont_write_bytecode
    # Last, so that a stray random.py hides no library. Bytecode is dated to the second and could hide an edit.
    sys.path.append(str(folder))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = bytecode
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(str(folder))]
        for module in loaded(folder):
            if module.__name__ not in before:
                sys.modules.pop(module.__name__, None)
