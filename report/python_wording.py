"""Rewording input errors for a Python call.

Errors are written once, in the words of a config file and of the command line: they start with a dotted key, and their
remedies are lines of TOML or options. `python_wording` puts those into Python's words as an error leaves the API.
Text in quotes, which is the user's own, is left as it is.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from report.errors import InputError

SINGLE_STUDY = "study"
"""The id of the only study of `report.evaluate`."""

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")
# While a message is reworded, each quoted text and each finished dict is set aside behind such a mark.
_MARK = r"\x00\d+\x00"
_INNERMOST_TABLE = re.compile(r"\{ ([^{}]* = [^{}]*) \}")
_TABLE_KEY = re.compile(r"([\w<>]+) = ")
_DOTTED_LINE = re.compile(rf"(?<![\w.])([a-z_]+(?:\.[\w<>]+)+) = ({_MARK}|-?\d+(?:\.\d+)?|True|False|\[[^\]]*\])")
# The keys that remedies mention in passing. A looser pattern would also match a file's name, such as data.csv.
_DOTTED_KEY = re.compile(
    r"\b(data\.(max_rows|missing)|validation\.(test|folds|gap|group|time)|limits\.(flagged|reviewed|batch)"
    r"|costs\.(review|outcome|success_rate))\b"
)

_OPTIONS = (
    (r"--force\b", "force=True"),
    (r"a lower --jobs", "a lower value for the argument jobs"),
    (r"--(option|study|keep|jobs|dask)\b", r"the argument \1"),
    (r", or give a longer --wait", ""),
)
"""Pairs of a pattern and its replacement, for the options of the command line."""
_FILE_PHRASES = (
    (r"a table of keys, as in \{ key = value \}", "a dict"),
    (
        rf"\b(\w+) = ({_MARK})([^.]*) next to path in the config",
        r"\1 = \2\3 to the keys of data, as in data = { \1 = \2 }",
    ),
    (r" under \[studies\.[^\]]*\]", " to the study"),
    (r"(?<=relative to )the config(?: file)?", "the working folder"),
    (r"the config's folder", "the working folder"),
    (r"(?<= = )true\b", "True"),
    (r"(?<= = )false\b|(?<=, or )false(?= for none)", "False"),
    (r"\bof DataFrame\b", "of the frame (counting from 1)"),
    (r"(?<=\bin )DataFrame\b", "the frame"),
    (r"(\bDataFrame: .*) Export the table again\.", r"\1 Check how it was selected."),
    (r"\bDataFrame: ", ""),
)
"""Likewise, for the words of a config file."""
_EVALUATE_PHRASES = (
    (r"^(\w+): this key is required", r"\1: this argument is required"),
    (r"^(\w+): unknown key", r"\1: unknown argument"),
    (r"\bthe (?:study's )?key (where|loss|series|period|incumbent)\b", r"the argument \1"),
    (r"\bthe config\b", "the call"),
)
"""Likewise, where the keys of the only study are the arguments of `evaluate`."""
_NO_DICT = r": it should be a dict"
_REMEDIES = (
    (
        r"studies(\.(kind|data|target))?" + _NO_DICT,
        'Write studies = {"<id>": {"kind": ..., "data": ..., "target": ...}}.',
    ),
    (r"(models|baselines)" + _NO_DICT, 'Write, for example, {"name": model} or {"name": {"column": "score"}}.'),
    (r"(models|baselines)[.\[][^:]*" + _NO_DICT, 'Pass a model, or name a column of predictions: {"column": "score"}.'),
    (
        r"costs" + _NO_DICT,
        'Write, for example, {"false_positive": 5, "false_negative": 30} or {"over": 1, "under": 4}.',
    ),
    (r"(?<!gates\.)metrics" + _NO_DICT, 'Give each a name, as in {"kappa": cohen_kappa_score}.'),
    (r"volume" + _NO_DICT, 'Write, for example, {"count": 3000, "per": "day"}.'),
    (r"limits" + _NO_DICT, 'Write, for example, {"flagged": 0.3}.'),
    (r"validation" + _NO_DICT, 'Write, for example, {"test": 0.25}.'),
    (r"period" + _NO_DICT, 'Write, for example, {"column": "ordered", "every": "month"}.'),
    (r"gates[^:]*" + _NO_DICT, 'Write, for example, gates = {"metrics": {"auc": {"min": 0.8}}}.'),
    (
        r"(target|where|weight|exposure|acted): it should be a valid string",
        "Put the values in a column of the table, and give its name.",
    ),
)
"""Pairs of a pattern and the remedy that is added to a problem that has it. These mistakes are made in Python alone."""
_SCIKIT_LEARN_NAMES = {
    "random_state": "seed = 42",
    "sample_weight": 'weight = "<column>"',
    "test_size": 'validation = {"test": 0.25}',
    "cv": 'validation = {"folds": 5}',
    "groups": 'validation = {"group": "<column>"}',
    "pos_label": 'positive = "<class>"',
}
"""What `evaluate` takes in place of the arguments that scikit-learn's users are used to."""


