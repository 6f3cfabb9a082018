"""Names and headers for the columns that specc adds to a user's tables."""

from specc.ir import FreshNames, Model
from specc.ir import expr as e


def fresh_names(model: Model) -> FreshNames:
    return FreshNames({*model.names, *(column.header for column in model.columns.values())}, underscore=True)


def header(ref: e.Ref) -> str:
    """Such as `recalled_{position}`, for a column that is spread over several in its file."""
    return ref.name + "".join(f"_{{{dim}}}" for dim in ref.dims[1:])
