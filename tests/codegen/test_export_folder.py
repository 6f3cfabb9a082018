"""An exported folder reads its own CSV files as specc would, and spares the user's files."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from specc.codegen import raw_data, to_json
from specc.compiler import Compiled, compile_readable
from specc.frontend import load_spec
from specc.inference import Executable, export_folder, plan_for
from specc.ir import Readable
from specc.plugins import find_backend
from specc.problem import bind
from support.random_specs import random_problem, random_table, seeds

GALLERY = sorted((Path(__file__).parents[2] / "specs").glob("*.cog"))
BACKENDS = ("stan", "pymc", "numpyro")


def readable(problem, backend):
    compiled = compile_readable(problem.model, find_backend(backend), plan=plan_for(problem))
    if not compiled.program.readable:
        program = replace(compiled.program, readable=Readable(problem.model, (), (), (), ()))
        compiled = Compiled(compiled.backend, program, compiled.backend.emit(program))
    return compiled


def export(problem, folder, backend="stan", settings=()):
    """The program, and the names that the exported prepare.py defines."""
    compiled = readable(problem, backend)
    export_folder(Executable(problem, compiled), folder, 1, settings)
    return compiled.program, runpy.run_path(str(folder / "prepare.py"))


def assert_same(data, expected):
    """As JSON, in which a missing number equals a missing number."""
    assert json.dumps(data, sort_keys=True) == json.dumps(json.loads(to_json(expected)), sort_keys=True)


def assert_reads_its_own_files(problem, folder):
    _, prepare = export(problem, folder)
    data = prepare["read_data"]()
    assert_same(data, json.loads((folder / "data.json").read_text("utf-8")))
    assert len(prepare["read_starts"](data)) == 4
    assert all(prepare["coordinates"](data))
    prepare["prepare"](data)


@pytest.mark.parametrize("spec", GALLERY, ids=lambda spec: spec.stem)
def test_the_gallerys_files_give_data_json(spec, tmp_path):
    assert_reads_its_own_files(bind(load_spec(spec)), tmp_path)


@pytest.mark.parametrize("seed", seeds(range(12)))
def test_random_specs_read_their_own_files_and_others(seed, tmp_path):
    problem = random_problem(seed)
    assert_reads_its_own_files(problem, tmp_path)
    program, prepare = export(problem, tmp_path)
    random_table(seed + 1, 30).to_csv(tmp_path / "row.csv", index=False)
    assert_same(prepare["read_data"](), raw_data(program, bind(problem.spec, {"row": tmp_path / "row.csv"}).dataset))
