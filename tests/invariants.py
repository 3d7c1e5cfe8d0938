"""What must hold of every build, whatever its config. Each function asserts one property."""

import copy
import re
import tomllib
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import report
from report.console import SilentProgress
from report.errors import Problems
from report.language import Translator
from report.render.comparison_table import build_comparison_table
from report.render.summary import build_summary
from report.render.wording.findings import finding_text
from report.results.scale import scale_study_to_headline
from report.starter.check import describe_config
from report.tasks.registry import task_of
from tests.configs import PRIVATE_VALUES
from tests.support import page_text, study_results


def refusals(keys):
    """Return the errors that `check` finds in a study."""
    problems = Problems()
    try:
        describe_config(report.Config(studies={"s": keys}), problems, SilentProgress())
    except report.InputError as error:
        return list(error.problems)
    return problems.messages


def english(built):
    study = built.results.studies["s"]
    return Translator.for_results(built.results, "en").for_study(study, task_of(study))


def sentences_are_filled_in(built):
    without_config_lines = re.sub(r"= \{.*\}", "", str(built))
    assert not re.search(r"\bNone\b|\bnan\b|[{}]", without_config_lines)


def every_row_is_accounted_for(study, keys, table):
    rows = study.rows
    left_out = rows.dropped + rows.pending + rows.filtered
    assert rows.dropped == sum(rows.dropped_for.values())
    if "case" in keys or "events" in keys:
        assert rows.combined + left_out == len(table)
    elif "count" in keys:
        assert rows.total + left_out == table["n"].sum()
    elif "totals" not in keys:
        assert rows.total - rows.zeros + left_out == len(table)
    if "totals" not in keys:
        n_censored = 0 if rows.counted or rows.sampled else rows.censored
        assert rows.development + rows.test + rows.set_aside + n_censored == (rows.sampled or rows.total)


def order_of_rows_changes_nothing(study, keys, table):
    """Where no split, sample or fold is drawn, the shuffled table gives the same figures."""
    fitted = any(option.source == "estimator" for option in study.options.values())
    if study.method.split not in ("all", "windows") or study.rows.sampled or fitted:
        return
    if keys["kind"] == "experiment":  # Its features narrow the ranges through a model, whose folds are drawn.
        keys = {key: value for key, value in keys.items() if key != "features"}
        study = study_results(**keys)
    shuffled = study_results(**keys | {"data": table.sample(frac=1, random_state=0)})
    assert shuffled.advice.action == study.advice.action
    for name, option in study.options.items():
        assert shuffled.options[name].cost_per_row == pytest.approx(option.cost_per_row), name
    assert shuffled.advice.saving.model_dump() == pytest.approx(study.advice.saving.model_dump())


def table_agrees_with_headline(built):
    study = built.results.studies["s"]
    advice = study.advice
    if advice.action == "mend" or advice.saving.value is None or study.deciding_verdict.because == "over_limit":
        return
    say = english(built)
    table = build_comparison_table(scale_study_to_headline(study), say)
    amounts = {row.option: row.amount for row in table.rows}
    judged = advice.option if advice.action == "use_baseline" else study.deciding_verdict.model
    difference = amounts[advice.against] - amounts[judged]
    if table.amount_title == "Net gain":
        difference = -difference
    if study.assumptions.loss:
        difference /= amounts[judged if advice.action == "use_baseline" else advice.against]
    assert difference == pytest.approx(advice.saving.value, abs=1e-6)
    if advice.against in advice.savings:
        assert advice.savings[advice.against].value == pytest.approx(advice.saving.value, abs=1e-6)
    if advice.action == "adopt" and study.incumbent_id in amounts:
        assert advice.against == study.incumbent_id


def index_agrees_with_overview(built):
    """The index is written from results without their charts and tables, and must say the same."""
    index = page_text(built.folder.parent / "index.html")
    for line in build_summary(built.results, task_of).overview.lines:
        for text in (line.advice, line.worth_sentences, *(alert.text for alert in line.alerts)):
            assert "".join(text.split()) in index.replace(" ", "")


