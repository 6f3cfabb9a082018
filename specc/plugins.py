"""What a backend is, and how installed ones are found: through the entry-point group `specc.backends`.

What `__all__` lists is public, as far as docs/writing-a-backend.md describes it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from importlib.metadata import EntryPoint, PackageNotFoundError, entry_points, version
from typing import TYPE_CHECKING, Any, Protocol

from specc.codegen import ArrayModel, PythonModel, to_json
from specc.errors import SpeccError
from specc.ir import Dialect, Program
from specc.words import did_you_mean

if TYPE_CHECKING:
    from specc.arrays import Array

__all__ = ["Backend", "Draws", "Emitted", "Probe", "Program", "Runner", "Sampling", "emit_array_model"]

DEFAULT_BACKEND = "stan"  # of `compile`, and of a fit that is too small for the native one to pay
_GROUP = "specc.backends"


@dataclass(frozen=True)
class Emitted:
    """Source files by name. `main` names the model's, `prepare.py` turns data into its inputs, `run.py` samples."""

    files: dict[str, str]
    main: str


@dataclass(frozen=True)
class Probe:
    """A program at a batch of unconstrained points. Density and gradient leave out the backend's transform Jacobian."""

    values: dict[str, Array]  # the program's outputs
    log_density: Array  # -inf where the backend rejects the point
    gradient: Array  # with respect to the unconstrained coordinates
    _: KW_ONLY  # what follows is not public
    # Of a readable program only: by the name of each `Observed` step, as [point, observation].
    log_likelihood: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Sampling:
    chains: int = 4
    draws: int = 1000
    warmup: int = 1000
    seed: int = 0  # below 2 ** 31
    target_accept: float = 0.8
    dense_metric: bool = False
    max_depth: int = 10
    cores: int = 1  # chains that may run at once; more than `chains` only for a backend that `splits_chains`
    progress: Callable[[int, int], None] | None = None  # called with a 0-based chain and its iterations so far
    _: KW_ONLY  # what follows is not public
    until_settled: bool = False  # specc's own warm-up may then end before `warmup` iterations


ONE_FIT = Sampling()
MANY_FITS = Sampling(chains=2, draws=500, warmup=500)  # for commands that fit hundreds of times


@dataclass(frozen=True)
class Draws:
    """Arrays that start with (chain, draw). `stats` use ArviZ's names and hold at least `diverging`."""

    values: dict[str, Array]
    stats: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class ChainState:
    """Where the chains stand between two stages of a warm-up, and how they are tuned."""

    positions: Array  # [chain, coordinate]
    inverse_metric: Array  # [chain, coordinate], or if `dense` one matrix for all chains
    dense: bool
    step_size: float
    done: int  # iterations so far


class StagedSampler(Protocol):
    """NUTS that can stop, and go on with another metric. With one, an engine gets specc's own warm-up.

    It may set `is_machine_code`, which tells the warm-up that a gradient is cheap beside a dense metric's products.
    """

    sizes: dict[str, int]  # of the dimensions that the program computes with

    def positions(self, starts: dict[str, Array]) -> Array:
        """The points in the sampler's own coordinates, one a row."""

    def density_and_gradient(self, position: Array) -> tuple[float, Array]:
        """Of what is sampled, so with the transforms' Jacobian. Not finite where the engine rejects the point."""

    def adapt(self, state: ChainState, options: Sampling, wanted: Array) -> tuple[list[list[Array]], float]:
        """Run `options.warmup` iterations that tune the step size alone.

        Returns each chain's positions at the `wanted` iterations, less any that it cannot tell, and the step size.
        """

    def finish(self, state: ChainState, options: Sampling) -> Draws:
        """Tune the step size for `options.warmup` more iterations, then draw. The metric stays as it is."""


class Runner(ABC):
    """Emitted code, loaded with data.

    Points are dictionaries with an array for each of the program's parameters: a leading batch axis, then the
    parameter's dimensions in the program's order.
    """

    @abstractmethod
    def unconstrain(self, points: dict[str, Array]) -> Array:
        """One row of the backend's own coordinates for each point; it holds NaN if the point is outside the support."""

    @abstractmethod
    def probe(self, unconstrained: Array) -> Probe: ...

    @abstractmethod
    def sample(self, starts: dict[str, Array], options: Sampling) -> Draws:
        """Run NUTS from one start for each chain."""

    def staged_sampler(self) -> StagedSampler | None:
        """Optional. Without one, the warm-up is the engine's own."""
        return None

    def log_density(self, points: dict[str, Array]) -> Array:
        """The program's log density, constants included."""
        import numpy as np

        # A point on a bound is infinitely far out; at ±700 it is still on the bound to the last digit.
        unconstrained = np.nan_to_num(self.unconstrain(points), nan=np.nan, posinf=700, neginf=-700)
        inside = ~np.isnan(unconstrained).any(axis=1)
        result = np.full(len(unconstrained), -np.inf)
        if inside.any():
            probe = self.probe(unconstrained[inside])
            # A transform may quietly move a point into the support, as it does a simplex that sums to 2.
            kept = [
                np.isclose(probe.values[name], value[inside], rtol=1e-6, atol=1e-7) for name, value in points.items()
            ]
            unmoved = np.all([same.reshape(len(same), -1).all(axis=1) for same in kept], axis=0)
            result[inside] = np.where(unmoved, probe.log_density, -np.inf)
        return result


