"""Generate the manual's reference pages from the JSON Schemas, the command line and the docstrings."""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

import report
from report import cli
from scripts.manual import DOCS, ROOT

Schema = dict[str, Any]

_CONFIG_INTRODUCTION = """\
# Config

A config is a TOML file. Paths in it are relative to that file. An unknown key is an error, and all errors are listed
at once. This page has every key. To learn what they are for, start with the [tutorial](../tutorial.md) and the guides.
[`config.schema.json`](../../schemas/config.schema.json) gives an editor the same information, for completion.

A *duration* is a whole number of hours, days, weeks or years: `"36h"`, `"35d"`, `"6w"` or `"3y"`.
[Expressions](expressions.md) have their own page.
"""
_RESULTS_INTRODUCTION = """\
# Results

Every build writes its results to `results.json`. In Python, `Build.results` has the same keys as attributes.
This page has every key, and so does [`results.schema.json`](../../schemas/results.schema.json).
[The archive's format](archive.md) describes the other files of a build.
"""
_COMMANDS_INTRODUCTION = """\
# Commands

`model-report COMMAND --help` prints the same information. A command's result goes to standard output, and its
progress and errors to standard error. [Scheduling](../guides/scheduling.md#exit-codes) lists the exit codes.
"""
_PYTHON_INTRODUCTION = """\
# Python API

Only the names on this page are public. [From a notebook](../guides/notebook.md) shows them in use.
"""
_TYPE_NAMES = {"string": "text", "integer": "whole number", "boolean": "true or false", "number": "number"}
_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_SECTIONS_THAT_LIST = ("Parameters", "Attributes", "Returns", "Raises")


def generate_pages() -> dict[Path, str]:
    """Return the text of each generated page, by its path."""
    parts_by_name = {
        "config": [_CONFIG_INTRODUCTION, *_describe_config(_read_schema("config"))],
        "results": [_RESULTS_INTRODUCTION, *_describe_results(_read_schema("results"))],
        "commands": [_COMMANDS_INTRODUCTION, *_describe_commands()],
        "python": [_PYTHON_INTRODUCTION, *_describe_api()],
    }
    notice = "<!-- `make manual` generates this page from the code. Change the docstrings, and not this file. -->"
    return {
        DOCS / "reference" / f"{name}.md": "\n\n".join(part.strip() for part in [notice, *parts] if part) + "\n"
        for name, parts in parts_by_name.items()
    }


