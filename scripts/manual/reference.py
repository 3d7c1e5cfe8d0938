"""Generate the manual's reference pages from the JSON Schemas, the command line and the docstrings."""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from typer.main import get_command

import report
from report import cli
from report.language import Translator
from report.render.wording.metrics import METRICS, metric_name
from report.tasks.registry import all_tasks
from scripts.manual import DOCS, ROOT

Schema = dict[str, Any]

_CONFIG_INTRODUCTION = """\
# Config

A config is a TOML file. Paths in it are relative to that file. An unknown key is an error, and all errors are listed
at once. This page has every key. To learn what they are for, start with the [tutorial](../tutorial.md) and the guides.
[`config.schema.json`](../../schemas/config.schema.json) gives an editor the same information, for completion.

A *duration* is a whole number of hours, days, weeks or years: `"36h"`, `"35d"`, `"6w"` or `"3y"`.
[Expressions](expressions.md) have their own page. A *table* is a TOML table of further keys, and a linked one has its
own section here. Words that the documents print, such as a title or a label, may be a table with a text for each
language. An *option* is a model or a baseline, and the [glossary](../glossary.md) has the other terms.
"""
_RESULTS_INTRODUCTION = """\
# Results

Every build writes its results to `results.json`. In Python, `Build.results` has the same keys as attributes.
This page has every key, and so does [`results.schema.json`](../../schemas/results.schema.json).
[The archive](archive.md#resultsjson) says which keys matter most, and describes the other files of a build.

Start at the top level, and follow the links: each kind of record has its own section. *Development rows* are the
training data and the validation folds, which is to say the rows that are not held out for the test.
"""
_METRICS_INTRODUCTION = """\
# Metrics

These are the built-in metrics, by the names that [gates](gates-and-mail.md#gates) and `results.json` use.
[Your own metric](../guides/extensions.md#metrics) needs another name.
"""
_COMMANDS_INTRODUCTION = """\
# Commands

`model-report COMMAND --help` prints the same information. A command's result goes to standard output. For `build`
that is the build's folder; the advice, the progress and any errors go to standard error.
[Scheduling](../guides/scheduling.md#exit-codes) lists the exit codes.
"""
_PYTHON_INTRODUCTION = """\
# Python API

Only the names on this page are public. [From a notebook](../guides/notebook.md) shows them in use.
"""
_TASK_NAMES = {"estimate": "judged by a loss"}
_TYPE_NAMES = {"string": "text", "integer": "whole number", "boolean": "true or false", "number": "number"}
_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_SECTIONS_THAT_LIST = ("Parameters", "Attributes", "Returns", "Raises")
_EVERY_STUDY = "Every study"
_EVERY_ROW_STUDY = "Every study but a forecast"


class _ConfigTable(NamedTuple):
    """The section of the config's page for one class of keys."""

    heading: str
    """It names the key under which a user writes the table."""
    extends: str | None = None
    """A class whose keys this one has too, so that they are not listed again."""


# By the name of the class, in the order of the page.
_CONFIG_TABLES = {
    "Source": _ConfigTable("`data`"),
    "ModelKeys": _ConfigTable("`models` and `baselines`"),
    "RunningCost": _ConfigTable("`running_cost`"),
    "ClassCosts": _ConfigTable("`costs` of a classification"),
    "ErrorCosts": _ConfigTable("`costs` of a regression or a forecast"),
    "ActionCosts": _ConfigTable("`costs` of an experiment"),
    "Tweedie": _ConfigTable("`loss` as a Tweedie deviance"),
    "RowRate": _ConfigTable("`volume` and limits in a unit of time"),
    "Limits": _ConfigTable("`limits`"),
    "BatchKeys": _ConfigTable("`limits.batch`"),
    "BatchCount": _ConfigTable("`limits` in each batch"),
    "ClassScenario": _ConfigTable("`scenarios` of a classification", extends="ClassCosts"),
    "ErrorScenario": _ConfigTable("`scenarios` of a regression or a forecast", extends="ErrorCosts"),
    "ActionScenario": _ConfigTable("`scenarios` of an experiment", extends="ActionCosts"),
    "ExtraCost": _ConfigTable("`extra_cost`"),
    "ValidationKeys": _ConfigTable("`validation`"),
    "PeriodKeys": _ConfigTable("`period`"),
    "TimeToEventKeys": _ConfigTable("`target` as an event within some time"),
    "ClassCountKeys": _ConfigTable("`target` as two counts"),
    "EventKeys": _ConfigTable("`events`"),
    "Windows": _ConfigTable("`validation` of a forecast"),
    "Derive": _ConfigTable("`derive`"),
    "Totals": _ConfigTable("`totals`"),
    "Backtest": _ConfigTable("`forecasts`", extends="Source"),
    "NounKeys": _ConfigTable("`unit` and `positive_unit`"),
    "MetricKeys": _ConfigTable("`metrics`"),
    "CheckKeys": _ConfigTable("`checks`"),
    "FunctionKeys": _ConfigTable("`exhibits`"),
    "Gates": _ConfigTable("`gates`"),
    "Bounds": _ConfigTable("Bounds of a gate"),
    "FindingGates": _ConfigTable("`gates.findings`"),
    "OptionGates": _ConfigTable("`gates.incumbent`"),
    "ChallengerGates": _ConfigTable("`gates.challenger`"),
    "StyleKeys": _ConfigTable("`style`"),
    "AuditKeys": _ConfigTable("`audit`"),
    "Mail": _ConfigTable("`mail`"),
    "Signing": _ConfigTable("`signing`"),
}


