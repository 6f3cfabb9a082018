"""An exported folder reads its own CSV files as specc would, and spares the user's files."""

import json
import re
import runpy
import subprocess
from itertools import product

import numpy as np
import pytest
from ruff import find_ruff_bin

import specc
from specc.codegen import laid_out, raw_data, to_json
from specc.codegen.reading import reading_names
from specc.compiler import compile_readable
from specc.errors import SpeccError
from specc.frontend import load_spec
from specc.inference import Executable, export_folder, find_starts, plan_for
from specc.inference.readme import readme
from specc.plugins import find_backend
from specc.problem import bind
from support.awkward import LABELS
from support.compiled import compiled_for, problem_of
from support.gallery import BASES, SMALL
from support.marks import slow_but_for
from support.random_specs import random_problem, random_table, seeds
from support.readable_cases import problem_for

BACKENDS = ("stan", "pymc", "numpyro")


def readable(problem):
    return compile_readable(problem.model, find_backend("stan"), plan=plan_for(problem))


def export(problem, folder, settings=()):
    """The program, and the names that the exported prepare.py defines."""
    compiled = readable(problem)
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


@pytest.mark.parametrize("spec", slow_but_for(SMALL, BASES.values(), lambda spec: spec.stem))
def test_the_gallerys_files_give_data_json(spec, tmp_path):
    assert_reads_its_own_files(bind(load_spec(spec)), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(range(12)))
def test_random_specs_read_their_own_files_and_others(seed, tmp_path):
    problem = random_problem(seed)
    assert_reads_its_own_files(problem, tmp_path)
    program, prepare = export(problem, tmp_path)
    random_table(seed + 1, 30).to_csv(tmp_path / "row.csv", index=False)
    assert_same(prepare["read_data"](), raw_data(program, bind(problem.spec, {"row": tmp_path / "row.csv"}).dataset))


STUDY = """\
model recall
# A *study* of <b>lists</b>.

dim position = 3
table person from "people.csv" key id { age: real in [18, 99] }
const scale = 2
const centre = mean(age, person) / scale
table trial from "trial.csv" {
  who: factor of person, list: factor, load: factor("low", "NA", "=1+1")?, n: int in [0, 10 * scale],
  recalled[position]: bool? = "r{position}", cue[position]: factor = "cue{position}", rt: real = "=rt"
} where rt > 0
dim count = max(sum(n, trial, group=who), person) + sum(lag(n, trial, 0) - n, trial) + 1
m ~ Normal(centre, scale)
w[count] ~ Normal(0, 1)
u[list] ~ Normal(0, 1)
v[cue] ~ Normal(0, 1)
observe rt ~ Normal(m + sum(w, count) + u[list] + age[who] + (list == "007"), 1)
p[load] ~ Dirichlet(1)
observe load ~ Categorical(p)
observe recalled ~ Bernoulli(logistic(m + v[cue]))
"""
PEOPLE = "id,age\n007,30\n=A1,41.5\n7,22\n"
HEADER = "who,list,load,n,r1,r2,r3,cue1,cue2,cue3,=rt\n"
ROWS = """\
007,007,low,2,1,0,,a,b,a,0.1
=A1,"a,""b",NA,0,TRUE,NA,0,b,c,a,1e-320
7,-x,=1+1,1,0,0,1,é,a,a,3
7,-x,,1,0,0,1,a,a,a,3
"""


def study(folder, constants=None, rows=ROWS + "7,gone,low,9,0,0,0,z,z,z,-1\n"):
    folder.mkdir(exist_ok=True)
    for name, text in {"m.cog": STUDY, "people.csv": PEOPLE, "trial.csv": HEADER + rows}.items():
        (folder / name).write_text(text, "utf-8")
    return bind(load_spec(folder / "m.cog"), constants=constants)


def test_awkward_labels_and_wide_keyed_tables_survive(tmp_path):
    problem, out = study(tmp_path), tmp_path / "out"
    assert_reads_its_own_files(problem, out)
    assert "'=1+1" in (out / "trial.csv").read_text("utf-8")
    again = bind(problem.spec, {"person": out / "person.csv", "trial": out / "trial.csv"}).dataset
    assert again.labels == problem.dataset.labels
    assert again.columns["load"].tolist() == [0, 1, 2, -1]


