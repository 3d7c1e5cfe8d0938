"""What the parts of a kind add when a study is told. `Telling()` is enough for a whole report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from report.render.parts import Section, SumLine, Value
from report.results import Figure, Option, Policy, Study
from report.words import Voice, later

SectionBuilder = Callable[[Study, Voice], Section | None]
Sentences = Callable[[Study, Voice], str | None]


@dataclass(frozen=True)
class Gauge:
    """A range on a line that has zero in its middle. In percent of that line."""

    start: float
    length: float
    point: float

    @classmethod
    def of(cls, figure: Figure) -> "Gauge | None":
        if figure.low is None or figure.high is None:
            return None
        reach = max(abs(figure.low), abs(figure.high), abs(figure.number)) or 1
        low, high, point = (round(50 + 46 * end / reach, 1) for end in (figure.low, figure.high, figure.number))
        return cls(low, round(high - low, 1), point)


@dataclass(frozen=True)
class Card:
    """A figure in large type."""

    title: str
    value: str
    caption: str = ""
    gauge: Gauge | None = None


def _nothing(*_: object) -> None:
    return None


def _test_on_more(study: Study, say: Voice) -> str:
    return say("The test is too small to rule out chance.")


@dataclass(frozen=True, kw_only=True)
class Telling:
    """Its texts are messages marked with `later`."""

    sections: dict[str, SectionBuilder] = field(default_factory=dict)
    """Its own, by key. One with the key of a shared section replaces it."""
    glossary: tuple[tuple[str, str], ...] = ()

    use: str = later("Start using {model}.")
    """The headline of `adopt`."""
    lead: Sentences = _nothing
    """For the decision page: what was found besides the advice."""
    work: Callable[[str, Study, Voice], Card | None] = _nothing
    """What an option does to the day's work."""
    rule: Callable[[Option, Voice], str | None] = _nothing
    """An option's policy as a short instruction."""
    beside: Callable[[Option, Study, Voice], dict[str, str]] = lambda *_: {}
    """An option's few metrics that need no statistics, by their titles."""
    idle: Callable[[Study], str | None] = _nothing
    """The option that does nothing, where the others are shown by what they gain over it."""

    answers: Callable[[Study, Voice], list[tuple[str, str]]] = lambda *_: []
    """For the chapter: its own questions, each with its answer. They come before those on the options."""
    question: str = ""
    """What the verdict then answers."""
    policy_cells: Callable[[Policy, Study, Voice], dict[str, Value]] = lambda *_: {}
    """A policy for a table, by the columns' titles."""
    sums: Callable[[Option, Study, Voice], Iterable[SumLine]] = lambda *_: ()
    """For the workbook: an option's cost as counts times costs, where it can be told so."""
    assumptions: tuple[Sentences, ...] = ()
    """The costs that were assumed, where the config gives some."""
    reservations: tuple[Sentences, ...] = ()
    """What qualifies the verdict without being a finding."""
    shares: Callable[[Study], dict[str, float]] = lambda _: {}
    """The assumed shares that are tabled with the costs, by config key."""
    too_short: Sentences = _test_on_more
    """Why the saving has no range, and the remedy."""
    argument: Sentences = _nothing
    """Ends the paragraph on how the options compare."""
    method: Callable[[Study, Voice], list[tuple[str, str]]] = lambda *_: []
    """Its own terms of the method, each with its text."""
    tuning: Sentences = _nothing
    """Ends the account of how the choices were made."""


def telling(say: Voice) -> Telling:
    return say.kind.merged(Telling)
