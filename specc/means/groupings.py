"""What `--typical` and `--new` ask for: the groupings whose members' own effects are replaced."""

from collections.abc import Sequence
from typing import Literal

from specc.errors import SpeccError
from specc.frontend import Spec
from specc.ir import Model, group_effects
from specc.means.grid import GridAxis
from specc.words import did_you_mean

Treatment = Literal["typical", "new"]
Groupings = dict[str, Treatment]  # by dimension


def read_groupings(spec: Spec, axes: Sequence[GridAxis], typical: Sequence[str], new: Sequence[str]) -> Groupings:
    """A new subject is new in `subject:load` too, so each grouping brings those that it is a part of."""
    model = spec.as_written.model  # an SD fixed at 0 leaves no effects
    groupings: Groupings = {}
    asked: dict[Treatment, Sequence[str]] = {"typical": typical, "new": new}
    for treatment, names in asked.items():
        for name in names:
            dim = _dimension(model, name, treatment)
            if groupings.setdefault(dim, treatment) != treatment:
                raise SpeccError(f"'{name}' cannot be both --typical and --new. Choose one.")
            if any(dim == (axis.ref.type.dim if axis.ref else axis.dim) for axis in axes):
                raise SpeccError(
                    f"--by asks for each level of '{name}', and --{treatment} for none of the fitted ones. Drop one."
                )
    for column in model.columns.values():
        of_parts = {groupings.get(model.columns[part].ref.type.dim or "") for part in column.parts} - {None}
        if of_parts and column.ref.type.dim:
            groupings.setdefault(column.ref.type.dim, "new" if "new" in of_parts else "typical")
    return groupings


def _dimension(model: Model, name: str, treatment: Treatment) -> str:
    parts = set(map(str.strip, name.split(":")))
    column = next((each for each in model.columns.values() if set(each.parts) == parts), model.columns.get(name))
    dim = column.ref.type.dim if column and name not in model.dims else name
    with_effects = {each for prior in model.priors.values() for each in prior.ref.dims}
    for joined in model.columns.values():
        if joined.ref.type.dim in with_effects:
            with_effects |= {model.columns[part].ref.type.dim or "" for part in joined.parts}
    if dim and dim in with_effects:
        return dim
    known = list(group_effects(model))
    listed = f"The groupings are {', '.join(known)}." if known else "This model has none."
    raise SpeccError(
        f"--{treatment} takes a grouping whose members have effects of their own, and '{name}' is not one."
        f"{did_you_mean(name, set(known) - {name})} {listed}"
    )