@pytest.mark.parametrize("constants", [{}, {"scale": 3}, {"centre": 15.583333333333334}])
def test_swapped_files_are_read_as_specc_reads_them(constants, tmp_path):
    problem, out = study(tmp_path, constants), tmp_path / "out"
    program, prepare = export(problem, out, settings=constants)
    (out / "person.csv").write_text("\ufeffage,id,notes\r\n60,10.0,x\r\n70, 9,\r\n", "utf-8")
    (out / "trial.csv").write_text(
        HEADER + "9,10,low,7,1,1,1,10,9,2,1\n\n10,007,,0,false,,,1,1,1,2\n10,9,low,1,0,0,0,1,1,1,2\n"
    )
    theirs = bind(problem.spec, {"person": out / "person.csv", "trial": out / "trial.csv"}, constants).dataset
    data = prepare["read_data"]()
    assert_same(data, raw_data(program, theirs))
    assert (data["sizes"]["count"], data["labels"]["list"]) == (8, ["007", "9", "10"])
    assert prepare["read_starts"](data) is None
    assert prepare["coordinates"](data)["trial"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("who,", "whom,", "trial.csv needs one column headed 'who'"),
        ("cue3", "cue2", "trial.csv needs one column headed 'cue2'"),
        (",low,", ",lo,", "trial.csv, row 2, column 'load': 'lo' is none of the labels ['low', 'NA', '=1+1']"),
        ('\n=A1,"', '\n\n8,"', "trial.csv, row 4, column 'who': '8' is none of the labels"),
        (",0.1\n", ",fast\n", "trial.csv, row 2, column '=rt': 'fast' is not a number"),
        (",0.1\n", ",\n", "trial.csv, row 2, column '=rt': '' is a missing value"),
        (",0.1\n", "\n", "trial.csv, row 2, column '=rt': '' is a missing value"),
        (",0.1\n", ",0,1\n", "trial.csv cannot be read"),
        ("low,2,", "low,21,", "trial.csv, row 2, column 'n': '21' is outside [0, 20]"),
        ("low,2,", "low,2.5,", "trial.csv, row 2, column 'n': '2.5' is not a whole number"),
        ("TRUE", "2", "trial.csv, row 3, column 'r1': '2' is outside [0, 1]"),
        ("7,-x,,", "7,-X,,", "trial.csv, row 5, column 'list': '-X' is also spelled '-x'"),
        ("7,-x,,", "7,NA,,", "trial.csv, row 5, column 'list': 'NA' is a missing value"),
        ("007,007", "007,7", "needs ['007'] in 'list'"),
        (ROWS, "", "trial.csv has no rows"),
        (HEADER + ROWS, "", "trial.csv cannot be read"),
        ("7,22", "007,22", "person.csv, row 4, column 'id': '007' already names an earlier row"),
    ],
)
def test_a_wrong_file_stops_with_its_place(old, new, message, tmp_path):
    _, prepare = export(study(tmp_path), tmp_path / "out")
    for name, text in {"person.csv": PEOPLE, "trial.csv": HEADER + ROWS}.items():
        (tmp_path / "out" / name).write_text(text.replace(old, new, 1), "utf-8")
    with pytest.raises(SystemExit, match=re.escape(message)):
        prepare["read_data"]()


def test_any_label_survives(tmp_path):
    problem = problem_of(
        'table t from "t.csv" { g: factor }\nu[g] ~ Normal(0, 1)', t={"g": [*LABELS, "a\rb", "c\nd", "'=x", "1.10"]}
    )
    assert_reads_its_own_files(problem, tmp_path)


@pytest.mark.parametrize("columns", ["y: real?", 'y: factor("NA", "b")?'])
def test_a_row_with_nothing_in_it_is_still_a_row(columns, tmp_path):
    problem = problem_of(
        f'table t from "t.csv" {{ {columns} }}\nu[t] ~ Normal(0, 1)', t={"y": [None, None], "z": [1, 2]}
    )
    assert_reads_its_own_files(problem, tmp_path)


