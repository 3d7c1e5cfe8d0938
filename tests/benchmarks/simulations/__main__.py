"""Run the simulations, print a line for each, and exit 1 if one misses its bound."""

import argparse
import sys
import time

from joblib import Parallel, delayed

from tests.benchmarks.simulations import (
    arms,
    calibration,
    causes,
    censored,
    coverage,
    decisions,
    declines,
    estimates,
    experiments,
    faults,
    forecasts,
    in_use,
    learning_curves,
    misread,
    plain,
    samples,
    savings,
    short_tests,
    small_tables,
    standing,
    thresholds,
    wandering,
    weak_spots,
)

# Each entry is a simulation, its settings, and the number of studies for each setting. No option changes those numbers,
# because running a line again with more studies until it holds is not a fair test.
GROUPS = {
    "wrong-adopt": [
        (short_tests.wrongly_adopted, short_tests.WORLDS, 1000),
        (short_tests.wrongly_adopted, short_tests.FITTED, 400),
        (wandering.wrongly_adopted, wandering.NO_BETTER, 400),
        (savings.false_adoptions, savings.NO_BETTER, 400),
        (standing.wrongly_adopted, standing.NO_BETTER, 400),
        (estimates.wrongly_adopted, estimates.CLAIMS, 400),
        (plain.wrongly_adopted, plain.TRAPS, 200),
        (small_tables.wrongly_adopted, small_tables.NO_BETTER, 200),
        (small_tables.best_of_three_columns, ["the best of three equal columns"], 400),
        (samples.wrongly_adopted, samples.NO_BETTER, 200),
        (arms.false_claims, arms.IDLE, 200),
        (censored.wrongly_adopted, ["censored rows, a score that is noise"], 400),
        (plain.reseeded, ["ten seeds, equal rivals"], 100),
        (in_use.twelve_looks, in_use.EQUAL_LOOKS, 100),
    ],
    "coverage": [
        (short_tests.covered, short_tests.WORLDS, 400),
        (wandering.covered, wandering.COVERED, 400),
        (savings.coverage, savings.COVERAGE, 200),
        (arms.covered, arms.WORKING, 200),
        (plain.covered, plain.COVERED, 200),
        (plain.effect_covered, plain.EXPERIMENTS, 200),
        (small_tables.covered, small_tables.COVERED, 200),
        (standing.covered, standing.GOOD, 200),
        (samples.covered, samples.GOOD, 200),
        (censored.covered, censored.COHORTS, 200),
        (estimates.covered, estimates.CLAIMS, 200),
    ],
    "power": [
        (short_tests.power, short_tests.WORLDS, 200),
        (wandering.power, wandering.POWER, 200),
        (savings.power, savings.POWER, 200),
        (forecasts.true_mean, forecasts.TRUE_MEAN, 200),
        (experiments.five_errors, experiments.FIVE_ERRORS, 100),
        (plain.adopted, plain.POWER, 100),
        (small_tables.power, small_tables.WORKING, 100),
        (in_use.still_pays, in_use.STILL_PAYS, 100),
        (arms.power, arms.WORKING, 50),
        (in_use.twelve_looks, in_use.BETTER_LOOKS, 50),
    ],
    "findings": [
        (experiments.not_random, experiments.DEALT, 200),
        (in_use.failed_without_cause, in_use.SOUND, 200),
        (declines.declines, declines.SETTINGS, 200),
        (faults.false_findings, faults.SOUND, 200),
        (in_use.failed_with_cause, in_use.UNDECLARED, 100),
        (causes.named_first, causes.PLANTED, 100),
        (plain.withheld, plain.FAULTS, 100),
        (plain.left_alone, plain.LOOK_ALIKES, 100),
        (standing.found, standing.UNDECLARED, 100),
        (standing.left_alone, standing.LOOK_ALIKES, 100),
        (estimates.healthy_rows, estimates.HEALTHY, 100),
        (estimates.outlook, estimates.MIXES, 50),
        (estimates.broken_feed, estimates.BROKEN, 50),
        (censored.immature_found, censored.IMMATURE, 100),
        (censored.mature_left_alone, censored.MATURE, 100),
        (censored.real_fall_reported, censored.REAL_FALLS, 100),
        (censored.uneven_found, ["risky cases drop out sooner"], 50),
        (calibration.sound, calibration.SOUND, 400),
        (calibration.found, calibration.OFF, 200),
        (faults.planted, faults.PLANTED, 50),
        (misread.left_alone, misread.HONEST, 100),
        (misread.found, misread.MISREAD | misread.FAINT, 50),
        (coverage.false_alarms, coverage.WORLDS, 200),
        (coverage.found, coverage.WORLDS, 50),
        (learning_curves.more_data_helps, learning_curves.WORLDS, 40),
        (weak_spots.found, weak_spots.BROKEN, 50),
        (weak_spots.false_alarms, weak_spots.SOUND, 100),
        (weak_spots.false_alarms, weak_spots.EQUAL, 200),
    ],
    "thresholds": [
        (thresholds.regret, thresholds.SETTINGS, 200),
        (decisions.gain_regret, decisions.REGRET, 50),
    ],
}

QUICK = 12


def run(simulation, setting, n_studies):
    """Return the simulation's lines for one setting, its number of studies and the CPU seconds that they took."""
    started = time.process_time()
    result = simulation(setting, n_studies)
    lines = result if isinstance(result, list) else [result]
    return lines, n_studies, time.process_time() - started


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--group", nargs="+", choices=GROUPS, default=list(GROUPS), help="run these groups of lines")
parser.add_argument("--only", default="", help="run the lines whose simulation or setting has this in its name")
parser.add_argument("--quick", action="store_true", help=f"{QUICK} studies a line, with bounds that allow for so few")
parser.add_argument("--jobs", type=int, default=-1)
options = parser.parse_args()
tasks = [
    delayed(run)(simulation, setting, QUICK if options.quick else n_studies)
    for group in options.group
    for simulation, settings, n_studies in GROUPS[group]
    for setting in settings
    if options.only in f"{simulation.__module__}.{simulation.__name__} {setting}"
]
if not tasks:
    parser.error(f"no line has {options.only!r} in its name")
n_failed, total_seconds = 0, 0
for lines, n_studies, seconds in Parallel(options.jobs, return_as="generator")(tasks):
    total_seconds += seconds
    for measured in lines:
        line = measured.allowing_for_chance(n_studies) if options.quick else measured
        print(f"{n_studies:5} studies {seconds:4.0f} s  {line}", flush=True)
        n_failed += not (line.holds or line.known_to_miss)
print(f"Lines that fail: {n_failed}. CPU minutes: {total_seconds / 60:.1f}.")
sys.exit(1 if n_failed else 0)
