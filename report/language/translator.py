"""Translate whole sentences through the gettext catalogues, and write a study's amounts and names for them.

Messages are `str.format` patterns. Beside its own placeholders, any message or translation may use `{unit}`, `{units}`
and `{Units}` for what the study calls a row, and `{g:masculine|feminine}` for the words that agree with that noun.
Likewise `{positive}`, `{positives}`, `{Positives}` and `{pg:masculine|feminine}` are for what it calls a positive.
`{verb}` and `{Verb}` are the config's verb for acting, or else "act on", and `{pass_verb}` and `{Pass_verb}` are the
same for not acting. A verb may end in a preposition, as "send a voucher to" does, so a message must give it an object.

The *headline's scale* is the one on which the documents show every total: one period of the config's `volume`, such
as a month, or the test rows if there is no volume. Nothing here rescales a number: `scale_study_to_headline` has done
that, and these methods only add the words. In a method's name, *unit* is what an amount is measured in, such as
"€ a day", and not the noun for a row.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from report.config.rows import SHUFFLED_PREFIX
from report.data import label_key
from report.data.spelling import AFFIRMATIVE_LABELS
from report.language.catalan import fill_in_catalan
from report.language.catalogues import base_language, bundled_catalogue, plural_rule
from report.language.formats import NBSP, Formats, capitalise, decimal_places
from report.language.spanish import fill_in_spanish
from report.predictions import RETUNED
from report.results import Noun, Results, Study
from report.results.base import Language, TimeUnit
from report.results.catalogue import Catalogue
from report.text import one_line

if TYPE_CHECKING:
    from report.render.presenter import Presenter
    from report.tasks.base import Task

_Decision = Literal["act", "pass"]

TaskLookup = Callable[[Study], "Task"]
"""A function that returns a study's task. It is passed in, since the tasks import the packages that need it."""


class DefaultNoun(NamedTuple):
    """A noun for a row or a positive, where the config gives none. Its forms are messages of the catalogues."""

    one: str
    other: str
    feminine_in: tuple[Language, ...] = ()


DEFAULT_ROW_NOUN = DefaultNoun("case", "cases")
# A study with `events` counts runs of consecutive rows.
_EVENT_ROW_NOUN = DefaultNoun("stretch of time", "stretches of time")
_EVENT_NOUN = DefaultNoun("event", "events")
# A count that takes the plain plural, for a fraction and for a noun that stands without a number.
_SEVERAL = 2
# Weighted counts can have fractions. Above this they are dropped, as three significant digits are shown without them.
_MAX_FRACTIONAL_COUNT = 100


def N_(message: str) -> str:
    """Mark a message for the catalogues and return it unchanged, as in gettext. It is translated where it is used."""
    return message


# A shuffled baseline has another option's outputs, assigned to the rows at random.
_SHUFFLED_BASELINE_NAMES = {SHUFFLED_PREFIX + "*": N_("{label}, shuffled")}
_SHUFFLED_BASELINE_EXPLANATIONS = {SHUFFLED_PREFIX + "*": N_("a check: its answers, given to {units} at random")}
_PER_PERIOD_MESSAGES: dict[TimeUnit, str] = {
    "hour": N_("{amount} an hour"),
    "day": N_("{amount} a day"),
    "week": N_("{amount} a week"),
    "month": N_("{amount} a month"),
    "quarter": N_("{amount} a quarter"),
    "year": N_("{amount} a year"),
}

# The labels of the two decisions in tables. The config's verb for the decision takes their place.
_DECISION_BY_LABEL: dict[str, _Decision] = {"Act": "act", "Let pass": "pass"}


@dataclass(frozen=True)
class _GenderAgreement:
    """The value of `{g:masculine|feminine}`, which picks one of the two forms in its format specification."""

    is_feminine: bool

    def __format__(self, specification: str) -> str:
        forms = specification.split("|")
        return forms[1] if self.is_feminine else forms[0]


