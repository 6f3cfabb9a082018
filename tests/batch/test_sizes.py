"""`--size`: the designs that it makes, counted with pandas."""

import numpy as np
import pandas as pd
import pytest

from specc import SpeccError
from specc.batch.sizes import resize, size_grid
from specc.data import table_frame
from specc.frontend import parse_spec
from specc.problem import bind_design

EFFECTS = "tau ~ HalfNormal(1)\nu[subject] ~ Normal(0, tau)\n"
CROSSED = EFFECTS + "w[item] ~ Normal(0, tau)\nb[cond] ~ Normal(0, 1)\n"


def spec(columns, statements, mean):
    return f'table t from "t.csv" {{ {columns}, y: real }}\n{statements}observe y ~ Normal({mean}, 1)'


def square_spec(more="", mean=""):
    return spec("subject: factor, item: factor, cond: factor" + more, CROSSED, "b[cond] + u[subject] + w[item]" + mean)


def square(lists, items=16, conditions=4):
    """Subjects are sorted by list, so taking the first few would take one list."""
    of_subjects = np.repeat(np.arange(len(lists)), lists)
    rows = [(s, i, (i + k) % conditions, k) for s, k in enumerate(of_subjects) for i in range(items)]
    return pd.DataFrame(rows, columns=["subject", "item", "cond", "list"])


def resized(text, tables, **sizes):
    problem = bind_design(parse_spec(text), tables if isinstance(tables, dict) else {"t": tables}, {})
    done = resize([problem], sizes, ())
    return table_frame(problem.model, done.problems[0].dataset, "t"), done


def counts(frame, *columns):
    """The distinct numbers of rows in the cells of a cross-table."""
    return set(pd.crosstab(*(frame[column] for column in columns)).to_numpy().ravel())


def per_level(frame, column, grouping="subject"):
    return sorted(frame.groupby(grouping)[column].first().value_counts())


