"""Running a build's heavy work: from the cache, in this process, in a pool of processes or on a Dask cluster."""

import hashlib
import os
import pickle
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cloudpickle
from platformdirs import user_cache_path

from report import limits
from report.console import Progress, SilentProgress
from report.errors import InputError, ReportError
from report.models.fitting import FitResult
from report.models.recipes import Recipe
from report.models.search import count_search_fits

# Each worker takes seconds and over 200 MiB to import scikit-learn, so a pool must save far more than that. The margin
# is a judgement.
_MIN_SECONDS_SAVED_BY_POOL = 15.0
# A judgement between speed and memory, since each thread holds a batch of rows.
_MAX_READER_THREADS = 8
# These waits for a Dask cluster are judgements. A scheduler answers at once, but a worker may have to be started.
_CONNECT_TIMEOUT_SECONDS = 15
_WORKER_TIMEOUT_SECONDS = 300
_POLL_SECONDS = 2
# A judgement between the user's disk space and fitting again.
_MAX_CACHE_BYTES = 2 * 1024**3

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_ALL_CORES = -1  # This is joblib's convention.


@dataclass(frozen=True)
class Job:
    """One fit of one model, and the prediction of its held-out rows."""

    name: str
    """The model's id in the config."""
    recipe: Recipe
    features: tuple[str, ...]
    split_key: tuple[int, ...]
    """Which rows to train on and to hold out, such as the number of a fold. Only the `JobFunction` interprets it."""
    keep_estimator: bool = False
    """Whether to send back the fitted estimator, and its output on training rows."""


JobFunction = Callable[[Any, Job], FitResult]
"""A function that carries out a job, given the data that all jobs share."""

_IndexedResults = Iterator[tuple[int, FitResult]]
"""The results as they arrive, each with the index of its job."""


def count_fits(recipes: Iterable[Recipe], fits_per_model: int) -> int:
    """Return how many fits the recipes take in all, counting those inside searches. Saved models take none.

    Raise `InputError` if there are too many even without the searches.
    """
    to_fit = [recipe for recipe in recipes if not recipe.fitted]
    n_jobs = fits_per_model * len(to_fit)
    if n_jobs > limits.MAX_FITS_PER_STUDY:
        raise InputError(
            f"validation: these settings need {n_jobs:,} fits, and at most {limits.MAX_FITS_PER_STUDY:,} are allowed. "
            "Use fewer folds."
        )
    return n_jobs + fits_per_model * sum(count_search_fits(recipe) for recipe in to_fit)


