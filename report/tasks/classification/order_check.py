"""The check that a classifier's outputs are matched to the right classes. class_order.py has its statistics."""

from collections.abc import Sequence

from report.checks.base import MAX_NAMED, NOT_APPLICABLE, Criterion, Evidence, Measurement, config_line
from report.checks.output_mismatch import OutputMismatch
from report.dataset.classes import class_codes
from report.language import N_, Translator, join_sentences
from report.planning.output_sample import OutputSource
from report.results import Finding, Study
from report.stats.arrays import is_missing
from report.stats.hypothesis_tests import SIGNIFICANCE_LEVEL
from report.stats.rounding import MIN_PUBLISHED_ROWS
from report.tasks.classification.class_order import MIN_AUC, find_better_order


class MisorderedOutput(Measurement):
    """An option whose outputs fit the classes far better in another order."""

    option: str
    fitting_labels: dict[str, str]
    """For each label that an output was wrongly read as, the label that fits it."""
    accuracy: float
    reordered_accuracy: float
    key: str
    """The option's place in the config."""
    line: str | None = None
    """The config line that repairs it. There is none if the labels come from the model or from the table's cells."""


class WrongClassOrder(OutputMismatch):
    """Fails if an option's outputs fit the classes far better in another order.

    A single score for two classes is left to `ScoreInverted`, and a rule's yes and no cannot be misread.
    """

    title = N_("mixed-up classes")
    limit = Criterion(
        N_("Matched to other classes, an option’s outputs fit far better than before, with an AUC of at least {auc}."),
        auc=MIN_AUC,
    )

    models: list[MisorderedOutput]

    @classmethod
    def run(cls, evidence: Evidence) -> Finding:
        spec = evidence.evaluation.spec
        names = [
            name
            for name, source in evidence.fitted_study.output_sample.sources.items()
            if source.expression_key != "rule" and (len(spec.classes) > 2 or spec.options[name].output == "label")
        ]
        # Where actions prevented outcomes, the rows that an option rightly picked may show the fewest.
        if not names or spec.acted:
            return NOT_APPLICABLE
        alpha = SIGNIFICANCE_LEVEL / len(names)
        misordered = [output for name in names if (output := _examine(evidence, name, alpha))]
        if not misordered:
            return cls(models=[]).warn_if(False)
        return cls(models=misordered).fail(output.option for output in misordered)

    def describe_cause(self, study: Study, say: Translator) -> str:
        sentences = []
        for output in self.models[:MAX_NAMED]:
            read_as, fitting = next(iter(output.fitting_labels.items()))
            sentence = say(
                "The answers of {model} seem to be mixed up: for example, what this report reads as {read_as} seems to "
                "mean {fitting}. As they are read now, they are right for {accuracy} of the {units}. In another order, "
                "they would be right for {reordered}.",
                model=say.quoted_label(output.option),
                read_as=say.quote(read_as),
                fitting=say.quote(fitting),
                accuracy=say.share(output.accuracy, 0),
                reordered=say.share(output.reordered_accuracy, 0),
            )
            sentences.append(sentence)
        return join_sentences(*sentences)

    def describe_remedy(self, study: Study, say: Translator) -> str:
        return self.join_remedies([_describe_remedy(output, say) for output in self.models[:MAX_NAMED]], say)

    @property
    def displayed_value(self) -> float | None:
        return len(self.models)


def _describe_remedy(output: MisorderedOutput, say: Translator) -> str:
    if output.line:
        return say("In {key}, write {line}.", key=output.key, line=output.line)
    changes = [
        say("{read_as} should be {fitting}", read_as=say.quote(read_as), fitting=say.quote(fitting))
        for read_as, fitting in output.fitting_labels.items()
    ]
    return say(
        "Correct the classes of {key} where its predictions are made: {changes}.",
        key=output.key,
        changes=say.join_list(changes),
    )


def _examine(evidence: Evidence, name: str, alpha: float) -> MisorderedOutput | None:
    """Return what is wrong with the order of an option's classes, if anything is."""
    sample = evidence.fitted_study.output_sample
    classes = evidence.evaluation.spec.classes
    rows = sample.rows.select_options(name).take(~is_missing(sample.rows.outputs[name]))
    if len(rows) < MIN_PUBLISHED_ROWS:
        return None
    clusters = evidence.evaluation.dependence_among(rows).clusters
    order = find_better_order(rows.outputs[name], rows, len(classes), clusters, alpha)
    if order is None:
        return None
    fitting_labels = [classes[code] for code in order.fitting_codes]
    source = sample.sources[name]
    return MisorderedOutput(
        option=name,
        fitting_labels={old: new for old, new in zip(classes, fitting_labels, strict=True) if old != new},
        accuracy=order.accuracy,
        reordered_accuracy=order.reordered_accuracy,
        key=source.option_key,
        line=_corrected_line(source, classes, fitting_labels),
    )


def _corrected_line(source: OutputSource, classes: Sequence[str], fitting_labels: Sequence[str]) -> str | None:
    """Return the config line that gives each output the label that fits it, if a key can do that.

    `fitting_labels` has the label that fits the output which was read as each of the `classes`.
    """
    if source.output_classes:
        return config_line("classes", [fitting_labels[code] for code in class_codes(source.output_classes, classes)])
    if source.columns_by_label:
        codes = class_codes(source.columns_by_label, classes)
        columns = source.columns_by_label.values()
        return config_line(
            "column", {fitting_labels[code]: column for code, column in zip(codes, columns, strict=True)}
        )
    return None
