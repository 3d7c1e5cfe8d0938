"""The check on the assumption behind censoring weights: that the cases which leave early are like those that stay."""

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, Check, Criterion, Evidence, config_line
from report.language import N_, Translator
from report.results import Finding, Study
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL, normal_sf


class CensoringUneven(Check):
    """Fails if the weighted rows differ much from all rows in a score or a feature, and warns if they differ a little.

    The weights are the same whatever a row's features are. So if some kind of case is censored more often, its events
    are kept and its negatives are lost, and it looks riskier than it is. A model that is fitted here learns that, and
    the test rewards it. The limits are the usual ones for a standardised mean difference.
    """

    code = "censoring_uneven"
    title = N_("censoring that depends on risk")
    limit = Criterion(
        N_(
            "The censoring weights move the mean of a score or a feature by {warn} standard deviations. The check "
            "fails from {fail}."
        ),
        warn=0.1,
        fail=0.25,
    )
    value_notation = "ratio"
    value_field = "shift"
    consequence = N_(
        "The kind of case that is followed for less time looks riskier than it is, which biases every figure and can "
        "flatter a model."
    )
    remedy = N_(
        "Shorten target.within so that fewer cases are censored, or use where to keep cases that were followed alike. "
        "If a feature only tells when a case began, exclude it. To accept the bias, write {accept}."
    )
    next_step = N_("Ask the analyst whether the advice holds for a shorter time, for which more outcomes are known.")

    shift: float
    """The largest shift of a mean, in standard deviations. If the check is raised, only significant ones count."""
    scores: list[str] = []
    """The options whose output is shifted most."""
    features: list[str] = []
    """The features that are shifted most."""

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        imbalances = evidence.fitted_study.profile.censoring_imbalances
        if not imbalances:
            return NOT_APPLICABLE
        largest_first = sorted(imbalances, key=lambda imbalance: -abs(imbalance.shift))
        alpha = SIGNIFICANCE_LEVEL / len(imbalances)
        shifted = [
            imbalance
            for imbalance in largest_first
            if abs(imbalance.shift) >= cls.limit["warn"] and 2 * normal_sf(abs(imbalance.z_score)) < alpha
        ]
        if not shifted:
            return cls(shift=abs(largest_first[0].shift)).warn_if(False)

        columns = list(dict.fromkeys((imbalance.role, imbalance.name) for imbalance in shifted))[:MAX_NAMED]
        check = cls(
            shift=abs(shifted[0].shift),
            scores=[name for role, name in columns if role == "score"],
            features=[name for role, name in columns if role == "feature"],
        )
        if check.shift >= cls.limit["fail"]:
            return check.fail(evidence.evaluation.spec.options)
        return check.warn_if(True)

    def describe_cause(self, study: Study, say: Translator) -> str:
        columns = [*map(say.quoted_label, self.scores), *map(say.quote, self.features)]
        return say(
            "The {units} that were followed for too short a time differ from the others in {columns}. So the others "
            "do not stand in for them well, and the figures are biased.",
            columns=say.join_list(columns),
        )

    def describe_remedy(self, study: Study, say: Translator) -> str:
        return say(self.remedy, accept=config_line(f"accept.{self.code}", "<reason>"))
