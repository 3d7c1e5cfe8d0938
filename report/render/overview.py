"""The overview: one line for each study, with those that need attention apart from the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import NamedTuple

from report.language import N_, Translator, capitalise, join_sentences
from report.render.titles import study_title
from report.render.wording.alerts import Alert, study_alerts
from report.render.wording.findings import finding_title
from report.render.wording.headline_saving import describe_headline_saving
from report.render.wording.reasons import advice_reason
from report.render.wording.verdict import (
    Tone,
    advice_headline,
    advice_label,
    advice_tone,
    has_broken_data,
    stops_incumbent,
)
from report.results import Advice, Results, Study

# More lines than this are set in small type, so that a long overview takes few pages.
_MAX_LINES_AT_FULL_SIZE = 12

# The name of each colour and what it means, in the order of the key. `advice_tone` gives the colours out.
_COLOUR_KEY: dict[Tone, tuple[str, str]] = {
    "bad": (N_("Red"), N_("Stop, or fix something first.")),
    "open": (N_("Amber"), N_("Not proven, or there is an alert.")),
    "good": (N_("Green"), N_("Proven to be worth it.")),
    "plain": (N_("Grey"), N_("Not worth it.")),
}
# The names of the alerts that are not findings. A finding goes by the title of its check.
_ALERT_NAMES = {
    "gate": N_("A condition is not met"),
    "broken_data": N_("The newest data looks broken"),
    "decline": N_("The saving has fallen"),
}
_NUMBER_WORDS = {
    1: N_("one"),
    2: N_("two"),
    3: N_("three"),
    4: N_("four"),
    5: N_("five"),
    6: N_("six"),
    7: N_("seven"),
    8: N_("eight"),
    9: N_("nine"),
}


class Rank(IntEnum):
    """A line's place in the overview. Those up to `WARNING` need someone's attention."""

    UNREADABLE = auto()
    STOP_INCUMBENT = auto()
    BROKEN_DATA = auto()
    FAILED_GATE = auto()
    MEND = auto()
    INCUMBENT_IN_DOUBT = auto()
    WARNING = auto()
    ADOPT = auto()
    RETUNE = auto()
    USE_BASELINE = auto()
    WAIT = auto()
    KEEP = auto()


_RANK_BY_ACTION = {
    "adopt": Rank.ADOPT,
    "retune": Rank.RETUNE,
    "use_baseline": Rank.USE_BASELINE,
    "wait": Rank.WAIT,
    "keep": Rank.KEEP,
}


class Worth(NamedTuple):
    """What the advice is worth. Read one after the other, the two texts make whole sentences."""

    amount: str
    """The verb and the amount, as in "Saves €900 a day"."""
    detail: str
    """What the amount is measured against, and how sure it is."""


@dataclass(frozen=True)
class OverviewLine:
    """One study in the overview."""

    title: str
    tone: Tone
    badge: str
    """The advice in a word or two."""
    advice: str
    """What to do, and why."""
    rank: Rank
    alerts: Sequence[Alert] = ()
    alert_names: Sequence[str] = ()
    """A few words for each alert, for the subject of a mail."""
    worth: Worth | None = None
    link: str = ""
    chapter: int | None = None
    """The number of the study's chapter in the full report, whose order is the config's and not the overview's."""

    @property
    def needs_attention(self) -> bool:
        """Whether something is wrong that a reader must not miss."""
        return self.rank <= Rank.WARNING

    @property
    def worth_sentences(self) -> str:
        """What the advice is worth as running text, or an empty string if there is no figure."""
        return join_sentences(*self.worth) if self.worth else ""


class KeyEntry(NamedTuple):
    """One colour in the key to the badges."""

    tone: Tone
    name: str
    meaning: str


@dataclass(frozen=True)
class Overview:
    """The lines of several studies in order of rank, under a few sentences that sum them up."""

    headline: str
    lines: list[OverviewLine]

    @property
    def is_crowded(self) -> bool:
        """Whether there are so many lines that they are set in small type."""
        return len(self.lines) > _MAX_LINES_AT_FULL_SIZE

    def groups(self, say: Translator) -> Iterator[tuple[str, list[OverviewLine]]]:
        """Yield the heading and the lines of each group. If nothing needs attention, the one group has no heading."""
        needing_attention = [line for line in self.lines if line.needs_attention]
        others = [line for line in self.lines if not line.needs_attention]
        if needing_attention:
            yield say("Needs attention"), needing_attention
        if others:
            yield say("Everything else") if needing_attention else "", others


# One line


def overview_line(study_id: str, results: Results, say: Translator, link: str = "") -> OverviewLine:
    """Return a study's line, whose title links to the URL `link`.

    The archive's index calls this on results that lack their charts and tables, so no text may depend on those.
    """
    study = results.studies[study_id]
    advice = study.advice
    return OverviewLine(
        title=study_title(study_id, study, say),
        tone=advice_tone(advice),
        badge=advice_label(advice, say),
        advice=join_sentences(advice_headline(study, say), advice_reason(study, say)),
        rank=_rank_advice(advice),
        alerts=study_alerts(study_id, results, say),
        alert_names=_alert_names(advice, say),
        worth=_describe_worth(study, say),
        link=link,
    )


