"""Run the simulations, print a line for each, and exit 1 if one misses its bound."""

import argparse
import sys

from joblib import Parallel, delayed

from tests.benchmarks.simulations import (
    arms,
    causes,
    decisions,
    declines,
    estimates,
    experiments,
    faults,
    forecasts,
    in_use,
    plain,
    samples,
    savings,
    standing,
    thresholds,
)

TABLES = {
    savings.false_adoptions: savings.NO_BETTER,
    savings.power: savings.POWER,
    savings.coverage: savings.COVERAGE,
    forecasts.true_mean: forecasts.TRUE_MEAN,
    experiments.five_errors: experiments.FIVE_ERRORS,
    experiments.not_random: experiments.DEALT,
    arms.any_claim: arms.IDLE,
    arms.covered: arms.WORKING,
    arms.power: arms.WORKING,
    in_use.twelve_looks: in_use.LOOKS,
    in_use.failed_without_cause: in_use.SOUND,
    in_use.failed_with_cause: in_use.UNDECLARED,
    in_use.still_pays: in_use.STILL_PAYS,
    causes.named_first: causes.PLANTED,
    declines.declines: declines.SETTINGS,
    thresholds.regret: thresholds.SETTINGS,
    decisions.gain_regret: decisions.REGRET,
    plain.wrongly_adopted: plain.TRAPS,
    plain.adopted: plain.POWER,
    plain.covered: plain.COVERED,
    plain.withheld: plain.FAULTS,
    plain.left_alone: plain.LOOK_ALIKES,
    plain.effect_covered: plain.EXPERIMENTS,
    plain.reseeded: ["ten seeds, equal rivals"],
    standing.covered: standing.GOOD,
    standing.wrongly_adopted: standing.NO_BETTER,
    standing.found: standing.UNDECLARED,
    standing.left_alone: standing.LOOK_ALIKES,
    samples.covered: samples.GOOD,
    samples.wrongly_adopted: samples.NO_BETTER,
    estimates.covered: estimates.CLAIMS,
    estimates.wrongly_adopted: estimates.CLAIMS,
    estimates.outlook: estimates.MIXES,
    estimates.broken_feed: estimates.BROKEN,
    estimates.healthy_rows: estimates.HEALTHY,
    faults.planted: faults.PLANTED,
    faults.false_findings: faults.SOUND,
}

QUICK = 12

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--studies", type=int, default=400, help="for each line")
parser.add_argument("--quick", action="store_true", help=f"{QUICK} studies a line, with bounds that allow for so few")
parser.add_argument("--only", default="", help="run the lines whose table or setting has this in its name")
parser.add_argument("--jobs", type=int, default=-1)
options = parser.parse_args()
tasks = (
    delayed(table)(setting, QUICK if options.quick else options.studies)
    for table, settings in TABLES.items()
    for setting in settings
    if options.only in f"{table.__module__}.{table.__name__} {setting}"
)
missed = 0
for measured in Parallel(options.jobs, return_as="generator")(tasks):
    line = measured.loosened(QUICK) if options.quick else measured
    print(line, flush=True)
    missed += not line.holds
sys.exit(1 if missed else 0)
