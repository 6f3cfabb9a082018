"""The spec is written twice: first with stand-in priors, to read its outcome and design, and then with scaled ones."""

from pathlib import Path

import numpy as np

from specc.arrays import Array
from specc.data.starter import ROWS, Description, StarterFile, read_starter_file, starter_spec
from specc.errors import Span, SpeccError
from specc.frontend import PRIOR_CLASSES, LoneFormula, parse_spec, read_formula
from specc.ir import FreshNames
from specc.ir.expr import Stage
from specc.problem.binding import Problem, bind
from specc.problem.regression_warnings import RegressionRows
from specc.problem.starter.chosen_rows import with_where
from specc.problem.starter.likelihoods import LIKELIHOODS, OWN_NAMES, better_family, known_family
from specc.problem.starter.r_spelling import in_spec_names
from specc.problem.starter.scaled_priors import cut_width, prior_lines, rounded_up, sd_width
from specc.problem.starter.table import column_types, table_lines
from specc.syntax import format_spec, spec_string

_OPENING = "# Read each line marked REVIEW before you fit. 'specc plot SPEC --kind ppc' shows what the priors expect."
_ON_PRIORS = (
    "# REVIEW: these priors are wide, and scaled to this file. They are in {unit}.\n"
    "# They will do for estimates. A Bayes factor needs a prior for b that you chose beforehand."
)


def first_spec(data: str, text: str | None, family: str | None, where: str | None, folder: Path) -> str:
    """The text of a spec that will be kept in `folder`: its table, and with a formula's `text` its model too."""
    file = read_starter_file(data, folder)
    if where is not None:
        file = with_where(file, where, folder)
    if text is None:
        return starter_spec(file)
    try:
        return _draft(file, data, text, family, folder)
    except SpeccError as problem:
        if not file.other_rows or problem.span is None or problem.span.text:
            raise
        raise SpeccError(f"{problem.message} {file.other_rows}", problem.span) from None


def _draft(file: StarterFile, data: str, text: str, family: str | None, folder: Path) -> str:
    text, factors = in_spec_names(text, file)
    formula = read_formula(text)
    family = None if family is None else known_family(family)
    types = column_types(file, formula, factors, family == "ordinal", data)
    table = table_lines(file, types, formula)
    fresh = FreshNames([*types, *file.deciding], underscore=True)
    names = {name: fresh(name) for name in OWN_NAMES} | {"rows": ROWS}
    outcome = formula.outcome if family == "ordinal" else _as_number(formula, types, family, data)
    stand_ins = {kind: f"{kind} ~ {PRIOR_CLASSES[kind][1]}" for kind in formula.prior_classes}

    def regression(priors: list[str]) -> list[str]:
        return [f"regression {names['mu']} = {formula.right} {{", *priors, "}"]

    def read(lines: list[str]) -> Problem:
        return bind(parse_spec("\n".join(lines), "the spec for --formula", folder))

    number = f"index({outcome})" if family == "ordinal" else outcome
    draft = read([*table, *regression(list(stand_ins.values())), f"observe {number} ~ Normal({names['mu']}, 1)"])
    (observe,) = draft.model.observations.values()
    y = draft.at_used_cells(observe, observe.outcomes[0])
    chosen = family or ("bernoulli" if np.isin(y, (0, 1)).all() else "normal")
    _check_outcome(chosen, y, formula.outcome, data)
    likelihood = LIKELIHOODS[chosen]
    centre, spread = likelihood.scale(y)
    if not 0 < spread < np.inf:
        raise SpeccError(f"'{formula.outcome}' has no spread that priors could be scaled to.", Span(data))

    (found,) = draft.spec.regressions()
    rows = RegressionRows(draft, found)
    offsets = [value for value in found.extras if value.stage is not Stage.PARAMETER]
    centre -= sum(float(draft.at_used_cells(observe, offset).mean()) for offset in offsets)
    designs = [(design, rows.matrix(design)) for design in found.designs if design.effects]
    priors = prior_lines(designs, centre, spread)
    if chosen == "ordinal" and formula.intercept:
        priors[0] = "intercept ~ Point(0)  # the cuts take its place"
    stand_ins |= {
        "b": f"b ~ Normal(0, {rounded_up(5 * spread)})",
        "smooth_sd": f"smooth_sd ~ HalfNormal({sd_width(spread)})",
    }
    given = {line.partition(" ~")[0] for line in priors}
    priors += [stand_ins[kind] for kind in formula.prior_classes if kind not in given]

    if likelihood.is_continuous:  # whole milliseconds are still times, and simulated ones will have fractions
        types |= {
            n: types[n]._replace(kind="real") for n in types if n in formula.outcome_names and types[n].kind == "int"
        }
        table = table_lines(file, types, formula)
    words = names | {"y": outcome, "spread": sd_width(spread), "reach": cut_width(designs, spread)}
    remark = better_family(y) if chosen == "normal" and family is None and outcome in types else None
    if outcome != formula.outcome:
        remark = "The effects are on the probability of this label."
    lines = [
        _OPENING,
        *table,
        *file.advice,
        "",
        _ON_PRIORS.format(unit=likelihood.unit.format_map(words)),
        *regression(priors),
    ]
    lines += [*(line.format_map(words) for line in likelihood.priors), ""]
    lines += [f"# REVIEW: {remark}"] * bool(remark)
    lines.append(f"observe {outcome} ~ {likelihood.distribution.format_map(words)}")
    read(lines)
    return format_spec("\n".join([*lines, ""]), data)


def _as_number(formula: LoneFormula, types: dict[str, Description], family: str | None, data: str) -> str:
    """Of two labels, the second is the one whose probability is modelled, as in R."""
    column = types.get(formula.outcome)
    if column is None or not column.levels:
        return formula.outcome
    if len(column.levels) != 2 or family not in (None, "bernoulli"):
        raise SpeccError(
            f"the outcome '{formula.outcome}' holds {len(column.levels)} labels and not numbers. Two labels go with "
            "--family bernoulli, and labels that have an order with --family ordinal.",
            Span(data),
        )
    return f"{formula.outcome} == {spec_string(column.levels[1])}"


def _check_outcome(family: str, y: Array, name: str, data: str) -> None:
    likelihood = LIKELIHOODS[family]
    if len(np.unique(y)) < 2:
        raise SpeccError(f"'{name}' has fewer than two different values, so there is nothing to explain.", Span(data))
    if (wrong := y[~likelihood.allows(y)]).size:
        raise SpeccError(
            f"with --family {family}, '{name}' must be {likelihood.needs}, but {wrong.size:,} of its values are not, "
            f"such as {wrong[0]:g}.",
            Span(data),
        )
