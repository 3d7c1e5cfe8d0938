"""Run the benchmarks, print a line for each, and exit 1 if one misses its bound."""

import argparse
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.speed import newcomer
from tests.benchmarks.speed.inputs import classes, listed, raw_claims, raw_orders, scores, series, sparse_sales, wide
from tests.benchmarks.speed.processes import Usage, measured
from tests.support import local_cluster

MILLION = 1_000_000
# The input, the greatest share of skore's time, and the most MiB.
AGAINST_SKORE = {
    "A: 3,000 rows, five models": (raw_orders, 0.25, 500),
    "B: 1M rows": (partial(scores, rows=MILLION), 0.25, 500),
    "B: 10M rows": (partial(scores, rows=10 * MILLION), 0.06, 1024),
}
# The rows, the greatest multiple of the script's time, and the most MiB.
AGAINST_SCRIPT = {
    "C: 10,000 rows": (10_000, 3, None),
    "C: 100,000 rows": (100_000, 3, None),
    "C: 1M rows": (MILLION, 1.2, 1536),
}
# The input for a size, and the smaller size.
TENFOLD = {
    "rows": (scores, MILLION),
    "rows, with a band, limits and costs per row": (partial(scores, banded=True), MILLION),
    "models": (lambda folder, count: scores(folder, MILLION, models=count), 3),
    "segments": (lambda folder, count: scores(folder, MILLION, segments=count), 2),
    "series": (series, 1000),
    "columns": (wide, 100),
    "classes": (classes, 10),
}


def ours(config, *options):
    with TemporaryDirectory(dir=config.parent) as output:
        command = ("-m", "report", "build", config, "--output", output, "--format", "html,pdf", "--no-cache")
        return measured(sys.executable, *command, *options)


def theirs(config):
    environment = config.parent / "skore"
    if not (ready := environment / ".installed").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", "skore==0.28.0", "pyarrow"], check=True)
        ready.touch()
    with TemporaryDirectory(dir=config.parent) as output:
        return measured(environment / "bin/python", Path(__file__).with_name("peer.py"), config, output)


def in_turn(rounds, *runs):
    """The median time and the greatest peak of each."""
    usages = zip(*([run() for run in runs] for _ in range(rounds)), strict=True)
    return [Usage(median(u.seconds for u in own), max(u.mebibytes for u in own)) for own in usages]


def shown(usage):
    return f"{usage.seconds:.1f} s, {usage.mebibytes:,.0f} MiB"


def against_skore(folder, rounds, name):
    make, share, memory = AGAINST_SKORE[name]
    config, small = make(folder), scores(folder, 1000)
    in_turn(1, partial(ours, config), partial(theirs, small))  # Warms the file cache and writes the bytecode.
    own, peer = in_turn(rounds, partial(ours, config), partial(theirs, config))
    ratio = own.seconds / peer.seconds
    text = f"{shown(own)}; skore {shown(peer)}; ratio {ratio:.2f} (at most {share:.2f} and {memory:,} MiB)"
    return text, ratio <= share and own.mebibytes <= memory


