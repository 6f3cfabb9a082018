"""The `table` statement for a formula: the columns that it names, each with the type that its use needs."""

from specc import limits
from specc.data.spelling import is_number, listed
from specc.data.starter import NEARLY_NUMBERS, Description, StarterFile, as_factor, declaration, describe
from specc.errors import Span, SpeccError
from specc.frontend import NUMBERS, LoneFormula
from specc.words import did_you_mean

_AS_FACTOR = ("treatment", "sum_coded", "orthonormal", "by", "factor")
_LONGEST_LABEL = 200


def column_types(
    file: StarterFile, formula: LoneFormula, factors: set[str], ordinal: bool, data: str
) -> dict[str, Description]:
    """In the order of the formula. `factors` are such whatever their cells look like."""
    uses = {name: set[str]() for name in formula.outcome_names}
    if formula.outcome in uses and ordinal:
        uses[formula.outcome].add("monotonic")
    for use in formula.predictors:
        for name in use.names:
            # In a call such as `log(x)`, a column is a number even if its name makes it look like a grouping.
            is_own = use.subject == name and use.function in ("", "monotonic", *_AS_FACTOR)
            uses.setdefault(name, set()).add((use.function or "predictor") if is_own else "inside")
    for name in factors & uses.keys():
        uses[name].add("factor")
    for name in formula.groupings:
        uses.setdefault(name, set()).add("grouping")
    for name in [name for name in uses if name not in file.columns]:
        if name not in NUMBERS:
            advice = did_you_mean(name, file.columns)
            raise SpeccError(
                f"has no column '{name}'.{advice} A formula calls them {listed(list(file.columns))}.", Span(data)
            )
        del uses[name]
    return {name: _type(file, name, how, data) for name, how in uses.items()}


def _type(file: StarterFile, name: str, uses: set[str], data: str) -> Description:
    column = file.columns[name]
    if uses - {"factor"} == {"grouping"}:
        return as_factor(column, most_listed=0)
    found = describe(name if uses & {"predictor", "grouping"} else "", column)
    if NEARLY_NUMBERS in found.remark and not uses & {"monotonic", *_AS_FACTOR}:
        column.numbers()  # refuses the first such cell, which a factor would have made a level
    if not (found.kind.startswith(("factor", "ordered")) or uses & {"grouping", "monotonic", *_AS_FACTOR}):
        return found
    found = as_factor(column, limits.DESIGN_COLUMNS, _LONGEST_LABEL)
    if not found.levels:
        raise SpeccError(f"'{name}' has {found.remark}, and a formula cannot list these. Tidy its labels.", Span(data))
    if "monotonic" in uses:
        words = [level for level in found.levels if not (is_number(level) or level[0].isdigit())]  # `5+` has its place
        if words and 2 * len(words) < len(found.levels) and not column.levels:
            raise SpeccError(f"'{name}' has {listed(words)} among its numbers, which gives it no order.", Span(data))
        return found._replace(kind=found.kind.replace("factor", "ordered", 1), remark="REVIEW: from lowest to highest")
    return found._replace(remark="REVIEW: the order decides the signs" if uses else "")


def table_lines(file: StarterFile, types: dict[str, Description], formula: LoneFormula) -> list[str]:
    """Rows in which a predictor is missing are dropped, where the user can see it."""
    declared = dict(types)
    for name, in_all_rows in file.deciding.items():  # `where` sees the rows that it drops, too
        kind = declared.setdefault(name, in_all_rows)
        declared[name] = kind._replace(missing=max(kind.missing, in_all_rows.missing))
    lines = [f"{file.heading} {{", *(declaration(name, file.columns[name], kind) for name, kind in declared.items())]
    gappy = [name for name, kind in types.items() if kind.missing and name not in formula.outcome_names]
    if not gappy:
        return [*lines, f"}} where {file.where}" if file.where else "}"]
    condition = " or ".join(f"missing({name})" for name in gappy)
    condition = condition if len(gappy) == 1 else f"({condition})"
    given = f"({file.where}) and " if file.where else ""
    return [*lines, f"}} where {given}not {condition}  # REVIEW: these rows are left out"]