def generate_pages() -> dict[Path, str]:
    """Return the text of each generated page, by its path."""
    parts_by_name = {
        "config": [_CONFIG_INTRODUCTION, *_describe_config(_read_schema("config"))],
        "results": [_RESULTS_INTRODUCTION, *_describe_results(_read_schema("results"))],
        "metrics": [_METRICS_INTRODUCTION, _describe_metrics()],
        "commands": [_COMMANDS_INTRODUCTION, *_describe_commands()],
        "python": [_PYTHON_INTRODUCTION, *_describe_api()],
    }
    notice = "<!-- `make manual` generates this page from the code. Change the docstrings, and not this file. -->"
    pages = {}
    for name, parts in parts_by_name.items():
        text = "\n\n".join(part.strip() for part in [notice, *parts] if part)
        pages[DOCS / "reference" / f"{name}.md"] = re.sub(r"docs/([\w/-]+\.md)", _link_to_page, text) + "\n"
    return pages


def _link_to_page(path: re.Match[str]) -> str:
    """Return a link in place of a page's path in a docstring."""
    title = re.search(r"^# (.*)", (DOCS / path[1]).read_text("utf-8"), re.MULTILINE)
    assert title, f"{path[0]} has no title"
    return f"[{title[1]}](../{path[1]})"


