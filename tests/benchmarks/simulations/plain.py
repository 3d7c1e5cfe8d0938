"""Is the plain config right on ordinary tables, and does it leave the sound ones alone?"""

from functools import partial

import numpy as np

from report.evaluation.deciding import price_option
from report.predictions import Rows
from tests.benchmarks.simulations.lines import Line, wrong_adoptions
from tests.support import evaluate_study
from tests.worlds import ordinary

_DEPENDENT = {
    "patients who return": ordinary.returning_patients,
    "the same, under a header that says nothing": partial(ordinary.returning_patients, header="k"),
    "a rate that swings by week": ordinary.weekly_swings,
    "the same, dated in three columns": partial(ordinary.weekly_swings, parts=True),
    "a rate that swings by year, dated by a plain year": ordinary.yearly_swings,
    "copied rows": ordinary.copied_rows,
    "rivals by branch, nothing fitted": ordinary.rival_scores,
    "rivals by week, nothing fitted": partial(ordinary.rival_scores, dated=True),
    "a fitted object": ordinary.fitted_estimator,
}
FAULTS = {
    "a saved model that saw these rows": ("seen_in_training", ordinary.saved_model),
    "a column of its scores": ("seen_in_training", partial(ordinary.saved_model, column=True)),
    "a fee that is filled in for 30% of the positives": ("target_leak", ordinary.fee_filled_in_later),
    "the same, and 0 for the rest": ("target_leak", partial(ordinary.fee_filled_in_later, fill=0)),
    "repayments known after 90 days": ("labels_late", ordinary.slow_labels),
    "a scorecard that runs downwards": ("score_inverted", ordinary.reversed_scorecard),
    "a live model under models": ("outcomes_changed", ordinary.model_in_use),
    "approved loans only": ("outcomes_unseen", ordinary.approved_loans),
    "the same, with 2% of the others let through": (
        "outcomes_unseen",
        partial(ordinary.approved_loans, overrides=0.02),
    ),
    "an experiment whose share was raised midway": ("not_random", ordinary.experiment_rolled_out),
}
_BEYOND_CURE = {
    "an erratic forecast, 8 windows": partial(ordinary.erratic_forecast, validation={"test_windows": 8}),
    "an erratic forecast, 4 windows": partial(ordinary.erratic_forecast, validation={"test_windows": 4}),
    "a forecast that fails in one window of ten": partial(ordinary.erratic_forecast, sudden=True),
}
TRAPS = _DEPENDENT | {"an erratic forecast": ordinary.erratic_forecast} | _BEYOND_CURE
POWER = {name: partial(draw, skill=1.0 if "rivals" in name else 3.0) for name, draw in _DEPENDENT.items()} | {
    "costs that vary by row": ordinary.costs_by_row,
    "two calls a day": ordinary.daily_calls,
    "no score for 35%": ordinary.missing_scores,
    "a forecast with one great window": ordinary.forecast_with_one_peak,
    "an erratic forecast with a third of the error": partial(ordinary.erratic_forecast, lead=3),
}
COVERED = {name: POWER[name] for name in (*_DEPENDENT, "costs that vary by row", "no score for 35%")}
LOOK_ALIKES = {
    "a birth date": ordinary.birth_dates,
    "the same, under a header that says nothing": partial(ordinary.birth_dates, header="d1"),
    "a year of construction": ordinary.years_built,
    "150 postcodes": ordinary.many_postcodes,
    "150 names, under a header that says nothing": partial(ordinary.many_postcodes, header="w", names="Vila {}".format),
    "whole numbers that repeat": ordinary.repeating_integers,
    "a saved model that was trained on ten times the rows": partial(ordinary.saved_model, skill=1.5, on=15_000),
    "a column of its scores": partial(ordinary.saved_model, skill=3, on=15_000, column=True),
    "honest scores that are far too timid": ordinary.underconfident_scores,
    "an honest forest, made timid by 60 columns of noise": ordinary.forest_with_noise_columns,
    "a feature with a pure tail": ordinary.pure_tail,
    "pending rows, and outcomes lost at random": partial(ordinary.slow_labels, typical=True),
    "a fixed threshold that changes no outcome": partial(ordinary.model_in_use, works=0),
    "an incumbent that flags few": partial(ordinary.approved_loans, cut=1),
}
EXPERIMENTS = {
    "drawn by town": (ordinary.experiment_by_town, 0),
    "a later column": (ordinary.experiment_with_clicks, 0.03),
}


