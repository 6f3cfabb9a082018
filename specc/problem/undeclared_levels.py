"""The front end has no data, so it cannot say which levels a factor should declare. This looks them up."""

from contextlib import suppress
from functools import partial

from specc.data import Sources, load_dataset
from specc.errors import SpeccError
from specc.frontend import UndeclaredLevels
from specc.reference import evaluate_data


def look_up_levels(error: UndeclaredLevels, sources: Sources) -> None:
    """Puts the data's own levels in the error's lines to paste, if the tables can be read."""
    model, levels = error.model, {}
    assert model
    given = {name: source for name, source in sources.items() if name in model.tables}
    with suppress(SpeccError):
        dataset = load_dataset(model, error.folder, given, {}, partial(evaluate_data, model))
        levels = {column.ref.name: dataset.texts(column.ref.name) for column in error.columns}
    error.list_levels(levels)
