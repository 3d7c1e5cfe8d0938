"""The results of a whole build: results.json, and beside it a forecast's table of every series."""

import csv
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from report.results.base import Estimate, Language, Record, Text, TimeUnit, VerdictOutcome, absent_if_none
from report.results.catalogue import Catalogue
from report.results.method import TimeSpan
from report.results.study import Study
from report.results.verdict import Advice

_NEEDS_APOSTROPHE = re.compile(r"\s*[=+\-@]|'")
"""The start of a name that a spreadsheet would run as a formula, and that therefore gets an apostrophe in front. A name
that starts with an apostrophe gets another, so that reading can always remove one."""
_SERIES_TEXT_COLUMNS = ("name", "cheapest")


class Style(Record):
    """The house style. Its files are named relative to the build's folder."""

    organisation: Text | None = None
    """The name of the organisation that issues the report."""
    logo: str | None = None
    """The file of the logo."""
    accent: str | None = None
    """The colour of headings and rules."""
    paper: Literal["A4", "letter"] = "A4"
    """The paper size of the PDFs."""
    confidentiality: Text | None = None
    """A mark for every page, such as "Internal"."""
    css: str | None = None
    """A style sheet that is added after the product's own."""
    templates: list[str] = []
    """Jinja files that override the named blocks of the documents."""
    translations: Annotated[str | None, absent_if_none] = None
    """The user's gettext catalogue."""
    sections: list[str] | None = None
    """The keys of the sections that are shown, in order. Null for all."""

    def shows(self, section: str) -> bool:
        """Return whether the documents include the section with this key."""
        return self.sections is None or section in self.sections


class Audit(Record):
    """The statements for an auditor, as the config gives them."""

    owner: Text | None = None
    """Who is responsible for the model."""
    purpose: Text | None = None
    """What the model is for."""
    intended_use: Text | None = None
    """Where and how the model is meant to be used."""
    limits: Text | None = None
    """The known limitations of the model or of its evaluation."""
    data_origin: Text | None = None
    """Where the data comes from."""
    conditions: Text | None = None
    """The conditions of the approval."""
    next_review: Text | None = None
    """When the model is to be reviewed again."""
    sign_off: list[Text] = []
    """The roles that sign the report."""


class InputFingerprint(Record):
    """A table or a saved model that a study read."""

    name: str
    """The name under which the report lists it."""
    sha256: str
    """The hash of its content."""
    rows: int | None = None
    """The number of rows of a table."""


class GateResult(Record):
    """The result of one gate: a condition that a build must meet to exit with code 0."""

    CHANGE_KEY_SUFFIXES: ClassVar = ("max_drop", "max_rise", "forbid_new", "unchanged")
    """The endings of the keys that compare a build with an earlier one."""

    study: str
    """The id of the study."""
    key: str
    """The gate's key as written under `gates`, such as `verdict` or `metrics.auc.min`."""
    required: float | str | list[str]
    """The value that the config gives for that key."""
    found: float | str | list[str] | None
    """What the build had. Null where that is undefined, or there was nothing to compare with."""
    passed: bool
    """Whether the condition is met."""
    interval: bool = False
    """Whether `found` is an end of the metric's interval, and not its value."""
    builds_back: Annotated[int | None, absent_if_none] = None
    """How far back a gate on a change looked: 1 for the build before, and more if that one had failed its gates."""

    @property
    def compared_nothing(self) -> bool:
        """Whether the gate is on a change, and passed only because there was nothing to compare with."""
        return self.passed and self.found is None and self.key.endswith(self.CHANGE_KEY_SUFFIXES)


class PastVerdict(Record):
    """The part of a verdict that the history keeps. The keys mean what they do in the full verdict."""

    outcome: VerdictOutcome
    """What the verdict concluded from all the test rows."""
    model: str | None
    """The id of the option that was judged."""
    against: str
    """The id of the cheapest baseline."""
    saving: Estimate
    """The saving on that build's test rows."""
    per_row: Estimate | None
    """The saving on one row."""
    standing: VerdictOutcome
    """The outcome that the reader was told. It is `not_proven` where the latest periods showed no saving."""
    at_volume: Estimate | None = None
    """The saving in one `per` of that build."""


