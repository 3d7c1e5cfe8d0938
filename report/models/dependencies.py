"""What a model's output depends on besides its data: code, files and libraries. Nothing is imported to find out.

Their hashes show whether a cached result is still valid. `allow_imports_from` makes the user's modules importable.

Each dependency has a key, from which its hash can be taken again: `module:<name>`, `file:<path>` or `packages`.
Throughout, `folder` is the folder of the config, where the user's own modules lie.
"""

import ast
import hashlib
import importlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import distributions
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

_THIS_PACKAGE = __name__.partition(".")[0]
# These top-level modules are not the user's code. The empty name is the parent of a top-level module.
_UNTRACKED_MODULES = frozenset({*sys.stdlib_module_names, "", "__main__", _THIS_PACKAGE})
# Upgrading one of these changes no prediction.
_INSTALLERS = ("pip", "setuptools", "uv", "wheel")
# A longer parameter is taken for text, and is not looked up as a file. This is a judgement, far above ordinary paths.
_MAX_PATH_LENGTH = 1000


# Hashes


def hash_dependencies(keys: Iterable[str], folder: Path) -> dict[str, str]:
    """Return the current SHA-256 of each dependency, by its key."""
    return {key: _hash_dependency(key, folder) for key in sorted(keys)}


def _hash_dependency(key: str, folder: Path) -> str:
    category, _, name = key.partition(":")
    if category == "packages":
        versions = sorted(
            (package, version) for package, version in installed_versions().items() if package not in _INSTALLERS
        )
        return _hash_repr((sys.version, versions))
    if category == "module":
        source_file = _find_source_file(name, folder)
        paths = [] if source_file is None else [source_file]
    else:
        paths = _candidate_paths(name, folder)
    file_hashes = {line for path in paths for line in _hash_files_under(path)}
    return _hash_repr(sorted(file_hashes))


