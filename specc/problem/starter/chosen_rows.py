"""`specc init --where`: the columns are described by the rows that pass, since a raw file has others too."""

from pathlib import Path

import numpy as np

from specc.data.starter import ROWS, StarterFile, as_factor, declaration, describe
from specc.errors import Span, SpeccError
from specc.frontend import parse_spec
from specc.problem.binding import bind
from specc.problem.starter.r_spelling import in_spec_names
from specc.syntax import one_line, parse_expression

_FLAG = "--where"


def with_where(file: StarterFile, text: str, folder: Path) -> StarterFile:
    text = text if '"' in text else text.replace("'", '"')  # some shells make double quotes hard to type
    (condition,) = parse_expression(in_spec_names(text, file)[0], _FLAG).tree.children
    deciding = {}
    for name in (str(node.children[0]) for node in condition.all_of("name")):
        if column := file.columns.get(name):
            found = describe("", column)
            deciding[name] = as_factor(column, most_listed=0) if found.kind.startswith("factor") else found
    declared = "\n".join(declaration(name, file.columns[name], kind) for name, kind in deciding.items())
    if not declared:
        raise SpeccError(f"this names none of the columns. 'specc init' without {_FLAG} lists them.", Span(_FLAG))

    where = one_line(condition)
    kept = bind(parse_spec(f"{file.heading} {{\n{declared}\n}} where {where}", _FLAG, folder)).dataset.rows[ROWS]
    rows = next(iter(file.columns.values())).rows
    flags = np.isin(rows.places, kept.places)
    rows = rows.kept(np.flatnonzero(flags))
    columns = {name: column.kept(flags, rows) for name, column in file.columns.items()}
    return file._replace(columns=columns, where=where, deciding=deciding)
