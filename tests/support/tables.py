"""Loading one table from text, bytes or a DataFrame."""

import math
from pathlib import Path

import specc
from specc.data import load_dataset
from specc.frontend.analysis import analyse
from specc.problem.starter import first_spec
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


def write(name, content):
    """In the working folder, with the line ends as given."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(source, columns, rest="", levels=None):
    """Each column of the table `t` as a list of numbers or labels, with None where a cell is missing."""
    model, dataset = load(f'table t from "{source}" {{ {columns} }} {rest}', Path(), levels=levels)
    found = {}
    for name, column in model.columns.items():
        values = dataset.columns[name].tolist()
        if dim := column.ref.type.dim:
            found[name] = [dataset.texts(dim)[at] if at >= 0 else None for at in values]
        else:
            found[name] = [None if math.isnan(value) else value for value in values]
    return found


def start_and_check(source):
    """What `init` writes, which `check` must accept."""
    text = first_spec(source, None, None, None, Path())
    specc.parse(text).check()
    return text
