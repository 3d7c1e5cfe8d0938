"""The one record from which a first config is drafted. It starts as the survey's guesses, and answers replace them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from report.data import Table
from report.data.expression import referenced_columns
from report.starter.design import ExperimentDesign
from report.starter.incumbents import Incumbent
from report.starter.survey import Survey
from report.starter.toml_text import toml_string

_DEPENDS_ON_ANSWERS = "Without the key, the build looks for groups itself, and takes your other answers into account."


@dataclass(frozen=True)
class Choices:
    """All that is settled about a first config, whether `init` guessed it or the user said so."""

    table: Table
    source: Mapping[str, str]
    """The keys of the config's `data`, including `path`."""
    survey: Survey
    """What the table seems to hold. It depends on the kind of study and the positive class, and so records those."""
    design: ExperimentDesign | None
    time: str | None
    group: str | None
    inferred_keys: Mapping[str, str]
    """Which of the keys `time` and `group` are left for the build to infer, each with a sentence on why.

    A key is an order, whereas a build uses an inferred column with more care, so writing one can change the study.
    """
    late_columns: tuple[str, ...]
    """The columns that are known only after the decision."""
    incumbent: Incumbent | None
    costs: Mapping[str, float | str]
    """The costs that the user gave or the table has columns for, by their TOML key under `costs`. None is made up."""

    @property
    def kind(self) -> str:
        """The config's `kind`."""
        if self.design:
            return "experiment"
        if self.survey.class_counts:
            return "classification"
        return "forecast" if self.survey.time_series else "regression"

    @property
    def possible_features(self) -> list[str]:
        """The columns that would be features if all were known in time and none were the incumbent."""
        survey = self.survey
        other_roles = {self.group, *survey.protected, *survey.last_change_columns}
        if self.time:
            other_roles.update(referenced_columns(self.table, self.time))
        if self.design:
            other_roles.update(self.design.arm_columns)
        if survey.rates:
            other_roles.add(survey.rates.exposure)
        return [name for name in survey.features if name not in other_roles]

    @property
    def features(self) -> list[str]:
        """The columns that a fitted model would see."""
        left_out = {*self.late_columns, *self.incumbent_columns}
        return [name for name in self.possible_features if name not in left_out]

    @property
    def incumbent_columns(self) -> tuple[str, ...]:
        """The columns that hold the incumbent's output."""
        return self.incumbent.columns if self.incumbent else ()

    @property
    def fits_models(self) -> bool:
        """Whether the config gets estimators. A forecast derives features of its own, so it always does."""
        return bool(self.survey.time_series) or (self.survey.fits_models and bool(self.features))

    @property
    def has_something_to_test(self) -> bool:
        """Whether there is a model to fit, a model's output to judge, or an incumbent."""
        if self.fits_models or (self.incumbent and not self.incumbent.lacks_threshold):
            return True
        return any(name not in self.incumbent_columns for name in self.survey.scores.usable)

    @property
    def action_cost_keys(self) -> dict[str, str | None]:
        """The keys of an experiment's action costs, each with its arm, or with None if there is only one action."""
        if self.design and self.design.treatments:
            return {f"action.{toml_string(arm)}": arm for arm in self.design.treatments}
        return {"action": None}

    def with_time(self, time: str | None) -> "Choices":
        """Return the choices with the user's time. How the groups are best used depends on it, so that is inferred."""
        if time == self.time:
            return self
        return replace(self, time=time, inferred_keys={"group": _DEPENDS_ON_ANSWERS})

    def with_group(self, group: str | None, *, splits_by_time: bool) -> "Choices":
        """Return the choices with the user's group. `splits_by_time` says how the rows are split without it."""
        if group == self.group:
            return self
        # An inferred time would give way to a stated group, and the test would no longer be on the latest rows.
        stated_keys = {"group", "time"} if group and splits_by_time else {"group"}
        inferred_keys = {key: why for key, why in self.inferred_keys.items() if key not in stated_keys}
        return replace(self, group=group, inferred_keys=inferred_keys)

    def with_late_columns(self, names: tuple[str, ...]) -> "Choices":
        """Return the choices with the columns that the user says are known only after the decision."""
        if set(names) == set(self.late_columns):
            return self
        changed = replace(self, late_columns=names)
        if not set(names).isdisjoint(self.incumbent_columns):
            changed = replace(changed, incumbent=None)
        # Rows may be copies in the features that are left, and `group = false` would put those on both sides.
        if self.group is None and self.survey.group_column is None:
            changed = replace(changed, inferred_keys={"group": _DEPENDS_ON_ANSWERS, **self.inferred_keys})
        return changed


def guess_choices(table: Table, source: Mapping[str, str], survey: Survey, design: ExperimentDesign | None) -> Choices:
    """Return the choices that stand if the user changes nothing."""
    late_columns = [*(survey.rates.outcome_columns if survey.rates else ())]
    late_columns += design.unbalanced_columns if design else ()
    column_costs = {} if design else {key: f"`{name}`" for key, name in survey.cost_columns.items()}
    choices = Choices(
        table=table,
        source=source,
        survey=survey,
        design=design,
        time=survey.time_column,
        group=survey.group_column,
        inferred_keys=_guess_inferred_keys(survey, design),
        late_columns=tuple(late_columns),
        incumbent=None,
        costs=column_costs,
    )
    return replace(choices, incumbent=_guess_incumbent(choices))


def _guess_inferred_keys(survey: Survey, design: ExperimentDesign | None) -> Mapping[str, str]:
    """Return the keys to leave out. The survey finds the time and the group without knowing of arms or of counts."""
    if not (design or survey.negative_count_column):
        return survey.keys_left_out
    unknown = "arms" if design else "counts"
    return dict.fromkeys(("time", "group"), f"Without the key, the build looks for it, and allows for the {unknown}.")


def _guess_incumbent(choices: Choices) -> Incumbent | None:
    """Return the tariff, or else the one evident candidate, provided that there is a model to compare with it.

    Of several existing predictions, the table cannot show which is in use. In an experiment, a prediction of the
    target does not say whom to act on.
    """
    survey = choices.survey
    evident = [
        candidate
        for candidate in survey.incumbents
        if candidate.is_evident and set(candidate.columns).isdisjoint(choices.late_columns)
    ]
    if choices.design or not evident:
        return None
    if survey.rates and evident[0].text == survey.rates.tariff:
        return evident[0]
    if len(evident) == 1 and replace(choices, incumbent=evident[0]).fits_models:
        return evident[0]
    return None
