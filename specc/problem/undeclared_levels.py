"""The front end has no data, so it cannot say which levels a factor should declare. This looks them up."""

from functools import partial
from pathlib import Path

from specc.data import load_dataset
from specc.errors import SpeccError
from specc.frontend import UndeclaredLevels
from specc.reference import evaluate_data


def with_levels_found(error: UndeclaredLevels, folder: Path) -> SpeccError:
    """The same error with the data's own levels in the lines to paste, if the spec's tables can be read."""
    assert error.model
    try:
        dataset = load_dataset(error.model, folder, {}, {}, partial(evaluate_data, error.model))
    except SpeccError:
        return error
    return error.listing({column.ref.name: dataset.texts(column.ref.name) for column in error.columns})
