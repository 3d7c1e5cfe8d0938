"""What a build is made from: the config and the house style as they are archived, and the software."""

import json
import math
import os
import platform
import subprocess
import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from report.archive.manifest import Git, Machine, Sources, sha256
from report.config import secrets
from report.config.extensions import FunctionKeys
from report.config.model import ModelKeys
from report.config.report import ReportKeys, config_file_of, keys_from_defaults, user_code_folder
from report.config.secrets import MASK
from report.config.source import FrameType
from report.config.study import StudyKeys
from report.data.sources import fingerprint_source
from report.errors import InputError
from report.models.dependencies import hash_local_modules, installed_versions
from report.models.saved import hash_saved_model
from report.portability import file_name_key, is_device_name
from report.results.report import InputFingerprint, Style

# A judgement: a shorter password may well be a word that the config needs, and masking it would spoil the config.
_MIN_MASKED_LENGTH = 8
# A judgement: a large repository has time to answer, and a git that hangs does not stop the build.
_GIT_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Provenance:
    """The config and house style of a build, ready to be archived, and the hashes of its sources."""

    files: dict[str, bytes]
    """The content of the config and of the house style's files, by their paths in the build."""
    style: Style
    """The house style, which names the archived copies of its files."""
    sources: Sources


def collect_provenance(config: ReportKeys, *, formats: Collection[str], signing_key: str | None) -> Provenance:
    """Return the provenance of a build of this config.

    `formats` are those of the documents, and `signing_key` is the SHA-256 of the certificate that will sign them.
    """
    config_name, config_text = _config_file(config)
    config_content = mask_secrets(config_text, config).encode()
    style, style_files = _archive_style(config)
    sources = Sources(
        config=sha256(config_content),
        code=hash_local_modules([*_estimator_sources(config), *_extension_sources(config)], user_code_folder(config)),
        style={name: sha256(content) for name, content in style_files.items()},
        signing_key=signing_key,
        formats=sorted(formats),
    )
    return Provenance({config_name: config_content} | style_files, style, sources)


def config_models(config: ReportKeys) -> list[ModelKeys]:
    """Return the config of every model and baseline, in all studies."""
    return [model for study_config in config.studies.values() for model in study_config.options.values()]


def _config_file(config: ReportKeys) -> tuple[str, str]:
    """Return the name and text of the archived config: the user's TOML, or JSON for a config made in Python."""
    toml_origin = config_file_of(config)
    if toml_origin:
        _, toml_text = toml_origin
        return "config.toml", toml_text
    return "config.json", json.dumps(_to_json_value(config), indent=1, ensure_ascii=False) + "\n"


def _estimator_sources(config: ReportKeys) -> list[str]:
    """Return where each estimator is defined: its import path or, if it is an object, the name of its module."""
    names = []
    for model in config_models(config):
        estimator = model.estimator
        name = estimator if isinstance(estimator, str) else getattr(estimator, "__module__", None)
        if name:
            names.append(name)
    return names


def _extension_sources(config: ReportKeys) -> list[str]:
    """Return where each of the user's own metrics, checks and exhibits is defined."""
    return [keys.module for study_config in config.studies.values() for keys in study_config.extensions]


def _archive_style(config: ReportKeys) -> tuple[Style, dict[str, bytes]]:
    """Return the house style as it is archived, and the content of its files by their paths in the build.

    The files get fixed names, since two of the user's may have the same name.
    """
    files: dict[str, bytes] = {}

    def add_file(file: Path, name: str) -> str:
        archived_path = f"style/{name}"
        files[archived_path] = file.read_bytes()
        return archived_path

    style = config.style
    archived_paths = {
        "logo": add_file(style.logo, f"logo{style.logo.suffix.lower()}") if style.logo else None,
        "css": add_file(style.css, "style.css") if style.css else None,
        "translations": add_file(style.translations, "translations.po") if style.translations else None,
        "templates": [add_file(file, f"template-{number}.html") for number, file in enumerate(style.templates, 1)],
    }
    return Style(**dict(style) | archived_paths), files


def mask_secrets(text: str, config: ReportKeys) -> str:
    """Return the text with the values of the config's secret environment variables masked.

    A secret belongs in the environment, but a comment or an estimator's error message may hold a copy.
    """
    for variable in _secret_variables(config):
        secret = os.environ.get(variable, "")
        if len(secret) >= _MIN_MASKED_LENGTH:
            text = text.replace(secret, MASK)
    return text


def _secret_variables(config: ReportKeys) -> list[str]:
    """Return the names of the environment variables from which the config takes secrets."""
    names = [section.password_env for section in (config.mail, config.signing) if section]
    if config.mail:
        names.append(config.mail.token_env)
    for study_config in config.studies.values():
        names += [source.url_env for source in study_config.table_sources]
    for model in config_models(config):
        names += secrets.referenced_variables(model.params)
    return [name for name in names if name]


def archiving_problems(config: ReportKeys) -> Iterator[str]:
    """Yield a sentence for each reason why the config cannot be archived: unusable ids, or a secret written in it."""
    yield from _file_name_problems(config)

    # The defaults that a study takes are checked with that study, below.
    used_defaults = {key for keys in keys_from_defaults(config).values() for key in keys}
    unused_defaults = config.defaults.keys() - used_defaults
    unused_options = {key: config.defaults[key] for key in unused_defaults & {"models", "baselines"}}
    for key in secrets.literal_secret_keys(unused_options):
        yield (
            f"defaults.{key}: this looks like a secret, which would be archived with the config. "
            "No study uses it, so remove it."
        )

    for study_name, study_config in config.studies.items():
        for option_name, model in study_config.options.items():
            for key in secrets.literal_secret_keys({"params": model.params, "search": model.search}):
                yield (
                    f"studies.{study_name}.{study_config.option_key(option_name)}.{key}: this looks like a secret, "
                    "which would be archived and printed with the config. "
                    'Put it in an environment variable, and write { env = "NAME" } in its place under params.'
                )


