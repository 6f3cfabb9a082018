"""Chains of the compiled sampler, on threads. An exported folder gets a copy of this file, so it imports no other."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Progress = Callable[[int, int], None]


def _layout(reals: str = "", ints: str = "", pointers: str = "") -> np.dtype:
    groups = {"f8": reals, "i8": ints, "u8": pointers}
    return np.dtype([(name, code) for code, names in groups.items() for name in names.split()])


# The memory that this file shares with the machine code, which is generated from these layouts.
STATISTICS = _layout(reals="lp acceptance_rate step_size energy", ints="tree_depth n_steps diverging")
POINT = _layout(reals="log_density energy", ints="holders", pointers="position momentum force")
TREE = _layout(reals="log_weight", pointers="first last chosen momentum_sum room_for_sum")
CHAIN = _layout(
    reals="step_size target_accept start_energy acceptance_sum",
    ints="size padded dense warmup iterations max_depth search point_count stop finished steps diverged "
    "random0 random1 random2 random3",
    pointers="density context scales lower upper gradient points trees current positions statistics",
)
BLOCK = 8  # vectors are padded with zeros to a multiple of this
BAD_START, STEP_TOO_LONG, STEP_TOO_SHORT = 1, 2, 3

_FAILURES = {
    BAD_START: "starts where the log density or its gradient is not finite",
    STEP_TOO_LONG: "accepts steps of any length, so the posterior seems to be improper",
    STEP_TOO_SHORT: "accepts no step, however short, so the density seems to be discontinuous",
}
_DEEPEST = 60  # no tree gets there, and its steps can still be counted
_SECONDS_BETWEEN_REPORTS = 0.2
_PRIOR_DRAWS, _PRIOR_VARIANCE = 5, 1e-3  # what an estimated metric is shrunk towards


class ChainError(ValueError):
    """A chain cannot run, for a reason that lies in the model or its start."""


class CompiledDensity(Protocol):
    size: int
    function: int  # the address of `double density(ptr context, ptr position, ptr gradient)`

    def context(self, threads: int) -> AbstractContextManager[int]:
        """An address that is one chain's own while it runs. That chain may use `threads` cores."""


class ChainRun(NamedTuple):
    positions: Floats  # [chain, iteration, coordinate]; the draws come last
    stats: dict[str, NDArray[Any]]  # [chain, draw], by ArviZ's names
    step_size: Floats  # [chain]


@dataclass(frozen=True)
class _Stage:
    warmup: int
    draws: int
    seed: int
    done: int
    target_accept: float
    max_depth: int
    cores: int
    progress: Progress | None
    search: bool  # for a first step size


