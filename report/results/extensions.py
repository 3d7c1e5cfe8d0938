"""What the user's own metrics and exhibits produced. It is archived, so that no later command runs their code."""

from typing import Literal

from report.results.base import Record


class OwnMetric(Record):
    """A metric of the user's own. Its values are under its name, among the other metrics of each option."""

    function: str
    """The name of the function that computed it."""
    needs: Literal["scores", "decisions"]
    """What the function got beside the truth."""


class OwnPicture(Record):
    """A figure that the user's code drew."""

    file: str
    """The PNG file, relative to the build's folder."""
    width: float
    """The width at which it was drawn, in points."""
    height: float
    """The height at which it was drawn, in points."""
    labels: list[str]
    """Its titles and the names of its axes, for a screen reader."""


class OwnColumn(Record):
    """A column of a table that the user's code made."""

    title: str
    """The column's header."""
    values: list[str] | list[int | float | None]
    """Texts or numbers. A missing text is empty, and a missing number is null."""


class OwnExhibit(Record):
    """An exhibit of the user's own. It has exactly one of `picture`, `table` and `text`."""

    title: str
    """The exhibit's heading."""
    picture: OwnPicture | None = None
    table: list[OwnColumn] | None = None
    text: str | None = None
    """The text that the user's code returned."""


def picture_file(study: str, number: int) -> str:
    """Return the path within a build of the picture of a study's exhibit, which is numbered from 1."""
    return f"exhibits/{study}/{number}.png"
