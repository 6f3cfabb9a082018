"""Do the backends compute the spec's model? If one does not, which statement does it get wrong?"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

from specc.compiler import compile_model, compile_readable
from specc.errors import BeyondEngine, Span, SpeccError
from specc.inference import Executable, cores_for, plan_for, sample
from specc.inference.agreement import TOLERANCE, cell_tolerance
from specc.ir import Define, Observe, Prior, Recur
from specc.lower import Plan
from specc.phases import announce
from specc.plugins import ONE_FIT, Backend, Sampling, backend_names, find_backend
from specc.problem import Problem
from specc.seeds import seed_or_new, stream
from specc.verify.at_points import Comparison, Curves, Mismatch, Slopes, Verdict, slopes_differ
from specc.verify.fewer_rows import with_fewer_rows
from specc.verify.readable import ReadableComparison

_BY_STATEMENT = ("density", "gradient", "support", "outputs", "observations", "jacobian", "agreement")
_INTEGRALS = (
    "A density here is an integral with no closed form, so the tolerance is 1e-6 for each observation, and not 1e-8."
)


def verify(
    problem: Problem,
    backends: Mapping[str, Backend],
    *,
    engine: str | None = None,
    points: int = 30,
    seed: int = 0,
    optimize: bool = True,
    posterior: bool = False,
    readable: bool = True,
) -> dict[str, Verdict]:
    """`engine` runs the backends that have it. Each is tried at `points` of the reference's, and as many of its own."""
    problem.require_parameters()
    trial = _Trial(engine, points, seed, optimize, readable)
    verdicts, executables = trial.run(problem, backends)
    for name, verdict in verdicts.items():
        if verdict.check in _BY_STATEMENT:
            involved = backends if verdict.check == "agreement" else {name: backends[name]}
            span, verdict.failure = trial.locate(problem, involved, name, verdict)
            verdict.failure, verdict.line = span.annotate(verdict.failure), span.line
    if posterior:
        _compare_posteriors({name: executables[name] for name in verdicts if verdicts[name].ok}, verdicts, seed)
    return verdicts


def verify_installed(
    problem: Problem, names: Sequence[str], engine: str | None, posterior: bool, optimize: bool, seed: int | None
) -> dict[str, Any]:
    """The command: backends by name, or all. One that cannot be loaded fails.

    One that was not named, and that lacks its library or is too small for the model, is `skipped`.
    """
    seed, installed = seed_or_new(seed), backend_names()
    backends, verdicts = {}, {name: Verdict() for name in names or installed}
    for name, verdict in verdicts.items():
        try:
            backends[name] = find_backend(name)
        except SpeccError as broken:
            if name not in installed:
                raise
            verdict.fail("load", broken)
    if engine and backends and not any(engine in backend.engines for backend in backends.values()):
        raise SpeccError(f"'{engine}' is not an engine of {' or '.join(backends)}. 'specc backends' lists them.")
    absent = [] if names else [name for name, backend in backends.items() if _is_absent(backend, engine)]
    for name in absent:
        del backends[name], verdicts[name]
    problem, notes = with_fewer_rows(problem)
    verdicts |= verify(problem, backends, engine=engine, seed=seed, optimize=optimize, posterior=posterior)
    too_small = [name for name, verdict in verdicts.items() if verdict.check == "size" and not names]
    skipped = {name: verdicts.pop(name).failure for name in too_small}
    skipped |= dict.fromkeys(absent, "its engine is not installed.")
    return {
        "ok": bool(verdicts) and all(verdict.ok for verdict in verdicts.values()),
        "backends": {name: asdict(verdict) for name, verdict in verdicts.items()},
        "skipped": skipped,
        "seed": seed,
        "tolerance": (tolerance := cell_tolerance(problem.model)),
        "notes": [] if tolerance == TOLERANCE else [_INTEGRALS, *notes],
    }


def _is_absent(backend: Backend, asked_engine: str | None) -> bool:
    with suppress(Exception):  # a plugin may raise anything, and will fail when it is tried
        return asked_engine not in backend.engines and backend.version(backend.engines[0]) is None
    return False