class PastBuild(Record):
    """What one build concluded about a study."""

    build: str
    """The id of the build."""
    built: datetime
    """When it was made."""
    test_rows: int
    """The number of cases that it tested."""
    covers: TimeSpan | None
    """The dates of the rows that it kept."""
    verdict: PastVerdict
    """The verdict on its chosen model."""
    incumbent: PastVerdict | None
    """The verdict on its incumbent."""
    advice: Advice | None = None
    raised: list[str]
    """The codes of the findings that warned or failed."""
    gates_passed: bool
    """Whether the study passed all its gates."""
    unit: str = ""
    """The unit of its costs: a currency's code or, where it had no costs, `errors`, `weighted`, `units` or `loss`."""
    per: TimeUnit | None = None
    """The unit of time of `at_volume`."""
    stated: dict[str, float | str] = {}
    """Its costs, rates, limits and volume, by their keys."""
    threshold: float | None = None
    """The score from which its subject acts, where the policy has one."""
    digests: dict[Literal["data", "scenarios", "options"], str] = {}
    """Short hashes that tell whether the data, the scenarios or the options changed."""


class History(Record):
    """A study's earlier builds, and what has changed since the last one."""

    builds: list[PastBuild]
    """Between 2 and 200 builds, oldest first and ending with this one."""
    changed: list[Literal["data", "config", "advice", "verdict", "incumbent", "model", "policy"]]
    """What differs from the last build."""
    new_findings: list[str]
    """The codes of the findings that this build raises and the last did not."""
    cleared_findings: list[str]
    """The codes of the findings that the last build raised and whose cause is gone. Accepted ones are not listed."""


class Results(Record):
    """The content of results.json: everything that the documents of one build show."""

    format: Literal[3] = 3
    """The version of the archive's format."""
    name: str
    """The name of the report, which is also that of its folder."""
    build: str
    """The id of the build."""
    built: datetime
    """When the build was made."""
    version: str
    """The version of model-report that made it."""
    title: Text | None = None
    """The report's title, as the config gives it."""
    language: Language = "en"
    """The language in which the documents were written."""
    currency: str = "EUR"
    """An ISO 4217 code."""
    names: dict[str, Text] = {}
    """What the documents call columns, values, segments and scenarios."""
    seed: int
    """The random seed of the splits and the estimators."""
    style: Style = Style()
    audit: Audit = Audit()
    inputs: dict[str, list[InputFingerprint]] = {}
    """The tables and saved models that each study read, by the study's id."""
    studies: dict[str, Study]
    """The results of each study, by id."""
    gates: list[GateResult] = []
    """The result of every gate of every study."""
    history: dict[str, History] = {}
    """The history of each study, by id. A study that no earlier build holds is absent."""
    catalogue: SkipJsonSchema[Catalogue | None] = Field(default=None, exclude=True, repr=False)
    """The content of `style.translations`. It is read from that file, and is no part of results.json."""

    @property
    def picture_files(self) -> list[str]:
        """The files of the pictures that the user's own exhibits drew, relative to the build's folder."""
        exhibits = [exhibit for study in self.studies.values() for exhibit in study.exhibits]
        return [exhibit.picture.file for exhibit in exhibits if exhibit.picture]


def to_json(results: Results) -> bytes:
    """Return the content of results.json."""
    return results.model_dump_json(indent=1).encode() + b"\n"


def series_file(study: str) -> str:
    """Return the path of the table of series of the study with this id, relative to the build's folder."""
    return f"tables/{study}-series.csv"


def write_series(columns: Mapping[str, Sequence[Any]], file: Path) -> None:
    """Write a forecast's table of series as CSV, with the names escaped so that no spreadsheet runs one."""
    escaped_names = [f"'{name}" if _NEEDS_APOSTROPHE.match(name) else name for name in columns["name"]]
    escaped_columns = {**columns, "name": escaped_names}
    with file.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(escaped_columns.keys())
        writer.writerows(zip(*escaped_columns.values(), strict=True))


def read_series(file: Path) -> list[dict[str, Any]]:
    """Return the table that `write_series` wrote, as one dict for each series."""
    with file.open(encoding="utf-8", newline="") as stream:
        return [{column: _parse_cell(column, text) for column, text in row.items()} for row in csv.DictReader(stream)]


def _parse_cell(column: str, text: str) -> str | float | None:
    if column in _SERIES_TEXT_COLUMNS:
        return text.removeprefix("'")
    return float(text) if text else None