def advice_is_proven(study):
    advice = study.advice
    if advice.option:
        assert not advice.option.startswith("shuffled_")
    if advice.action in ("adopt", "retune", "keep"):
        assert advice.saving.low > 0
    if advice.action == "use_baseline" and study.deciding_verdict.because != "same_decisions":
        assert advice.saving.value >= 0


def config_lines(text):
    """Yield each `key = value` in a sentence, as a dictionary."""
    end = 0
    for start in re.finditer(r"[a-z_.]+ = ", text):
        for stop in range(len(text), start.end(), -1) if start.start() >= end else ():
            try:
                yield tomllib.loads(text[start.start() : stop])
            except tomllib.TOMLDecodeError:
                continue
            end = stop
            break


def remedies_are_accepted(built, keys):
    """Each line that a failed check prints can be added to the config, once the keys that it names are removed."""
    study = built.results.studies["s"]
    for code, finding in study.findings.items():
        if finding.status != "failed":
            continue
        remedy = finding_text(code, study, english(built)).remedy
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", remedy):
            # Another kind is a new study, of rows that have yet to be collected.
            for line in (line for line in config_lines(sentence.replace("<reason>", "Known")) if "kind" not in line):
                assert not refusals(following(keys, line, sentence, finding.options)), remedy


def following(keys, line, sentence, options_in_doubt):
    """Return the study as a user would change it after reading one sentence of a remedy."""
    changed = {key: value if key == "data" else copy.deepcopy(value) for key, value in keys.items()}
    options = changed["models"] | changed.get("baselines", {})
    if to_remove := re.search(r"remove (.*), and write", sentence):
        for key in re.split(r",? and |, ", to_remove[1]):
            for holder in (changed, *options.values()):
                holder.pop(key, None)
    for key, value in line.items():
        if key == "reversed":
            options[options_in_doubt[0]][key] = value
        elif isinstance(value, dict):
            changed[key] = changed.get(key, {}) | value
        else:
            changed[key] = value
    return changed


def predictions_add_up_and_lead_to_their_rows(built, keys, table):
    study = built.results.studies["s"]
    for name, option in study.without_unpriced_options.options.items():
        assert built.predictions(option=name)["cost"].sum() == pytest.approx(option.test["cost"].value), name
    if isinstance(keys["target"], str) and not {"case", "events", "totals"} & set(keys):
        rows = report.Build.open(built.folder).predictions()
        assert rows["truth"].tolist() == table[keys["target"]].iloc[rows.index].tolist()


def every_option_applies(built, keys, table):
    study = built.results.studies["s"]
    new_rows = table.drop(columns=study.target).tail(50)
    for name, option in study.options.items():
        if name == "last_known":
            with pytest.raises(report.InputError, match="keeps no such values"):
                built.apply(new_rows, option=name)
        elif option.source != "estimator" or name in (study.verdict.model, study.advice.option):
            assert built.apply(new_rows, option=name)["decision"].notna().all()
    if study.advice.option not in (None, "last_known"):
        assert built.apply(new_rows).equals(built.apply(new_rows, option=study.advice.option))
    else:
        with pytest.raises(report.InputError, match="the argument option"):
            built.apply(new_rows)


def tested_rows(study, keys, table):
    """Return the rows of the table that were the test, or None where a draw picked them."""
    method = study.method
    if study.rows.sampled or method.split not in ("all", "expression", "time"):
        return None
    rows = table[table[study.target].notna()]
    if method.split == "expression":
        rows = rows.query(method.expression)
    if method.split == "time":
        rows = rows[rows[method.time] >= method.test_span.first]
    if method.label_delay:
        rows = rows[rows["day"] <= table["day"].max() - pd.Timedelta(days=method.label_delay)]
    return rows


