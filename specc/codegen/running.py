"""Running emitted Python."""

import json
from typing import Any

from specc.ir import Dataset, Program


def raw_data(program: Program, dataset: Dataset) -> dict[str, Any]:
    """What the emitted `prepare` takes. A dimension whose labels are 1 to n has a size only."""
    return {
        "sizes": {dim: dataset.size(dim) for dim in dataset.labels},
        "labels": {dim: list(labels) for dim, labels in dataset.labels.items() if not isinstance(labels, range)},
        "constants": {ref.name: dataset.constants[ref.name] for ref in program.constants},
        "columns": {ref.name: dataset.columns[ref.name] for ref in program.columns},
    }


def run_module(files: dict[str, str], file: str) -> dict[str, Any]:
    """The names that an emitted file defines."""
    names: dict[str, Any] = {"__name__": "specc_emitted"}
    exec(compile(files[file], file, "exec"), names)
    return names


def prepared_inputs(files: dict[str, str], raw: dict[str, Any]) -> dict[str, Any]:
    inputs: dict[str, Any] = run_module(files, "prepare.py")["prepare"](raw)
    return inputs


def to_json(values: object) -> str:
    """Also of NumPy's arrays and numbers."""
    return json.dumps(values, default=lambda array: array.tolist())