def test_no_edit_is_ignored(tmp_path, capsys):
    out = tmp_path / "out"
    _, prepare = export(study(tmp_path), out)
    saved = json.loads((out / "data.json").read_text("utf-8"))
    (out / "data.json").write_text(json.dumps(saved, indent=2))
    assert prepare["read_starts"](prepare["read_data"]()) and not capsys.readouterr().err
    saved["constants"]["scale"] = 5
    (out / "data.json").write_text(json.dumps(saved))
    assert_same(prepare["read_data"](), saved)
    assert "data.json was edited" in capsys.readouterr().err
    assert prepare["read_starts"](saved) is None
    (out / "person.csv").write_text(PEOPLE.replace("30", "31"))
    with pytest.raises(SystemExit, match=r"Both data\.json and the CSV"):
        prepare["read_data"]()
    (out / "data.json").unlink()
    assert prepare["read_data"]()["columns"]["age"][0] == 31


def test_used_cells_are_labelled_as_in_a_saved_fit(tmp_path):
    problem = study(tmp_path)
    _, prepare = export(problem, tmp_path / "out")
    points = find_starts(problem.reference, 1, np.random.default_rng(1))
    used = problem.reference.pointwise(points)["recalled"].labels(problem.dataset)
    assert used in prepare["coordinates"](prepare["read_data"]()).values()


def test_the_specs_own_folder_can_take_the_export_twice(tmp_path):
    problem = study(tmp_path)
    (tmp_path / "README.md").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for _ in range(2):
        assert_reads_its_own_files(problem, tmp_path)
        (tmp_path / "posterior.nc").write_text("an earlier run")
    assert {path: path.read_bytes() for path in before} == before
    assert "`exported/trial.csv`" in (tmp_path / "README.specc.md").read_text("utf-8")


@pytest.mark.parametrize("pattern", ["*.csv", "**/*.csv"])
def test_an_exported_table_never_joins_the_specs_own_files(pattern, tmp_path):
    tmp_path /= "study [2]"
    tmp_path.mkdir()
    (tmp_path / "m.cog").write_text(
        f'table t from "{pattern}" {{ y: real }}\nm ~ Normal(0, 1)\nobserve y ~ Normal(m, 1)'
    )
    (tmp_path / "s1.csv").write_text("y\n1\n2\n")
    spec = load_spec(tmp_path / "m.cog")
    assert_reads_its_own_files(bind(spec), tmp_path)
    assert bind(spec).dataset.size("t") == 2


def test_a_swapped_file_outlives_the_next_export(tmp_path):
    problem, swapped = study(tmp_path), tmp_path / "out/person.csv"
    export(problem, swapped.parent)
    export(bind(problem.spec, {"trial": swapped.with_name("trial.csv")}), swapped.parent)
    assert swapped.with_name("trial.csv").exists()
    swapped.write_text(PEOPLE + "8,50\n")
    with pytest.raises(SpeccError, match="has been edited"):
        export(problem, swapped.parent)
    assert_reads_its_own_files(bind(problem.spec, {"person": swapped}), swapped.parent)
    assert swapped.read_text("utf-8") == PEOPLE + "8,50\n"


def test_names_of_the_readers_own_can_be_the_specs(tmp_path):
    names = sorted(reading_names() - {"table"} | {"coordinates", "cell_labels", "copy"})
    columns = ", ".join(f"{name}: real" for name in names)
    lines = [f'table t from "t.csv" {{ {columns}, y: real? }}', f"const k = sum({' + '.join(names)}, t)"]
    problem = problem_of(
        "\n".join([*lines, "m ~ Normal(k, 1)", "observe y ~ Normal(m * coordinates * cell_labels, 1)"]),
        t={name: [1.0, 2.0] for name in names} | {"y": [1.0, None]},
    )
    assert_reads_its_own_files(problem, tmp_path)
    assert_passes_ruff(tmp_path)


def test_the_readme_names_each_file_and_keeps_text_as_text(tmp_path):
    export(study(tmp_path), tmp_path / "out")
    text = (tmp_path / "out/README.md").read_text("utf-8")
    assert r"> A \*study\* of \<b\>lists\</b\>." in text
    assert "`where` has been applied to `trial`" in text
    assert all(f"`{path.name}`" in text for path in (tmp_path / "out").glob("[a-z]*.*") if path.name != "README.md")


