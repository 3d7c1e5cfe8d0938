"""The sentences around the message of a check that the user wrote."""

from report.checks.base import Check, Criterion, Evidence
from report.language import N_, Translator
from report.results import Finding, Study


class OwnCheck(Check):
    """The finding of any of the config's `checks`. It has no title, so the documents call it by its code."""

    title = ""
    limit = Criterion(N_("The author’s function reports a problem."))
    severity = "qualifies"
    consequence = N_("The author of this report added this check, as a condition for relying on the results.")

    name: str
    """The code of the finding."""
    message: str

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        raise TypeError("a user's check is run by report.extensions.checks, which has its function")

    def describe_cause(self, study: Study, say: Translator) -> str:
        # Other sentences follow this one in the same paragraph.
        return self.message if self.message.endswith((".", "!", "?", "…", "。")) else f"{self.message}."

    def describe_caveat(self, study: Study, say: Translator) -> str:
        message = self.describe_cause(study, say)
        judged_model = study.verdict.model
        if judged_model is None or study.advice.option in (None, judged_model):
            return message
        # The page is about another option than the one whose rows the check got.
        return say("A check of {model} found this: {message}", model=say.quoted_label(judged_model), message=message)

    def describe_remedy(self, study: Study, say: Translator) -> str:
        return say(
            "Put right what the check {check} found or, if the results stand in spite of it, give the reason under "
            "the key accept.",
            check=say.quote(self.name),
        )