@dataclass(frozen=True)
class Runner:
    """The settings for where a build's work runs, and the methods that run it there."""

    jobs: int | None = None
    """The number of processes. None uses every core if the work is long enough to repay a pool, and otherwise one."""
    cache: bool = True
    dask: str | None = None
    """The address of a Dask scheduler."""
    progress: Progress = field(default_factory=SilentProgress)

    def run(self, run_job: JobFunction, data: object, jobs: Sequence[Job]) -> list[FitResult]:
        """Return `run_job(data, job)` for each job, in order. The results are the same wherever they are computed."""
        if not jobs:
            return []
        fit_cache = _open_private_cache() if self.cache else None
        keys = _cache_keys(run_job, data, jobs) if fit_cache else []
        results = fit_cache.get_many(keys) if fit_cache else {}
        if results:
            self.progress.note(f"Reusing {len(results)} of {len(jobs)} fits from the cache.")
        uncached = {index: job for index, job in enumerate(jobs) if index not in results}
        try:
            for index, result in self._compute(run_job, data, uncached):
                results[index] = result
                self.progress.step("Fitting", len(results), len(jobs))
                if fit_cache:
                    fit_cache.put(keys[index], result)
        finally:
            if fit_cache:
                fit_cache.trim()
        ordered_results = [results[index] for index in range(len(jobs))]
        self._report_warnings(jobs, ordered_results)
        return ordered_results

    def run_parallel(self, label: str, calls: Sequence[Callable[[], Any]]) -> list[Any]:
        """Return the result of each call, in order, computing them in parallel. `label` is shown with the progress.

        The calls read long tables. They spend their time in Arrow and numpy, so threads will do.
        """
        results = {}
        self.progress.step(label, 0, len(calls))
        default_threads = min(os.cpu_count() or 1, _MAX_READER_THREADS)
        pool = ThreadPoolExecutor(self.jobs if self.jobs and self.jobs > 0 else default_threads)
        try:
            finished: Iterable[tuple[int, Any]]
            if self.dask:
                finished = _run_on_cluster(self.dask, _call_without_data, None, dict(enumerate(calls)))
            else:
                finished = enumerate(pool.map(partial(_call_without_data, None), calls))
            for index, result in finished:
                results[index] = result
                self.progress.step(label, len(results), len(calls))
        finally:
            pool.shutdown(cancel_futures=True)
        return [results[index] for index in range(len(calls))]

    def _compute(self, run_job: JobFunction, data: object, jobs: dict[int, Job]) -> _IndexedResults:
        """Yield the jobs' results, from wherever the settings say that they run."""
        if not jobs:
            return
        self.progress.step("Fitting", 0, len(jobs))
        if self.dask:
            yield from _run_on_cluster(self.dask, run_job, data, jobs)
        elif self.jobs is None:
            yield from _run_in_pool_if_worthwhile(run_job, data, jobs)
        else:
            yield from _run_in_pool(self.jobs, run_job, data, jobs)

    def _report_warnings(self, jobs: Sequence[Job], results: Sequence[FitResult]) -> None:
        """Show each warning of each model once, however many of its fits raised it."""
        notes = []
        for job, result in zip(jobs, results, strict=True):
            notes += [f"{job.name}: {warning}" for warning in result.warnings]
        for note in dict.fromkeys(notes):
            self.progress.note(note)


# The cache


@dataclass(frozen=True)
class Cache:
    """A folder of fits that are kept between builds. Each file holds a checksum, followed by a pickle.

    The cache only saves time, so an entry that cannot be read or written is passed over.
    """

    folder: Path
    max_bytes: int = _MAX_CACHE_BYTES

    def get(self, key: str) -> Any:
        """Return the value under a key, or None if it is absent or damaged."""
        file = self.folder / key
        with suppress(Exception):  # Unpickling can raise anything.
            content = memoryview(file.read_bytes())
            pickled = content[_CHECKSUM_BYTES:]
            if _checksum(key, pickled) == content[:_CHECKSUM_BYTES]:
                file.touch()  # `trim` goes by the time of the last use.
                return pickle.loads(pickled)
        return None

    def get_many(self, keys: Sequence[str]) -> dict[int, Any]:
        """Return the values that the cache has, each under the index of its key."""
        values = {index: self.get(key) for index, key in enumerate(keys)}
        return {index: value for index, value in values.items() if value is not None}

    def put(self, key: str, value: object) -> None:
        """Store a value. The file appears all at once, so that another build never reads half of it."""
        pickled = cloudpickle.dumps(value)
        with suppress(OSError):
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as temporary:
                temporary.write(_checksum(key, pickled) + pickled)
            Path(temporary.name).replace(self.folder / key)

    def trim(self) -> None:
        """Delete the entries that were used longest ago, until the rest fit in the size limit."""
        with suppress(OSError):
            statuses = {file: file.stat() for file in self.folder.iterdir()}
            newest_first = sorted(statuses, key=lambda file: -statuses[file].st_mtime_ns)
            total_bytes = 0
            for file in newest_first:
                total_bytes += statuses[file].st_size
                if total_bytes > self.max_bytes:
                    file.unlink(missing_ok=True)


def _checksum(key: str, pickled: bytes | memoryview) -> bytes:
    return hashlib.sha256(key.encode() + pickled).digest()


def _open_private_cache() -> Cache | None:
    """Return the user's cache, or None unless its folder is theirs alone: whoever can write a pickle can run code."""
    try:
        folder = user_cache_path("model-report") / "fits"
        if not folder.is_absolute():  # Without a home folder, an older platformdirs leaves the "~" as it is.
            return None
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):  # The latter is raised where the user has no home folder, as in many containers.
        return None
    is_open_to_others = status.st_mode & 0o077
    if hasattr(os, "getuid") and (status.st_uid != os.getuid() or is_open_to_others):
        return None
    return Cache(folder)


