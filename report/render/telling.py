"""What differs between kinds when a study is told. `Telling()` is enough for a whole report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from report.render.parts import Section
from report.render.voice import CASE, Voice, later
from report.render.wording.assumptions import listed_costs
from report.results.base import Language
from report.results.option import Option
from report.results.study import Noun, Study
from report.results.verdict import Verdict

SectionBuilder = Callable[[Study, Voice], Section | None]
Sentences = Callable[[Study, Voice], str | None]


def _nothing(*_: object) -> None:
    return None


def _test_on_more(study: Study, say: Voice) -> str:
    return say("There is too little data to say how much of that is chance. Test on more.")


@dataclass(frozen=True, kw_only=True)
class Telling:
    """Its texts are messages marked with `later`."""

    sections: Mapping[str, SectionBuilder] = field(default_factory=dict)
    """By key: those of `Kind.sections` that are its own. One with the key of a shared section replaces it."""
    noun: Mapping[Language, Noun] = field(default_factory=lambda: CASE)
    """What a row is called where the config gives no `unit`."""
    baselines: Mapping[str, str] = field(default_factory=dict)
    """The names of its built-in baselines, by id. An id may end in `*`, which is `{label}` in the name."""
    glossary: tuple[tuple[str, str], ...] = ()

    answers: Callable[[Study, Voice], list[tuple[str, str]]] = lambda *_: []
    """For page one: its own questions, each with its answer. They come before those on the options."""
    question: str = ""
    """What the verdict then answers."""
    work: Callable[[str, Verdict, Study, Voice], str | None] = _nothing
    """For page one: what a model, which is that of the verdict, does to the day's work."""
    rule: Callable[[Option, Voice], str | None] = _nothing
    """An option's policy as an instruction."""
    costs: Sentences = listed_costs
    """The costs that were assumed, where the config gives some."""
    shares: Callable[[Study], dict[str, float]] = lambda _: {}
    """The assumed shares that are tabled with the costs, by config key."""
    cost_ratio: str = later("The cost ratio is assumed to be {ratio}.")
    too_short: Sentences = _test_on_more
    """Why the saving has no range, and the remedy."""
    argument: Sentences = _nothing
    """Ends the paragraph on how the options compare."""
    method: Callable[[Study, Voice], list[tuple[str, str]]] = lambda *_: []
    """Its own terms of the method, each with its text."""
    tuning: Sentences = _nothing
    """Ends the account of how the choices were made."""