def _describe_worth(study: Study, say: Translator) -> Worth | None:
    saving = describe_headline_saving(study, say)
    if not saving:
        return None
    comparison = ", ".join(filter(None, (saving.scale, saving.against)))
    sentences = [f"{comparison}.", saving.range_sentence]
    if has_broken_data(study.advice):
        sentences.append(say("This was measured before the data changed."))
    return Worth(f"{saving.title} {saving.amount}", join_sentences(*sentences))


def _alert_names(advice: Advice, say: Translator) -> list[str]:
    codes = advice.attention
    if "broken_data" in codes:  # Broken data is a sharp drift, and the two make one alert.
        codes = [code for code in codes if code != "drift"]
    return [say(_ALERT_NAMES[code]) if code in _ALERT_NAMES else finding_title(code, say) for code in codes]


def _rank_advice(advice: Advice) -> Rank:
    if stops_incumbent(advice):
        return Rank.STOP_INCUMBENT
    if has_broken_data(advice):
        return Rank.BROKEN_DATA
    if "gate" in advice.attention:
        return Rank.FAILED_GATE
    if advice.action == "mend":
        return Rank.MEND
    if advice.action == "wait" and advice.basis == "incumbent":
        return Rank.INCUMBENT_IN_DOUBT
    if advice.attention:
        return Rank.WARNING
    return _RANK_BY_ACTION[advice.action]


def add_alert(line: OverviewLine, alert: Alert) -> OverviewLine:
    """Return the line with a first alert that the results know nothing of, such as that the report is overdue."""
    return replace(
        line,
        tone="bad" if line.tone == "bad" else "open",
        alerts=[alert, *line.alerts],
        rank=min(line.rank, Rank.WARNING),
    )


# All the lines


def build_overview(lines: Iterable[OverviewLine], say: Translator) -> Overview:
    """Return the overview of some lines. Those of equal rank keep their order."""
    ranked_lines = sorted(lines, key=lambda line: line.rank)
    sentences = [capitalise(sentence) for sentence in _opening_sentences(ranked_lines, say)]
    return Overview(join_sentences(*sentences), ranked_lines)


def colour_key(lines: Iterable[OverviewLine], say: Translator) -> list[KeyEntry]:
    """Return the key to the colours that the badges of these lines have."""
    tones = {line.tone for line in lines}
    return [KeyEntry(tone, say(name), say(meaning)) for tone, (name, meaning) in _COLOUR_KEY.items() if tone in tones]


def _opening_sentences(lines: Sequence[OverviewLine], say: Translator) -> Iterator[str]:
    """Yield how many studies need attention, and how many changes are advised.

    A study that needs attention is never counted as worth adopting, since that would hide its alert.
    """
    total = len(lines)
    n_needing_attention = sum(line.needs_attention for line in lines)
    n_to_adopt = sum(line.rank == Rank.ADOPT for line in lines)
    n_to_adjust = sum(line.rank == Rank.RETUNE for line in lines)

    if n_needing_attention:
        yield _attention_sentence(n_needing_attention, total, say)
        if n_to_adopt:
            yield say.plural(
                "{count} other has a model worth adopting.",
                "{count} others have a model worth adopting.",
                n_to_adopt,
                count=_spell(n_to_adopt, say),
            )
    elif n_to_adopt:
        yield _adoption_sentence(n_to_adopt, total, say)
    elif all(line.rank == Rank.KEEP for line in lines):
        yield say("Everything in use still pays.")
    elif not n_to_adjust:
        yield say("No new model is proven to be worth adopting.")
    if n_to_adjust:
        yield say.plural(
            "{count} decision rule in use is worth adjusting.",
            "{count} decision rules in use are worth adjusting.",
            n_to_adjust,
            count=_spell(n_to_adjust, say),
        )
    if not n_needing_attention:
        yield say("There are no alerts.")


def _attention_sentence(count: int, total: int, say: Translator) -> str:
    if total == 1:
        return say("The study needs attention.")
    if count == total == 2:
        return say("Both studies need attention.")
    if count == total:
        return say("All {total} studies need attention.", total=_spell(total, say))
    return say.plural(
        "{count} of the {total} studies needs attention.",
        "{count} of the {total} studies need attention.",
        count,
        count=_spell(count, say),
        total=_spell(total, say),
    )


def _adoption_sentence(count: int, total: int, say: Translator) -> str:
    if total == 1:
        return say("The model is worth adopting.")
    if count == total == 2:
        return say("Both models are worth adopting.")
    if count == total:
        return say("All {total} models are worth adopting.", total=_spell(total, say))
    return say.plural(
        "{count} of the {total} models is worth adopting.",
        "{count} of the {total} models are worth adopting.",
        count,
        count=_spell(count, say),
        total=_spell(total, say),
    )


def _spell(count: int, say: Translator) -> str:
    """Return a count as a word if it is under ten, and otherwise in digits."""
    return say(_NUMBER_WORDS[count]) if count in _NUMBER_WORDS else say.count(count)
