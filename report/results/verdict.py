"""A study's conclusions: the verdict on a model, the advice that follows from it, and the findings of the checks.

A saving is *proven* if the lower end of its interval is above zero. docs/method/advice.md has the rules.
"""

from typing import Any, Literal

from report.results.base import AdviceAction, CaseCount, Estimate, FindingStatus, Record, VerdictOutcome, VerdictReason
from report.results.periods import SavingOverTime


class Payback(Record):
    """A saving set against the running costs, in one `volume.per` or, with no volume, on the test rows."""

    running_cost: float
    """The model's running cost less the baseline's. It is negative where the model is cheaper to run."""
    net: Estimate
    """The saving less `running_cost`."""
    break_even: float | None
    """The volume at which the saving just covers the running cost. Null where there is no saving or no volume."""
    break_even_price: float | None = None
    """The mean price per row above which another option is cheaper, where the model is paid by the row."""
    break_even_rival: str | None = None
    """The id of that option, which may be another model."""


class Decline(Record):
    """A run of latest periods whose saving per row has fallen significantly, to at most half that of earlier ones."""

    since: str
    """The first day of the decline."""
    rows: CaseCount
    """The number of test rows in these periods."""
    saving: Estimate
    """The saving on those rows."""
    at_volume: Estimate | None
    """That saving, scaled to one `volume.per`."""
    pays: bool
    """Whether what is left of the saving is still proven, and covers any running cost."""


class Verdict(Record):
    """Whether one option is proven to be cheaper than the baselines."""

    outcome: VerdictOutcome
    """`adopt` if it is proven cheaper than every baseline, `keep_baseline` if one is at least as good, and otherwise
    `not_proven`."""
    because: VerdictReason
    """The reason for the outcome."""
    model: str | None
    """The id of the option that is judged. Null where the study has no challenger."""
    against: str
    """The id of the baseline that is cheapest on the test rows, running costs included."""
    saving: Estimate
    """The saving over that baseline on the test rows, before running costs. Its interval is at `level`."""
    savings: dict[str, Estimate] = {}
    """The saving over each baseline after running costs, in one `volume.per` or, with no volume, on the test rows.
    After a decline it is measured on the periods of the decline, and scaled in the same way."""
    obstacle: str | None = None
    """The id of the baseline that stands in the way of `adopt`. It need not be `against`.

    Under `keep_baseline` it is the one to use instead, and is proven at least as good as the model."""
    unproven_change: bool = False
    """True under `keep_baseline` if `obstacle` is not proven to pay against doing nothing, and so is not advised."""
    open: Estimate | None = None
    """The net saving against `obstacle`, in one `volume.per` or else on the test rows. Null where it is simply the net
    saving against `against`."""
    replaces: str | None = None
    """The id of the model that the development rows chose, where the test rows prove `model` cheaper."""
    level: float = 0.95
    """The confidence level. It is above 0.95 if the model was picked with hindsight or under `repeated_looks`."""
    capped: bool = False
    """Whether a forecast's lower bound counts its best window as no better than the second. Only in format 2."""
    beaten_by_cost: list[str] = []
    """A forecast's built-in baselines that cost so many times the model that they count as beaten without a test."""
    approximate: bool = False
    """Whether there are too few groups or dates for the interval to be exact."""
    relative: float | None = None
    """The saving as a share of the baseline's cost, where that is positive."""
    per_row: Estimate | None = None
    """The saving on one row."""
    at_volume: Estimate | None = None
    """The saving in one `volume.per`."""
    per_year: Estimate | None = None
    """The saving in a year, at the stated volume."""
    payback: Payback | None = None
    rows_needed: int | None = None
    """The order of magnitude of test rows that would prove a positive saving."""
    periods_needed: int | None = None
    """Roughly how many more periods like the complete ones would prove it."""
    tied: list[str] = []
    """The ids of the models that cannot be told apart from `model`."""
    outer_models: list[str] = []
    """The model that each outer fold chose, with `test = "cross"`. `saving` is that of these choices together."""
    decline: Decline | None = None
    """A recent fall in the saving, in a study with `period`. It goes with `adopt`, or with an uncertain total whose
    earlier periods had a proven saving."""
    over_time: dict[str, SavingOverTime] = {}
    """The saving period by period over `against`, `obstacle` and the incumbent, by id, where the test is by time."""
    unsteady: bool = False
    """Whether the test rows alone prove the saving over `obstacle`, but it varies too much between periods."""

    @property
    def net_saving(self) -> Estimate:
        """The saving after running costs, in one `volume.per` or, with no volume, on the test rows."""
        if self.payback:
            return self.payback.net
        return self.at_volume or self.saving

    @property
    def effective_outcome(self) -> VerdictOutcome:
        """The outcome that the reader is told: `outcome`, or `not_proven` if the saving has ceased in a decline."""
        if self.decline and not self.decline.pays:
            return "not_proven"
        return self.outcome


class Advice(Record):
    """What to do. Every document, the gates and `apply` read it. docs/method/advice.md has the table of its rules."""

    action: AdviceAction
    """`mend`: fix what a failed check found. `adopt`: use the model. `retune`: change the incumbent's policy.
    `use_baseline`: use a baseline. `keep`: keep the incumbent. `wait`: gather more data."""
    option: str | None
    """The id of the option by which to decide new rows."""
    against: str | None
    """The id of the option that the saving is measured against. Under `adopt` and `retune` it is the incumbent, if
    the study has one."""
    saving: Estimate
    """The headline saving: after running costs, in one `volume.per` or, with no volume, on the test rows. Under `wait`
    it is the saving that is not yet proven."""
    savings: dict[str, Estimate] = {}
    """What the same option saves against each baseline, on the same scale. It is empty under `mend`, and where a
    baseline is advised in place of a model."""
    level: float = 0.95
    """The confidence level of the saving's interval."""
    per_row: Estimate | None = None
    """The saving on one row."""
    per_year: Estimate | None = None
    """The saving in a year, at the stated volume."""
    since: str | None = None
    """The first day of a decline. The saving is then measured from this day on."""
    basis: Literal["verdict", "incumbent", "retuned", "blanket"] = "verdict"
    """The study's key that holds the verdict from which the advice follows."""
    idle: bool = False
    """Whether the advised option is to do nothing."""
    attention: list[str] = []
    """What a reader must not miss: `gate`, `broken_data`, `decline`, and the codes of the findings that are alerts."""


class Finding(Record):
    """The result of one check. docs/findings.md describes the checks."""

    status: FindingStatus
    """How the check came out. `accepted` means that it was raised, and the config gives a reason to go on."""
    measured: dict[str, Any] = {}
    """What the check measured. The keys differ by check."""
    value: float | None = None
    """The number that the check compares with its limit, where `measured` lacks it."""
    options: list[str] = []
    """The ids of the options concerned, unless it is about the whole study. A failure puts their results in doubt."""
    accepted: str | None = None
    """The reason for accepting the finding, as the config gives it."""