def apply_gives_the_reported_cost(built, keys, table):
    """The exceptions are those of docs/guides/apply.md, and studies whose costs are estimates of unseen outcomes."""
    study = built.results.studies["s"]
    name = study.advice.option or study.verdict.model or study.subject
    option, rows = study.options[name], tested_rows(study, keys, table)
    is_estimated = {"acted", "events", "prevalence"} & set(keys) or study.method.time_to_event
    if rows is None or is_estimated or option.expected or study.assumptions.limits or name == "last_known":
        return
    if "case" in keys and (study.method.split != "all" or study.rows.pending):  # Cases were moved whole.
        return
    decisions = built.apply(rows, option=name)["decision"]
    rows = rows.assign(truth=rows[keys["target"]], decision=decisions)
    if "case" in keys:
        rows = one_row_per_case(rows, keys)
    if ratio := study.assumptions.harm_ratio:
        keys = keys | {"costs": {"false_positive": 1, "false_negative": ratio}}
    weights = rows["w"] if "weight" in keys else rows["n"] if "count" in keys else 1
    assert (weights * costs_of(rows, keys)).sum() == pytest.approx(option.test["cost"].value, rel=1e-6)


def one_row_per_case(rows, keys):
    cases = rows.sort_values("day", kind="stable").groupby(keys["case"])
    outcome = "max" if keys["kind"] == "classification" else "sum"
    amount = "sum" if cases["amount"].nunique().max() > 1 else "first"
    return cases.agg(
        truth=("truth", outcome), decision=("decision", "first"), amount=("amount", amount), w=("w", "mean")
    )


def costs_of(rows, keys):
    """Return each row's cost, worked out from the config without the product's code."""
    if "loss" in keys:
        return losses_of(rows, keys)
    costs = {
        key: rows.eval(value) if isinstance(value, str) and key != "formula" else value
        for key, value in keys.get("costs", {}).items()
    }
    truth, decision = rows["truth"], rows["decision"]
    if keys["kind"] == "regression":
        shortfall = truth - decision
        if "formula" in costs:
            return shortfall.clip(lower=0) * rows["amount"] + shortfall.abs()
        return np.where(shortfall > 0, shortfall * costs.get("under", 1), -shortfall * costs.get("over", 1))
    if keys["target"] == "desk":
        error = np.where((truth == "a") & (decision == "b") & ("matrix" in costs), 12, costs.get("error", 1))
        return np.where(decision == "review", costs.get("review", 0), (truth != decision) * error)
    action, accuracy = costs.get("action", 0), costs.get("review_accuracy", 1)
    if_passed = truth * costs["false_negative"]
    if_acted = action + np.where(truth, (1 - costs.get("success_rate", 1)) * if_passed, costs["false_positive"])
    right, wrong = np.where(truth, if_acted, if_passed), np.where(truth, if_passed, if_acted)
    if_reviewed = costs.get("review", 0) + accuracy * right + (1 - accuracy) * wrong
    return np.select([decision == "act", decision == "review"], [if_acted, if_reviewed], if_passed)


def losses_of(rows, keys):
    truth, estimate, loss = rows["truth"], rows["decision"].astype(float), keys["loss"]
    if loss == "log":
        return -np.log(np.where(truth, estimate, 1 - estimate))
    exposure = rows["years"] if "exposure" in keys else pd.Series(1.0, rows.index)
    power = loss["tweedie"] if isinstance(loss, dict) else {"brier": 0, "squared": 0, "poisson": 1}[loss]
    pairs = zip(truth / exposure, estimate, strict=True)
    return exposure * [metrics.mean_tweedie_deviance([rate], [guess], power=power) for rate, guess in pairs]


def private_row_is_not_shown(built):
    texts = [(built.folder / name).read_text("utf-8") for name in ("results.json", "report.html", "summary.md")]
    with zipfile.ZipFile(built.xlsx) as workbook:
        texts += [workbook.read(name).decode("utf-8", "ignore") for name in workbook.namelist()]
    # Fonts and drawings hold all sorts of digits.
    text = re.sub(r"base64,[\w+/=]+", "", " ".join(texts))
    amounts = [f"{value:.2f}" for key, value in PRIVATE_VALUES.items() if key != "day"]
    patterns = [rf"(?<![\d.,]){amount[0]}[.,]?{amount[1:4]}[.,]{amount[5:]}0*(?!\d)" for amount in amounts]
    shown = re.search("|".join([*patterns, str(PRIVATE_VALUES["day"]), r"17 (June|de juny|de junio)"]), text)
    assert not shown, text[max(shown.start() - 300, 0) : shown.end() + 100]