def _hash_repr(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _hash_files_under(path: Path) -> list[str]:
    """Return a line with the relative name and the SHA-256 of a file, or of each readable file in a folder."""
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    lines = []
    for file in files:
        with suppress(OSError), file.open("rb") as stream:
            lines.append(f"{file.relative_to(path).as_posix()} {hashlib.file_digest(stream, 'sha256').hexdigest()}")
    return lines


def hash_local_modules(names: Iterable[str], folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each module in `folder` that some estimators need, by its path from there.

    `names` are the estimators' import paths, as `module:attribute` or `module`.
    """
    files = []
    for module in _with_imported_modules([name.partition(":")[0] for name in names], folder):
        file = _find_source_file(module, folder)
        if file and _is_local_file(file, module, folder):
            files.append(file)
    return {
        file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(files)
    }


# Installed packages


def installed_versions() -> dict[str, str]:
    """Return the version of each installed package.

    The packages are scanned again only once a folder on the import path has changed, as it does with an install.
    """
    folders = [Path(entry).absolute() for entry in sys.path]
    modification_times = tuple((folder, folder.stat().st_mtime_ns) for folder in folders if folder.is_dir())
    return _scan_packages(modification_times)


@lru_cache(maxsize=4)
def _scan_packages(_cache_key: object) -> dict[str, str]:
    versions: dict[str, str] = {}
    for distribution in distributions():
        # `distribution.metadata` parses each package's whole README, which adds a tenth of a second to a build.
        metadata = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
        name = re.search(r"^Name: *(\S+)", metadata, re.MULTILINE)
        version = re.search(r"^Version: *(\S+)", metadata, re.MULTILINE)
        if name and version:
            versions.setdefault(name[1], version[1])  # Python imports the first of two installs of a package.
    return versions


# Files that parameters name


def file_keys(value: Any, folder: Path) -> set[str]:
    """Return the keys of the existing files and folders that a parameter names, at any depth of lists and mappings.

    A folder counts only if it is written as a path, since a plain word may be a folder's name by coincidence.
    """
    if isinstance(value, Mapping):
        return file_keys(list(value.values()), folder)
    if isinstance(value, list | tuple):
        return {key for element in value for key in file_keys(element, folder)}
    if isinstance(value, str | Path) and _names_existing_path(value, folder):
        return {f"file:{value!s}"}
    return set()


def _names_existing_path(value: str | Path, folder: Path) -> bool:
    text = str(value)
    if not 0 < len(text) < _MAX_PATH_LENGTH:
        return False
    is_written_as_path = isinstance(value, Path) or bool(re.search(r"\w[/\\]|[/\\]\w", text))
    with suppress(OSError, ValueError):
        return any(path.is_file() or (is_written_as_path and path.is_dir()) for path in _candidate_paths(text, folder))
    return False


def _candidate_paths(text: str, folder: Path) -> list[Path]:
    """Return the places where the estimator's own code may open a path: from `folder`, or from the working folder."""
    # Unlike `Path.expanduser`, this leaves `~` as it is where there is no such home folder.
    return [folder / text, Path(os.path.expanduser(text))]  # noqa: PTH111


# Modules


def module_keys(modules: Iterable[str], folder: Path) -> set[str]:
    """Return the keys of these modules, and of all that they import."""
    return {f"module:{module}" for module in _with_imported_modules(modules, folder)}


def _with_imported_modules(modules: Iterable[str], folder: Path) -> set[str]:
    """Return these modules, their parent packages and all that they import, from anywhere on the import path.

    The imports of an installed package are not followed, since its version stands for them. The standard library and
    this project are left out.
    """
    visited: set[str] = set()
    to_visit = list(modules)
    while to_visit:
        module = to_visit.pop()
        if module in visited or _top_level_name(module) in _UNTRACKED_MODULES:
            continue
        visited.add(module)
        parent = module.rpartition(".")[0]
        to_visit.append(parent)
        file = _find_source_file(module, folder)
        if file and file.suffix == ".py" and not _is_in_installed_package(file):
            package = module if file.stem == "__init__" else parent
            to_visit += _parse_imports(file, package, folder)
    return visited


def _top_level_name(module: str) -> str:
    return module.partition(".")[0]


def _is_in_installed_package(file: Path) -> bool:
    """Return whether a file is in a package under site-packages. A lone module directly in that folder is not."""
    return any(name in ("site-packages", "dist-packages") for name in file.parts[:-2])


def _is_local_file(file: Path, module: str, folder: Path) -> bool:
    """Return whether a module's file is imported from `folder` itself, and not from an environment inside it."""
    top_level = _top_level_name(module)
    return file == folder / f"{top_level}.py" or file.is_relative_to(folder / top_level)


def _find_source_file(module: str, folder: Path) -> Path | None:
    """Return the file that importing the module would load, without importing it or its parents."""
    top_level, *submodules = module.split(".")
    module_spec = _find_top_level_module(top_level, folder)
    for submodule in submodules:
        if module_spec is None or not module_spec.submodule_search_locations:
            return None
        module_spec = PathFinder.find_spec(submodule, list(module_spec.submodule_search_locations))
    if module_spec and module_spec.origin and module_spec.has_location:
        return Path(module_spec.origin)
    return None


def _find_top_level_module(name: str, folder: Path) -> ModuleSpec | None:
    with suppress(ImportError, ValueError, AttributeError):
        for finder in sys.meta_path:  # An editable install has a finder of its own.
            if module_spec := finder.find_spec(name, None):
                return module_spec
        return PathFinder.find_spec(name, [str(folder)])
    return None


def _parse_imports(file: Path, package: str, folder: Path) -> Iterator[str]:
    """Yield the modules that a source file imports. Its relative imports start from `package`."""
    with suppress(SyntaxError, ValueError, OSError, ImportError):  # Importing the file will report the fault.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from _modules_of_from_import(node, package, folder)
            elif isinstance(node, ast.Call):
                yield from _modules_of_import_call(node)


def _modules_of_from_import(node: ast.ImportFrom, package: str, folder: Path) -> Iterator[str]:
    """Yield the module of `from module import a, b`, and those of the imported names that are modules too."""
    if node.level and not package:  # A relative import cannot work outside a package.
        return
    module = resolve_name("." * node.level + (node.module or ""), package)
    yield module
    for alias in node.names:
        submodule = f"{module}.{alias.name}"
        if _find_source_file(submodule, folder):
            yield submodule


def _modules_of_import_call(node: ast.Call) -> Iterator[str]:
    """Yield the module of a call such as `import_module("name")`, if its name is written out."""
    is_import = ast.unparse(node.func).endswith(("import_module", "__import__"))
    if is_import and node.args and isinstance(node.args[0], ast.Constant):
        yield str(node.args[0].value)


# Importing the user's modules


def loaded_local_modules(folder: Path) -> list[ModuleType]:
    """Return the modules in use that were imported from `folder` itself, and not from an environment inside it."""
    local_names = {entry.name.removesuffix(".py") for entry in folder.iterdir()} - {_THIS_PACKAGE}
    modules = []
    for name, module in list(sys.modules.items()):
        if _top_level_name(name) not in local_names:
            continue
        file = getattr(module, "__file__", None)
        if file and _is_local_file(Path(file), name, folder):
            modules.append(module)
    return modules


@contextmanager
def allow_imports_from(folder: Path) -> Iterator[None]:
    """Let the modules in `folder` be imported, then forget them, so that a later build sees their files afresh."""
    already_imported = set(sys.modules)
    previous_bytecode_setting = sys.dont_write_bytecode
    sys.path.append(str(folder))  # It goes last, so that a user's random.py hides no library.
    sys.dont_write_bytecode = True  # Bytecode is dated to the second, and could hide an edit.
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = previous_bytecode_setting
        last_occurrence = len(sys.path) - 1 - sys.path[::-1].index(str(folder))
        del sys.path[last_occurrence]
        for module in loaded_local_modules(folder):
            if module.__name__ not in already_imported:
                sys.modules.pop(module.__name__, None)
