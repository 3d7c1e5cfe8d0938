"""The words for how well estimates rank the rows, which depend on what is estimated."""

from typing import NamedTuple

from report.language import N_, Translator
from report.results import Study


class TopTenthWording(NamedTuple):
    """The untranslated messages about the share of the outcome in the tenth of the rows with the highest estimates."""

    column_title: str
    comparison: str
    """The sentence that gives the judged option's share, and its rival's."""
    chart_title: str


_OF_POSITIVES = TopTenthWording(
    N_("Share of the {positives} in the riskiest 10%"),
    N_(
        "The 10% of {units} that {model} finds riskiest had {share} of the {positives}, "
        "against {baseline_share} for {baseline}."
    ),
    N_("Lorenz curve: the 10% that {model} finds riskiest had {share} of the {positives}"),
)
_OF_RISKS = TopTenthWording(
    N_("Share of {target} in the riskiest 10%"),
    N_(
        "The {units} that {model} finds riskiest make up 10% of all {exposure} and had {share} of all {target}, "
        "against {baseline_share} for {baseline}."
    ),
    N_("Lorenz curve: the 10% that {model} finds riskiest had {share} of all {target}"),
)
_OF_AMOUNTS = TopTenthWording(
    N_("Share of the total in the 10% estimated highest"),
    N_(
        "The 10% of {units} that {model} estimates highest had {share} of the total of {target}, "
        "against {baseline_share} for {baseline}."
    ),
    N_("Lorenz curve: the 10% that {model} estimates highest had {share} of the total"),
)


def top_tenth_wording(study: Study) -> TopTenthWording:
    """Return the messages that suit probabilities, rates for a unit of exposure, or plain amounts such as prices."""
    if study.classes:
        return _OF_POSITIVES
    return _OF_RISKS if study.assumptions.exposure else _OF_AMOUNTS


def target_and_exposure(study: Study, say: Translator) -> dict[str, str]:
    """Return the quoted names that fill `{target}` and `{exposure}` in a message."""
    return {"target": say.quote(study.target), "exposure": say.quote(study.assumptions.exposure or "")}
