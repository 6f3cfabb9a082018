"""The whole way from a model to a program, in one function."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from specc.errors import SpeccError
from specc.ir import Dialect, Model, Program, simplify
from specc.ir.expr import Ref, Stage
from specc.lower.assemble import assemble
from specc.lower.branches import Branches
from specc.lower.densities import DensityLowering
from specc.lower.draft import Draft, Plan
from specc.lower.impossible import set_aside_impossible_options
from specc.lower.observations import add_observations
from specc.lower.parameters import ParameterLowering
from specc.lower.primitives import inline_literals, lower_conveniences, lower_lags, mark_missing_groups
from specc.lower.readable import Functions, ReadableDensities, ReadableParameters, add_outcomes, with_calls
from specc.lower.recurrences import lower_recurrences

Pass = Callable[[Draft], None]


class Passes(NamedTuple):
    """Optional rewrites, by the point in `lower()` at which they run."""

    on_parameters: Sequence[Pass] = ()  # each of the spec's has one sampled value, in the same order
    on_densities: Sequence[Pass] = ()  # each likelihood is still one `LogDensity`
    on_arithmetic: Sequence[Pass] = ()  # formulas are written out, and `if` is as the spec has it
    on_safe_branches: Sequence[Pass] = ()  # nothing may be moved into or out of a branch any more


def lower(
    model: Model, dialect: Dialect, passes: Passes | None = None, *, reports: bool = True, plan: Plan | None = None
) -> Program:
    """Without `passes` the program is the plain one. `reports` adds the spec's reports to its outputs.

    A dialect with idioms gets the readable program, from the same steps with other choices in them.
    """
    optimize, passes = passes is not None, passes or Passes()
    functions = Functions(dialect, passes.on_safe_branches) if dialect.idioms else None
    draft = Draft(with_calls(model, functions) if functions else model, dialect, plan or Plan(), optimize)
    try:
        _run_steps(draft, passes, functions)
        return assemble(draft, model, _computable_reports(model) if reports else [])
    except RecursionError:
        raise SpeccError("this is nested too deeply to compile; split it into shorter steps.", draft.span) from None


def _run_steps(draft: Draft, passes: Passes, functions: Functions | None) -> None:
    # Every prior and observation becomes a term. Latents are summed out now, while statements can be told apart.
    factors = (ReadableParameters if functions else ParameterLowering)(draft).run()
    for rewrite in passes.on_parameters:
        rewrite(draft)
    (add_outcomes if functions else add_observations)(draft)

    # Tidy up, so that the passes have fewer forms to recognise. A lag needs its missing groups marked first.
    inline_literals(draft)
    mark_missing_groups(draft)
    lower_lags(draft)
    draft.rewrite(simplify)
    set_aside_impossible_options(draft)
    for rewrite in passes.on_densities:
        rewrite(draft)

    # Densities go before `softmax` and the like, because a formula takes its logarithms from the form that they have.
    (ReadableDensities(draft, factors, functions) if functions else DensityLowering(draft, factors)).run()
    lower_conveniences(draft)
    for rewrite in passes.on_arithmetic:
        rewrite(draft)

    # Only now are all branches there. Protecting them repeats expressions, which a pass can share again.
    Branches(draft).protect()
    draft.rewrite(simplify)
    for rewrite in passes.on_safe_branches:
        rewrite(draft)

    # Loops come last: until here a state was a value with one cell a row, which every step above can handle.
    lower_recurrences(draft)


def _computable_reports(model: Model) -> list[Ref]:
    """A report of data alone is no draw, and one that reads a latent needs the reference to draw that latent."""
    refs = [define.ref for define in model.reports.values()]
    return [ref for ref in refs if ref.stage is Stage.PARAMETER and not model.reads_latent(ref)]
