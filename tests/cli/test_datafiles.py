import runpy
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from specc.data.published import data_sets
from support.commands import command, command_json, refusal
from support.tables import load

DATA = Path(__file__).parents[2] / "data"


def pairs(file, folder, *more):
    return command_json("pairs", file, "--criterion", 3, "--cues", "5..", "-o", folder, "--seed", 1, *more)


@pytest.mark.published
def test_pairs_in_the_twenty_environments(published, tmp_path):
    expected = pd.read_csv(published / "parpart_expected.csv")
    assert len(expected) == 20
    for row in expected.itertuples():
        result = pairs(published / "parpart" / f"{row.environment}.txt", tmp_path)
        cues, table = pd.read_csv(tmp_path / "cues.csv").sort_values("rank"), pd.read_csv(tmp_path / "pairs.csv")
        votes = table[cues.name].to_numpy() * cues.direction.to_numpy() * (2 * table[["choice"]].to_numpy() - 1)
        best = votes[np.arange(len(votes)), (votes != 0).argmax(axis=1)]
        accuracies = [np.mean(np.sign(score) + 1) / 2 for score in (votes.sum(axis=1), best)]
        counts = result["objects"], result["pairs"], len(cues), sum(cues.direction < 0)
        assert counts == (row.objects, row.pairs, row.cues, row.negative_cues), row.environment
        assert accuracies == pytest.approx([row.tallying, row.take_the_best], abs=5.1e-5), row.environment


@pytest.mark.published
def test_house_validities(published, tmp_path):
    found = sorted(pairs(published / "parpart/house.world.txt", tmp_path)["validity"].values(), reverse=True)
    assert found == pytest.approx([1, 0.99, 0.94, 0.88, 0.83, 0.76, 0.73, 0.73, 0.72, 0.31], abs=0.0051)


def test_ties_and_awkward_cues(tmp_path):
    (tmp_path / "o.csv").write_text("n,i,size,j,a,=x,=x\np,1,1,1,0,1,0\nq,1,2,1,1,1,0\nr,1,2,1,1,1,0\ns,1,3,1,0,1,1\n")
    result = pairs(tmp_path / "o.csv", tmp_path)
    assert (result["pairs"], result["ties"], result["validity"]) == (5, 1, {"a_2": 0.5, "=x": None, "=x_2": 1})
    assert list(result["rank"].values()) == [2, 3, 1]
    spec = 'table cue from "cues.csv" key name { rank: int }\ntable pair from "pairs.csv" { x[cue]: int }'
    assert abs(load(spec, tmp_path)[1].columns["x"]).sum(axis=0).tolist() == [4, 0, 3]
    arguments = "pairs", tmp_path / "o.csv", "--criterion", "size", "--cues", "5..", "-o", tmp_path
    assert "1,000 draws" in refusal(*arguments, "--train-size", 1)


def test_too_many_pairs(tmp_path):
    (tmp_path / "o.csv").write_text("y,x\n" + "1,2\n" * 3000)
    assert "the limit" in refusal("pairs", tmp_path / "o.csv", "--criterion", "y", "--cues", "x", "-o", tmp_path)


def test_the_shipped_data_is_what_its_script_writes(tmp_path):
    runpy.run_path(str(DATA / "regenerate.py"))["regenerate"](tmp_path)
    written = list(tmp_path.rglob("*.csv"))
    assert len(written) == 5
    for file in written:
        pd.testing.assert_frame_equal(pd.read_csv(file), pd.read_csv(DATA / file.relative_to(tmp_path)))
    groups = pd.read_csv(DATA / "every_each_simulated.csv").groupby("quant").logRTresid.agg(["count", "mean", "std"])
    np.testing.assert_allclose(groups, [[174, 0.01491302, 0.254022], [173, -0.05496846, 0.258507]], atol=1e-11)


