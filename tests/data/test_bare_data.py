"""`data=` without a table's name, in each part of the API that takes it."""

import pandas as pd
import pytest

import specc
from support.posteriors import fit_at

MODEL = 'table trial from "none.csv" { y: real }\nmu ~ Normal(0, 1)\nobserve y ~ Normal(mu, 1)'
ROWS = pd.DataFrame({"y": [0.1, -0.4, 0.9, 1.2]})
SHORT = {"chains": 2, "draws": 50, "warmup": 50, "seed": 1}

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")


def test_a_frame_or_a_path_stands_for_the_only_table(tmp_path):
    model, file = specc.parse(MODEL), tmp_path / "rows.csv"
    ROWS.to_csv(file, index=False)
    fit = fit_at(MODEL, {"trial": ROWS[:2]}, 20, mu=0)
    for data in (ROWS, file, str(file)):
        assert model.logp({"mu": 0.5}, data=data) == model.logp({"mu": 0.5}, data={"trial": ROWS})
        assert len(model.simulate({"mu": 0}, data=data).table) == 4
        assert len(fit.predict(data).table) == 4


def test_fits_take_a_frame():
    model, rival = specc.parse(MODEL), specc.parse(MODEL.replace("trial", "row"))
    assert model.fit(data=ROWS, **SHORT).tree["observed_data"]["y"].values.tolist() == ROWS["y"].tolist()
    assert "parameters" in model.recover(2, data=ROWS, jobs=1, **SHORT)
    assert len(specc.crossval([model, rival], data=ROWS, train_size=2, repeats=2, jobs=1, **SHORT)["results"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('table cue from "cues.csv" { x: real }\n' + MODEL, r"tables 'cue', 'trial'.*data=\{'trial': rows\}"),
        ("mu ~ Normal(0, 1)", r"has no table.*data=\{'NAME': rows\}"),
    ],
)
def test_other_specs_ask_for_the_name(text, message):
    with pytest.raises(specc.SpeccError, match=message):
        specc.parse(text).check(data=ROWS)
    with pytest.raises(specc.SpeccError, match=message):
        specc.crossval([specc.parse(MODEL), specc.parse(text)], data=ROWS, train_size=2)


def test_what_is_no_table_is_refused():
    with pytest.raises(specc.SpeccError, match="must be a path or a pandas DataFrame, not Series"):
        specc.parse(MODEL).check(data=ROWS["y"])
