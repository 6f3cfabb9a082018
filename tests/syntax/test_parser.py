import pytest

from specc import limits
from specc.errors import SpeccError
from specc.syntax import parse_expression, parse_syntax, read_spec


def bracketed(node):
    parts = [bracketed(child) if hasattr(child, "data") else str(child) for child in node.children]
    return parts[0] if len(parts) == 1 else f"({' '.join(parts)})"


@pytest.mark.parametrize(
    ("text", "grouping"),
    [
        ("-x ^ 2", "(- (x ^ 2))"),
        ("t ^ -d * 2", "((t ^ (- d)) * 2)"),
        ("a ^ b ^ c", "(a ^ (b ^ c))"),
        ("a - b - c / d / e", "((a - b) - ((c / d) / e))"),
        ("not a == b and c or d", "(((not (a == b)) and c) or d)"),
        ("if a then b else if c then d else e + 1", "(a b (c d (e + 1)))"),
        ("-u[s] ^ 2", "(- ((u s) ^ 2))"),
        ("(a +  # why\n b) * .5e-3", "((a + b) * .5e-3)"),
        ("größe' * μ + iffy + notes + मात्रा", "((((größe' * μ) + iffy) + notes) + मात्रा)"),
        ("gro\u0308ße\u00a0+ 1", "(größe + 1)"),
    ],
)
def test_grouping(text, grouping):
    assert bracketed(parse_expression(text, "e").tree) == grouping


@pytest.mark.parametrize(
    ("text", "advice", "caret"),
    [
        ("a = g == “each”", "curly quote", "“"),
        ('a = g == "each”', "curly quote", "”"),
        ("a = g == 'each'", "double quotes", "'"),
        ('a = g == "each', "no closing quote", '"'),
        ("a = 1 − 2", "minus sign", "−"),
        ("a <- 2", "not '<-'", "<"),
        ("a = 2 ** 3", "'^'", "*"),
        ("a = b && c", "'and'", "&"),
        ("a = b || c", "'or'", "|"),
        ("a = 1;", "semicolon", ";"),
        ("a = resp.rt", "header", "."),
        ("a = 2x", "'*'", "x"),
        ("a = 1 < b < 3", "do not chain", "<"),
        ("a = if b = 1 then 2 else 3", "'=='", "="),
        ("a = if b then 2", "'else'", ""),
        ("a = 1 + if b then 2 else 3", "in ( )", "if"),
        ("a = 1 +\n2", "next line", ""),
        ("// note", "'#'", "/"),
        ("key = 1", "'key' is a reserved word", "key"),
        ("model ~ Normal(0, 1)", "'model' is a reserved word", "model"),
        ("report = 1", "'report' is a reserved word", "report"),
        ('table t from "f" { key: factor }', "'key' is a reserved word", "key"),
        ("x ~ Normal(0, 1) T(0, )", "'in [0, inf]'", ")"),
        ("x ~ Normal(0, 1) T[0, ]", "'in [0, inf]'", "["),
        ("obsreve y ~ Normal(0, 1)", "Did you mean 'observe'?", "y"),
        ("observe y ~ a + b", "a distribution", "+"),
        ("a ~ Normal(0, 1) in (0, 1)", "square brackets", "("),
        ("a[1] ~ Normal(0, 1)", "name dimensions", "1"),
        ("for (i in 1:3) {", "no loops", "("),
        ("a ~ Normal(0, 1\nb ~ Normal(0, 1)", "never closed", "("),
        ("a ~ Normal(0, 1", "never closed", "("),
        ('table t from "f" { y: real\nb ~ Normal(0, 1)', "never closed", "{"),
        ("model late", "first statement", "model"),
        ("a = 1 \x07", "U+0007", "\x07"),
    ],
)
def test_common_slips_are_explained_at_their_place(text, advice, caret):
    with pytest.raises(SpeccError) as caught:
        parse_syntax("first = 1\n" + text, "m.cog")
    span = caught.value.span
    assert advice in caught.value.message
    assert (str(span), span.text[span.column - 1 :][: span.width]) == ("m.cog:2", caret)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_file_from_another_system_reads_like_a_clean_one(tmp_path, line_end):
    clean = '# größe\ntable t from "C:\\new.csv" {\n  y: real\n}\nm ~ Normal(0, 1)'
    path = tmp_path / "m.cog"
    path.write_bytes(clean.replace("\n", line_end).encode("utf-8-sig"))
    read, expected = parse_syntax(read_spec(path), "m"), parse_syntax(clean, "m")
    assert (read.tree, read.comments) == (expected.tree, expected.comments)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a = 1\r\n# größe".encode("cp1252"), r"m.cog:2: .*UTF-8"),
        ("a = 1".encode("utf-16"), r"m.cog:1: .*UTF-8"),
        (b"#" * (limits.SPEC_BYTES + 1), "larger than the limit"),
        (None, "m.cog: cannot be read"),
    ],
    ids=["cp1252", "utf-16", "large", "absent"],
)
def test_unreadable_files(tmp_path, content, message):
    if content:
        (tmp_path / "m.cog").write_bytes(content)
    with pytest.raises(SpeccError, match=message):
        read_spec(tmp_path / "m.cog")