def test_init_writes_a_spec_that_checks_and_never_overwrites(tmp_path):
    (tmp_path / "d.csv").write_text(
        'Pilot\n\nrow,if,"RT (""ms"")",1,g,ok,e\n1,a,1.5,"x""}",S1,TRUE,\n2,b,,#,s1,false,\n'
    )
    spec = tmp_path / "specs" / "m.cog"
    assert command("init", tmp_path / "d.csv", "-o", spec).code == 0
    for part in ('if_2: factor("a", "b")', 'RT_ms: real? = "RT (""ms"")"', "1 missing", "factor(exact=1)", "ok: bool"):
        assert part in " ".join(spec.read_text("utf-8").split())
    assert command("check", spec).code == 0
    assert "not overwritten" in refusal("init", tmp_path / "d.csv", "-o", spec)


@pytest.mark.published
def test_init_on_every_published_file(published, tmp_path):
    files = [*published.rglob("*.csv"), *published.rglob("*.txt")]
    assert files
    for file in files:
        spec = command_json("init", file)["spec"]
        lines = [line for line in file.read_bytes().splitlines() if line.strip()]
        assert load(spec, tmp_path)[1].size("row") == len(lines) - 1, file


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Where a server on loopback looks for the every/each file."""
    entry = data_sets()["every_each"]
    folder = tmp_path / "host" / entry["repository"] / entry["commit"] / entry["folder"]
    folder.mkdir(parents=True)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SPECC_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder / "every_each.csv"
        server.shutdown()


def test_a_missing_or_altered_download_leaves_nothing(served, tmp_path):
    assert "404" in refusal("data", "get", "every_each", "-o", tmp_path / "out")
    served.write_text("altered")
    assert "SHA256" in refusal("data", "get", "every_each", "-o", tmp_path / "out")
    assert "checksum" in refusal("data", "get", "every_each", "-o", tmp_path / "out", "--mirror", served.parent)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.published
def test_download_and_mirror(served, published, tmp_path):
    shutil.copyfile(published / served.name, served)
    [file] = command_json("data", "get", "every_each", "-o", tmp_path / "out")["files"]
    assert Path(file).read_bytes() == served.read_bytes()
    for name in command_json("data", "list")["data_sets"]:
        assert command_json("data", "get", name, "--mirror", published, "-o", tmp_path / "out")["files"]
    Path(file).write_text("mine")
    assert "not overwritten" in refusal("data", "get", "every_each", "-o", tmp_path / "out")


def test_directions_from_the_training_pairs(tmp_path):
    pairs(DATA / "mammals.csv", tmp_path, "--median-split", "--train-size", 20, "--directions", "train")
    cues, train, test = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("cues", "train", "test"))
    votes = train[cues.name].mul(2 * train.choice - 1, axis=0)
    assert cues.validity.tolist() == pytest.approx(((votes > 0).sum() / (votes != 0).sum()).tolist(), abs=1e-6)
    assert len(train) == 20
    assert (train[cues.name].nunique() > 1).all()
    assert train.merge(test, on=["a", "b"]).empty


@pytest.mark.parametrize(
    ("content", "declared"),
    [
        ("key.rt,word,participant,\n,,7,\n0.5,two words,7,\n", 'key_rt: real? = "key.rt"'),
        ("Pilot study\n\ng;y\na;1,5\nb;2,5\n", "y: real"),
        ('"g" "y"\n"1" "a" 1.5\n"2" "b" 2\n', "y: real"),
        ("y\n1,5\n2,5\n", "y: real"),
        ("reading time\n1.5\n2\n", "reading_time: real"),
    ],
)
def test_init_finds_the_layout_without_a_spec(tmp_path, content, declared):
    (tmp_path / "d.csv").write_text(content)
    spec = command_json("init", tmp_path / "d.csv")["spec"]
    assert declared in spec
    assert load(spec, tmp_path)[1].size("row") == 2


def test_init_keeps_the_columns_that_all_files_have(tmp_path):
    (tmp_path / "s1.csv").write_text("y,early\n1.5,2\n")
    (tmp_path / "s2.csv").write_text("late,Y\n1,2.5\n")
    assert command("init", tmp_path / "s*.csv", "-o", tmp_path / "m.cog").code == 0
    assert "some files lack them: 'early', 'late'" in (tmp_path / "m.cog").read_text("utf-8")
    assert list(command_json("check", tmp_path / "m.cog")["names"]) == ["y", "file"]