@dataclass(frozen=True)
class _Trial:
    engine: str | None
    points: int
    seed: int
    optimize: bool
    readable: bool  # whether a backend's second program is checked too

    def run(
        self, problem: Problem, backends: Mapping[str, Backend]
    ) -> tuple[dict[str, Verdict], dict[str, Executable]]:
        curves, plan = Curves(problem, self.points, self.seed), plan_for(problem)
        verdicts, executables = {}, {}
        slopes: dict[str, Slopes] = {}
        for name, backend in backends.items():
            announce(f"checking {name}")
            verdict = verdicts[name] = Verdict(self.engine if self.engine in backend.engines else backend.engines[0])
            try:
                compiled = compile_model(problem.model, backend, optimize=self.optimize, plan=plan)
                executables[name] = Executable(problem, compiled, verdict.engine)
                comparison = Comparison(executables[name], curves, self.seed)
                comparison.run()
                verdicts[name], slopes[name] = comparison.verdict, comparison.slopes
                if self.readable and backend.readable_dialect:
                    self._check_readable(problem, backend, curves, plan, verdicts[name])
            except Mismatch as mismatch:
                verdict.fail(mismatch.check, mismatch)
            except BeyondEngine as limit:
                verdict.fail("size", limit)
            except Exception as broken:  # a backend may raise anything, and the others still get their turn
                verdict.fail("load", broken)
        for (first, one), (second, other) in combinations(slopes.items(), 2):
            for curve in sorted(one.keys() & other.keys()):
                if slopes_differ(one[curve], other[curve], cell_tolerance(problem.model)):
                    both = f"{one[curve][0]:.9g} in {first} and {other[curve][0]:.9g} in {second}"
                    for name in (first, second):
                        verdicts[name].fail("agreement", f"the density's slope at one point is {both}.")
        return verdicts, executables

    def _check_readable(self, problem: Problem, backend: Backend, curves: Curves, plan: Plan, verdict: Verdict) -> None:
        """Adds to the verdict on the tuned program."""
        try:
            compiled = compile_readable(problem.model, backend, optimize=self.optimize, plan=plan)
            comparison = ReadableComparison(Executable(problem, compiled, verdict.engine), curves, self.seed)
            comparison.run()
        except Exception as broken:
            verdict.fail(broken.check if isinstance(broken, Mismatch) else "load", broken)
            verdict.failure = f"in the readable program, {verdict.failure}"
        else:
            verdict.add(comparison.verdict)

    def locate(self, problem: Problem, backends: Mapping[str, Backend], name: str, found: Verdict) -> tuple[Span, str]:
        """Any prefix of the statements is a model, so the shortest prefix that fails ends with the culprit."""
        statements = problem.model.statements
        first = statements.index(next(iter(problem.model.parameters.values())))
        ends = [
            end
            for end, statement in enumerate(statements)
            if end >= first
            and (isinstance(statement, Prior | Observe | Recur) or (isinstance(statement, Define) and statement.report))
        ]
        while found.check != "outputs" and isinstance(statements[ends[-1]], Define):
            ends.pop()  # a report adds nothing to the density, even if the shorter model meets other points
        failures = {ends[-1]: str(found.failure)}

        def fails(end: int) -> bool:
            verdict = self.run(problem.with_statements(statements[: end + 1]), backends)[0][name]
            failures[end] = str(verdict.failure)
            return verdict.check in _BY_STATEMENT

        end = ends[bisect_left(ends[:-1], True, key=fails)]
        return statements[end].span, failures[end]


def _compare_posteriors(executables: dict[str, Executable], verdicts: dict[str, Verdict], seed: int) -> None:
    """A backend on its own is compared with a second run, of its unoptimised program."""
    from specc.verify.posteriors import posterior_difference

    runs = [(name, name, executable) for name, executable in executables.items()]
    if len(runs) == 1:
        name, _, only = runs[0]
        plain = compile_model(only.problem.model, only.compiled.backend, optimize=False, reports=False)
        runs.append((name, f"{name} unoptimised", Executable(only.problem, plain, only.engine)))
    sampled = []
    for name, title, executable in runs:
        options = Sampling(target_accept=0.9, cores=cores_for(executable.compiled.backend, ONE_FIT.chains))
        try:
            sampled.append((name, title, sample(executable, options, stream(seed, title)).values))
        except Exception as broken:
            verdicts[name].fail("posterior", broken)
    pairs = list(combinations(sampled, 2))
    for (first, first_title, one), (second, second_title, other) in pairs:
        if difference := posterior_difference(executables[first].problem, one, other, len(pairs)):
            for name in (first, second):
                verdicts[name].fail("posterior", f"{first_title} against {second_title}: {difference}")