@contextmanager
def python_wording(*, has_config_file: bool = False, arguments: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Reword the problems of an `InputError` that the block raises. Doing so twice changes nothing more.

    With `has_config_file`, the keys are in a TOML file after all, so only the options are reworded. `arguments` are
    those of `evaluate`, which then take the place of the keys of its only study.
    """
    try:
        yield
    except InputError as error:
        problems = [_reword(problem, has_config_file, arguments) for problem in error.problems]
        raise InputError(*dict.fromkeys(problems)) from error.__cause__


class _Message:
    """A message in which some parts are set aside, so that no replacement touches them."""

    def __init__(self, text: str) -> None:
        self._parts: list[str] = []
        self.text = _QUOTED.sub(lambda match: self.set_aside(match[0]), text.replace("\x00", ""))

    def set_aside(self, part: str) -> str:
        """Return the mark that stands for a part."""
        self._parts.append(self.restore(part))
        return f"\x00{len(self._parts) - 1}\x00"

    def restore(self, text: str) -> str:
        """Return a text with the parts in place of their marks."""
        return re.sub(_MARK, lambda match: self._parts[int(match[0].strip("\x00"))], text)

    def replace_phrases(self, phrases: tuple[tuple[str, str], ...]) -> None:
        for pattern, replacement in phrases:
            self.text = re.sub(pattern, replacement, self.text)


def _reword(problem: str, has_config_file: bool, arguments: Mapping[str, Any] | None) -> str:
    if arguments is not None:
        problem = _name_argument(problem, arguments)
    if not has_config_file:
        problem = re.sub(rf"\b(the )?study ('{SINGLE_STUDY}'|{SINGLE_STUDY}\b)", "the study", problem)
    message = _Message(problem)
    message.replace_phrases(_OPTIONS)
    if not has_config_file:
        message.replace_phrases(_FILE_PHRASES)
        _toml_to_dicts(message)
    if arguments is not None:
        message.replace_phrases(_EVALUATE_PHRASES)
        message.text = _DOTTED_KEY.sub(lambda match: _subscripts(match[0].split(".")), message.text)
    problem = message.restore(message.text)
    return problem if has_config_file else _with_remedy(problem)


def _toml_to_dicts(message: _Message) -> None:
    """Write the message's inline tables and dotted lines, such as `costs.outcome = 1`, as Python's dicts."""

    def table_to_dict(match: re.Match[str]) -> str:
        entries = _TABLE_KEY.sub(r'"\1": ', match[1]).replace(" = ", ": ")  # The other keys have their quotes already.
        return message.set_aside(f"{{{entries}}}")

    def line_to_dict(match: re.Match[str]) -> str:
        argument, *keys = match[1].split(".")
        value = match[2]
        for key in reversed(keys):
            value = f'{{"{key}": {value}}}'
        return f"{argument} = {message.set_aside(value)}"

    while _INNERMOST_TABLE.search(message.text):
        message.text = _INNERMOST_TABLE.sub(table_to_dict, message.text)
    message.text = _DOTTED_LINE.sub(line_to_dict, message.text)


def _with_remedy(problem: str) -> str:
    """Return the problem with the first of `_REMEDIES` that suits its key, unless it has that already."""
    for pattern, remedy in _REMEDIES:
        if re.match(rf"([^:]*\.)?{pattern}", problem):
            return problem if problem.endswith(remedy) else f"{problem} {remedy}"
    return problem


def _name_argument(problem: str, arguments: Mapping[str, Any]) -> str:
    """Return a problem with the argument of `evaluate` in place of the key that it starts with, if it does.

    >>> _name_argument("studies.study.models.v1.2.column: no such column.", {"models": {"v1.2": {}}})
    'models["v1.2"]["column"]: no such column.'
    """
    problem = problem.removeprefix(f"studies.{SINGLE_STUDY}: ")
    is_about_study = problem.startswith(f"studies.{SINGLE_STUDY}.")
    problem = problem.removeprefix(f"studies.{SINGLE_STUDY}.")
    if not (is_about_study or re.match(r"[\w.]+: ", problem)):
        return problem
    steps, sentence = _split_leading_key(problem, arguments)
    if steps == ["data"]:
        steps = ["frame"]
    if sentence.startswith(": unknown key") and len(steps) == 1 and steps[0] in _SCIKIT_LEARN_NAMES:
        sentence = f": unknown key. Write {_SCIKIT_LEARN_NAMES[steps[0]]}."
    return _subscripts(steps) + sentence


def _split_leading_key(problem: str, arguments: Mapping[str, Any]) -> tuple[list[Any], str]:
    """Return the steps of the dotted key that starts a problem, and the rest of the problem.

    The `arguments` tell a dot or a space inside an id, and a position in a list.
    """
    steps: list[Any] = []
    container: Any = arguments
    rest = f".{problem}"
    while re.match(r"\.[^\s.:]", rest):
        known_keys = [str(key) for key in container] if isinstance(container, Mapping) else []
        matching_keys = [key for key in known_keys if re.match(rf"\.{re.escape(key)}[.: ]", rest)]
        step = max(matching_keys, key=len, default=re.split(r"[\s.:]", rest)[1])
        is_position = isinstance(container, list | tuple) and step.isdecimal()
        steps.append(int(step) if is_position else step)
        container = container.get(step) if isinstance(container, Mapping) else None
        rest = rest[len(step) + 1 :]
    return (steps, rest) if steps else ([""], problem)


def _subscripts(steps: list[Any]) -> str:
    """Return a path as Python writes it, such as `models["m"]`."""
    argument, *keys = steps
    return str(argument) + "".join(f"[{key}]" if isinstance(key, int) else f'["{key}"]' for key in keys)