def _table(headers: list[str], rows: list[list[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in [headers, *rows]]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|" + "---|" * len(headers), *lines[1:]])


def _link(text: str, heading: str) -> str:
    """Return a link to a heading on the same page."""
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[{text}](#{anchor})"


# The config and the results


def _read_schema(name: str) -> Schema:
    return json.loads((ROOT / "schemas" / f"{name}.schema.json").read_bytes())


def _referenced_names(schema: object) -> list[str]:
    """Return the names of the definitions that a schema refers to, in order."""
    return list(dict.fromkeys(re.findall(r'"\$ref": "#/\$defs/([^"]+)"', json.dumps(schema))))


def _describe_type(schema: Schema, links: dict[str, str]) -> str:
    """Return the values that a schema allows, in words. `links` has the link to each definition."""
    if "$ref" in schema:
        return links[schema["$ref"].rpartition("/")[2]]
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        described = [_describe_type(option, links) for option in alternatives if option.get("type") != "null"]
        if len(described) > 1 and described[1] == f"list of {described[0]}":
            described[1] = "a list of these"
        return " or ".join(dict.fromkeys(described))
    if "const" in schema or "enum" in schema:
        return ", ".join(f"`{json.dumps(value)}`" for value in schema.get("enum", [schema.get("const")]))
    if schema.get("type") == "array":
        items = schema.get("items") or next(iter(schema.get("prefixItems", ())), None)
        return f"list of {_describe_part(items, links)}" if items else "list"
    if schema.get("type") == "object":
        # The key's meaning explains a table of plain values better than its type could.
        values = schema.get("additionalProperties")
        return f"{_describe_part(values, links)} by name" if _referenced_names(values) else "table"
    return _TYPE_NAMES.get(schema.get("type"), "any value")


def _describe_part(schema: Schema, links: dict[str, str]) -> str:
    """Return the type of the entries of a list or a table, in brackets if there are several."""
    described = _describe_type(schema, links)
    return f"({described})" if "anyOf" in schema and " or " in described else described


def _describe_meaning(schema: Schema, definitions: Schema) -> str:
    """Return a key's own description or, failing that, the opening of that of the table that it holds."""
    inherited = [definitions[name].get("description", "") for name in _referenced_names(schema)]
    return schema.get("description") or next(iter(inherited), "").partition("\n\n")[0]


def _describe_results(schema: Schema) -> Iterator[str]:
    """Yield a section for the top level of results.json, and one for each kind of record, the main ones first."""
    definitions = schema["$defs"]
    links = {name: _link(name, name) for name in definitions}
    leading_records = {name: definitions[name] for name in ("Study", "Advice", "Verdict", "Option", "Estimate")}
    for name, record in {"Top level": schema, **leading_records, **definitions}.items():
        rows = [
            [f"`{key}`", _describe_type(value, links), _describe_meaning(value, definitions)]
            for key, value in record.get("properties", {}).items()
        ]
        yield from (f"## {name}", record.get("description", ""), _table(["key", "holds", "meaning"], rows))


def _describe_config(schema: Schema) -> Iterator[str]:
    """Yield a section for the top level, those for the studies, and then one for each further table of keys."""
    definitions = schema["$defs"]
    study_names = _referenced_names(schema["properties"]["studies"])
    if unlisted := definitions.keys() - {*study_names, *_CONFIG_TABLES}:
        raise LookupError(f"add {', '.join(sorted(unlisted))} to _CONFIG_TABLES in {__file__}")

    links = dict.fromkeys(study_names, _link("table", _EVERY_STUDY))
    links |= {name: _link("table", table.heading) for name, table in _CONFIG_TABLES.items()}
    tables = {"Top level": schema | {"description": "These keys stand at the top of the file."}}
    tables |= _study_tables([definitions[name] for name in study_names])
    for name, (heading, extends) in _CONFIG_TABLES.items():
        tables[heading] = definitions[name]
        if extends:
            tables[heading] = _without_keys(
                definitions[name], definitions[extends]["properties"], headings=[_CONFIG_TABLES[extends].heading]
            )

    for heading, table in tables.items():
        rows = [
            [
                f"`{key}`",
                _describe_type(value, links),
                _describe_default(value, is_required=key in table.get("required", ())),
                _describe_meaning(value, definitions),
            ]
            for key, value in table["properties"].items()
        ]
        yield from (f"## {heading}", table.get("description", ""), _table(["key", "takes", "default", "meaning"], rows))


def _study_tables(studies: list[Schema]) -> dict[str, Schema]:
    """Return the tables of the studies' keys, by heading. The keys that the kinds of study share are listed once."""
    studies_by_kind = {study["properties"]["kind"]["const"]: study for study in studies}
    common_keys = _shared_keys(studies)
    row_keys = _shared_keys([study for kind, study in studies_by_kind.items() if kind != "forecast"])
    tables = {
        _EVERY_STUDY: {
            "description": "A study is a `[studies.<id>]` table. It also needs `kind` and `target`, which are listed "
            "under each kind of study below.",
            "properties": common_keys,
            "required": studies[0]["required"],
        },
        _EVERY_ROW_STUDY: {"properties": {key: value for key, value in row_keys.items() if key not in common_keys}},
    }
    for kind, study in studies_by_kind.items():
        if kind == "forecast":
            table = _without_keys(study, common_keys, headings=[_EVERY_STUDY])
        else:
            table = _without_keys(study, row_keys, headings=[_EVERY_STUDY, _EVERY_ROW_STUDY])
        tables[f"{kind.capitalize()} study"] = table
    return tables


def _shared_keys(tables: list[Schema]) -> Schema:
    """Return the keys that are the same in all of these tables."""
    return {
        key: value
        for key, value in tables[0]["properties"].items()
        if all(table["properties"].get(key) == value for table in tables)
    }


def _without_keys(table: Schema, keys: Schema, *, headings: list[str]) -> Schema:
    """Return a table without the keys that are listed under other headings, to which its description then points."""
    links = " and ".join(_link(heading, heading) for heading in headings)
    return table | {
        "description": f"{table['description']}\n\nIt takes the keys under {links}, and these:",
        "properties": {key: value for key, value in table["properties"].items() if key not in keys},
    }


def _describe_default(schema: Schema, *, is_required: bool) -> str:
    if is_required:
        return "required"
    default = schema.get("default")
    return "" if default is None or isinstance(default, dict) or default == [] else f"`{json.dumps(default)}`"


# The metrics


def _describe_metrics() -> str:
    """Return a table of every metric that a gate can name, with the tasks that have it."""
    say = Translator("en", "EUR")
    tasks_by_metric: dict[str, list[str]] = {}
    for task in all_tasks():
        for key in task.metric_names:
            tasks_by_metric.setdefault(key, []).append(_TASK_NAMES.get(task.name, task.name.replace("_", " ")))
    rows = []
    for key, tasks in tasks_by_metric.items():
        question = say(METRICS[key].question) if key in METRICS else ""
        rows.append([f"`{key}`", metric_name(key, say), question, ", ".join(dict.fromkeys(tasks))])
    return _table(["key", "name in the report", "what it tells", "tasks"], rows)


# The commands


def _describe_commands() -> Iterator[str]:
    """Yield a section for each command, with its usage, its help and its options."""
    for name, command in get_command(cli.app).commands.items():
        arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
        usage = ["model-report", name, *(argument.metavar or argument.name.upper() for argument in arguments)]
        if len(arguments) < len(command.params):
            usage.append("[OPTIONS]")
        rows = [[f"`{_parameter_usage(parameter)}`", _parameter_help(parameter)] for parameter in command.params]
        yield from (f"## {name}", f"`{' '.join(usage)}`", inspect.cleandoc(command.help))
        yield _table(["argument or option", "meaning"], rows)


def _parameter_usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    if parameter.is_flag:
        return parameter.opts[0]
    return f"{parameter.opts[0]} {parameter.metavar or parameter.name.upper()}"


def _parameter_help(parameter: Any) -> str:
    text = re.sub(r"\s*\[default: (.*)\]", r" The default is \1.", parameter.help or "")
    if parameter.param_type_name == "option" and parameter.required:
        return f"{text} It is required."
    if parameter.param_type_name == "option" and parameter.default and "The default is" not in text:
        return f"{text} The default is `{parameter.default}`."
    return text


# The Python API


def _describe_api() -> Iterator[str]:
    """Yield a section for each public name, with one for each method of `Build`. Functions come first."""
    members = {name: getattr(report, name) for name in report.__all__}
    for name, member in sorted(members.items(), key=lambda entry: (inspect.isclass(entry[1]), entry[0])):
        yield f"## class report.{name}" if inspect.isclass(member) else f"## report.{name}()"
        yield from _describe_docstring(member)
        if member is report.Build:
            for method_name, method in vars(member).items():
                if inspect.isfunction(method) and not method_name.startswith("_"):
                    yield f"### Build.{method_name}()"
                    yield from _describe_docstring(method)


def _describe_docstring(member: object) -> Iterator[str]:
    """Yield a docstring in NumPy's style as Markdown."""
    docstring = inspect.getdoc(member) or ""
    opening, *headings_and_bodies = _SECTION_HEADING.split(docstring)
    yield opening
    for heading, body in zip(headings_and_bodies[::2], headings_and_bodies[1::2], strict=True):
        yield f"**{heading}**"
        if heading in _SECTIONS_THAT_LIST:
            entries = re.findall(r"^(\S.*)\n((?:[ \t].*\n?|\n)*)", body + "\n", re.MULTILINE)
            yield "\n".join(_describe_entry(term, meaning) for term, meaning in entries)
        elif heading == "See Also":
            entries = re.findall(r"^(\S+) : (.*(?:\n[ \t].*)*)", body, re.MULTILINE)
            yield "\n".join(_describe_entry(name, meaning) for name, meaning in entries)
        elif heading == "Examples":
            lead_in, prompt, session = textwrap.dedent(body).partition(">>>")
            yield from (lead_in, f"```pycon\n{prompt}{session.rstrip()}\n```")
        else:
            yield body


def _describe_entry(term: str, meaning: str) -> str:
    name, _, type_name = term.partition(" : ")
    return f"- `{name}`{f' ({type_name})' if type_name else ''}: {' '.join(meaning.split())}"