def against_script(folder, rounds, name):
    """Time the build of `init`'s config beside an analyst's script, and compare their costs on fresh rows."""
    rows, most, memory = AGAINST_SCRIPT[name]
    table = raw_claims(folder, rows)
    config = newcomer.first_config(table)
    # These untimed runs also warm the file cache and write the bytecode.
    fresh_table = raw_claims(folder, MILLION // 2, seed=1)
    cost_ratio = newcomer.cost_of_build(config, fresh_table) / newcomer.cost_of_script(table, fresh_table)
    own, peer = in_turn(rounds, partial(ours, config), partial(measured, sys.executable, newcomer.SCRIPT, table))
    ratio = own.seconds / peer.seconds
    bounds = f"{most} and {memory:,} MiB" if memory else most
    text = (
        f"{shown(own)}; the script {shown(peer)}; ratio {ratio:.2f} (at most {bounds}); "
        f"cost {cost_ratio:.3f} of the script's (at most 1.02)"
    )
    fits_in_memory = memory is None or own.mebibytes <= memory
    return text, ratio <= most and fits_in_memory and cost_ratio <= 1.02


def tenfold(folder, rounds, name):
    make, size = TENFOLD[name]
    small, large = in_turn(rounds, partial(ours, make(folder, size)), partial(ours, make(folder, 10 * size)))
    ratio = large.seconds / small.seconds
    return f"from {size:,}: {shown(small)}; then {shown(large)}; {ratio:.1f} times (at most 10)", ratio <= 10


def longer(folder, rounds, configs, most):
    tenth, usage = in_turn(rounds, *(partial(ours, config) for config in configs(folder)))
    ratio = usage.seconds / tenth.seconds
    text = f"{shown(usage)}; {ratio:.1f} times the {tenth.seconds:.1f} s of a tenth (at most {most} and 1,536 MiB)"
    return text, ratio <= most and usage.mebibytes <= 1536


def two_workers(folder, rounds):
    """The memory is the builder's."""

    def on(workers):
        with TemporaryDirectory(dir=folder) as scratch, local_cluster(workers, scratch) as cluster:
            return ours(config, "--dask", cluster.scheduler_address)

    config = listed(folder, 100 * MILLION, 10)
    one, two = in_turn(rounds, partial(on, 1), partial(on, 2))
    ratio = two.seconds / one.seconds
    return f"{shown(two)}; one worker {shown(one)}; ratio {ratio:.2f} (under 1)", ratio < 1


def applying(folder, rounds, rows, seconds):
    config = scores(folder, MILLION, banded=True)
    with TemporaryDirectory(dir=folder) as output:
        measured(sys.executable, "-m", "report", "build", config, "--output", output, "--format", "json")
        build, data = Path(output, config.stem, "latest"), scores(folder, rows, banded=True).with_suffix(".parquet")
        command = (
            sys.executable,
            "-m",
            "report",
            "apply",
            build,
            data,
            "--keep",
            "amount",
            "--output",
            f"{output}/list.csv",
        )
        (usage,) = in_turn(rounds, partial(measured, *command))
    return f"{shown(usage)} (at most {seconds} s and 1,024 MiB)", usage.seconds <= seconds and usage.mebibytes <= 1024


def long_archive(folder, rounds, builds=1100):
    """Copies of one build stand for the earlier ones, since such a run does not check the chain."""
    config = scores(folder, 1000)
    with TemporaryDirectory(dir=folder) as output:
        command = (sys.executable, "-m", "report", "build", config, "--output", output, "--format", "json")
        measured(*command)
        (one,) = in_turn(rounds, partial(measured, *command, "--if-changed"))
        first = Path(output, config.stem, "latest").resolve()
        for number in range(2, builds):
            shutil.copytree(first, first.with_name(f"{number:04}{first.name[4:]}"))
        measured(*command)
        (many,) = in_turn(rounds, partial(measured, *command, "--if-changed"))
    text = f"after one {shown(one)}; after {builds:,} {shown(many)} (at most twice)"
    return text, many.seconds <= 2 * one.seconds and many.mebibytes <= 2 * one.mebibytes


def sparse(folder, rounds):
    (usage,) = in_turn(rounds, partial(ours, sparse_sales(folder)))
    return f"{shown(usage)} (at most 90 s and 2,048 MiB)", usage.seconds <= 90 and usage.mebibytes <= 2048


LINES = {
    **{name: partial(against_skore, name=name) for name in AGAINST_SKORE},
    **{name: partial(against_script, name=name) for name in AGAINST_SCRIPT},
    **{f"ten times the {name}": partial(tenfold, name=name) for name in TENFOLD},
    "apply, 1M rows": partial(applying, rows=MILLION, seconds=10),
    "apply, 10M rows": partial(applying, rows=10 * MILLION, seconds=100),
    "nothing new, in a long archive": long_archive,
    "10,000 sparse series": sparse,
    "B: 100M rows": partial(longer, configs=lambda at: [scores(at, rows * MILLION) for rows in (10, 100)], most=3),
    "B: 1,000M rows": partial(longer, configs=lambda at: [listed(at, 100 * MILLION, k) for k in (1, 10)], most=10),
    "1,000M rows on two Dask workers": two_workers,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(".benchmark"), help="for the inputs and skore: about 7 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="run the lines that have this in their name")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    missed = 0
    for name, line in LINES.items():
        if options.only in name:
            text, holds = line(options.folder.absolute(), options.rounds)
            print(f"{name}: {text}{'' if holds else '  FAILS'}", flush=True)
            missed += not holds
    sys.exit(1 if missed else 0)


if __name__ == "__main__":  # Dask's workers import this module.
    main()
