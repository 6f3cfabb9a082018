"""Where fits run: in this process, in local ones, or on a Dask cluster. All three look like one pool."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from specc.errors import SpeccError

_ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "NPROC": "1",  # JAX
}
_CONNECT_SECONDS = 10
_DASK_WIDTH = 256  # leaves work for workers that join later


@dataclass(frozen=True)
class Pool:
    """Workers that take tasks, wherever they are."""

    executor: Executor
    width: int  # how many tasks are handed out at a time
    share: Callable[[bytes], Any] = bytes  # sends an argument once, for many tasks to take


class _Here(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        done: Future[Any] = Future()
        done.set_result(function(*arguments, **named))
        return done


@contextmanager
def local_pool(jobs: int) -> Iterator[Pool]:
    """Workers linger for a few seconds, so that the next call need not start them again."""
    if jobs == 1:
        yield Pool(_Here(), 1)
        return
    from loky import get_reusable_executor

    with _interrupts_ignored():  # workers inherit this, so Ctrl-C reaches only the process that can clean up
        executor = get_reusable_executor(jobs, env=_ONE_THREAD, initializer=_ignore_interrupts)
        executor.submit(int)
    try:
        yield Pool(executor, 2 * jobs)
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise


def _ignore_interrupts() -> Any:
    return signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    before = _ignore_interrupts() if threading.current_thread() is threading.main_thread() else None
    try:
        yield
    finally:
        if before is not None:
            signal.signal(signal.SIGINT, before)


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise SpeccError("--scheduler needs Dask: pip install 'specc-lang[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise SpeccError(f"no Dask scheduler answers at '{address}': {problem}") from None
    with client:
        threads = sum(client.nthreads().values())
        if not threads:  # a queue or an adaptive cluster may start them only once there is work
            logging.getLogger("specc").warning("The scheduler at %s has no workers yet. Waiting for them.", address)
        # Unlike scattered data, a task's result is made again if its worker is lost.
        yield Pool(client.get_executor(pure=False), max(_DASK_WIDTH, 4 * threads), partial(client.submit, bytes))