@dataclass(frozen=True)
class Translator(Formats):
    """Translates messages, and writes values, for one language and optionally for one study.

    Always name an instance `say`: `make messages` finds messages in the calls of `say`, `plural` and `N_`. That is why
    methods here that have messages start with `say = self`.

    >>> say = Translator("en", "EUR")
    >>> say("Cost per {unit}: {amount}", amount=say.money(2.5))
    'Cost per case: €2.50'
    """

    study: Study | None = None
    files: Collection[str] = ()
    """The files beside the document, which its text may point to."""
    study_task: "Task | None" = None
    is_scaled: bool = True
    """Whether totals are on the headline's scale. The workbook has them as they were measured."""
    catalogue: Catalogue | None = None
    """The user's own translations into this language, which come before the product's."""

    @classmethod
    def for_results(
        cls, results: Results, language: Language | None = None, files: Collection[str] = ()
    ) -> "Translator":
        """Return a translator with a build's currency and names, by default in the build's own language."""
        language = language or results.language
        catalogue = results.catalogue if language == results.language else None
        return cls(language, results.currency, results.names, files=files, catalogue=catalogue)

    def for_build(self, results: Results) -> "Translator":
        """Return a copy in the same language with a build's currency and names, for a page that lists several."""
        return replace(self, currency=results.currency, display_names=results.names)

    def for_study(self, study: Study, task: "Task") -> "Translator":
        """Return a copy that knows a study: its noun for a row, its options and whether it has prices."""
        return replace(self, study=study, study_task=task)

    @property
    def task(self) -> "Task":
        """The study's task. Only a translator for a study has one."""
        assert self.study_task, "the translator has no study"
        return self.study_task

    @property
    def presenter(self) -> "Presenter":
        """The presenter of the study's task."""
        return self.task.presenter

    # Messages

    def __call__(self, message: str, /, **values: object) -> str:
        """Return a message in this language, with its placeholders filled in."""
        decision = _DECISION_BY_LABEL.get(message)
        if decision and (verb := self._users_verb(decision)):
            return capitalise(verb)
        return self._fill_placeholders(self._translate(message), values)

    def plural(self, one: str, other: str, n: float, /, **values: object) -> str:
        """Return the singular message `one` or the plural `other`, whichever agrees with `n`, which fills `{n}`."""
        return self._fill_placeholders(self._translate_plural(one, other, round(n)), {"n": self.count(n)} | values)

    @cached_property
    def _catalogues(self) -> list[Catalogue]:
        """The catalogues in the order in which they are asked."""
        bundled = bundled_catalogue(base_language(self.language))
        return [self.catalogue, bundled] if self.catalogue else [bundled]

    def _translate(self, message: str) -> str:
        for catalogue in self._catalogues:
            if message in catalogue.messages:
                return catalogue.messages[message][0]
        return message

    def _translate_plural(self, one: str, other: str, count: int) -> str:
        for catalogue in self._catalogues:
            if forms := catalogue.messages.get(one):
                index = plural_rule(catalogue.plural_rule)(abs(count))
                return forms[min(index, len(forms) - 1)]
        return one if count == 1 else other

    def _fill_placeholders(self, pattern: str, values: dict[str, object]) -> str:
        all_values = self._noun_placeholders | self._verb_placeholders | values
        if base_language(self.language) == "es":
            return fill_in_spanish(pattern, all_values)
        if base_language(self.language) == "ca":
            return fill_in_catalan(pattern, all_values)
        return pattern.format_map(all_values)

    def quote(self, text: str) -> str:
        """Return a text, or the user's name for it, in this language's quotation marks."""
        return self._translate(N_("“{text}”")).format(text=one_line(self.display_name(text)))

    def _users_verb(self, decision: _Decision) -> str:
        """Return the config's verb for a decision, or an empty string if it has none."""
        return one_line(self.user_text(self.study.actions.get(decision))) if self.study else ""

    def capitalised_verb(self, decision: _Decision | Literal["review"]) -> str:
        """Return the verb for a decision as it starts an instruction, such as "Phone", "Act on" or "Review"."""
        if decision == "review":
            return capitalise(self._translate(N_("review")))
        return str(self._verb_placeholders["Verb" if decision == "act" else "Pass_verb"])

    @cached_property
    def _verb_placeholders(self) -> dict[str, object]:
        act_verb = self._users_verb("act") or self._translate(N_("act on"))
        pass_verb = self._users_verb("pass") or self._translate(N_("take no action on"))
        return {
            "verb": act_verb,
            "Verb": capitalise(act_verb),
            "pass_verb": pass_verb,
            "Pass_verb": capitalise(pass_verb),
        }

    @cached_property
    def _noun_placeholders(self) -> dict[str, object]:
        noun = self._row_noun
        positive = self._positive_noun
        return {
            "unit": noun.one,
            "units": noun.other,
            "Units": capitalise(noun.other),
            "g": _GenderAgreement(is_feminine=noun.gender == "f"),
            "positive": positive.one,
            "positives": positive.other,
            "Positives": capitalise(positive.other),
            "pg": _GenderAgreement(is_feminine=positive.gender == "f"),
        }

    @cached_property
    def _users_row_noun(self) -> Noun | None:
        """The config's `unit` in this language, if it has one."""
        return self._in_this_language(self.study.unit) if self.study else None

    @cached_property
    def _default_row_noun(self) -> DefaultNoun:
        if not self.study:
            return DEFAULT_ROW_NOUN
        return _EVENT_ROW_NOUN if self.study.method.events else self.presenter.row_noun

    @cached_property
    def _row_noun(self) -> Noun:
        """The noun for a row: the config's `unit` in this language, or else a default that suits the study."""
        return self._users_row_noun or self._translate_noun(self._default_row_noun)

    def _translate_noun(self, noun: DefaultNoun) -> Noun:
        return Noun(
            one=self._translate_plural(noun.one, noun.other, 1),
            other=self._translate_plural(noun.one, noun.other, _SEVERAL),
            gender="f" if base_language(self.language) in noun.feminine_in else "m",
        )

    @cached_property
    def _positive_noun(self) -> Noun:
        """The noun for a positive: the config's `positive_unit` in this language, or else “returned” order."""
        if not self.study or not self.study.classes:
            return self._row_noun
        if noun := self._in_this_language(self.study.positive_unit):
            return noun
        if self.study.method.events:
            return self._translate_noun(_EVENT_NOUN)
        pattern = self._translate(N_("{label} {noun}"))
        row_noun = self._row_noun
        return row_noun.replace(
            one=pattern.format(noun=row_noun.one, label=self.positive_class),
            other=pattern.format(noun=row_noun.other, label=self.positive_class),
        )

    @property
    def positive_class(self) -> str:
        """The positive class in quotes: “returned” if its label means yes, and otherwise “status: late”."""
        assert self.study
        target = self.display_name(self.study.target)
        label = self.study.classes[-1]
        if label_key(label) in AFFIRMATIVE_LABELS:
            return self.quote(target)
        return self.quote(f"{target}: {self.display_name(label)}")

    # Amounts

    @property
    def has_prices(self) -> bool:
        """Whether costs are money. A study without prices counts errors, or a statistical loss."""
        return self.study is None or self.study.assumptions.priced

    def row_count(self, n: float) -> str:
        """Return a number of rows with their noun, such as "3,000 orders"."""
        shown = round(n) if n > _MAX_FRACTIONAL_COUNT else n
        if self._users_row_noun:
            noun = self._users_row_noun.one if n == 1 else self._users_row_noun.other
        else:
            count = int(shown) if float(shown).is_integer() else _SEVERAL
            noun = self._translate_plural(self._default_row_noun.one, self._default_row_noun.other, count)
        return f"{self.number(shown)}{NBSP}{noun}"

    def cost(self, value: float, digits: int | None = None) -> str:
        """Return a cost for a table: money, or a bare number if the study has no prices."""
        return self.money(value, digits) if self.has_prices else self.number(value, digits)

    def amount(self, value: float, digits: int | None = None) -> str:
        """Return a cost for a sentence: money, or a number with what it counts, such as "12 errors"."""
        say = self
        if self.study is None or self.has_prices:
            return self.money(value, digits)
        number = self.number(value, digits)
        if self.study.assumptions.loss:
            return say("{number} units of loss", number=number)
        # `plural` rounds its count, but 1.2 errors are plural.
        grammatical_count = 1 if value == 1 else _SEVERAL
        if self.study.assumptions.weighs_errors:
            return say.plural("{number} weighted error", "{number} weighted errors", grammatical_count, number=number)
        if self.task.predicts_classes:
            return say.plural("{number} error", "{number} errors", grammatical_count, number=number)
        return say.plural("{number} unit of error", "{number} units of error", grammatical_count, number=number)

    def total(self, value: float, *, significant: int = 3) -> str:
        """Return one of the study's totals for a sentence, rounded and with its scale, such as "€1,200 a day"."""
        amount = self.amount(round(value, decimal_places(value, significant)))
        return self.with_headline_unit(amount) if self.is_scaled else self._on_test_rows(amount)

    def per_period(self, amount: str, per: TimeUnit) -> str:
        """Return an amount with its period, such as "€1,200 a day"."""
        say = self
        return say(_PER_PERIOD_MESSAGES[per], amount=amount)

    def with_headline_unit(self, amount: str) -> str:
        """Return an amount followed by its scale: "€1,200 a day", or "€300 on the 750 orders tested"."""
        if self.study and self.study.assumptions.volume:
            return self.per_period(amount, self.study.assumptions.volume.per)
        return self._on_test_rows(amount)

    def with_equivalent_unit(self, amount: str) -> str:
        """Return an amount followed by its scale: "€1,200 a day", or "€300 for every 750 orders".

        Use this instead of `with_headline_unit` for an amount that was not measured on the test rows.
        """
        say = self
        assert self.study
        if volume := self.study.assumptions.volume:
            return self.per_period(amount, volume.per)
        return say("{amount} for every {cases}", amount=amount, cases=self.row_count(self.study.rows.n_test_cases))

    def _on_test_rows(self, amount: str) -> str:
        say = self
        assert self.study
        return say("{amount} on the {cases} tested", amount=amount, cases=self.row_count(self.study.rows.n_test_cases))

    # Units, for an axis or a table's note

    @property
    def unpriced_unit(self) -> str:
        """The name of what a study without prices counts, such as "errors"."""
        say = self
        if self.study and self.study.assumptions.loss:
            return say("units of loss")
        if self.study and self.study.assumptions.weighs_errors:
            return say("weighted errors")
        return say("errors") if self.task.predicts_classes else say("units of error")

    @property
    def _cost_unit(self) -> str:
        return self.currency_symbol if self.has_prices else self.unpriced_unit

    @property
    def money_unit(self) -> str:
        """The unit of the study's totals, such as "€ a day", or "errors a day" if it has no prices."""
        return self.with_headline_unit(self._cost_unit)

    @property
    def development_money_unit(self) -> str:
        """The unit of totals that were measured on development rows, such as "€ for every 750 orders"."""
        return self.with_equivalent_unit(self._cost_unit)

    def period_money_unit(self, message: str) -> str:
        """Return the unit of the total of one period or window.

        With a volume, that is the study's usual unit. Without one, the total is for the period's own rows, which
        `message` words, as in "{amount} in each period".
        """
        say = self
        assert self.study
        if self.study.assumptions.volume:
            return self.money_unit
        return say(message, amount=self._cost_unit)

    # Names

    @property
    def full_tables_file(self) -> str:
        """The name of the file that has every table in full."""
        return "tables.xlsx" if "tables.xlsx" in self.files else "results.json"

    def label(self, option: str) -> str:
        """Return what the model or baseline with this id is called in tables and charts."""
        if not self.study:
            return self.display_name(option)
        option_result = self.study.options.get(option)
        if option_result and option_result.label:
            return one_line(self.user_text(option_result.label))
        if option_result is None or option_result.source == "builtin":
            return self._builtin_label(option)
        return self.display_name(option)

    def _builtin_label(self, option: str) -> str:
        names = _SHUFFLED_BASELINE_NAMES | self.presenter.baseline_names_in(self.study)
        return self._baseline_text(option, names) or self.display_name(option)

    def explanation(self, option: str) -> str:
        """Return a few words on what a built-in baseline does. It is empty for any other option."""
        if not self.study or option not in self.study.options or self.study.options[option].source != "builtin":
            return ""
        explanations = _SHUFFLED_BASELINE_EXPLANATIONS | self.presenter.baseline_explanations_in(self.study)
        return self._baseline_text(option, explanations)

    def _baseline_text(self, option: str, messages: dict[str, str]) -> str:
        """Return the message for the id that matches `option`, if any.

        What an id's `*` matches is `{label}`. The retuned incumbent's messages may name the incumbent as `{in_use}`.
        `{entity}` is the columns whose last value a baseline predicts.
        """
        say = self
        incumbent = self.study.incumbent_id if self.study and option == RETUNED else None
        in_use = self.label(incumbent) if incumbent and incumbent != option else ""
        entity = self.join_list(map(self.quote, self.study.method.entity)) if self.study else ""
        for pattern, message in messages.items():
            if fnmatchcase(option, pattern):
                suffix = option.removeprefix(pattern.removesuffix("*"))
                return say(message, label=one_line(self.display_name(suffix)), in_use=in_use, entity=entity)
        return ""

    def quoted_label(self, option: str) -> str:
        """Return an option's label in quotation marks, for a sentence."""
        return self.quote(self.label(option))

    def quoted_labels(self, options: Iterable[str], *, max_items: int = 4) -> str:
        """Return the quoted labels of the first few options as a list, and how many more there are."""
        return self.short_list(map(self.quoted_label, options), max_items=max_items)

    def short_list(self, items: Iterable[str], *, max_items: int = 5) -> str:
        """Return the items as "a, b and c" or, if there are too many, as "a, b and 3 more"."""
        say = self
        all_items = list(items)
        if len(all_items) <= max_items:
            return self.join_list(all_items)
        return say(
            "{items} and {n} more", items=", ".join(all_items[:max_items]), n=self.count(len(all_items) - max_items)
        )