def _file_name_problems(config: ReportKeys) -> Iterator[str]:
    """Yield a sentence for each id that would name a file or a folder of the archive, and cannot."""
    if len({name.casefold() for name in config.studies}) < len(config.studies):
        yield "studies: two ids differ only in letter case, so their files would collide on some disks. Rename one."

    id_by_key = {"name": config.name}
    for study_name, study_config in config.studies.items():
        prefix = f"studies.{study_name}"
        id_by_key[prefix] = study_name
        option_by_file: dict[str, str] = {}
        for option in _options_with_files(study_config):
            key = f"{prefix}.{study_config.option_key(option)}"
            id_by_key[key] = option
            namesake = option_by_file.setdefault(file_name_key(option), option)
            if namesake != option:
                yield f"{key}: keep_model would save it in the same file as {namesake!r} on this system. Rename one."
    for key, name in id_by_key.items():
        if is_device_name(name):
            yield f"{key}: Windows keeps {name!r} for a device, so it cannot name a file. Choose another id."


def _options_with_files(study_config: StudyKeys) -> list[str]:
    """Return the ids of the options that `keep_model` may save."""
    if not getattr(study_config, "keep_model", False):
        return []
    return [option for option, model in study_config.options.items() if not (model.column or model.rule)]


def _to_json_value(value: Any) -> Any:
    """Return a config, or a value in it, as JSON data. Only the keys that the user gave are included."""
    if isinstance(value, FunctionKeys):
        return _extension_to_json(value)
    if isinstance(value, BaseModel):
        return {key: _to_json_value(child) for key, child in value if key in value.model_fields_set}
    if isinstance(value, FrameType):
        return {"library": value.library, "n_columns": value.n_columns}
    if isinstance(value, Mapping):
        return {str(key): _to_json_value(child) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(child) for child in value]
    return _to_json_leaf(value)


def _extension_to_json(keys: FunctionKeys) -> dict[str, Any]:
    """Return the keys of an extension as JSON data.

    Its function runs in this process, so it need not be picklable. But then nothing shows that it is unchanged, so it
    gets a mark that no other build has.
    """
    try:
        function = _to_json_leaf(keys.function)
    except InputError:
        function = {"object": f"{keys.module}.{keys.function_name}", "unpicklable": uuid.uuid4().hex}
    return keys.model_dump(exclude_unset=True, exclude={"function"}) | {"function": function}


def _to_json_leaf(value: Any) -> Any:
    """Return a single value as JSON data. An arbitrary object becomes its qualified name and a hash."""
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, timedelta):
        return f"{value / timedelta(hours=1):.12g}h"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value

    class_or_function = value if hasattr(value, "__qualname__") else type(value)
    description = {"object": f"{class_or_function.__module__}.{class_or_function.__qualname__}"}
    # A DataFrame's hash is among the study's inputs instead, so that new data is not taken for a new config.
    is_data_frame = hasattr(value, "iloc")
    if not is_data_frame:
        description["sha256"] = _pickle_sha256(value)
    return description


def _pickle_sha256(value: object) -> str:
    import cloudpickle

    try:
        return sha256(cloudpickle.dumps(value))
    except Exception as error:  # Pickling can raise anything.
        raise InputError(
            f"a {type(value).__name__} in the config cannot be pickled: {error}. Use an object that can be."
        ) from error


def inputs_are_unchanged(study_config: StudyKeys, archived_inputs: Collection[InputFingerprint]) -> bool:
    """Return whether a study's data and model files are those of an earlier build. Files are hashed; a query is run."""
    try:
        current_hashes = [
            (input_file.name, input_file.sha256)
            for source in study_config.table_sources
            for input_file in fingerprint_source(source)
        ]
        for name in study_config.options_from_files:
            keys = study_config.options[name]
            current_hashes.append((keys.file_name, hash_saved_model(keys)))
    except (InputError, OSError):  # The new build will report the problem, with its key and beside any others.
        return False
    current = [(study_config.public_file_name(name), digest) for name, digest in current_hashes]
    archived = [(input_file.name, input_file.sha256) for input_file in archived_inputs]
    # The order counts, since two files of one name may have changed places.
    return current == archived


def describe_machine(config_folder: Path) -> Machine:
    """Return the versions of Python and its packages, the platform, and the git state of the config's folder."""
    versions = installed_versions()
    return Machine(
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
        packages={name: versions[name] for name in sorted(versions, key=str.lower)},
        git=_git_state(config_folder),
    )


def _git_state(folder: Path) -> Git | None:
    """Return a folder's commit and whether it is modified, or None if it is in no repository or git fails."""

    def run_git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", *arguments]
        process = subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=_GIT_TIMEOUT_SECONDS)
        return process.stdout.decode("latin-1")

    try:
        commit = run_git("rev-parse", "HEAD").strip()
        changed_files = run_git("status", "--porcelain", "-uno", ".")
    except (OSError, subprocess.SubprocessError):
        return None
    return Git(commit=commit, modified=bool(changed_files))
