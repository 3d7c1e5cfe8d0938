"""The check on whether an option's output is read as it was meant.

It looks for a simple repair after which an output that fits the target badly fits it well. The repairs depend on the
task, so tasks/regression/scale_check.py and tasks/classification/order_check.py each have a subclass.
"""

from report.checks.base import Check
from report.language import N_, Translator, join_sentences


class OutputMismatch(Check):
    """Fails if the output of a saved model, a column or a rule is on another scale, or has its classes mixed up.

    It fails whichever option that is. A misread model would be dismissed, and a misread baseline flatters the others.
    """

    code = "output_mismatch"
    explains = ("score_inverted", "total_off")
    consequence = N_(
        "Predictions that are misread look far worse than they are, and whatever is compared with them looks better."
    )
    next_step = N_("Ask the model’s builder what its predictions stand for.")

    @staticmethod
    def join_remedies(remedies: list[str], say: Translator) -> str:
        """Return the remedy for each option, and then the way to overrule the check."""
        acceptance = say('If the predictions are meant as they are, write accept.output_mismatch = "<reason>".')
        return join_sentences(*remedies, acceptance)


def is_far_better(*, as_is: float, repaired: float, constant: float, share: float) -> bool:
    """Return whether a repair cuts the mean loss by `share` of the loss as it is, or of its own lead over a constant.

    The first suits an accurate model. The second suits a noisy target, where no model removes much of the loss.

    >>> is_far_better(as_is=1.02, repaired=0.95, constant=1.0, share=0.5)
    True
    >>> is_far_better(as_is=0.96, repaired=0.95, constant=1.0, share=0.5)
    False
    """
    return repaired < constant and as_is - repaired >= share * min(as_is, constant - repaired)