@pytest.mark.parametrize(
    ("spec", "backend", "said"),
    [
        ("rescorla_wagner", "stan", "`choice` is 1 for `left`, 2 for `right`"),
        ("rescorla_wagner", "pymc", "`choice` is 0 for `left`, 1 for `right`"),
        ("rescorla_wagner", "pymc", "`choice` is given the observed history"),
        ("latent_mixture", "pymc", "draws `studied` afresh"),
        ("diffusion", "numpyro", "the time and then the response"),
        ("ordinal_ratings", "pymc", "`rating` is 0 for `1`"),
        ("ordinal_ratings", "numpyro", "`rating` is 0 for `1`"),
        ("signal_detection", "stan", "`hits`, `false_alarms`: its probability is rounded"),
    ],
)
def test_the_readme_says_what_is_observed_and_predicted(spec, backend, said):
    model, backend = load_spec(BASES[spec]).model, find_backend(backend)
    assert said in readme(compile_readable(model, backend), backend.wording, [], {})


def test_the_readme_says_what_cannot_be_predicted(tmp_path):
    export(problem_for("density"), tmp_path)
    assert "`y` has the distribution `Density`, and cannot be predicted" in (tmp_path / "README.md").read_text("utf-8")


def test_a_swapped_file_cannot_lack_a_predictor(tmp_path):
    spec = 'table t from "t.csv" { x: real?, y: real? }\nb ~ Normal(0, 1)\nobserve y ~ Normal(b * x, 1)'
    _, prepare = export(problem_of(spec, t={"x": [1, None], "y": [2, None]}), tmp_path)
    assert prepare["read_data"]()["sizes"]["t"] == 2
    (tmp_path / "t.csv").write_text("x,y\n1,2\n,3\n", "utf-8")
    with pytest.raises(SystemExit, match="A predictor is missing where 'y' is observed"):
        prepare["read_data"]()


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_tuned_program_says_what_it_is_not_for(backend, tmp_path):
    study(tmp_path)
    model = specc.load(tmp_path / "m.cog")
    assert "not for LOO or prediction" in model.compile(backend, tuned=True).splitlines()[0]
    assert "not for LOO" not in model.compile(backend)
    model.compile(backend, tuned=True, output=tmp_path / "out")
    assert "not for LOO or prediction" in (tmp_path / "out/README.md").read_text("utf-8")
    assert not list((tmp_path / "out").glob("*.csv"))


def assert_passes_ruff(folder):
    for arguments in (["format", "--diff"], ["check"], ["check", "--select", "E,F,I,B,UP,SIM"]):
        command = [find_ruff_bin(), *arguments, "--isolated", "--no-cache"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "spec", slow_but_for(("tallying", "hurdle", "rescorla_wagner"), SMALL.values(), lambda spec: spec.stem)
)
def test_emitted_python_passes_ruff(spec, backend, tmp_path):
    problem = bind(load_spec(spec))
    for compiled in (compiled_for(problem, backend), compile_readable(problem.model, find_backend(backend))):
        for name, text in compiled.files.items():
            (tmp_path / name).write_text(text, "utf-8")
        assert_passes_ruff(tmp_path)


def test_long_comments_are_wrapped_and_strings_are_not():
    words, text = " ".join(["word"] * 20), "# " + "a " * 50
    source = laid_out(f'# {words}\n# end.\nx = 1  # {words}\ny = """\n{text}"""\n')
    line, rest = "# " + " ".join(["word"] * 17), "# word word word"
    assert source.splitlines() == [line, f"{rest} end.", line, rest, "x = 1", 'y = """', f'{text}"""']


@pytest.mark.parametrize(("backend", "tuned"), [*product(BACKENDS, (False, True)), ("native", True)])
def test_the_seed_reaches_every_sampler_in_the_script(backend, tuned, tmp_path):
    for given, written in {None: 1, 7: 7, -5: 2**31 - 5}.items():
        specc.parse("x ~ Normal(0, 1)").compile(backend, output=tmp_path, tuned=tuned, seed=given)
        script = (tmp_path / "run.py").read_text("utf-8")
        assert set(map(int, re.findall(r"(?:seed=|[Kk]ey\()(\w+)", script))) - {written + 1} == {written}
