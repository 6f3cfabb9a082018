"""Many independent fits. Each depends only on its series, the seed and its number, never on where or when it runs."""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from importlib.metadata import version
from itertools import islice
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from specc import limits
from specc.batch.fit_cache import CachedFits, forget_old, lasting_seed
from specc.batch.workers import dask_pool, local_pool
from specc.errors import CheckFailed, SpeccError, check_count
from specc.inference import usable_cores

Result = dict[str, Any]
_NAMED = 5
_ONE_AT_A_TIME = threading.Lock()  # a Dask worker may have several threads, which the samplers cannot share


class Series(Protocol):
    """It is pickled to reach the workers. `identity` is a hash of all that its results depend on, but for the seed."""

    @property
    def identity(self) -> str: ...

    def label(self, index: int) -> str: ...

    def run(self, seed: int, index: int) -> Result:
        """Plain numbers and lists, which JSON can hold."""


@dataclass(frozen=True)
class Execution:
    """Where the user wants many fits to run, and with which seed."""

    seed: int | None = None
    jobs: int | None = None
    scheduler: str | None = None
    progress: Callable[[int, int], None] | None = None  # called with the fits that are done, and all


@dataclass
class Finished:
    """What came of many fits."""

    seed: int
    results: list[dict[int, Result]]  # for each series, those that worked, by number
    resumed: int  # how many came from the cache
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by label
    warnings: list[str] = field(default_factory=list)


def run_fits(series: Sequence[Series], count: int, how: Execution) -> Finished:
    """`count` fits of each series. Failures are not kept, so the next run tries them again."""
    check_count("the number of fits", total := count * len(series), 1, limits.FITS)
    if how.jobs is not None:
        check_count("--jobs", how.jobs, 1, 4096)
        if how.scheduler is not None:
            raise SpeccError("give --jobs or --scheduler, not both: a cluster has its own number of workers.")
    forget_old()
    identities = [each.identity for each in series]
    with lasting_seed(how.seed, identities) as seed:
        caches = [CachedFits(identity, seed) for identity in identities]
        results = [{index: x for index, x in cached.read().items() if index < count} for cached in caches]
        tasks = [(at, index) for at, known in enumerate(results) for index in range(count) if index not in known]
        finished, errors, unkept = Finished(seed, results, total - len(tasks)), {}, None
        report = how.progress or (lambda done, total: None)
        report(finished.resumed, total)
        with closing(_outcomes(series, tasks, seed, how)) as outcomes:  # type: ignore[type-var]
            for done, ((at, index), outcome) in enumerate(outcomes, finished.resumed + 1):
                if isinstance(outcome, SpeccError):
                    errors[at, index] = outcome
                else:
                    results[at][index] = outcome
                    try:
                        caches[at].add(index, outcome)
                    except OSError as problem:
                        unkept = problem
                report(done, total)
    for at, known in enumerate(results):
        if not known:
            first = errors[at, 0]
            raise type(first)(f"every fit failed. The first was {series[at].label(0)}: {first.message}", first.span)
    finished.results = [dict(sorted(known.items())) for known in results]
    finished.failed = {series[at].label(index): str(errors[at, index]) for at, index in sorted(errors)}
    if errors:
        named = "".join(f"\n  {label}: {cause}" for label, cause in islice(finished.failed.items(), _NAMED))
        more = f"\n  and {len(errors) - _NAMED} more, which --json lists" * (len(errors) > _NAMED)
        finished.warnings.append(f"{len(errors)} of {total} fits failed and are left out.{named}{more}")
    if unkept:
        finished.warnings.append(f"Finished fits were not kept ({unkept}). Set SPECC_CACHE to a writable folder.")
    return finished


def _outcomes(
    series: Sequence[Series], tasks: list[tuple[int, int]], seed: int, how: Execution
) -> Iterator[tuple[tuple[int, int], Result | SpeccError]]:
    if not tasks:
        return
    jobs, release = min(how.jobs or usable_cores(), len(tasks)), _release()
    with local_pool(jobs) if how.scheduler is None else dask_pool(how.scheduler) as pool:
        payloads = {at: pool.share(pickle.dumps(series[at])) for at in dict(tasks)}
        waiting, running = iter(tasks), dict[Future[Any], tuple[int, int]]()
        try:
            while True:
                for at, index in islice(waiting, pool.width - len(running)):
                    running[pool.executor.submit(_run_one, release, payloads[at], seed, index)] = at, index
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        except Exception as problem:  # a fit's own errors are outcomes, so this is the pool's
            cause = "died, perhaps for lack of memory (try fewer --jobs)"
            raise CheckFailed(
                f"a worker {cause if isinstance(problem, BrokenExecutor) else f'failed with {problem!r}'}. "
                "Finished fits are kept, and the same command goes on from them."
            ) from problem


_unpickled = lru_cache(maxsize=2)(pickle.loads)


_release = cache(partial(version, "specc-lang"))


def _run_one(release: str, payload: bytes, seed: int, index: int) -> Result | SpeccError:
    if release != _release():
        raise RuntimeError(f"it has specc {_release()}, and this command {release}")
    with _ONE_AT_A_TIME:
        series = _unpickled(payload)
        try:
            # One thread also keeps the last digits of a matrix product the same wherever it runs.
            with threadpool_limits(1):
                return series.run(seed, index)
        except SpeccError as problem:
            return problem
        except Exception as problem:  # a sampler may raise anything
            return CheckFailed(f"{type(problem).__name__}: {problem}")
