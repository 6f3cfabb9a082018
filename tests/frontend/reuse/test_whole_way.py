"""A variant through the commands: its density, its saved fit, its report and the cache of fits."""

import pickle
import re
import shutil

import pytest
from scipy import stats

import specc
from specc.errors import SpeccError
from specc.frontend import load_spec, restore_spec
from support.commands import command_json, refusal
from support.documented import ROOT
from support.variants import LEARNER, log_likelihood, write, write_learners

GAIN, STICK = stats.norm.logpdf(2, 0, 3), stats.norm.logpdf(0.5)


@pytest.fixture
def quick(tmp_path):
    write_learners(tmp_path)
    return write(tmp_path, "quick.cog", 'model quick extends "sticky.cog"\nrate = 0.9')


def test_densities(quick):
    sticky = specc.load(quick.with_name("sticky.cog")).logp({"rate": 0.3, "gain": 2, "stick": 0.5})
    assert sticky == pytest.approx(log_likelihood(0.3, 2, 0.5) + GAIN + STICK + stats.beta.logpdf(0.3, 2, 2))
    expanded = write(quick.parent, "flat.cog", command_json("expand", quick)["source"])
    assert len(load_spec(expanded).files) == 1
    for model in map(specc.load, (quick, expanded)):
        assert model.logp({"gain": 2, "stick": 0.5}) == pytest.approx(log_likelihood(0.9, 2, 0.5) + GAIN + STICK)
        assert model.logp({"gain": 2}, fix={"stick": 0}) == pytest.approx(log_likelihood(0.9, 2) + GAIN)


def test_the_manuals_variants(tmp_path):
    page = (ROOT / "docs" / "variants.md").read_text("utf-8")
    paths = [write(tmp_path, *found) for found in re.findall(r"(?ms)^`(\w+\.cog)`.*?```cog\n(.*?)```", page)]
    specs = [load_spec(path) for path in paths[1:]]
    assert [list(spec.model.priors) for spec in specs] == [["rate", "gain"], ["rate", "gain", "stick"], ["stick"]]
    assert not any(spec.warnings for spec in specs) and not specs[-1].model.reports


def test_emitted_code_follows_the_order_of_the_whole(quick):
    flat = specc.parse(specc.load(quick).expand())
    assert specc.load(quick).compile("stan") == flat.compile("stan")


def test_another_process_gets_the_same_places(quick):
    spec = pickle.loads(pickle.dumps(load_spec(quick)))
    shutil.rmtree(quick.parent / "base")
    assert spec.fixing(spec.fixed).model.priors["gain"].span.line_name == "line 5 of learner.cog"


def test_what_a_fit_kept_never_reads_a_file(quick):
    with pytest.raises(SpeccError, match="must stand alone"):
        restore_spec(quick.read_text("utf-8"), "quick.cog", quick.parent, None)


@pytest.mark.slow
def test_no_output_replaces_a_file_of_the_spec(quick):
    base = quick.parent / "base" / "rules.nc"
    quick.parent.joinpath("base", "rules.cog").rename(base)
    write(quick.parent, "base/learner.cog", LEARNER.replace("rules.cog", "rules.nc"))
    assert "is an input" in refusal("fit", quick, "-o", base)


@pytest.mark.slow
def test_a_saved_fit_stands_alone_and_reports_all_files(quick):
    folder = quick.parent
    write(folder, "quick.cog", quick.read_text("utf-8") + "\nscroe = 1")
    fitted = command_json("fit", quick, "--seed", 1, "--draws", 300, "-o", folder / "quick.nc")
    write(folder, "base/learner.cog", "not a spec any more")
    for name in ("sticky.cog", "d.csv"):
        (folder / name).unlink()
    summary = command_json("summary", folder / "quick.nc", "--expr", "learn(gain, 1, 0)")["parameters"]
    assert set(fitted["parameters"]) == {"gain", "stick"}
    assert summary["learn(gain, 1, 0)"]["mean"] == pytest.approx(fitted["parameters"]["gain"]["mean"])
    command_json("report", folder / "quick.nc", "--no-verify", "-o", folder / "report.html")
    page = (folder / "report.html").read_text("utf-8")
    assert all(f"<summary>{name}.cog</summary>" in page for name in ("quick", "sticky", "learner", "rules"))
    assert "On line 3 of quick.cog: &#39;scroe&#39; replaces nothing" in page and str(folder) not in page


@pytest.mark.slow
def test_a_changed_base_is_not_taken_from_the_cache(quick, own_cache):
    def series():
        command_json("recover", quick, "-n", 2, "--seed", 1, "--draws", 100, "--jobs", 1)
        return len(list(own_cache.glob("fits/*.jsonl")))

    assert [series(), series()] == [1, 1]
    write(quick.parent, "base/learner.cog", LEARNER.replace("Normal(0, 3)", "Normal(0, 2)"))
    assert series() == 2
