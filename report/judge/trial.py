"""The choices applied to the test rows. Every figure of a study starts here."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from report.choose.choices import Choices, applied, choose
from report.choose.rules import priceable
from report.errors import InputError
from report.judge.setting import RULES, Rule, Setting
from report.kinds import KINDS, Kind
from report.measure.intervals import jackknife
from report.measure.ledger import Chance, Ledger, saving
from report.predictions.table import RETUNED, CostSheet, Predictions, Rows, Terms
from report.results.base import Figure
from report.results.choices import Choice
from report.results.option import Policy


@dataclass(frozen=True)
class SideChoices:
    """Choices for the what-ifs, by the key of their figures. A build makes them; `verify` only recalls them."""

    kept: dict[str, list[Choice]] = field(default_factory=dict)
    archived: bool = False
    lacking: set[str] = field(default_factory=set)
    """Those that were asked for and that the archive does not hold."""

    def get(self, key: str, make: Callable[[], list[Choice]]) -> list[Choice]:
        if key not in self.kept and self.archived:
            self.lacking.add(key)
        elif key not in self.kept:
            self.kept[key] = make()
        return self.kept.get(key, [])

    def policies(self, key: str, make: Callable[[], dict[str, Policy]]) -> dict[str, Policy]:
        choices = self.get(key, lambda: [Choice(policies=make())])
        return choices[0].policies if choices else {}


@dataclass(frozen=True)
class Trial:
    """In place of an option's id, None stands for the chosen model: with `test = "cross"`, each outer fold's own."""

    predictions: Predictions
    choices: Choices
    setting: Setting
    aside: SideChoices = field(default_factory=SideChoices)
    focus: str | None = None
    """The subject, where that is to be the incumbent although there are models."""
    _ledgers: dict[tuple[str | None, bool], Ledger] = field(default_factory=dict)
    _savings: dict[tuple[str | None, str, float, bool], Figure] = field(default_factory=dict)

    @classmethod
    def of(cls, predictions: Predictions, setting: Setting) -> "Trial":
        trial = cls(predictions, choose(predictions), setting)
        if not trial.policies:
            raise InputError(
                "probability: every option needs an arm that some rows could not get, so none has a cost. "
                "Keep the rows that could get either with where."
            )
        return trial

    @property
    def kind(self) -> Kind:
        return KINDS[self.terms.kind]

    @property
    def rule(self) -> Rule:
        return RULES[self.setting.methods.verdict]

    @property
    def terms(self) -> Terms:
        return self.predictions.terms

    @property
    def test(self) -> Rows:
        return self.predictions.test

    @cached_property
    def policies(self) -> dict[str, Policy]:
        """Of the options that have a cost."""
        return {name: policy for name, policy in self.choices.final.policies.items() if self._priceable(name)}

    def _priceable(self, name: str | None) -> bool:
        return not self.kind.randomised or priceable(self.ledger(name), self.test)

    @property
    def models(self) -> list[str]:
        return [name for name in self.terms.models if name in self.policies]

    @cached_property
    def model(self) -> str | None:
        """The chosen one, if it has a cost."""
        chosen = self.choices.final.model
        return chosen if chosen in self.policies and self._priceable(None) else None

    @property
    def incumbent(self) -> str | None:
        return self.terms.incumbent if self.terms.incumbent in self.policies else None

    @cached_property
    def chance(self) -> Chance:
        return self.chance_among(self.test)

    def chance_among(self, rows: Rows) -> Chance:
        starts = np.array(self.terms.window_starts)
        return Chance(self.setting.methods.intervals, rows.group, rows.window, starts, rows.time)

    @cached_property
    def baselines(self) -> list[str]:
        """The incumbent first, then the config's own, so that they win a tie with a trivial one."""
        names = [name for name in self.policies if name not in self.terms.models]
        return sorted(names, key=lambda name: name != self.terms.incumbent)

    @property
    def subject(self) -> str:
        """The chosen model, or else the incumbent."""
        return self.focus or self.model or self.incumbent or next(iter(self.policies))

    @property
    def recommended(self) -> str | None:
        """The subject, as the key of its ledger."""
        return None if self.model and not self.focus else self.subject

    @property
    def of_incumbent(self) -> "Trial":
        return replace(self, focus=self.incumbent)

    @property
    def hindsight(self) -> bool:
        """Whether the model was picked on the rows that test it."""
        return not len(self.predictions.development) and len(self.terms.models) > 1

    @property
    def has_margins(self) -> bool:
        return any(policy.margin is not None for policy in self.policies.values())

    @property
    def retuned(self) -> str | None:
        """The id of the incumbent with its policy chosen afresh, where there is that baseline."""
        return RETUNED if RETUNED in self.policies and RETUNED not in self.terms.entries else None

    def rivals(self, name: str | None) -> list[str]:
        """Whether the incumbent still pays does not depend on whether it could do better."""
        apart = self.retuned if name == self.terms.incumbent or not (name or self.model) else None
        return [baseline for baseline in self.baselines if baseline not in (name, apart)]

    def running(self, name: str | None) -> float:
        """An option's running costs on the test rows."""
        return self.terms.mean_running(name or self.subject, self.test) * len(self.test)

    def cheapest(self, names: list[str], *, with_margin: bool = False) -> str:
        def cost(name: str) -> float:
            return self.ledger(name, with_margin=with_margin).total + (self.running(name) if self.rule.net else 0)

        return min(names, key=cost)

    @property
    def against(self) -> str:
        """The baseline that the subject is set against."""
        return self.cheapest(self.rivals(self.recommended) or [self.subject])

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

    def net(self, name: str | None, other: str, *, level: float = 0.95, with_margin: bool = False) -> Figure:
        """The saving after both sides' running costs. Where those vary by row, their own interval is added."""
        gross = self.saving(name, other, level=level, with_margin=with_margin)
        net = gross.plus(self.running(other) - self.running(name))
        own, theirs = (self.terms.running(option, self.test)[1] for option in (name or self.subject, other))
        extra = np.asarray(own - theirs)
        bounds = jackknife(extra, self.test.group, level) if extra.ndim else None
        if bounds is None or net.low is None or net.high is None:
            return net
        half = (bounds[1] - bounds[0]) / 2
        return Figure(value=net.value, low=net.low - half, high=net.high + half)

    def repriced(self, ledger: Ledger, costs: CostSheet) -> Ledger:
        return self.kind.rules.price(ledger.decided, self.test, self.terms.under(costs))

    def in_scenario(self, name: str) -> "Trial | None":
        """With every choice made afresh. None where an archive lacks those choices."""
        terms = self.terms.in_scenario(name, self.terms.models if self.recommended is None else [self.subject])
        predictions = replace(self.predictions, terms=terms)
        made = self.aside.get(f"scenarios.{name}", lambda: [(own := choose(predictions)).final, *own.outer])
        return Trial(predictions, Choices(made[0], tuple(made[1:])), self.setting, focus=self.focus) if made else None

    def against_those_of(self, other: "Trial") -> "Trial":
        """This trial's subject and incumbent, unchanged, at the other's costs and against the other's baselines.

        Other limits are there to be used, so under them the policies are the other's.
        """
        final = Choice(policies=other.choices.final.policies, model=self.choices.final.model)
        mixed = Trial(other.predictions, Choices(final, other.choices.outer), self.setting, focus=self.focus)
        if other.terms.limits != self.terms.limits:
            return mixed
        for name in {self.recommended, self.incumbent or self.recommended}:
            for with_margin in (False, True):
                kept = self.repriced(self.ledger(name, with_margin=with_margin), other.terms.costs)
                mixed._ledgers[mixed._key(name), with_margin] = kept
        return mixed
