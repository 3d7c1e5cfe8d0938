"""What the parts of a kind add when a study is told. `Telling()` is enough for a whole report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from report.render.parts import Section, SumLine, Value
from report.results import Option, Policy, Study, Verdict
from report.words import Voice

SectionBuilder = Callable[[Study, Voice], Section | None]
Sentences = Callable[[Study, Voice], str | None]


def _nothing(*_: object) -> None:
    return None


def _test_on_more(study: Study, say: Voice) -> str:
    return say("There is too little data to say how much of that is chance. Test on more.")


@dataclass(frozen=True, kw_only=True)
class Telling:
    """Its texts are messages marked with `later`."""

    sections: dict[str, SectionBuilder] = field(default_factory=dict)
    """Its own, by key. One with the key of a shared section replaces it."""
    glossary: tuple[tuple[str, str], ...] = ()

    answers: Callable[[Study, Voice], list[tuple[str, str]]] = lambda *_: []
    """For page one: its own questions, each with its answer. They come before those on the options."""
    question: str = ""
    """What the verdict then answers."""
    work: Callable[[str, Verdict, Study, Voice], str | None] = _nothing
    """For page one: what a model, which is that of the verdict, does to the day's work."""
    rule: Callable[[Option, Voice], str | None] = _nothing
    """An option's policy as an instruction."""
    advised: Callable[[str, Study, Voice], str | None] = _nothing
    """What a built-in baseline that is advised does, where its name does not say."""
    examples: Callable[[Option, Voice], str | None] = _nothing
    """Rows worked out by an option's policy."""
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
    needed: Callable[[int, Study, Voice], str | None] = _nothing
    """How much more would settle an open saving, given the rows that it takes."""
    argument: Sentences = _nothing
    """Ends the paragraph on how the options compare."""
    method: Callable[[Study, Voice], list[tuple[str, str]]] = lambda *_: []
    """Its own terms of the method, each with its text."""
    tuning: Sentences = _nothing
    """Ends the account of how the choices were made."""


def telling(say: Voice) -> Telling:
    return say.kind.merged(Telling)
