"""The `Evaluation` class, which applies a study's choices to its test rows. Every result of a study starts here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from report.evaluation.deciding import has_known_cost, price_option
from report.evaluation.limits import exceeds_limits, n_tuning_cases
from report.evaluation.selection import Choices, apply_choices, choose_policies_and_model
from report.predictions import RETUNED, DependenceStructure, Ledger, Predictions, Rows, StudySpec, estimate_saving
from report.predictions.past_periods import PastPeriods, PeriodSavings, find_past_periods
from report.results import Choice, Decline, ForecastSetup, NumberPolicy, OptionDescription, Policy, Price
from report.results.assumptions import class_that_incurs
from report.results.base import CalendarUnit, Estimate, VerdictOutcome, VerdictReason
from report.stats.arrays import Floats, apply_weights
from report.stats.intervals import jackknife_interval
from report.stats.sampling_error import linearize_ratio

if TYPE_CHECKING:
    from report.tasks.base import Task

# The conventional significance level.
_ALPHA = 0.05
# The level for a question that is asked again as the data grows. Twelve monthly looks then adopt a model that is no
# better in 1% of the simulated years (docs/method/simulations.md), which is less than the 5% that a single look may.
_ALPHA_FOR_REPEATED_LOOKS = 0.01


@dataclass(frozen=True)
class SideChoices:
    """A store of the policies that are chosen for side analyses, such as scenarios and capacity curves.

    A build makes these choices and archives them. `verify` only reads them back, since it must not choose anything.
    """

    by_key: dict[str, list[Choice]] = field(default_factory=dict)
    """The choices, by the key of the results that they serve."""
    is_archived: bool = False
    """The choices come from an archive, so no new ones may be made."""
    missing_keys: set[str] = field(default_factory=set)
    """The keys that were requested and that the archive does not hold."""

    def get_or_make(self, key: str, make: Callable[[], list[Choice]]) -> list[Choice]:
        """Return the choices under `key`, calling `make` the first time. The list is empty if an archive lacks them."""
        if key not in self.by_key:
            if self.is_archived:
                self.missing_keys.add(key)
                return []
            self.by_key[key] = make()
        return self.by_key[key]

    def get_or_make_policies(self, key: str, make: Callable[[], dict[str, Policy]]) -> dict[str, Policy]:
        """Return the policies under `key`, calling `make` the first time. There are none if an archive lacks them."""
        choices = self.get_or_make(key, lambda: [Choice(policies=make())])
        return choices[0].policies if choices else {}


@dataclass(frozen=True)
class Ruling:
    """The core of a verdict: what the verdict rule concludes about one option against some baselines."""

    outcome: VerdictOutcome
    because: VerdictReason
    obstacle: str | None
    """The baseline that stands in the way of `adopt`."""
    level: float
    """The confidence level at which the savings were tested."""
    rows_needed: int | None
    """The number of test rows that would settle an open question."""
    decline: Decline | None
    """A fall of the saving in the latest periods."""
    unproven_change: bool = False
    """The obstacle is not proven to pay against doing nothing, so it must not be advised."""


VerdictRule = Callable[["Evaluation", str | None, list[str]], Ruling]
"""A function that judges an option against a list of baselines, of which the first is the cheapest."""


@dataclass(frozen=True, kw_only=True)
class EvaluationContext:
    """What an evaluation needs besides the predictions and the choices. It comes from the config or the archive."""

    rule: VerdictRule
    """The verdict rule. An archive of an older format is verified under the rule of its time."""
    descriptions: Mapping[str, OptionDescription] = field(default_factory=dict)
    """The description of each option, by id."""
    present: Literal["cost", "profit"] = "cost"
    """Whether the documents show money as a cost or as a profit."""
    every: CalendarUnit | None = None
    """The length of a period, such as "month", if the study reports by period."""
    repeated_looks: bool = False
    """The same question is asked again as the data grows, so a change needs stronger proof."""
    cross_fit_stretch: float = 1
    """The factor that widens the interval of a saving that involves a model fitted here."""
    forecast: ForecastSetup | None = None
    series_names: Sequence[str] = ()
    training: Rows | None = None
    """The fitted options' output on samples of their own training rows, by fold."""


