"""The choices applied to the test rows. Every figure of a study starts here."""

from dataclasses import dataclass, field
from functools import cached_property

from report.choose.choices import RULES, Choice, Choices, applied, choose
from report.measure.ledger import Chance, Ledger, saving
from report.predictions.table import CostSheet, Predictions, Rows, Terms
from report.results.base import Figure
from report.results.option import Policy


@dataclass(frozen=True)
class Trial:
    """In place of an option's id, None stands for the chosen model: with `test = "cross"`, each outer fold's own."""

    predictions: Predictions
    choices: Choices
    _ledgers: dict[tuple[str | None, bool], Ledger] = field(default_factory=dict)
    _savings: dict[tuple[str | None, str, float, bool], Figure] = field(default_factory=dict)

    @classmethod
    def of(cls, predictions: Predictions) -> "Trial":
        return cls(predictions, choose(predictions))

    @property
    def terms(self) -> Terms:
        return self.predictions.terms

    @property
    def test(self) -> Rows:
        return self.predictions.test

    @property
    def policies(self) -> dict[str, Policy]:
        return self.choices.final.policies

    @property
    def chance(self) -> Chance:
        return self.predictions.chance(self.test)

    @cached_property
    def baselines(self) -> list[str]:
        """The incumbent first, then the config's own, so that they win a tie with a trivial one."""
        names = [name for name in self.policies if name not in self.terms.models]
        return sorted(names, key=lambda name: name != self.terms.incumbent)

    @property
    def subject(self) -> str:
        """The chosen model, or else the incumbent."""
        subject = self.choices.final.model or self.terms.incumbent
        assert subject is not None
        return subject

    @property
    def recommended(self) -> str | None:
        """The subject, as the key of its ledger."""
        return None if self.terms.models else self.subject

    @property
    def hindsight(self) -> bool:
        """Whether the model was picked on the rows that test it."""
        return not len(self.predictions.development) and len(self.terms.models) > 1

    @property
    def has_margins(self) -> bool:
        return any(policy.margin is not None for policy in self.policies.values())

    def rivals(self, name: str | None) -> list[str]:
        return [baseline for baseline in self.baselines if baseline != name]

    def cheapest(self, names: list[str], *, with_margin: bool = False) -> str:
        return min(names, key=lambda name: self.ledger(name, with_margin=with_margin).total)

    @property
    def against(self) -> str:
        """The baseline that the subject is set against."""
        return self.cheapest(self.rivals(self.recommended))

    def _key(self, name: str | None) -> str | None:
        return name if self.choices.outer else name or self.choices.final.model

    def ledger(self, name: str | None, *, with_margin: bool = False) -> Ledger:
        key = self._key(name), with_margin
        if key not in self._ledgers:
            self._ledgers[key] = applied(self.predictions, self.choices, key[0], with_margin=with_margin)
        return self._ledgers[key]

    def saving(self, name: str | None, other: str, *, level: float = 0.95, with_margin: bool = False) -> Figure:
        key = self._key(name), other, level, with_margin
        if key not in self._savings:
            own, theirs = (self.ledger(option, with_margin=with_margin) for option in (name, other))
            self._savings[key] = saving(own, theirs, self.chance, level=level)
        return self._savings[key]

    def repriced(self, ledger: Ledger, costs: CostSheet) -> Ledger:
        return RULES[self.terms.kind].repriced(ledger, self.test, self.terms.under(costs))

    def against_those_of(self, other: "Trial") -> "Trial":
        """This trial's subject and incumbent, unchanged, at the other's costs and against the other's baselines."""
        final = Choice(other.policies, self.choices.final.model)
        mixed = Trial(other.predictions, Choices(final, other.choices.outer))
        for name in {self.recommended, self.terms.incumbent or self.recommended}:
            for with_margin in (False, True):
                kept = self.repriced(self.ledger(name, with_margin=with_margin), other.terms.costs)
                mixed._ledgers[mixed._key(name), with_margin] = kept
        return mixed
