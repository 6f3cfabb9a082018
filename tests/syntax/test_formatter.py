import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specc.cli import run
from specc.errors import SpeccError
from specc.syntax import format_spec, formatter
from support.documented import EXAMPLES

UNTIDY = """

model   m # name
table t from "a  #b.csv"{
      y:real ?in[ -1,1 ]="Y" ,g : factor ( "a","b" )
   # the last one
 x [ k ]:int
    }where not(y<0)


a~Normal( 0,sd = 1 )in[0,inf]
long [ k,k' ]  ~  LKJ(2)   #  kept\t
b=- a^-2- -1+long[k = 1] [ 2 ]
observe y~Mixture(a:Normal(0,1), # first
1-a:Normal(
0,2
))
"""
TIDY = """\
model m  # name
table t from "a  #b.csv" {
  y: real? in [-1, 1] = "Y", g: factor("a", "b")
  # the last one
  x[k]: int
} where not (y < 0)

a           ~ Normal(0, sd=1) in [0, inf]
long[k, k'] ~ LKJ(2)  #  kept
b = -a ^ -2 - -1 + long[k=1][2]
observe y ~ Mixture(a: Normal(0, 1),  # first
                    1 - a: Normal(
                      0, 2
                    ))
"""


def test_layout():
    assert format_spec(UNTIDY, "m") == TIDY
    assert format_spec(TIDY, "m") == TIDY
    assert format_spec("\n \n", "m") == ""


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.sampled_from(EXAMPLES), st.randoms(use_true_random=True))
def test_any_spacing_comes_back_to_the_documented_layout(spec, random):
    def respace(match):
        return match[1] or " " * random.randint(1, 4) + match[0].strip() + "\t" * random.randint(0, 1)

    assert format_spec(re.sub(r'("[^"]*"|#.*)| +|[(),\[\]*^~]', respace, spec), "m") == spec


def test_a_layout_that_changes_the_meaning_is_refused(monkeypatch):
    monkeypatch.setattr(formatter._Layout, "_gap", lambda *_: "")
    with pytest.raises(SpeccError, match="would change"):
        format_spec("report a = 1", "m")


def test_command_checks_then_rewrites(tmp_path, capsys):
    path = tmp_path / "deep" / "m.cog"
    path.parent.mkdir()
    path.write_bytes(b"a=1\r\n")
    path.chmod(0o640)
    mode = path.stat().st_mode
    assert run(["fmt", "--check", "--json", str(tmp_path)]) == 1
    assert json.loads(capsys.readouterr().out) == {"changed": [str(path)]}
    assert path.read_bytes() == b"a=1\r\n"
    assert run(["fmt", str(path)]) == 0
    assert (path.read_bytes(), path.stat().st_mode) == (b"a = 1\r\n", mode)
    assert run(["fmt", "--check", str(path)]) == 0


def test_command_passes_over_the_side_files_of_macos(tmp_path):
    (tmp_path / "a.cog").write_bytes(b"a=1\n")
    (tmp_path / "._a.cog").write_bytes(b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X\xb0")
    (tmp_path / "folder.cog").mkdir()
    assert run(["fmt", str(tmp_path)]) == 0
    assert (tmp_path / "a.cog").read_bytes() == b"a = 1\n"


def test_command_changes_nothing_if_one_file_is_broken(tmp_path, capsys):
    (tmp_path / "a.cog").write_text("a=1")
    (tmp_path / "b.cog").write_text("b=")
    assert run(["fmt", str(tmp_path)]) == 2
    assert "b.cog:1" in capsys.readouterr().err
    assert (tmp_path / "a.cog").read_text("utf-8") == "a=1"


def test_a_regression_has_an_aligned_block():
    untidy = (
        "regression  mu=-1+a : b*c+(x||s/t){ # why\nintercept~Normal(0,1)\n    b[a:b]~Normal(0,1)\n}\nregression=1\n"
    )
    tidy = (
        "regression mu = -1 + a:b * c + (x || s / t) {  # why\n"
        "  intercept ~ Normal(0, 1)\n  b[a:b]    ~ Normal(0, 1)\n}\nregression = 1\n"
    )
    assert format_spec(untidy, "m.cog") == format_spec(tidy, "m.cog") == tidy