def _cache_keys(run_job: JobFunction, data: object, jobs: Sequence[Job]) -> list[str]:
    """Return, for each job, a hash of all that its result depends on."""
    import joblib

    shared_hash = joblib.hash((_hash_package_source(), run_job.__module__, data), "sha1")
    keys = []
    for job in jobs:
        # Neither an option's id nor its place in the config changes a fit. The recipe's `identity` stands for its
        # estimator and its search.
        bare_recipe = replace(job.recipe, key="", pickled=b"", search={})
        bare_job = replace(job, name="", recipe=bare_recipe)
        keys.append(joblib.hash((shared_hash, repr(bare_job)), "sha1"))
    return keys


@cache
def _hash_package_source() -> str:
    """Return a hash of this package's own code."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for file in sorted(package.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


# On this machine


def _run_in_pool_if_worthwhile(run_job: JobFunction, data: object, jobs: dict[int, Job]) -> _IndexedResults:
    """Time one job of each model in this process, and run the rest on all cores if that would save enough time."""
    first_job_of_model: dict[str, int] = {}
    for index, job in jobs.items():
        first_job_of_model.setdefault(job.name, index)

    remaining = dict(jobs)
    expected_seconds = 0.0
    for name, index in first_job_of_model.items():
        if _is_pool_worthwhile(expected_seconds):
            break
        started = time.perf_counter()
        yield index, run_job(data, remaining.pop(index))
        seconds_per_job = time.perf_counter() - started
        expected_seconds += seconds_per_job * sum(job.name == name for job in remaining.values())
    n_workers = _ALL_CORES if _is_pool_worthwhile(expected_seconds) else 1
    yield from _run_in_pool(n_workers, run_job, data, remaining)


def _is_pool_worthwhile(seconds_on_one_core: float) -> bool:
    from joblib import cpu_count

    seconds_saved = seconds_on_one_core - seconds_on_one_core / cpu_count()
    return bool(seconds_saved > _MIN_SECONDS_SAVED_BY_POOL)


def _run_in_pool(n_workers: int, run_job: JobFunction, data: object, jobs: dict[int, Job]) -> _IndexedResults:
    """Yield the jobs' results from a pool of processes or, with one worker, from this process."""
    from joblib import Parallel, delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    try:
        pool = Parallel(n_jobs=n_workers, return_as="generator")
        results = pool(delayed(run_job)(data, job) for job in jobs.values())
        yield from zip(jobs, results, strict=True)
    except TerminatedWorkerError:
        raise ReportError("A worker process was killed, most likely for lack of memory. Try a lower --jobs.") from None


# On a Dask cluster


def _run_on_cluster(
    address: str, run_job: Callable[[Any, Any], Any], data: object, jobs: dict[int, Any]
) -> _IndexedResults:
    """Yield `run_job(data, job)` for each job as it finishes, from the cluster whose scheduler is at `address`."""
    try:
        from distributed import Client, KilledWorker, wait
    except ImportError:
        raise InputError("--dask needs Dask. Install model-report with its extra `dask`.") from None
    try:
        with (
            Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False) as client,
            warnings.catch_warnings(),
        ):
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
            # Scattered data dies with its worker. As a task it is sent once, and the scheduler can make it again.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared_data = client.submit(_only_element, [data], pure=False)
            running = {client.submit(run_job, shared_data, job, pure=False): index for index, job in jobs.items()}
            while running:
                try:
                    with client.as_current():
                        finished = wait(list(running), _POLL_SECONDS, "FIRST_COMPLETED").done
                except TimeoutError:  # If no worker is left, the scheduler would keep its tasks for ever.
                    client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
                    continue
                for future in finished:
                    yield running.pop(future), future.result()
    except (OSError, ValueError, KilledWorker) as error:
        raise ReportError(f"--dask {address}: {error}. Check that the scheduler is up and has workers.") from None


def _call_without_data(_data: object, call: Callable[[], Any]) -> Any:
    """Return `call()`. This lets a plain call run as a job that shares no data."""
    return call()


def _only_element(elements: list[object]) -> object:
    return elements[0]