@dataclass(frozen=True)
class Evaluation:
    """The costs and savings of a study's options on its test rows, computed on demand and cached.

    Methods take an option's id as `name`. Passing None means the judged model. That differs from passing the model's
    id only where every row is tested (`test = "cross"`), and None means whichever model each outer fold chose.

    The older formats in `report.archive` subclass this class and override methods to reproduce their own results.
    """

    predictions: Predictions
    choices: Choices
    context: EvaluationContext
    side_choices: SideChoices = field(default_factory=SideChoices)
    replacement_model: str | None = None
    """The model that is judged in place of the chosen one, because the test rows prove it cheaper."""
    about_incumbent: bool = False
    """The report's details describe the incumbent, and not the judged model."""
    _ledger_cache: dict[tuple[str | None, bool], Ledger] = field(default_factory=dict)
    _saving_cache: dict[tuple[str | None, str, float, bool], Estimate] = field(default_factory=dict)
    _earlier_ledger_cache: dict[tuple[str, bool], Ledger] = field(default_factory=dict)
    _period_savings_cache: dict[tuple[str, str, bool], PeriodSavings] = field(default_factory=dict)

    @property
    def spec(self) -> StudySpec:
        """The study's costs, limits and options."""
        return self.predictions.spec

    @property
    def task(self) -> "Task":
        """The study's task."""
        return self.spec.task

    @property
    def test(self) -> Rows:
        """The test rows."""
        return self.predictions.test

    # The options and their roles

    @cached_property
    def policies(self) -> dict[str, Policy]:
        """The policy of each option whose cost can be known. Other options take no part in any comparison."""
        return {name: policy for name, policy in self.choices.final.policies.items() if self._has_known_cost(name)}

    def _has_known_cost(self, name: str | None) -> bool:
        return has_known_cost(self.ledger(name), self.test, self.spec)

    @property
    def models(self) -> list[str]:
        """The ids of the models whose cost can be known."""
        return [name for name in self.spec.models if name in self.policies]

    @cached_property
    def judged_model(self) -> str | None:
        """The id of the judged model, or None if there is no model or its cost cannot be known."""
        name = self.replacement_model or self.choices.final.model
        return name if name in self.policies and self._has_known_cost(None) else None

    @property
    def incumbent(self) -> str | None:
        """The id of the option in use today, or None if there is none or its cost cannot be known."""
        return self.spec.incumbent if self.spec.incumbent in self.policies else None

    @property
    def retuned(self) -> str | None:
        """The id of the baseline that is the incumbent with a newly chosen policy, if the study has that baseline."""
        return RETUNED if RETUNED in self.policies else None

    @cached_property
    def baselines(self) -> list[str]:
        """The ids of the baselines: the incumbent, the config's others, then the built-in ones.

        The earlier one wins a tie, so a real baseline is preferred to a trivial one.
        """
        names = [name for name in self.policies if name not in self.spec.models]
        return sorted(names, key=lambda name: name != self.spec.incumbent)

    @property
    def subject(self) -> str:
        """The id of the option that the report's details describe, which is usually the judged model."""
        if self.about_incumbent and self.incumbent:
            return self.incumbent
        return self.judged_model or self.incumbent or next(iter(self.policies))

    @property
    def subject_key(self) -> str | None:
        """The `name` that stands for the subject in this class's methods: None for the judged model, or else its id."""
        return None if self.subject == self.judged_model else self.subject

    @property
    def subject_baseline(self) -> str:
        """The id of the baseline that the subject is compared with, which is the cheapest of its rivals."""
        return self.cheapest(self.rivals(self.subject_key) or [self.subject])

    def rivals(self, name: str | None) -> list[str]:
        """Return the baselines that an option has to beat.

        The incumbent need not beat its retuned self: whether it still pays does not depend on whether it could do
        better.
        """
        excluded = [name]
        has_no_model = not name and not self.judged_model
        if name == self.spec.incumbent or has_no_model:
            excluded.append(self.retuned)
        return [baseline for baseline in self.baselines if baseline not in excluded]

    def _option_id(self, name: str | None) -> str:
        """Return `name`, with None replaced by the id of the judged model or, failing that, of the subject."""
        return name or self.judged_model or self.subject

    @property
    def has_margins(self) -> bool:
        """Whether any policy has a safety margin, which is a constant to add to a predicted number."""
        return any(isinstance(policy, NumberPolicy) and policy.margin is not None for policy in self.policies.values())

    # Sampling error

    @cached_property
    def dependence(self) -> DependenceStructure:
        """The dependence among the test rows, such as groups and dates, that intervals allow for."""
        return self.dependence_among(self.test)

    def dependence_among(self, rows: Rows) -> DependenceStructure:
        """Return the dependence among any of the study's rows."""
        return self.spec.task.dependence(rows, self.spec)

    @cached_property
    def past_periods(self) -> PastPeriods | None:
        """The periods that show how a saving varies over time, or None unless the test is by time.

        A forecast has its windows instead. An experiment's savings are too noisy to tell a few periods apart.
        """
        if not self.task.has_independent_rows or self.task.is_randomised:
            return None
        return find_past_periods(self.predictions)

    @property
    def picked_with_hindsight(self) -> bool:
        """Whether the judged model was picked on the same rows that test it."""
        if self.replacement_model:
            return True
        return len(self.predictions.development) == 0 and len(self.spec.models) > 1

    @property
    def picks_among_given_models(self) -> bool:
        """Whether every row is tested, and the folds pick among models of which none that is picked is fitted here.

        A lucky model leads on all the folds alike, so this is as good as picking it with hindsight. The interval of a
        fitted model is already widened by more than that takes.
        """
        return bool(self.choices.outer) and not self.task.is_randomised and not self._is_fitted_here(None)

    def confidence_level(self, *names: str | None) -> float:
        """Return the confidence level for a saving between the named options.

        The level is 95%, unless noise has several opportunities to pass for a saving. Repeated looks raise it for a
        model and for the retuned incumbent. Picking the best of several models on the test rows, or of several arms of
        an experiment, calls for the Bonferroni correction (Dunn, "Multiple comparisons among means", 1961).
        """
        alpha = _ALPHA_FOR_REPEATED_LOOKS if self.context.repeated_looks else _ALPHA
        if any(name is None or name in self.spec.models for name in names):
            is_best_of_several = self.picked_with_hindsight or self.picks_among_given_models
            n_candidates = max(len(self.spec.models), 1) if is_best_of_several else 1
            return 1 - alpha / n_candidates
        n_treatment_arms = len(self.spec.arms) - 1
        are_all_built_in = not any(name in self.spec.options for name in names)
        if n_treatment_arms > 1 and are_all_built_in:
            return 1 - _ALPHA / n_treatment_arms
        if RETUNED in names:
            return 1 - alpha
        return 1 - _ALPHA

    # Costs

    def ledger(self, name: str | None, *, with_margin: bool = False) -> Any:
        """Return an option's priced decisions on the test rows, as the task's own type of `Ledger`.

        With `with_margin`, a safety margin counts as part of the prediction, whether or not it is deployed.
        """
        option = self._cache_name(name)
        key = (option, with_margin)
        if key not in self._ledger_cache:
            self._ledger_cache[key] = apply_choices(self.predictions, self.choices, option, with_margin=with_margin)
        return self._ledger_cache[key]

    def _earlier_ledger(self, option: str, rows: Rows, *, with_margin: bool) -> Ledger:
        """Return an option's priced decisions on `rows`, which are the earlier rows of `past_periods`."""
        key = (option, with_margin)
        if key not in self._earlier_ledger_cache:
            policy = self.choices.final.policies[option]
            self._earlier_ledger_cache[key] = price_option(rows, self.spec, option, policy, with_margin=with_margin)
        return self._earlier_ledger_cache[key]

    def _cache_name(self, name: str | None) -> str | None:
        """Return the option's id, so that None and the judged model's id share their cached results.

        None stays None where each outer fold has its own model.
        """
        if name:
            return name
        if self.replacement_model:
            return self.replacement_model
        return None if self.choices.outer else self.choices.final.model

    def running_cost(self, name: str | None) -> float:
        """Return an option's total running cost on the test rows."""
        return self.spec.mean_running_cost(self._option_id(name), self.test) * self.test.n_cases

    def cheapest(self, names: list[str], *, with_margin: bool = False) -> str:
        """Return the option with the lowest cost on the test rows, running costs included. The first wins a tie."""
        return min(names, key=lambda name: self.ledger(name, with_margin=with_margin).total + self.running_cost(name))

    def price_per_row(self, name: str) -> float:
        """Return the mean price that an option charges for a row, without that of its fallback."""
        entry = self.spec.options.get(self.spec.output_source(name))
        return self.test.mean(self.test.resolve_cost(entry.per_row)) if entry else 0

    def with_test_mean(self, key: str, price: Price) -> Price:
        """Return the price with its means over the test rows filled in, if it varies by row."""
        if not price.expression:
            return price
        row_costs = self.test.costs[price.expression]
        mean = self.test.mean(row_costs)
        mean_in_class = self.mean_cost_in_class(key, row_costs)
        # Break-even values are rescaled from one mean to the other, which needs them to have the same sign.
        if mean_in_class is not None and mean_in_class * mean <= 0:
            mean_in_class = None
        return price.replace(mean=mean, mean_in_class=mean_in_class)

    def mean_cost_in_class(self, key: str, row_costs: Floats) -> float | None:
        """Return the mean of a cost over the test rows of the one class that can incur it, if there is such a class."""
        true_class = class_that_incurs(key)
        if true_class is None:
            return None
        is_in_class = self.test.truth == true_class
        class_share = self.test.mean(is_in_class)
        return self.test.mean(row_costs * is_in_class) / class_share if class_share else None

    def reprice(self, ledger: Ledger, spec: StudySpec) -> Ledger:
        """Return the same decisions on the test rows, priced at the costs of another spec."""
        return spec.task.price(ledger.decisions, self.test, spec)

    def is_within_limits(self, name: str | None) -> bool:
        """Return whether an option keeps to the limits on the test rows, allowing for sampling error."""
        n_tuning = n_tuning_cases(self.policies[self._option_id(name)], self.predictions)
        return not exceeds_limits(self.ledger(name), self.test, self.spec, n_tuning=n_tuning)

    # Comparisons

    def saving(
        self, name: str | None, other: str, *, level: float | None = None, with_margin: bool = False
    ) -> Estimate:
        """Return what an option saves over `other` on the test rows, before running costs, with its interval.

        Where the test is by time, the interval against a baseline also holds what the next period may save. The
        incumbent's is only widened downwards, so that a good past cannot hide that it has stopped paying.
        """
        in_test = self.saving_in_test(name, other, level=level, with_margin=with_margin)
        by_period = self.period_savings(name, other, with_margin=with_margin)
        if by_period is None:
            return in_test
        return by_period.widen(in_test, self.test.n_cases, upwards=self._option_id(name) != self.spec.incumbent)

    def period_savings(self, name: str | None, other: str, *, with_margin: bool = False) -> PeriodSavings | None:
        """Return what an option saves over `other` in each past period, or None if there are none or it is a model."""
        periods = self.past_periods
        if periods is None or other in self.spec.models:
            return None
        option = self._option_id(name)
        key = (option, other, with_margin)
        if key not in self._period_savings_cache:
            self._period_savings_cache[key] = periods.savings(
                earlier=(
                    self._earlier_ledger(option, periods.earlier_rows, with_margin=with_margin),
                    self._earlier_ledger(other, periods.earlier_rows, with_margin=with_margin),
                ),
                test=(self.ledger(option, with_margin=with_margin), self.ledger(other, with_margin=with_margin)),
            )
        return self._period_savings_cache[key]

    def saving_in_test(
        self, name: str | None, other: str, *, level: float | None = None, with_margin: bool = False
    ) -> Estimate:
        """Return the same saving as `saving`, with the interval that the test rows alone give."""
        level = level or self.confidence_level(name, other)
        key = (self._cache_name(name), other, level, with_margin)
        if key not in self._saving_cache:
            option_ledger = self.ledger(name, with_margin=with_margin)
            other_ledger = self.ledger(other, with_margin=with_margin)
            saving = estimate_saving(option_ledger, other_ledger, self.dependence, level=level)
            self._saving_cache[key] = saving.stretch(self.cross_fit_stretch(name, other))
        return self._saving_cache[key]

    def cross_fit_stretch(self, name: str | None, other: str) -> float:
        """Return the factor that widens the interval of a saving between two options. It is 1 if neither is fitted."""
        is_fitted_here = self._is_fitted_here(name) or self._is_fitted_here(other)
        return self.context.cross_fit_stretch if is_fitted_here else 1

    def _is_fitted_here(self, name: str | None) -> bool:
        """Return whether any of an option's decisions on the test rows come from a model that this study fits."""
        option = self._cache_name(name)
        options = [option] if option else [choice.model for choice in self.choices.outer if choice.model]
        sources = {source for option in options for source in self.spec.fallback_chain(option)}
        descriptions = self.context.descriptions
        return any(descriptions[source].source == "estimator" for source in sources & descriptions.keys())

    def net_saving(
        self, name: str | None, other: str, *, level: float | None = None, with_margin: bool = False
    ) -> Estimate:
        """Return what an option saves over `other` after the running costs of both.

        Running costs that vary by row have a sampling error too, which widens the interval.
        """
        level = level or self.confidence_level(name, other)
        gross = self.saving(name, other, level=level, with_margin=with_margin)
        net = gross.plus(self.running_cost(other) - self.running_cost(name))
        half_width = self._running_cost_half_width(name, other, level)
        if half_width is None or net.low is None or net.high is None:
            return net
        return Estimate(value=net.value, low=net.low - half_width, high=net.high + half_width)

    def _running_cost_half_width(self, name: str | None, other: str, level: float) -> float | None:
        """Return half the width of the jackknife interval of the difference in running costs, if that varies by row."""
        _, option_row_costs = self.spec.running_costs(self._option_id(name), self.test)
        _, other_row_costs = self.spec.running_costs(other, self.test)
        extra_costs = np.asarray(option_row_costs - other_row_costs)
        if extra_costs.ndim == 0:
            return None
        weights = self.test.weight
        bounds = jackknife_interval(
            linearize_ratio(apply_weights(extra_costs, weights), weights), self.test.group, level
        )
        if bounds is None:
            return None
        low, high = bounds
        return (high - low) / 2

    def are_tied(self, name: str, other: str) -> bool:
        """Return whether the test rows cannot tell which of two options is cheaper, running costs included."""
        difference = self.net_saving(name, other)
        return difference.low is None or difference.high is None or difference.low <= 0 <= difference.high

    def break_even_price(self, name: str, against: str, net: Estimate) -> tuple[float, str] | None:
        """Return the price per row above which another option is cheaper, and that option.

        `net` is the saving against the baseline `against`. Returns None where the option is not paid by the row, or
        where it would not be the cheapest even for free.
        """
        price = self.price_per_row(name)
        if not price:
            return None
        option_cost = self.ledger(against).total + self.running_cost(against) - net.number
        n_rows = self.test.n_cases * self.spec.rows_per_case
        tie_prices = {}
        for rival in self.policies:
            # A rival that falls back on this option pays a part of any rise in its price.
            n_unshared_rows = n_rows * (1 - self.spec.share_decided_by(self.spec.output_source(name), rival, self.test))
            if n_unshared_rows > 0 and not self.spec.is_control(rival) and self.is_within_limits(rival):
                rival_cost = self.ledger(rival).total + self.running_cost(rival)
                tie_prices[rival] = price + (rival_cost - option_cost) / n_unshared_rows
        if not tie_prices:
            return None
        closest_rival = min(tie_prices, key=lambda rival: tie_prices[rival])
        lowest_price = tie_prices[closest_rival]
        return (lowest_price, closest_rival) if lowest_price > 0 else None

    # Scenarios

    def rechoose_for_scenario(self, scenario_name: str) -> "Evaluation | None":
        """Return the evaluation under a scenario's costs and limits, with the policies and the model chosen for them.

        Returns None where an archive lacks those choices.
        """
        extra_cost_payers = self.spec.models if self.subject_key is None else [self.subject]
        predictions = replace(self.predictions, spec=self.spec.in_scenario(scenario_name, extra_cost_payers))

        def make_choices() -> list[Choice]:
            choices = choose_policies_and_model(predictions)
            return [choices.final, *choices.outer]

        stored = self.side_choices.get_or_make(f"scenarios.{scenario_name}", make_choices)
        if not stored:
            return None
        return self._with_inputs(predictions, Choices(final=stored[0], outer=tuple(stored[1:])))

    def carry_into_scenario(self, scenario: "Evaluation") -> "Evaluation":
        """Return an evaluation of what happens if the costs turn out as in a scenario and nobody reacts.

        `scenario` comes from `rechoose_for_scenario`. The subject and the incumbent keep their decisions, while the
        other baselines adapt. If the scenario changes the limits, every policy adapts, since new capacity is there to
        be used.
        """
        final = Choice(policies=scenario.choices.final.policies, model=self.choices.final.model)
        carried = self._with_inputs(scenario.predictions, Choices(final, scenario.choices.outer))
        if scenario.spec.limits != self.spec.limits:
            return carried
        # A ledger that is already in the cache is never derived from the scenario's policy.
        for name in {self.subject_key, self.incumbent or self.subject_key}:
            for with_margin in (False, True):
                repriced = self.reprice(self.ledger(name, with_margin=with_margin), scenario.spec)
                carried._ledger_cache[carried._cache_name(name), with_margin] = repriced
                if self.past_periods:
                    option = self._option_id(name)
                    earlier = self._earlier_ledger(option, self.past_periods.earlier_rows, with_margin=with_margin)
                    carried._earlier_ledger_cache[option, with_margin] = scenario.task.price(
                        earlier.decisions, self.past_periods.earlier_rows, scenario.spec
                    )
        return carried

    def _with_inputs(self, predictions: Predictions, choices: Choices) -> "Evaluation":
        """Return a copy with other predictions and choices, and with empty caches."""
        return replace(
            self,
            predictions=predictions,
            choices=choices,
            _ledger_cache={},
            _saving_cache={},
            _earlier_ledger_cache={},
            _period_savings_cache={},
        )
