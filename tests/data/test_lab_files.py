"""Files as experiment software saves them. All values are invented."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

import specc
from specc import limits
from specc.errors import SpeccError
from support.commands import command, command_json, refusal
from support.tables import read, start_and_check, write

QUALTRICS = """\
ResponseId,Finished,Q1,Q2
Response ID,Finished,Would you take the bet?,"How sure are you,
from 0 to 100?"
"{""ImportId"":""_recordId""}","{""ImportId"":""finished""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2_1""}"
R_a1,True,Yes,70
R_b2,True,Yes,55
R_c3,False,No,35
"""
IMPORT_ID = '"{""ImportId"":""QID1""}"'
BET = 'p ~ Beta(1, 1)\nobserve Q1 == "Yes" ~ Bernoulli(p)'


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        QUALTRICS,
        QUALTRICS.replace("you,", "you\x01").replace(",", "\t").replace("\x01", ",").encode("utf-16"),
        QUALTRICS.replace("from 0", "line\n" * 150),
        "\n".join(line for line in QUALTRICS.split("\n") if "ImportId" not in line).replace(
            "Response ID", "Antwort-ID"
        ),
        QUALTRICS.replace("R_c3", QUALTRICS[: QUALTRICS.index("R_a1")] + "R_c3"),
        "V1,Q1,Q2,\nResponseID,Bet?,Sure?,\nR_a1,Yes,70,\nR_b2,Yes,55,\nR_c3,No,35,\n",
    ],
    ids=["csv", "tsv", "long question", "two rows", "pasted", "legacy"],
)
def test_qualtrics_has_more_header_rows(content):
    write("d.csv", content)
    assert read("d.csv", "Q1: factor, Q2: real") == {"Q1": ["Yes", "Yes", "No"], "Q2": [70, 55, 35]}
    assert read("d.csv", "Q2: real", "where Q2 > mean(Q2, t)") == {"Q2": [70, 55]}
    assert "Q2: int  # 35 to 70" in start_and_check("d.csv")


def test_a_large_qualtrics_file_and_a_workbook():
    write("d.csv", QUALTRICS.replace(",\nfrom", " from") + "R_d4,True,No,1\n" * 20_000)
    assert len(read("d.csv", "Q2: int")["Q2"]) == 20_003
    book = openpyxl.Workbook()
    for row in (["StartDate", "Q2"], ["Start Date", "How sure?"], ["2024-01-01", 70]):
        book.active.append(row)
    book.save("d.xlsx")
    assert read("d.xlsx", "Q2: int") == {"Q2": [70]}


@pytest.mark.parametrize(
    "content", ["V1,V2\nid,3\nx,4\n", "ResponseId,V2\nID 7,3\nID 8,4\n", "ResponseId,V2\nIda,3\nR_1,4\n"]
)
def test_a_first_response_is_no_header(content):
    assert read(write("d.csv", content), "V2: int") == {"V2": [3, 4]}


def test_check_names_the_format_and_the_rows_set_aside():
    write("d.csv", "A survey\n" + QUALTRICS.replace("R_b2", ",,,\nR_b2"))
    write("m.cog", 'table t from "d.csv" { Q1: factor, Finished: bool } where Finished\n' + BET)
    assert command_json("check", "m.cog")["tables"]["t"] == {
        "file": "d.csv",
        "rows": 2,
        "dropped": 1,
        "format": "Qualtrics",
        "set_aside": [
            {"kind": "extra header", "rows": 2, "first": "d.csv:3"},
            {"kind": "above the header", "rows": 1, "first": "d.csv:1"},
            {"kind": "empty", "rows": 1, "first": "d.csv:7"},
        ],
    }
    assert "Qualtrics; set aside: 2 rows (extra header, first at d.csv:3)" in command("check", "m.cog").out


@pytest.mark.parametrize(
    ("columns", "on_table", "on_observe", "warns"),
    [
        ("Q1: factor", f'where Q1 != "Would you take the bet?" and Q1 != {IMPORT_ID}', "", False),
        ('Q1: factor = "Would you take the bet?"', f"where Q1 != {IMPORT_ID}", "", False),
        ("Q1: factor, Q2: real", "where index(t) > 2", "", True),
        ("Q1: factor", "", f'where Q1 != "Would you take the bet?" and Q1 != {IMPORT_ID}', True),
        ("Q1: factor", "", "where index(t) > 2", True),
        ("Q1: factor", "", 'where Q1 == "Yes" or Q1 == "No"', False),
    ],
)
def test_a_spec_that_drops_the_extra_rows_itself_keeps_its_meaning(columns, on_table, on_observe, warns):
    write("d.csv", QUALTRICS)
    model = specc.parse(f'table t from "d.csv" {{ {columns} }} {on_table}\n{BET} {on_observe}')
    assert model.logp({"p": 0.2}) == pytest.approx(np.log(0.2 * 0.2 * 0.8))
    assert bool(model.check()["warnings"]) == warns


PSYCHOPY = "word,press.keys,press.rt,\n,,,\ncat,['f'],[0.612],\nsun,None,,\nfep,['j'],[0.733],\n"
PRESSED = 'y: real? = "press.rt", pressed: factor? = "press.keys"'


def test_psychopy_wraps_single_values_in_lists():
    write("d.csv", PSYCHOPY.encode("utf-8-sig"))
    kept = read("d.csv", PRESSED, 'where pressed == "f" or pressed == "j"')
    assert kept == {"y": [0.612, 0.733], "pressed": ["f", "j"]}
    assert 'press_rt: real? = "press.rt"' in start_and_check("d.csv")


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        *[("[u'f']", "f"), ('["f"]', "f"), ("[ 3 ]", "3"), ("[np.float64(0.5)]", "0.5"), ('["\'"]', "'")],
        *[(text, text) for text in ("[a]", "[]", "[1+1]", "[__import__('os').getcwd()]", "['a'] b")],
    ],
)
def test_only_a_list_of_one_plain_value_loses_its_brackets(cell, label):
    write("d.csv", 'g,y\n"{}",1\n'.format(cell.replace('"', '""')))
    assert read("d.csv", "g: factor") == {"g": [label]}


def test_a_long_list_that_never_ends_is_a_label():
    text = "[" + "1234, " * 200
    assert read(write("d.csv", f'g,y\n[1],1\n"{text}",2\n'), "g: factor", '\nx = g == "1"')["g"] == ["1", text.strip()]


def test_a_number_in_a_list_has_a_decimal_point_among_decimal_commas():
    assert read(write("d.csv", "x;y\n0,5;[1.234]\n"), "x: real, y: real") == {"x": [0.5], "y": [1.234]}


@pytest.mark.parametrize(
    ("columns", "rest"),
    [
        (PRESSED, "where pressed != \"['j']\""),
        (PRESSED, "\nhit = pressed == \"['f']\""),
        ("""pressed: factor("['f']", "['j']", "None") = "press.keys" """, ""),
    ],
)
def test_a_spec_that_names_the_brackets_keeps_them(columns, rest):
    assert read(write("d.csv", PSYCHOPY), columns, rest)["pressed"][0] == "['f']"


def test_levels_keep_the_order_that_they_have_with_their_brackets():
    write("d.csv", "k,y\n[],1\n['j'],1\n['f'],1\n")
    assert specc.parse('table t from "d.csv" { k: factor }').check()["dimensions"]["k"]["levels"] == ["f", "j", "[]"]


def test_a_fit_that_names_the_brackets_keeps_them_in_new_rows():
    assert read(write("d.csv", PSYCHOPY), PRESSED, levels={"pressed": ["['j']"]})["pressed"][0] == "['f']"


def test_two_key_presses_in_one_cell():
    write("d.csv", "word,keys,rt\ncat,['f'],[0.612]\ndug,\"['f', 'j']\",\"[0.3, 0.845]\"\nsun,None,[1]\n")
    for columns, rest in (("rt: real", ""), ("keys: factor", '\nhit = keys == "f"'), ('keys: factor("f", "None")', "")):
        with pytest.raises(SpeccError, match=r"d.csv:3: .* two key presses"):
            read("d.csv", columns, rest)
    assert read("d.csv", "keys: factor, rt: real", 'where keys == "f"') == {"keys": ["f"], "rt": [0.612]}
    # A spec that names no single key has always run on such a file.
    model = specc.parse('table t from "d.csv" { keys: factor } where keys != "None"')
    assert "two key presses" in model.check()["warnings"][0]


def numbered(names, first=1, form="# {}. {}."):
    return [form.format(number, name) for number, name in enumerate(names, first)]


def pcibex(*more):
    names = ["Results reception time", "MD5 hash", "PennElementType", "Parameter", "Value", "Comments"]
    lines = ["#", "# Results on Mon, 01 Jan 2024", "# Columns below this comment are as follows:", *numbered(names)]
    lines += ["1700000000,aa,PennController,_Trial_,Start,NULL", *numbered(["item", "Comments"], 6)]
    lines += ["1700000000,aa,Scale,Choice,5,well%2C yes,NULL", "1700000000,aa,Scale,Choice,2,b,NULL"]
    return "\n".join([*lines, *more])


def test_pcibex_names_its_columns_in_comments():
    later = ["# 6. word.", "1700000000,aa,Scale,Choice,6,cat,NULL", "# 6. Comments.", "1700000000,aa,Key,Choice,1,NULL"]
    write("d.csv", pcibex(*later))
    found = read(
        "d.csv", 'Parameter: factor, item: factor?, word: factor?, y: int = "Value"', 'where Parameter == "Choice"'
    )
    assert found["y"] == [5, 2, 6, 1]
    assert found["item"] == ["well, yes", "b", None, None]
    assert found["word"] == [None, None, "cat", None]
    assert "Each row is one event" in start_and_check("d.csv")


@pytest.mark.parametrize("separator", ",;\t")
def test_pcibex_results_that_a_spreadsheet_saved_again(separator):
    rows = ([*line.split(","), *[""] * 7][:7] for line in pcibex().split("\n"))
    write("d.csv", "\r\n".join(separator.join(cell and f'"{cell}"' for cell in row) for row in rows))
    assert read("d.csv", 'Parameter: factor, y: int = "Value"', 'where Parameter == "Choice"')["y"] == [5, 2]


def test_a_pcibex_row_with_a_stray_comma_is_refused_only_if_it_is_kept():
    write("d.csv", pcibex("1700000000,aa,TextInput,Final,3,5,c,NULL"))
    columns = 'Parameter: factor, y: real = "Value"'
    assert read("d.csv", columns, 'where Parameter == "Choice"')["y"] == [5, 2]
    with pytest.raises(SpeccError, match=r"d.csv:15: this row has 8 cells, but the comments above it name 7"):
        read("d.csv", columns, 'where Parameter == "Final"')
    with pytest.raises(SpeccError, match=r"d.csv:15: this row has 8 cells"):  # its item is `c`, but is read as 5
        read("d.csv", "item: factor?", 'where item == "b"')


def test_a_logged_column_with_the_name_of_another():
    write("d.csv", pcibex("# 6. Parameter.", "1700000000,aa,Scale,Choice,6,mine,NULL"))
    with pytest.raises(SpeccError, match="two columns are called 'Parameter'"):
        read("d.csv", "Parameter: factor")
    found = read("d.csv", "Parameter_1: factor, Parameter_2: factor?")
    assert found == {"Parameter_1": ["_Trial_", *["Choice"] * 3], "Parameter_2": [None, None, None, "mine"]}
    start_and_check("d.csv")


def test_a_formula_for_rows_of_several_kinds():
    ratings = [f"1700000000,aa,Scale,Choice,{y},{item},NULL" for y, item in ((1, "a"), (3, "b"), (4, "NULL"))]
    asked = "init", write("d.csv", pcibex(*ratings)), "--formula", "Value ~ item", "--family", "ordinal"
    assert "'Start' among its numbers" in refusal(*asked)
    assert "--where \"Parameter == 'Choice'\"" in refusal(*asked)
    text = command(*asked, "--where", "Parameter == 'Choice'").out
    assert 'Value: ordered("1", "2", "3", "4", "5")' in text
    assert specc.parse(text).check()["tables"]["row"]["rows"] == 4
    text = command(*asked[:2], "--where", 'Parameter == "Choice" # a note').out
    assert "Value: int  # 1 to 5" in text
    assert specc.parse(text).check()["tables"]["row"]["rows"] == 5
    assert "names none of the columns" in refusal(*asked, "--where", "kind == 1")


def test_pcibex_response_times_by_the_manuals_recipe():
    names = ["Results reception time", "PennElementType", "Parameter", "Value", "EventTime", "Comments"]
    events = ["_Trial_,Start,1000", "Choice,4,1650", "_Trial_,Start,2000", "Choice,NA,Never", "_Trial_,Start,3000"]
    rows = [f"1700000000,Scale,{event},NULL" for event in [*events, "Choice,2,3400"]]
    write("results.csv", "\n".join(["# Columns below this comment are as follows:", *numbered(names), *rows]))
    manual = (Path(__file__).parents[2] / "docs" / "data.md").read_text("utf-8")
    (recipe,) = [block.partition("```")[0] for block in manual.split("```cog") if "lag(EventTime" in block]
    expected = stats.norm.logpdf(6, 6, 1) + stats.lognorm.logpdf([650, 400], 0.4, scale=np.exp(6)).sum()
    assert specc.parse(recipe).logp({"mu": 6}) == pytest.approx(expected)


def test_ibex_with_two_kinds_of_row_in_turn():
    shared, form = ["Time results were received", "Controller name"], "#     Col. {}: {}."
    lines = ["# The lines below this comment are in groups of 2.", "#"]
    lines += ["# Line 1:", *numbered([*shared, "Sentence"], form=form)]
    lines += ["# Line 2:", *numbered([*shared, "Question", "Answer"], form=form)]
    lines += [f"1700000000,AcceptabilityJudgment,{rest}" for rest in ('"Who left?', "NULL,4", "Left who?", "NULL,7")]
    write("results", "\r\n".join(lines))
    found = read("results", "Answer: int?, Sentence: factor?")
    assert found == {"Answer": [None, 4, None, 7], "Sentence": ['"Who left?', None, "Left who?", None]}


def test_ibex_with_a_comment_for_each_row():
    write("results", "# ...First 7... [8] Word -- [9] Reading time\n1700000000,aa,DashedSentence,1,0,a,2,The,321\n")
    assert read("results", 'Group: int, rt: real = "Reading time"') == {"Group": [2], "rt": [321]}


def test_ibex_results_with_a_header_of_their_own_are_plain_text():
    write("d.csv", "# Columns below this comment are as follows:\n# 1. Time.\ntime,y\n1700000000,4\n")
    assert read("d.csv", "y: int") == {"y": [4]}


def frame(level, **values):
    lines = [f"Level: {level}", "*** LogFrame Start ***"]
    lines += [f"{name.replace('_', '.')}: {value}" for name, value in values.items()]
    return "".join("\t" * (level - 1) + line + "\r\n" for line in [*lines, "*** LogFrame End ***"])


def write_log(name, *frames, subject=4):
    levels = "".join(f"LevelName: {level}\r\n" for level in ("Session", "Block", "Trial"))
    header = f"*** Header Start ***\r\nVersionPersist: 1\r\n{levels}Subject: {subject}\r\n*** Header End ***\r\n"
    return write(name, (header + "".join(frames)).encode("utf-16"))


BLOCKS = [
    frame(2, Procedure="Welcome"),
    *(frame(3, Procedure="Probe", Probe_RT=rt) for rt in (512, 634)),
    frame(2, Procedure="Practice", Rating_RESP=7),
    frame(3, Procedure="Probe", Probe_RT=488, Text="at 10:30"),
    frame(2, Procedure="Test", Rating_RESP=3),
]


def test_an_eprime_trial_has_the_attributes_of_the_block_that_follows_it():
    write_log("d.txt", *BLOCKS, frame(1, Subject=4, Group=2))
    columns = 'Subject: int, Group: int, Block: int, Trial: int?, rt: real? = "Probe.RT", Text: factor?'
    assert read("d.txt", columns + ', phase: factor = "Procedure[Block]", Procedure: factor') == {
        "Subject": [4] * 4,
        "Group": [2] * 4,
        "Block": [1, 2, 2, 3],
        "Trial": [None, 1, 2, 1],
        "rt": [None, 512, 634, 488],
        "Text": [None, None, None, "at 10:30"],
        "phase": ["Welcome", "Practice", "Practice", "Test"],
        "Procedure": ["Welcome", "Probe", "Probe", "Probe"],
    }
    assert "Procedure[Trial]" in start_and_check("d.txt")


def test_an_eprime_log_that_a_crash_cut_short_stacks_with_whole_ones():
    write_log("s1.txt", *BLOCKS)
    write_log("s2.txt", BLOCKS[1], BLOCKS[2][:-30], subject=5)
    columns = (
        'Subject: int, rt: real? = "Probe.RT", phase: factor? = "Procedure[Block]", p: factor? = "Procedure[Trial]"'
    )
    found = read(
        "s*.txt",
        columns,
    )
    assert {name: values[4:] for name, values in found.items()} == {
        "Subject": [5],
        "rt": [512],
        "phase": [None],
        "p": ["Probe"],
    }
    about = specc.parse(f'table t from "s*.txt" {{ {columns} }}').check()["tables"]["t"]
    assert about["set_aside"] == [{"kind": "unfinished frame", "rows": 1, "first": "s2.txt:14"}]


@pytest.mark.parametrize(
    ("header", "where", "warning"),
    [
        ("Rating.RESP", "", "logged once for several rows"),
        ("Rating.RESP", "where not missing(Trial) and Trial == 1", None),
        ("Probe.RT", "", "is 0 in 1 of the rows"),
        ("Probe.RT", "where not missing(y) and y > 0", None),
    ],
)
def test_eprime_outcomes_that_are_no_observations(header, where, warning):
    write_log("d.txt", frame(3, Probe_RT=0), *BLOCKS[1:])
    spec = f'table t from "d.txt" {{ y: real? = "{header}", Trial: int? }} {where}\nobserve y ~ Normal(0, 1)'
    assert [warning in text for text in specc.parse(spec).check()["warnings"]] == [True] * bool(warning)


@pytest.mark.parametrize(
    "above", [["STRING\tINTEGER\tINTEGER", "EXPNAME\tSUBJECT\tVARIABLE", "1\t1\t2"], ["C:\\Demo\\Demo-4-1.edat2"], []]
)
def test_an_eprime_export(above):
    write("d.txt", "\r".join([*above, "ExperimentName\tSubject\tProbe.RT", "Demo\t4\t512", "Demo\t4\tNULL"]))
    assert read("d.txt", "Subject: int") == {"Subject": [4, 4]}
    assert 'Probe_RT: int? = "Probe.RT"' in start_and_check("d.txt")


TRIALS = [
    {"trial_type": "preload", "failed": []},
    {"rt": 500, "response": "f", "path": [{"x": 1}, {"x": 2}]},
    {"rt": None, "response": None},
    {"rt": 700.5, "response": {"Q0": "a"}, "id": 2**53 + 1},
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.json", json.dumps(TRIALS)),
        ("d.json", json.dumps(TRIALS, indent=2).replace("\n", "\r\n")),
        ("d.json", json.dumps({"trials": TRIALS})),
        ("d.json", json.dumps([TRIALS[:2], TRIALS[2:]])),
        ("d.jsonl", "\n".join(map(json.dumps, TRIALS))),
        ("jatos_results.txt", f"{json.dumps(TRIALS[:2])}\n{json.dumps(TRIALS[2:])}\n"),
    ],
)
def test_jspsych_json(name, text):
    found = read(write(name, text), 'rt: real?, response: factor?, first: factor? = "response.Q0", id: factor?')
    assert found == {
        "rt": [None, 500, None, 700.5],
        "response": [None, "f", None, '{"Q0":"a"}'],
        "first": [None, None, None, "a"],
        "id": [None, None, None, "9007199254740993"],
    }
    assert "rt: real?" in start_and_check(name)


def test_participants_stay_apart_in_one_json_file():
    write("d.json", json.dumps([{"subject": name, "data": [{"rt": 1}, {"rt": 2}]} for name in "ab"]))
    assert read("d.json", "subject: factor, result: int") == {"subject": list("aabb"), "result": [1, 1, 2, 2]}
    write("e.json", '[{"rt": 3}]')
    assert read("*.json", "result: int") == {"result": [1, 1, 2, 2, 3]}
    assert "result: int" in start_and_check("d.json")


@pytest.mark.parametrize("name", ["d.csv", "d.json"])
def test_the_space_bar_and_answers_that_are_written_as_text(name):
    trials = pd.DataFrame({"trial_type": "t", "trial_index": 1, "time_elapsed": 1, "response": [" ", None, '{"Q0":4}']})
    trials.to_csv(name, index=False, quoting=csv.QUOTE_ALL) if name == "d.csv" else trials.to_json(
        name, orient="records"
    )
    assert read(name, 'y: int? = "response.Q0"') == {"y": [None, None, 4]}
    assert read(name, "response: factor?", '\ngo = response == "space"') == {"response": ["space", None, '{"Q0":4}']}
    assert read(name, "response: factor", "where index(t) == 1") == {"response": ["space"]}
    assert read(name, "response: factor?")["response"][0] is None
    assert "space bar" in specc.parse(f'table t from "{name}" {{ response: factor? }}').check()["warnings"][0]
    assert 'response: factor("space", ' in start_and_check(name)
    assert '= "response.Q0"' in start_and_check(name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"rt": 1},\n{"rt": 2', r"d.json:3: this is not valid JSON \(it ends too soon"),
        ('[\n{"rt": 1},\n\n{"rt": "slow"}]', "d.json:4: column 'rt' has 'slow'"),
        ('[{"rt": 1}, {"rt": [2, 3]}]', "d.json:2: .* several values"),
        ('{"a": [{"rt": 1}], "b": [{"rt": 2}]}', "'a', 'b' could each be the table"),
        ('{"rt": [1, 2]}', "is a list of trials"),
        ("[1, 2]", "'1' is not a trial"),
        ('[{"rt": 1, "a": {"b": 1}, "a.b": 2}]', "two values would be headed 'a.b'"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "no trials"),
    ],
    ids=range(9),
)
def test_json_that_is_no_table(text, message):
    with pytest.raises(SpeccError, match=message):
        read(write("d.json", text), "rt: real")


def test_jspsych_csv_whose_stimuli_run_over_many_lines():
    write("d.csv", "rt,stimulus,response\n" + "".join(f'{rt},"<p>\nPress\na\nkey\n</p>",f\n' for rt in (500, 600)))
    assert "rt: int  # 500 to 600" in start_and_check("d.csv")


def write_bids():
    for subject in ("01", "02"):
        for run in (1, 2):
            write(f"sub-{subject}/func/sub-{subject}_task-x_run-{run}_events.tsv", f"onset\trt\n1\t0.{run}\n2\tn/a\n")


@pytest.mark.parametrize(
    "pattern",
    ["sub-{subject}/func/*_events.tsv", "**/sub-{subject}_*.tsv", "./sub-{subject}\\*/sub-{subject}_*_run-[12]_*"],
)
def test_bids_keeps_the_subject_in_the_path(pattern):
    write_bids()
    found = read(pattern, "subject: factor, rt: real?", "where not missing(rt)")
    assert found == {"subject": ["01", "01", "02", "02"], "rt": [0.1, 0.2] * 2}
    assert 'subject: factor("01", "02")' in start_and_check(pattern)


def test_a_bids_folder_is_not_pooled_in_silence():
    write_bids()
    spec = 'table t from "sub-*/func/*.tsv" { folder: factor }'
    assert "'func', so the column 'folder' pools them" in specc.parse(spec).check()["warnings"][0]
    assert '"sub-{subject}/**/*_events.tsv"' in refusal("init", ".")


def test_real_braces_come_first():
    write("{a}/x.csv", "y\n1\n")
    write("b/x.csv", "y\n2\n")
    assert read("{a}/*.csv", "y: int") == {"y": [1]}
    assert read("{b}/*.csv", "y: int, b: factor") == {"y": [2, 1], "b": ["b", "{a}"]}


def test_a_name_that_could_end_in_two_places():
    for name in ("s_1_stroop", "s_2_stroop"):
        write(f"{name}.csv", "y\n1\n")
    warnings = specc.parse('table t from "{who}_*.csv" { who: factor }').check()["warnings"]
    assert "read as 's', as it was for 1 more of the files, but it could be as long as 's_1'" in warnings[0]
    assert read("{who}_stroop.csv", "who: factor") == {"who": ["s_1", "s_2"]}
    with pytest.raises(SpeccError, match="has no end"):
        read("{who}*.csv", "who: factor")


def test_a_path_and_a_column_that_disagree():
    write("s01.csv", "subject,y\n1,5\n")
    assert read("s{subject}.csv", "subject: factor") == {"subject": ["01"]}
    write("s02.csv", "subject,y\n1,5\n")
    with pytest.raises(
        SpeccError, match=r"s02.csv: the path gives 'subject' as '02', but the file's own column has '1'"
    ):
        read("s{subject}.csv", "subject: factor")


def test_compressed_files(monkeypatch):
    write("s1.tsv.gz", gzip.compress(b"x\ty\n1\t2\n"))
    write("s2.json.gz", gzip.compress(b'[{"y": 3}]'))
    assert read("*.gz", "file: factor, y: int") == {"file": ["s1", "s2"], "y": [2, 3]}
    monkeypatch.setattr(limits, "DATA_BYTES", 1000)
    for content, message in (
        (gzip.compress(b"y\n" + b"1\n" * 1000), "unpacks to more than 1,000 bytes"),
        (gzip.compress(b"y\n1\n")[:-5], "cannot be unpacked"),
        (gzip.compress(gzip.compress(b"y\n1\n")), "compressed twice"),
    ):
        with pytest.raises(SpeccError, match=message):
            read(write("d.csv.gz", content), "y: int")


def test_one_long_value_cannot_be_repeated_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "DATA_BYTES", 5000)
    write("d.json", json.dumps({"note": "x" * 1000, "trials": [{"y": 1}] * 10}))
    with pytest.raises(SpeccError, match="more than 5,000 letters"):
        read("d.json", "note: factor")


def test_a_table_needs_no_file_if_the_data_are_given():
    write("d.csv", "y\n1\n2\n")
    write("m.cog", "table t { y: real }\nmu ~ Normal(0, 1)\nobserve y ~ Normal(mu, 1)\n")
    assert "m.cog:1: the table 't' names no file. Give one with --data t=FILE" in refusal("check", "m.cog")
    assert command("fmt", "--check", "m.cog").code == command("compile", "m.cog").code == 0
    assert command("compile", "m.cog", "--data", "t=d.csv", "-o", ".").code == 0
    assert command("fit", "m.cog", "--data", "t=d.csv", "--seed", 1, "-o", "fit.nc").code == 0
    assert command("summary", "fit.nc", "--expr", "r = y - mu", "-o", "rows.csv").code == 0
