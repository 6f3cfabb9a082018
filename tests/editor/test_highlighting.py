import json
import re

import pytest
from pygments import token
from pygments.lexers import get_lexer_for_filename

from specc.editor.vocabulary import WORDS
from specc.syntax import RESERVED
from support.documented import ROOT, SPECS

RULES = json.loads((ROOT / "editors/vscode/syntaxes/cog.tmLanguage.json").read_text(encoding="utf-8"))["repository"]


@pytest.mark.parametrize("kind", WORDS)
def test_textmate_grammar_has_the_catalogues_words(kind):
    pattern = RULES[kind]["match"]
    assert set(re.match(r"\\b\((.*?)\)", pattern)[1].split("|")) == set(WORDS[kind])
    assert all(re.match(pattern, word + "(")[0] == word for word in WORDS[kind])


def test_reserved_words_are_the_parsers():
    grammar = (ROOT / "specc/syntax/grammar.lark").read_text(encoding="utf-8")
    assert set(re.findall(r'"([a-z]+)"', grammar)) == set(RESERVED)


def test_pygments_finds_the_lexer_and_tells_words_apart():
    lexer = get_lexer_for_filename("model.cog")
    kinds = {text: kind for kind, text in lexer.get_tokens('observe log10(sd) ~ Normal(in\', "a#") # note')}
    assert [kinds[text] for text in ("observe", "log10", "sd", "Normal", "in'", '"a#"', "# note")] == [
        *(token.Keyword, token.Name.Builtin, token.Name, token.Name.Class),
        *(token.Name, token.String.Double, token.Comment.Single),
    ]
    assert not [text for spec in SPECS for kind, text in lexer.get_tokens(spec) if kind is token.Error]


@pytest.mark.parametrize(("line", "is_keyword"), [("regression mu = (1 | s)", True), ("regression = 1", False)])
def test_regression_is_a_keyword_by_its_position(line, is_keyword):
    kinds = [kind for kind, _ in get_lexer_for_filename("model.cog").get_tokens(line)]
    assert (kinds[0] is token.Keyword) == bool(re.match(RULES["regression"]["match"], line)) == is_keyword
    assert token.Error not in kinds
