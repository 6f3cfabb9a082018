"""`use` and `extends` find their files, or say where and why they cannot."""

import os
from pathlib import Path

import pytest

import specc
from specc import limits
from specc.errors import SpeccError
from specc.frontend import load_spec, parse_spec
from specc.syntax import format_spec
from support.commands import refusal
from support.variants import write, write_learners


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(**texts):
    """The first of these files."""
    paths = [write(Path(), f"{name}.cog", text) for name, text in texts.items()]
    return load_spec(paths[0])


def test_files_are_listed_and_paths_start_at_their_own_file():
    write_learners(Path())
    spec = load_spec(write(Path(), "more/quick.cog", 'model quick extends "../sticky.cog"\nrate = 0.9'))
    names = ["more/quick.cog", "sticky.cog", "base/learner.cog", "base/rules.cog"]
    assert [file.resolve() for file in spec.files] == [Path(name).resolve() for name in names]
    assert spec.model.tables["trial"].path == "../d.csv"
    assert Path(spec.model.priors["gain"].span.file).resolve() == Path(names[2]).resolve()


@pytest.mark.posix
def test_a_pattern_below_a_folder_with_brackets_and_behind_a_link():
    for name in ("s1", "s2"):
        write(Path(), f"far/data/{name}.csv", "y\n1\n")
    write(Path(), "far/models/base.cog", 'table t from "../data/s*.csv" { y: real }')
    Path("lab [1]").symlink_to("far/models")
    model = specc.load(write(Path(), "v.cog", 'model v extends "lab [1]/base.cog"'))
    assert model.check()["tables"]["t"]["rows"] == 2


def test_a_spec_from_text_may_extend_a_file_called_model():
    write(Path(), "model.cog", "p ~ Beta(1, 1)")
    assert "p ~ Beta(2, 2)" in specc.parse('model v extends "model.cog"\np ~ Beta(2, 2)').expand()


def test_a_file_may_be_used_twice_and_hold_defs_for_other_tables():
    spec = load(
        main='use "a.cog"\nuse "b.cog"\nuse "c.cog"\ndim k = 2\nw[k] ~ Normal(0, 1)\nx = f(w) + g(w)',
        a='use "c.cog"\ndef f(v) = total(v) + 1',
        b='use "./c.cog"\ndef g(v) = total(v) + 2\ndef spare(v) = -v',
        c="def total(v) = sum(v, k)\ndef foreign(v) = mean(v, trial)",
    )
    assert [file.name for file in spec.files] == ["main.cog", "a.cog", "c.cog", "b.cog"]
    assert spec.text.count("def total") == 1 and spec.expressions(["spare(x)"]) and not spec.warnings


def test_a_variant_may_use_other_rules():
    spec = load(
        v='model v extends "base.cog"\nuse "b.cog"', base='use "a.cog"\nx = f(1)', a="def f(v) = 1", b="def f(v) = 2"
    )
    assert spec.model.definitions["x"].value.value == 2


def test_using_a_file_again_says_that_it_undoes_no_replacement():
    spec = load(
        v='model v extends "other.cog"\nuse "a.cog"',
        other='model other extends "base.cog"\ndef f(v) = 2',
        base='use "a.cog"\nx = f(1)',
        a="def f(v) = 1",
    )
    (warning,) = spec.warnings
    assert spec.model.definitions["x"].value.value == 2
    assert "other.cog:2: this 'f' still replaces that of a.cog" in warning and "line 2 of v.cog" in warning


def test_the_new_words_are_still_names():
    text = "model extends\nuse = 1\nextends = use\nreport x = if use > 0 then extends else use\n"
    assert list(parse_spec(text).model.definitions) == ["use", "extends", "x"] and format_spec(text, "") == text


def test_the_formatter_needs_no_other_file():
    text = 'model  v   extends"none.cog"\nuse"none.cog"\ndef f(x){\na=x*2 # twice\n     -a\n}\n'
    assert (
        format_spec(text, "")
        == 'model v extends "none.cog"\nuse "none.cog"\ndef f(x) {\n  a = x * 2  # twice\n  -a\n}\n'
    )


REFUSED = {
    "a.cog:1: these files need each other in a circle: b.cog → a.cog → b.cog": {
        "a": 'model a extends "b.cog"',
        "b": 'model b extends "a.cog"',
    },
    "c.cog:2: these files need each other in a circle": {"a": 'use "b.cog"', "b": 'use "c.cog"', "c": '#\nuse "b.cog"'},
    "a.cog:1: there is no file 'rule.cog'. Did you mean 'rules.cog'?": {"a": 'use "rule.cog"', "rules": ""},
    "a.cog:1: there is no file 'base'. Did you mean 'base.cog'?": {"a": 'model a extends "base"', "base": ""},
    "a.cog:1: there is no file 'xxx": {"a": f'use "{"x" * 5000}"'},
    "a.cog:1: this needs the path": {"a": 'use ""'},
    "a.cog:1: .: is a folder": {"a": 'use "."'},
    "b.cog:2: a.cog names this file in a 'use', so it may hold only 'def's": {
        "a": 'use "b.cog"',
        "b": "#\nconst c = 1",
    },
    "c.cog:1: 'f' is already defined on line 1 of b.cog": {
        "a": 'use "b.cog"\nuse "c.cog"',
        "b": "def f(x) = 1",
        "c": "def f(x) = 2",
    },
    "b.cog:1: unknown name 'z'": {"a": 'use "b.cog"\ny = f(1)', "b": "def f(x) = z"},
    "b.cog:1: did not expect": {"a": 'model a extends "b.cog"', "b": "x = = 1"},
    "a.cog:2: 'z' is used before it has a value: it is declared on line 3 of a.cog": {
        "a": 'use "b.cog"\ny = z\nz = 1',
        "b": "",
    },
    "A variant starts like this": {"a": 'model extends "b.cog"'},
    "It has one base": {"a": 'model a extends "b.cog", "c.cog"'},
    "write: use": {"a": "import rules"},
    "a.cog:2: with this file, the spec is larger than the limit": {
        "a": 'use "b.cog"\nuse "c.cog"',
        "b": "#" * 150_000,
        "c": "#" * 150_000,
    },
    f"more than the limit of {limits.SPEC_FILES} files": {
        f"m{n}": f'model m extends "m{n + 1}.cog"' for n in range(limits.SPEC_FILES + 5)
    },
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(SpeccError) as refused:
        load(**REFUSED[message])
    assert message in str(refused.value)


@pytest.mark.posix
def test_links_pipes_and_other_kinds_of_file():
    Path("again").symlink_to(".")
    Path("loop.cog").symlink_to("loop.cog")
    Path("latin.cog").write_bytes(b"# gr\xf6\xdfe")
    os.mkfifo("pipe.cog")
    write(Path(), "d.csv", "x\n1\n")
    causes = {"again/a.cog": "circle", "loop.cog": "cannot be read", "latin.cog": "UTF-8", "pipe.cog": "device"}
    for name, cause in (causes | {"d.csv": "is a table, not a spec"}).items():
        error = refusal("check", write(Path(), "a.cog", f'model a extends "{name}"'))
        assert "a.cog:1: " in error and cause in error
