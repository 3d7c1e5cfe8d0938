"""The overview: one line for each study, with the most worrying first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from report.language import Translator, join_sentences
from report.render.titles import study_title
from report.render.wording.findings import causes_and_remedies
from report.render.wording.gates import describe_gate_failures
from report.render.wording.headline_saving import HeadlineSaving, describe_headline_saving
from report.render.wording.reasons import advice_reason
from report.render.wording.verdict import Tone, advice_headline, advice_label, advice_tone, stops_incumbent
from report.results import Advice, Results, Study

# More lines than this are set in small type, so that fifty take two pages.
_MAX_LINES_AT_FULL_SIZE = 12


class Rank(IntEnum):
    """A line's place in the overview. Those up to `WARNING` need someone's attention."""

    STOP_INCUMBENT = auto()
    FAILED_GATE = auto()
    MEND = auto()
    INCUMBENT_IN_DOUBT = auto()
    WARNING = auto()
    RETUNE = auto()
    USE_BASELINE = auto()
    WAIT = auto()
    ADOPT = auto()
    KEEP = auto()


_RANK_BY_ACTION = {
    "retune": Rank.RETUNE,
    "use_baseline": Rank.USE_BASELINE,
    "wait": Rank.WAIT,
    "adopt": Rank.ADOPT,
    "keep": Rank.KEEP,
}


@dataclass(frozen=True)
class OverviewLine:
    """One study in the overview."""

    title: str
    tone: Tone
    badge: str
    """The advice in a word or two."""
    reason: str
    saving: HeadlineSaving | None = None
    link: str = ""
    rank: Rank = Rank.STOP_INCUMBENT
    """By default a line comes first, as one about a build that cannot be read must."""
    advises_change: bool = False
    """Whether the advice is to adopt a model or to retune one."""

    @property
    def needs_attention(self) -> bool:
        """Whether something is wrong that a reader must not miss."""
        return self.rank <= Rank.WARNING


@dataclass(frozen=True)
class Overview:
    """The lines of several studies in order of rank, under a sentence that sums them up."""

    headline: str
    lines: list[OverviewLine]

    @property
    def is_crowded(self) -> bool:
        """Whether there are so many lines that they are set in small type."""
        return len(self.lines) > _MAX_LINES_AT_FULL_SIZE


def overview_line(study_id: str, results: Results, say: Translator, link: str = "") -> OverviewLine:
    """Return a study's line, whose title links to the URL `link`."""
    study = results.studies[study_id]
    advice = study.advice
    gate_failures = describe_gate_failures([gate for gate in results.gates if gate.study == study_id], say)
    return OverviewLine(
        title=study_title(study_id, study, say),
        tone=advice_tone(advice),
        badge=advice_label(advice, say),
        reason=_main_message(study, gate_failures, say),
        saving=describe_headline_saving(study, say),
        link=link,
        rank=_rank_advice(advice),
        advises_change=advice.action in ("adopt", "retune"),
    )


def _main_message(study: Study, gate_failures: list[str], say: Translator) -> str:
    """Return the one thing that a reader most needs to know about a study."""
    advice = study.advice
    if advice.action == "mend":
        causes = [cause for cause, _ in causes_and_remedies(study, say)]
        return causes[0] if causes else advice_headline(study, say)
    if gate_failures and not stops_incumbent(advice):
        return join_sentences(*gate_failures)
    if "drift" in advice.attention:
        return join_sentences(advice_headline(study, say), advice_reason(study, say) or say("The data has changed."))
    if advice.action == "wait":
        return advice_reason(study, say)
    return join_sentences(advice_headline(study, say), advice_reason(study, say))


def _rank_advice(advice: Advice) -> Rank:
    if stops_incumbent(advice):
        return Rank.STOP_INCUMBENT
    if "gate" in advice.attention:
        return Rank.FAILED_GATE
    if advice.action == "mend":
        return Rank.MEND
    if advice.action == "wait" and advice.basis == "incumbent":
        return Rank.INCUMBENT_IN_DOUBT
    if advice.attention:
        return Rank.WARNING
    return _RANK_BY_ACTION[advice.action]


def add_warning(line: OverviewLine, warning: str) -> OverviewLine:
    """Return the line with a warning that the results know nothing of, such as that the report is overdue."""
    return replace(
        line,
        tone="bad" if line.tone == "bad" else "open",
        reason=join_sentences(warning, line.reason),
        rank=min(line.rank, Rank.WARNING),
    )


def build_overview(lines: Iterable[OverviewLine], say: Translator) -> Overview:
    """Return the overview of some lines. Those of equal rank keep their order."""
    ranked_lines = sorted(lines, key=lambda line: line.rank)
    total = len(ranked_lines)
    n_needing_attention = sum(line.needs_attention for line in ranked_lines)
    n_changes = sum(line.advises_change for line in ranked_lines)
    if n_needing_attention:
        sentence = say.plural(
            "{n} of {total} needs attention.", "{n} of {total} need attention.", n_needing_attention, total=total
        )
    elif n_changes:
        sentence = say("A change pays in {n} of {total}.", n=n_changes, total=total)
    else:
        sentence = say("Nothing needs attention.")
    return Overview(sentence, ranked_lines)
