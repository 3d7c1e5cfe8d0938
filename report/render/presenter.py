"""The `Presenter` class: the sections and sentences that differ from task to task."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

from report.language import Translator
from report.language.translator import DEFAULT_ROW_NOUN, DefaultNoun
from report.render.parts import CostLine, Section, Value
from report.results import Option, Policy, Study

SectionBuilder = Callable[[Study, Translator], Section | None]
"""A function that returns a section of a study's chapter, or None if the study has nothing to show in it."""


@dataclass(frozen=True)
class Card:
    """A key figure of the decision page, set in large type."""

    title: str
    value: str
    caption: str = ""


@dataclass(frozen=True)
class RuleBox:
    """One box of a rule: a zone of scores with its decision, or an example case."""

    condition: str
    """Which rows the box is about, such as "Score under 0.2" or "A €200 order"."""
    decision: str
    """What to do with them, in a word or two, such as "Ship"."""
    detail: str = ""
    """What follows the decision, such as "2,200 a day" or "from a risk of 11%"."""


@dataclass(frozen=True)
class Rule:
    """An option's policy, stated so that someone could apply it by hand."""

    text: str = ""
    """Whole sentences, which stand above the boxes."""
    boxes: tuple[RuleBox, ...] = ()
    """Up to four boxes in a row. They are shaded from light to dark, so the mildest decision comes first."""
    title: str = ""
    """The heading, if "What to do with each order" does not suit."""


class Presenter:
    """A task's own wording. The defaults add nothing, and are enough for a whole report.

    Texts in class attributes are marked with `N_`, and are translated where they are used.
    """

    row_noun: ClassVar[DefaultNoun] = DEFAULT_ROW_NOUN
    """What a row is called, where the config gives no `unit`."""
    baseline_names: ClassVar[dict[str, str]] = {}
    """The names of the built-in baselines, by id. An id may end in `*`, which is `{label}` in the name."""
    baseline_explanations: ClassVar[dict[str, str]] = {}
    """A few words on what each built-in baseline does, by the same ids. One whose name says it all has none."""
    glossary: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Further terms for the glossary, each with its definition."""
    verdict_question: ClassVar[str] = ""
    """The question that the verdict answers, where `opening_questions` come before it."""

    def sections(self) -> dict[str, SectionBuilder]:
        """Return the task's sections by key. One with the key of a shared section replaces that."""
        return {}

    def baseline_names_in(self, study: Study | None) -> dict[str, str]:
        """Return `baseline_names`. Override this where the names depend on the study."""
        return self.baseline_names

    def baseline_explanations_in(self, study: Study | None) -> dict[str, str]:
        """Return `baseline_explanations`. Override this where they depend on the study."""
        return self.baseline_explanations

    # The decision page

    def headline(self, study: Study, say: Translator) -> str | None:
        """Return the sentence that says what to do, or None to use the wording that all tasks share.

        It is not asked for under the advice `mend`.
        """
        return None

    def lead(self, study: Study, say: Translator) -> str | None:
        """Return a sentence or two for under the headline, on what the judged option achieves apart from money."""
        return None

    def rule(self, name: str, study: Study, say: Translator) -> Rule | None:
        """Return how the advised option `name` decides, or None if its name says it all."""
        return None

    def test_sentences(self, study: Study, say: Translator) -> list[str | None]:
        """Return the sentences on how the options were tested, or none to use those for a table of past rows."""
        return []

    def headline_metrics(self, option: Option, study: Study, say: Translator) -> dict[str, str]:
        """Return the few metrics of an option that a manager can read, by their column titles."""
        return {}

    def idle_option(self, study: Study) -> str | None:
        """Return the option that does nothing, if the others are to be shown by what they gain over it."""
        return None

    def reservations(self, study: Study, say: Translator) -> list[str | None]:
        """Return the sentences that qualify the verdict without being findings."""
        return []

    def why_no_interval(self, study: Study, say: Translator) -> str | None:
        """Return why the saving has no interval, and what would give it one."""
        return say("The test is too small to rule out chance.")

    # The chapter

    def opening_questions(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        """Return the questions, each with its answer, that come before those about the options."""
        return []

    def comparison_remark(self, study: Study, say: Translator) -> str | None:
        """Return a sentence that ends the paragraph on how the options compare."""
        return None

    def policy_cells(self, policy: Policy, study: Study, say: Translator) -> dict[str, Value]:
        """Return a policy as the cells of a table's row, by their column titles."""
        return {}

    def cost_sentences(self, study: Study, say: Translator) -> list[str | None]:
        """Return the sentences that state the config's costs. With none, the costs are simply listed."""
        return []

    def assumed_shares(self, study: Study) -> dict[str, float]:
        """Return the assumed shares that are tabled with the costs, by their config keys."""
        return {}

    def method_entries(self, study: Study, say: Translator) -> list[tuple[str, str]]:
        """Return the task's own entries in the description of the method, each as a term and its text."""
        return []

    def tuning_remark(self, study: Study, say: Translator) -> str | None:
        """Return a sentence that ends the account of how the policies were chosen."""
        return None

    # The workbook

    def cost_lines(self, option: Option, study: Study, say: Translator) -> Iterable[CostLine]:
        """Return an option's total cost as counts times unit costs, where it can be broken down so."""
        return ()