@pytest.mark.parametrize("lists", [(1, 1, 1, 1), (2, 1, 1, 1), (5, 5, 5, 5), (9, 6, 4, 3)])
@pytest.mark.parametrize("size", [4, 12, 40])
def test_a_latin_square_stays_balanced(lists, size):
    frame, done = resized(square_spec(), square(lists).sample(frac=1, random_state=1), subject=size)
    assert counts(frame, "item", "cond") == {size // 4}
    assert counts(frame, "subject", "item") == {1}
    assert (frame.subject.nunique(), done.warnings) == (size, [])


@pytest.mark.parametrize("lists", [(1, 1, 1, 1), (4, 3, 3, 2)])
def test_a_size_that_cannot_be_balanced_is_pointed_out(lists):
    frame, done = resized(square_spec(), square(lists), subject=10)
    assert counts(frame, "item", "cond") == {2, 3}
    assert "cannot be balanced" in done.warnings[0] and "multiple of 4" in done.warnings[0]


@pytest.mark.parametrize(("subjects", "items"), [(8, 8), (24, 40), (4, 36)])
def test_items_and_subjects_together(subjects, items):
    frame, _ = resized(square_spec(), square((4, 3, 3, 2), items=18), subject=subjects, item=items)
    assert counts(frame, "item", "cond") == {subjects // 4}
    assert counts(frame, "subject", "cond") == {items // 4}


@pytest.mark.parametrize("seed", range(5))
def test_lists_are_found_despite_lost_trials_a_slip_and_trial_covariates(seed):
    rng, design = np.random.default_rng(seed), square((11, 7, 6, 4), items=24)
    design["position"] = np.concatenate([rng.permutation(24) for _ in range(28)])
    design = design.assign(side=rng.integers(2, size=len(design)), jitter=rng.random(len(design)))
    design = design.assign(frequency=rng.random(24)[design.item], age=rng.random(28)[design.subject])
    design.loc[5, "cond"] = 0
    design = design.sample(frac=0.9, random_state=seed)
    text = square_spec(", position: int, side: bool, jitter: real, frequency: real, age: real", " + position + side")
    frame, done = resized(text, design, subject=60)
    lists = design.groupby("subject").list.first()[[int(label.partition("#")[0]) for label in frame.subject.unique()]]
    assert (list(lists.value_counts()), done.warnings) == ([15] * 4, [])


def test_a_column_that_names_the_lists_does_not_keep_them_unequal():
    frame, _ = resized(square_spec(", list: factor"), square((6, 3, 3, 2)), subject=20)
    assert per_level(frame, "list") == [5] * 4


def test_a_subject_that_fits_no_list_does_not_become_one():
    design = square((9, 7, 1), conditions=2)
    design.loc[design.list == 2, "cond"] = [0] * 8 + [1] * 8
    assert per_level(resized(square_spec(", list: factor"), design, subject=34)[0], "list") == [2, 16, 16]


def test_fillers_keep_their_share_of_the_items():
    design = square((2, 2, 2, 2), items=24)
    design.loc[design.item >= 12, "cond"] = 9
    frame, _ = resized(square_spec(), design, item=40)
    assert (pd.crosstab(frame.subject, frame.cond).to_numpy() == [5, 5, 5, 5, 20]).all()


def test_the_order_of_blocks_is_a_list_too():
    rows = [(s, block, (block + (s < 5)) % 2) for s in range(8) for block in (0, 1) for _ in range(3)]
    text = spec("subject: factor, block: int, cond: bool", EFFECTS, "u[subject] + block + cond")
    frame, _ = resized(text, pd.DataFrame(rows, columns=["subject", "block", "cond"]), subject=12)
    assert counts(frame, "block", "cond") == {18}


BETWEEN = spec("subject: factor, group: factor", EFFECTS + "g[group] ~ Normal(0, 1)\n", "g[group] + u[subject]")


@pytest.mark.parametrize(
    ("groups", "size", "expected"),
    [((1, 1), 10, [5, 5]), ((11, 9), 60, [30, 30]), ((11, 9), 4, [2, 2]), ((10, 5), 60, [20, 40]), ((2, 6), 4, [1, 3])],
)
def test_groups_are_evened_out_unless_they_were_planned_unequal(groups, size, expected):
    design = pd.DataFrame({"subject": range(sum(groups)), "group": np.repeat(["a", "b"], groups)})
    frame, done = resized(BETWEEN, pd.concat([design] * 3), subject=size)
    assert per_level(frame, "group") == expected
    assert done.balance[0]["equal"] == (expected[0] == expected[1])


@pytest.mark.parametrize("size", [3, 6, 7, 9, 12, 18])
def test_groups_and_lists_are_balanced_at_once(size):
    design = square((7, 6, 6), items=6, conditions=3)
    design["group"] = design.subject % 3
    frame, _ = resized(square_spec(", group: factor, list: factor", " + index(group)"), design, subject=size)
    table = pd.crosstab(frame.group, frame.list).to_numpy() // 6
    assert table.shape == (3, 3) and table.sum() == size
    assert max(np.ptp(table), np.ptp(table.sum(axis=0)), np.ptp(table.sum(axis=1))) <= 1


def test_subjects_who_alternate_between_two_mixes_of_conditions_both_stay():
    design = pd.DataFrame({"subject": np.repeat(range(8), 3), "cond": [0, 0, 1, 0, 1, 1] * 4})
    frame, _ = resized(spec("subject: factor, cond: bool", EFFECTS, "u[subject] + cond"), design, subject=4)
    assert frame.cond.mean() == 0.5


def test_a_wide_outcome_grows_with_its_items():
    text = 'table item from "i.csv" key id { hard: bool }\ntable t from "t.csv" { y[item]: real }\n'
    text += "b ~ Normal(0, 1)\nobserve y ~ Normal(b * hard, 1)"
    tables = {"item": pd.DataFrame({"id": ["p", "q"], "hard": [0, 1]}), "t": pd.DataFrame({"p": [1, 2], "q": [3, 4]})}
    frame, _ = resized(text, tables, item=4, t=6)
    assert list(frame) == ["p", "q", "p#2", "q#2"] and frame.to_numpy().tolist() == [[1, 3, 1, 3], [2, 4, 2, 4]] * 3


def test_a_smaller_design_keeps_the_range_of_a_trait():
    design = pd.DataFrame({"subject": range(40), "age": np.linspace(20, 80, 40)})
    frame, _ = resized(spec("subject: factor, age: real", EFFECTS, "u[subject] + age"), design, subject=8)
    assert (frame.age.mean(), frame.age.std(ddof=0)) == pytest.approx((50, design.age.std(ddof=0)), rel=0.03)


def test_a_keyed_table_of_subjects_grows_with_their_trials():
    people = pd.DataFrame({"id": list("dcbae"), "patient": [1, 1, 0, 0, 0], "age": [20, 30, 40, 50, 60]})
    trials = pd.DataFrame({"who": list("abcde") * 2, "copy": [50, 40, 30, 20, 60] * 2})
    text = 'table subject from "s.csv" key id { patient: bool, age: real }\n'
    text += spec("who: factor of subject, copy: real", EFFECTS, "u[who] + patient[who]")
    for name in ("subject", "who", "id"):
        frame, done = resized(text, {"subject": people, "t": trials}, **{name: 15})
        grown = table_frame(done.problems[0].model, done.problems[0].dataset, "subject").set_index("id")
        assert (grown.index.is_unique, len(grown), grown.patient.sum()) == (True, 15, 6)
        assert list(grown.age[frame.who]) == list(frame["copy"]) and len(frame) == 30


def test_items_that_belong_to_one_subject_are_new_with_it():
    design = pd.DataFrame({"subject": np.repeat(range(3), 8), "item": np.repeat(range(12), 2), "cond": [0, 1] * 12})
    frame, _ = resized(square_spec(), design, subject=7)
    assert frame.item.nunique() == 28 and set(frame.groupby("item").subject.nunique()) == {1}
    frame, _ = resized(square_spec(), design, item=30, subject=5)
    assert list(frame.groupby("subject").item.nunique()) == [6] * 5


def test_a_joined_grouping_follows_its_parts():
    statements = CROSSED + "v[subject_cond] ~ Normal(0, tau)\nx[item_cond] ~ Normal(0, tau)\n"
    columns = "subject: factor, item: factor, cond: factor"
    text = spec(f"{columns}, subject_cond: joined(subject, cond), item_cond: joined(item, cond)", statements, "0")
    data = resized(text, square((1, 1, 1, 1)), subject=12)[1].problems[0].dataset
    assert (data.size("subject_cond"), data.size("item_cond")) == (48, 64)
    assert len(set(zip(*(data.columns[name] for name in ("subject", "cond", "subject_cond")), strict=True))) == 48


def test_histories_keep_their_order_and_stay_apart():
    design = pd.DataFrame({"subject": list("abab") * 2, "session": [1, 3, 1, 3, 2, 4, 2, 4], "x": range(1, 9)})
    statements = EFFECTS + "recur t by session { seen starts 0 then 10 * seen + x }\n"
    frame, done = resized(
        spec("subject: factor, session: factor, x: real", statements, "u[subject]"), design, subject=6
    )
    problem = done.problems[0]
    frame["seen"] = problem.evaluate(problem.model.states["seen"][1].ref)
    assert sorted(map(list, frame.groupby("subject").seen.agg(list))) == [[0, 1, 0, 5]] * 3 + [[0, 2, 0, 6]] * 3


def test_what_is_computed_from_the_data_is_computed_again():
    statements = "const n = size(subject)\ndim free = size(subject) - 1\n" + EFFECTS
    data = resized(spec("subject: factor", statements, "n"), square((1, 1)), subject=9)[1].problems[0].dataset
    assert (data.constants["n"], data.size("free")) == (9, 8)


def test_a_table_with_a_row_for_each_participant():
    text = spec("treated: bool", "b ~ Normal(0, 1)\n", "b * treated")
    assert list(resized(text, pd.DataFrame({"treated": [1, 1, 0, 0]}), t=30)[0].treated.value_counts()) == [15, 15]


def test_a_new_row_names_the_line_that_it_repeats(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"subject\n{name}\n{name}\n")
    _, done = resized(spec("subject: factor", EFFECTS, "u[subject]"), str(tmp_path / "*.csv"), subject=4)
    rows = done.problems[0].dataset.rows["t"]
    assert [str(rows.span(row))[-7:] for row in range(8)] == ["a.csv:2", "a.csv:3", "b.csv:2", "b.csv:3"] * 2


@pytest.mark.parametrize(
    ("text", "sizes", "words"),
    [
        (square_spec(), {"subjct": 8}, "Did you mean 'subject'"),
        (square_spec(), {"subject": 1_000_000}, "limit is 2,000,000"),
        (square_spec(), {"t": 100}, "belong to levels of 'subject'"),
        (square_spec(", list: int"), {"list": 8}, "holds numbers"),
        (square_spec(", list: factor(0, 1)"), {"list": 8}, "declares the levels"),
        (square_spec("", ' + (subject == "1")'), {"subject": 8}, "names the level '1'"),
        (square_spec("", " + value(item)"), {"item": 8}, "as numbers"),
        (square_spec(', other: factor of subject = "cond"'), {"subject": 8}, "ties one 'subject' to another"),
        (square_spec(', who: factor of subject = "subject"'), {"subject": 8, "who": 8}, "twice"),
    ],
)
def test_what_cannot_be_resized(text, sizes, words):
    with pytest.raises(SpeccError, match=words):
        resized(text, square((2, 2)), **sizes)


@pytest.mark.parametrize("size", [{"a": []}, {"a": [4, 4]}, {"a": [0]}, {"a": 2.5}, {"a": range(1, 200)}, [20]])
def test_bad_sizes(size):
    with pytest.raises(SpeccError, match="size"):
        size_grid(size)


@pytest.mark.published
def test_the_lists_of_published_experiments(published):
    text = spec("subject: factor, item: factor, distance: factor, predability: factor", EFFECTS, "u[subject]")
    design = pd.read_csv(published / "persian_reading.csv").rename(columns={"subj": "subject"})
    frame, _ = resized(text, design, subject=60, item=24)
    frame["cond"] = frame.distance + frame.predability
    assert (counts(frame, "item", "cond"), counts(frame, "subject", "cond")) == ({15}, {6})
    design = pd.read_csv(published / "n400.csv").rename(columns={"subj": "subject"})
    _, done = resized(spec("subject: factor, item: factor, cloze: real", EFFECTS, "cloze"), design, subject=20, item=40)
    assert [sorted(each["counts"])[-2:] for each in done.balance] == [[10, 10], [20, 20]]