def _studies(draw, count, **more):
    for seed in range(count):
        world = draw(np.random.default_rng(seed))
        yield world, evaluate_study(world.table, seed=seed, **world.config, **more)


def _adopted(draw, studies):
    return [done.study.advice.action == "adopt" for _, done in _studies(draw, studies)]


def wrongly_adopted(setting, studies):
    adoptions = _adopted(TRAPS[setting], studies)
    return wrong_adoptions("plain: wrong adopt", setting, adoptions, known_to_miss=setting in _BEYOND_CURE)


def adopted(setting, studies):
    share_adopted = np.mean(_adopted(POWER[setting], studies))
    # The saving swings with the rate, so that a few years often leave the next one in doubt.
    return Line("plain: power", setting, share_adopted, least=0.7, known_to_miss="swings by year" in setting)


def _true_saving(world, done):
    """For each row to come, by the policies that were chosen."""
    study, spec, future = done.study, done.predictions.spec, world.future
    outputs = {name: future[own.definition].to_numpy() for name, own in study.options.items() if own.source == "column"}
    for name in done.fitted_study.recipes:
        model = done.fitted_study.load_whole_model(name)
        outputs[name] = model.predict_proba(future[list(model.features)])[:, 1]
    rows = Rows(future["y"].to_numpy(np.int8), outputs, {key: future[key].to_numpy() for key in spec.expressions})
    theirs, own = (
        price_option(rows, spec, name, study.options[name].policy).total for name in (study.verdict.against, "m")
    )
    return (theirs - own) / len(rows)


def covered(setting, studies):
    hits = []
    for world, done in _studies(COVERED[setting], studies, keep_model=True):
        saving, volume = done.study.verdict.net_saving, world.config.get("volume")
        rows = volume["count"] * 0.65 if volume else done.study.rows.test  # Only those with a score save anything.
        hits.append(saving.low <= _true_saving(world, done) * rows <= saving.high)
    return Line("plain: coverage", setting, np.mean(hits), least=0.92)


def withheld(setting, studies):
    code, draw = FAULTS[setting]
    found = [done.study.findings[code].status == "failed" for _, done in _studies(draw, studies)]
    return Line(f"plain: {code}", setting, np.mean(found), least=0.95)


def left_alone(setting, studies):
    """A false alarm is a failed check, or a time or a group where there is none."""
    alarms = [
        study.advice.action == "mend" or study.method.splits_by("time") or bool(study.method.group)
        for study in (done.study for _, done in _studies(LOOK_ALIKES[setting], studies))
    ]
    return Line("plain: false alarm", setting, np.mean(alarms), most=0.05)


def effect_covered(setting, studies):
    draw, truth = EXPERIMENTS[setting]
    effects = [done.study.effect for _, done in _studies(draw, studies)]
    return Line("plain: effect covered", setting, np.mean([e.low <= truth <= e.high for e in effects]), least=0.92)


def reseeded(setting, studies):
    """Adopted in any of ten builds of one table."""
    hits = []
    for table in range(studies):
        world, past = ordinary.rival_scores(np.random.default_rng(table)), []
        rows = world.table.sample(2000, random_state=0)
        keys = world.config | {"models": {"m": {"column": "p"}}, "baselines": {"old": {"column": "old"}}}
        for seed in range(10):
            past.append(evaluate_study(rows, seed=seed, past=past, **keys).study)
        hits.append(any(study.advice.action == "adopt" for study in past))
    return wrong_adoptions("plain: wrong adopt", setting, hits)