@dataclass(frozen=True)
class Wording:
    """What an export's README says about one of specc's own backends."""

    library: str
    packages: str  # what `pip install` needs for the default engine, besides what every export does
    other_engine: str = ""  # a sentence on the second engine, if there is one
    first_position: int = 0  # of a label in a predicted category


class Backend(ABC):
    """Importing a backend, and `emit`, must stay quick: import the library itself in `load`."""

    dialect: Dialect = Dialect()
    readable_dialect: Dialect | None = None  # not public; without one, a backend has a single program
    wording: Wording | None = None  # not public; without it, an export has no README and its code is not laid out
    splits_chains: bool = False  # not public; with it, one chain can use several cores
    engines: tuple[str, ...]  # the default first

    @abstractmethod
    def emit(self, program: Program) -> Emitted: ...

    @abstractmethod
    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        """`inputs` is what the emitted `prepare.py` made of the data."""

    @abstractmethod
    def version(self, engine: str) -> str | None:
        """The engine's version, or None if it is not installed."""

    def export(self, program: Program, inputs: dict[str, Any], starts: dict[str, Array]) -> dict[str, str]:
        """Files that depend on the data, for a stand-alone folder."""
        return {}

    def starts_quickly(self, engine: str) -> bool:
        """Optional. Whether a program is ready within a second, so that a pilot run costs little."""
        return False

    def set_up(self, engine: str) -> str:
        """Install an engine that pip does not bring, and say where it is."""
        raise SpeccError(f"'{engine}' needs no set-up.")


class PythonBackend(Backend):
    """One whose model is a Python function, and whose `run.py.txt` lies beside its printer's helpers."""

    printer: type[PythonModel]
    readable_printer: type[PythonModel]

    def printer_for(self, program: Program) -> type[PythonModel]:
        return self.readable_printer if program.readable else self.printer

    def emit(self, program: Program) -> Emitted:
        script = self.printer.helpers.with_name("run.py.txt").read_text("utf-8")
        return Emitted({"run.py": script} | self.printer_for(program).files(program), "model.py")

    def version(self, engine: str) -> str | None:
        return installed_version(engine)

    def export(self, program: Program, inputs: dict[str, Any], starts: dict[str, Array]) -> dict[str, str]:
        names = list(map(self.printer_for(program).identifiers(program).of, starts))
        points = [dict(zip(names, chain, strict=True)) for chain in zip(*starts.values(), strict=True)]
        return {"starts.json": to_json(points)}


def emit_array_model(program: Program) -> dict[str, str]:
    """`model.py` and `prepare.py`, for a backend that keeps the default dialect and supplies an array library."""
    return ArrayModel.files(program)


def backend_names() -> list[str]:
    names = {point.name for point in entry_points(group=_GROUP)}
    return sorted(names, key=lambda name: (name != DEFAULT_BACKEND, name))


def find_backend(name: str) -> Backend:
    """Loads this one plugin only, so that a broken one cannot affect the others."""
    point = _entry_point(name)
    try:
        backend = point.load()
        if not isinstance(backend, Backend):
            raise TypeError(f"{point.value} is not an instance of specc.plugins.Backend.")
        if not (isinstance(backend.engines, tuple) and backend.engines):
            raise TypeError("'engines' must be a tuple of at least one name.")
    except (Exception, SystemExit) as problem:
        raise SpeccError(f"the backend '{name}' failed to load: {type(problem).__name__}: {problem}") from None
    return backend


def _entry_point(name: str) -> EntryPoint:
    """The order of installation never decides between two packages that claim a name."""
    claims = {point.dist.name if point.dist else "": point for point in entry_points(group=_GROUP, name=name)}
    if not claims:
        names = backend_names()
        raise SpeccError(f"no backend is called '{name}'. Installed: {', '.join(names)}.{did_you_mean(name, names)}")
    if len(claims) > 1 and "specc-lang" not in claims:
        raise SpeccError(f"{' and '.join(sorted(claims))} each bring a backend called '{name}'. Keep only one.")
    return claims.get("specc-lang") or claims.popitem()[1]


def installed_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def describe_backends() -> dict[str, dict[str, Any]]:
    """For each backend, its engines' versions, or the `error` that it raises."""
    found: dict[str, dict[str, Any]] = {}
    for name in backend_names():
        try:
            backend = find_backend(name)
            found[name] = {"engines": {engine: backend.version(engine) for engine in backend.engines}, "error": None}
        except Exception as problem:  # a plugin may raise anything
            found[name] = {"engines": {}, "error": str(problem)}
    return found


def set_up(engine: str) -> str:
    owners: dict[str, Backend] = {}
    for name in backend_names():
        with suppress(SpeccError):  # a broken plugin must not stop the others
            backend = find_backend(name)
            owners = dict.fromkeys(backend.engines, backend) | owners
    if engine not in owners:
        raise SpeccError(f"no engine is called '{engine}'.{did_you_mean(engine, owners)} 'specc backends' lists them.")
    return owners[engine].set_up(engine)
