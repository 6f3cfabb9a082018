"""Loading one table from text, bytes or a DataFrame."""

from specc.data import load_dataset
from specc.frontend.analysis import analyse
from specc.reference import evaluate_data


def load(spec, folder, content=None, sources=None, constants=None, levels=None):
    """The model and its dataset. `content` is written to d.csv first."""
    if content is not None:
        (folder / "d.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    model = analyse(spec, "m.cog", "m")

    def evaluate(dataset, expr):
        return evaluate_data(model, dataset, expr)

    return model, load_dataset(model, folder, sources or {}, constants or {}, evaluate, levels or {})


def table(columns, where=""):
    return f'table row from "d.csv" {{ {columns} }}' + (f" where {where}" if where else "")