def _table(headers: list[str], rows: list[list[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in [headers, *rows]]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|" + "---|" * len(headers), *lines[1:]])


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


# The config and the results


def _read_schema(name: str) -> Schema:
    return json.loads((ROOT / "schemas" / f"{name}.schema.json").read_bytes())


def _referenced_names(schema: object) -> list[str]:
    """Return the names of the definitions that a schema refers to, in order."""
    return list(dict.fromkeys(re.findall(r'"\$ref": "#/\$defs/([^"]+)"', json.dumps(schema))))


def _describe_type(schema: Schema, headings: dict[str, str]) -> str:
    """Return the values that a schema allows, in words. `headings` has the heading of each definition."""
    if "$ref" in schema:
        heading = headings[schema["$ref"].rpartition("/")[2]]
        return f"[{heading}](#{_anchor(heading)})"
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        described = [_describe_type(option, headings) for option in alternatives if option.get("type") != "null"]
        return " or ".join(dict.fromkeys(described))
    if "const" in schema or "enum" in schema:
        return ", ".join(f"`{json.dumps(value)}`" for value in schema.get("enum", [schema.get("const")]))
    if schema.get("type") == "array":
        items = schema.get("items") or next(iter(schema.get("prefixItems", ())), None)
        return f"list of {_describe_type(items, headings)}" if items else "list"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"table of {_describe_type(values, headings)}" if values and isinstance(values, dict) else "table"
    return _TYPE_NAMES.get(schema.get("type"), "any value")


def _describe_meaning(schema: Schema, definitions: Schema) -> str:
    """Return a key's own description or, failing that, the opening of that of the table that it holds."""
    inherited = [definitions[name].get("description", "") for name in _referenced_names(schema)]
    return schema.get("description") or next(iter(inherited), "").partition("\n\n")[0]


def _describe_results(schema: Schema) -> Iterator[str]:
    """Yield a section for the top level of results.json, and then one for each kind of record in it."""
    definitions = schema["$defs"]
    headings = {name: name for name in definitions}
    for name, record in {"Top level": schema, **definitions}.items():
        rows = [
            [f"`{key}`", _describe_type(value, headings), _describe_meaning(value, definitions)]
            for key, value in record.get("properties", {}).items()
        ]
        yield from (f"## {name}", record.get("description", ""), _table(["key", "holds", "meaning"], rows))


def _describe_config(schema: Schema) -> Iterator[str]:
    """Yield a section for each table of keys. The keys that every kind of study has are listed once."""
    definitions = schema["$defs"]
    studies = {name: definitions[name] for name in _referenced_names(schema["properties"]["studies"])}
    first_study, *other_studies = studies.values()
    shared_keys = {
        key: value
        for key, value in first_study["properties"].items()
        if all(study["properties"].get(key) == value for study in other_studies)
    }

    headings = {name: _study_heading(study) for name, study in studies.items()}
    tables = {
        "Top level": schema | {"description": ""},
        "Every study": first_study | {"properties": shared_keys, "description": "Each `[studies.<id>]` has these."},
    }
    for name, study in studies.items():
        own_keys = {key: value for key, value in study["properties"].items() if key not in shared_keys}
        tables[headings[name]] = study | {"properties": own_keys}
    for name in _in_order_of_use(list(tables.values()), definitions):
        if name not in studies:
            headings[name] = _table_heading(name)
            tables[headings[name]] = definitions[name]

    for heading, table in tables.items():
        rows = [
            [
                f"`{key}`",
                _describe_type(value, headings),
                _describe_default(value, is_required=key in table.get("required", ())),
                _describe_meaning(value, definitions),
            ]
            for key, value in table["properties"].items()
        ]
        yield from (f"## {heading}", table.get("description", ""), _table(["key", "takes", "default", "meaning"], rows))


def _in_order_of_use(tables: list[Schema], definitions: Schema) -> list[str]:
    """Return the names of the definitions that these tables lead to, each followed by those that it leads to."""
    names: dict[str, None] = {}

    def visit(table: Schema) -> None:
        for name in _referenced_names(table["properties"]):
            if name not in names:
                names[name] = None
                visit(definitions[name])

    for table in [*tables[1:], tables[0]]:  # The studies' tables come before those of the whole report.
        visit(table)
    return list(names)


def _study_heading(study: Schema) -> str:
    return f"{study['properties']['kind']['const'].capitalize()} study"


def _table_heading(class_name: str) -> str:
    """Return a heading for a class of keys.

    >>> _table_heading("ValidationKeys"), _table_heading("RunningCost")
    ('Validation', 'Running cost')
    """
    return " ".join(re.findall(r"[A-Z][a-z]*", class_name.removesuffix("Keys"))).capitalize()


def _describe_default(schema: Schema, *, is_required: bool) -> str:
    if is_required:
        return "required"
    default = schema.get("default")
    return "" if default is None or isinstance(default, dict) or default == [] else f"`{json.dumps(default)}`"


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
        yield f"## report.{name}{'' if inspect.isclass(member) else '()'}"
        yield from _describe_docstring(member)
        if member is report.Build:
            for method_name, method in vars(member).items():
                if inspect.isfunction(method) and not method_name.startswith("_"):
                    yield f"### Build.{method_name}()"
                    yield from _describe_docstring(method)


def _describe_docstring(member: object) -> Iterator[str]:
    """Yield a docstring in NumPy's style as Markdown."""
    docstring = re.sub(r"docs/([\w/-]+\.md)", _link_to_page, inspect.getdoc(member) or "")
    opening, *headings_and_bodies = _SECTION_HEADING.split(docstring)
    yield opening
    for heading, body in zip(headings_and_bodies[::2], headings_and_bodies[1::2], strict=True):
        yield f"**{heading}**"
        if heading in _SECTIONS_THAT_LIST:
            entries = re.findall(r"^(\S.*)\n((?:[ \t].*\n?|\n)*)", body + "\n", re.MULTILINE)
            yield "\n".join(_describe_entry(term, meaning) for term, meaning in entries)
        elif heading == "Examples":
            yield f"```pycon\n{textwrap.dedent(body).strip()}\n```"
        else:
            yield body


def _link_to_page(path: re.Match[str]) -> str:
    title = re.search(r"^# (.*)", (DOCS / path[1]).read_text("utf-8"), re.MULTILINE)
    assert title, f"{path[0]} has no title"
    return f"[{title[1]}](../{path[1]})"


def _describe_entry(term: str, meaning: str) -> str:
    name, _, type_name = term.partition(" : ")
    return f"- `{name}`{f' ({type_name})' if type_name else ''}: {' '.join(meaning.split())}"