class Chains:
    """A seed gives the same draws for any number of `cores`."""

    def __init__(self, address: Callable[[str], int], target: CompiledDensity) -> None:
        self.target = target
        self._address = address  # and with it the library, for as long as a thread runs its code
        self._run_chain = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(address("run_chain"))

    def run(
        self,
        positions: ArrayLike,
        inverse_metric: ArrayLike,
        dense: bool,
        step_size: ArrayLike,
        *,
        warmup: int,
        draws: int,
        seed: int,
        done: int = 0,
        target_accept: float = 0.8,
        max_depth: int = 10,
        cores: int = 1,
        progress: Progress | None = None,
    ) -> ChainRun:
        """Tunes the step size alone for `warmup` iterations, then draws. With no warm-up it stays as it is given.

        `inverse_metric` has a row for each chain, or if `dense` is one matrix for all. `done` counts the iterations
        of earlier calls, and gives each call random numbers of its own.
        """
        stage = _Stage(warmup, draws, seed, done, target_accept, max_depth, cores, progress, search=warmup > 0)
        return self._run_stage(positions, inverse_metric, dense, step_size, stage)

    def sample(
        self,
        positions: ArrayLike,
        dense: bool,
        *,
        warmup: int,
        draws: int,
        seed: int,
        target_accept: float = 0.8,
        max_depth: int = 10,
        cores: int = 1,
        progress: Progress | None = None,
    ) -> ChainRun:
        """Estimates the metric in windows that double in length, as Stan does, then draws. It keeps the draws only."""
        stage = _Stage(0, 0, seed, 0, target_accept, max_depth, cores, progress, search=True)
        metric: Floats = np.eye(self.target.size) if dense else np.ones(self.target.size)
        step_size: ArrayLike = 1.0
        for ignored, read in _windows(warmup):
            run = self._run_stage(positions, metric, dense, step_size, replace(stage, warmup=ignored + read))
            positions, step_size = run.positions[:, -1], run.step_size
            metric = _estimated_metric(run.positions[:, ignored:], dense)
            stage = replace(stage, done=stage.done + ignored + read)
        stage = replace(stage, warmup=warmup - stage.done, draws=draws)
        run = self._run_stage(positions, metric, dense, step_size, stage)
        return run._replace(positions=run.positions[:, stage.warmup :])

    def _run_stage(
        self, positions: ArrayLike, inverse_metric: ArrayLike, dense: bool, step_size: ArrayLike, stage: _Stage
    ) -> ChainRun:
        starts, size = np.asarray(positions, float), self.target.size
        if starts.ndim != 2 or starts.shape[1] != size or not len(starts):
            raise ValueError(f"expected a row of {size} coordinates for each chain, but got the shape {starts.shape}")
        if min(stage.warmup, stage.draws) < 0 or min(stage.max_depth, stage.cores) < 1:
            raise ValueError("warmup and draws must be at least 0, and max_depth and cores at least 1")
        step_sizes = np.broadcast_to(np.asarray(step_size, float), len(starts))
        if not np.all(np.isfinite(step_sizes) & (step_sizes > 0)):
            raise ChainError("the step size is not a finite positive number")
        metrics = _factors(np.asarray(inverse_metric, float), dense, *starts.shape)

        visited = np.empty((len(starts), stage.warmup + stage.draws, size))
        statistics = np.zeros(visited.shape[:2], STATISTICS)
        chains = []
        for number, start in enumerate(starts):
            if not np.isfinite(start).all():
                raise ChainError(f"chain {number + 1} starts at a point that is not finite")
            chain = _Chain(number, start, stage)
            chain.set(density=self.target.function, dense=dense, step_size=step_sizes[number])
            chain.point_at(positions=visited[number], statistics=statistics[number], **metrics[number])
            chains.append(chain)
        self._run_together(chains, stage)

        stats = {name: statistics[name][:, stage.warmup :].copy() for name in STATISTICS.names or ()}
        stats["diverging"] = stats["diverging"].astype(bool)
        return ChainRun(visited, stats, np.array([chain.fields["step_size"] for chain in chains]))

    def _run_together(self, chains: list["_Chain"], stage: _Stage) -> None:
        """Even one chain gets a thread, so that this one is free to report, and to hear Ctrl-C."""
        endings: SimpleQueue[BaseException | None] = SimpleQueue()
        job = (iter(chains), max(1, stage.cores // len(chains)), endings)
        workers = [Thread(target=self._work, args=job, name="chain") for _ in chains[: stage.cores]]
        try:
            for worker in workers:
                worker.start()
            running = len(workers)
            while running:
                with suppress(Empty):
                    if problem := endings.get(timeout=_SECONDS_BETWEEN_REPORTS):
                        raise problem
                    running -= 1
                for chain in chains:
                    chain.report(stage)
        finally:
            for chain in chains:
                chain.set(stop=True)
            for worker in filter(Thread.is_alive, workers):
                worker.join()

    def _work(self, waiting: Iterator["_Chain"], threads: int, endings: SimpleQueue[BaseException | None]) -> None:
        """It holds a chain's memory itself, which so outlives the machine code whatever happens to the caller."""
        try:
            for chain in waiting:
                if chain.fields["stop"]:
                    break
                with self.target.context(threads) as context:
                    chain.set(context=context)
                    failure = self._run_chain(chain.fields.ctypes.data)
                if failure:
                    raise ChainError(f"chain {chain.number + 1} {_FAILURES[failure]}")
        except BaseException as problem:
            endings.put(problem)
        else:
            endings.put(None)


class _Chain:
    """One chain's memory. The machine code allocates nothing."""

    def __init__(self, number: int, start: Floats, stage: _Stage) -> None:
        self.number, self.reported = number, 0
        self.fields = np.zeros((), CHAIN)
        self.kept: list[NDArray[Any]] = []
        size, depth = len(start), min(stage.max_depth, _DEEPEST)
        self.set(size=size, padded=_padded(size), max_depth=depth, target_accept=stage.target_accept)
        self.set(warmup=stage.warmup, iterations=stage.warmup + stage.draws, search=stage.search and size > 0)
        state = np.random.SeedSequence(stage.seed, spawn_key=(number, stage.done)).generate_state(4, np.uint64)
        self.set(**{f"random{at}": word for at, word in enumerate(state.view(np.int64))})

        # There is at most a tree for each depth, which holds three points. One more point is being computed.
        trees = np.zeros(depth + 1, TREE)
        points = np.zeros(3 * len(trees) + 1, POINT)
        points["position"] = self._vectors(len(points), start)
        points["momentum"] = self._vectors(len(points))
        points["force"] = self._vectors(len(points))
        trees["room_for_sum"] = self._vectors(len(trees))
        self.set(point_count=len(points), gradient=self._vectors(1)[0])
        self.point_at(points=points, current=points, trees=trees)

    def set(self, **values: Any) -> None:
        for name, value in values.items():
            self.fields[name] = value

    def point_at(self, **arrays: NDArray[Any]) -> None:
        self.kept += arrays.values()
        self.set(**{name: array.ctypes.data for name, array in arrays.items()})

    def report(self, stage: _Stage) -> None:
        finished = int(self.fields["finished"])
        if stage.progress and finished > self.reported:
            self.reported = finished
            stage.progress(self.number, stage.done + finished)

    def _vectors(self, count: int, first: ArrayLike = 0.0) -> NDArray[Any]:
        """The addresses of new ones, which hold zeros but for the `first`."""
        vectors = _aligned_zeros(count, int(self.fields["padded"]))
        vectors[0, : self.fields["size"]] = first
        self.kept.append(vectors)
        return vectors.ctypes.data + vectors.strides[0] * np.arange(count)


def _padded(size: int) -> int:
    return max(1, -(-size // BLOCK)) * BLOCK


def _aligned_zeros(rows: int, columns: int) -> Floats:
    """No block straddles two lines of the processor's cache."""
    memory = np.zeros(rows * columns + BLOCK)
    start = -(memory.ctypes.data // memory.itemsize) % BLOCK
    return memory[start : start + rows * columns].reshape(rows, columns)


def _factors(inverse_metric: Floats, dense: bool, chains: int, size: int) -> list[dict[str, Floats]]:
    """For each chain, the square root of its inverse metric, by the fields that point at it."""
    refusal = ChainError("the metric is not finite and positive definite")
    if not np.isfinite(inverse_metric).all():
        raise refusal
    if not dense:
        if (inverse_metric <= 0).any():
            raise refusal
        scales = _aligned_zeros(chains, _padded(size))
        scales[:, :size] = np.sqrt(inverse_metric)
        return [{"scales": row} for row in scales]
    try:
        lower = np.linalg.cholesky(inverse_metric.reshape(size, size))
    except np.linalg.LinAlgError:
        raise refusal from None
    return [{"lower": _in_strips(lower), "upper": _in_strips(lower.T)}] * chains


def _in_strips(matrix: Floats) -> Floats:
    """Strips of `BLOCK` rows, each stored column by column, which is the order in which a product reads them."""
    size, padded = len(matrix), _padded(len(matrix))
    square = np.zeros((padded, padded))
    square[:size, :size] = matrix
    strips = _aligned_zeros(padded, padded).reshape(-1, padded, BLOCK)
    strips[:] = square.reshape(-1, BLOCK, padded).swapaxes(1, 2)
    return strips


def _windows(warmup: int) -> list[tuple[int, int]]:
    """For each estimate of the metric, the iterations that it ignores and those that it then reads."""
    if warmup < 20:
        return []
    if warmup < 150:
        ignored, last = 15 * warmup // 100, max(10, warmup // 10)  # with fewer than 10, the step size is far too long
        return [(ignored, warmup - ignored - last)]
    windows = []
    ignored, length, left = 75, 25, warmup - 75 - 50
    while left >= 3 * length:
        windows.append((ignored, length))
        ignored, length, left = 0, 2 * length, left - length
    return [*windows, (ignored, left)]


def _estimated_metric(positions: Floats, dense: bool) -> Floats:
    """Each chain's variances, or the covariance within all chains."""
    chains, length, size = positions.shape
    if not dense:
        return (length * positions.var(axis=1, ddof=1) + _PRIOR_DRAWS * _PRIOR_VARIANCE) / (length + _PRIOR_DRAWS)
    deviations = np.concatenate(positions - positions.mean(axis=1, keepdims=True))
    prior = _PRIOR_DRAWS * _PRIOR_VARIANCE * np.eye(size)
    return (deviations.T @ deviations + prior) / (chains * (length - 1) + _PRIOR_DRAWS)
