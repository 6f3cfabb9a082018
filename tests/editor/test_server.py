"""One editing session with `specc lsp` in its own process."""

import asyncio
import json
import subprocess
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.uris import from_fs_path

from specc.editor.document import Document
from support.small_spec import PRELUDE
from support.variants import LEARNER, STICKY, write_learners

URI = "untitled:model.cog"
FILE = types.TextDocumentIdentifier(URI)
SPEC = """\
table trial from "t.csv" { subject: factor, y: real }
u[subject]~Normal(0, 1)
𝜎 ~ Normal(0, 1)
observe y ~ Normal(𝜎 * u[subject], 𝜎)
"""


def cells(place):
    return place.start.line, place.start.character, place.end.character


async def session(client, published, folder):
    async def changed_to(text, version):
        change = types.TextDocumentContentChangeWholeDocument(text)
        document = types.VersionedTextDocumentIdentifier(version=version, uri=URI)
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        return (await published.get()).diagnostics

    async def hover(line, column):
        found = await client.text_document_hover_async(types.HoverParams(FILE, types.Position(line, column)))
        return found and found.contents.value

    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    client.initialized(types.InitializedParams())
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(URI, "cog", 1, SPEC)))
    (warning,) = (await published.get()).diagnostics
    assert (warning.severity, warning.range.start.line) == (types.DiagnosticSeverity.Warning, 3)

    # The protocol counts 𝜎 as two columns.
    assert "u[subject]: real  # parameter" in await hover(3, 24)
    assert "`sd`: positive" in await hover(3, 13)
    assert await hover(0, 18) is None
    (place,) = await client.text_document_definition_async(types.DefinitionParams(FILE, types.Position(3, 37)))
    assert cells(place.range) == (2, 0, 2)

    options = types.FormattingOptions(2, True)
    (edit,) = await client.text_document_formatting_async(types.DocumentFormattingParams(FILE, options))
    assert "u[subject] ~ Normal(0, 1)\n𝜎          ~ Normal" in edit.new_text
    assert edit.range.end == types.Position(4, 0)

    (error,) = await changed_to(SPEC.replace("* u[subject]", "* u[subjcet]"), 2)
    assert (error.severity, cells(error.range)) == (types.DiagnosticSeverity.Error, (3, 26, 33))
    assert "Did you mean 'subject'?" in error.message

    await changed_to(SPEC + "x = 2 * ", 3)
    offered = await client.text_document_completion_async(types.CompletionParams(FILE, types.Position(4, 8)))
    assert {"u", "𝜎", "trial", "logistic"} <= {item.label for item in offered}
    assert await client.text_document_formatting_async(types.DocumentFormattingParams(FILE, options)) is None

    assert not await changed_to(SPEC.replace("𝜎 ~ Normal(0, 1)", "𝜎 ~ HalfNormal(1)"), 4)
    await several_files(client, published, write_learners(folder))
    await client.shutdown_async(None)
    client.exit(None)


async def several_files(client, published, sticky):
    variant, base = from_fs_path(str(sticky)), from_fs_path(str(sticky.parent / "base" / "learner.cog"))

    async def news(count):
        return {params.uri: params.diagnostics for params in [await published.get() for _ in range(count)]}

    def open_(uri, text):
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "cog", 1, text)))

    open_(variant, STICKY)
    assert not (await news(1))[variant]
    gain = types.DefinitionParams(types.TextDocumentIdentifier(variant), types.Position(2, 9))
    (place,) = await client.text_document_definition_async(gain)
    assert (place.uri, cells(place.range)) == (base, (4, 0, 4))

    open_(base, LEARNER.replace("Normal(0, 3)", "Normal(0, wide)"))  # and not saved
    found = await news(2)
    (own,), (passed_on,) = found[base], found[variant]
    assert cells(own.range) == (4, 17, 21) and cells(passed_on.range) == (0, 21, 39)
    assert passed_on.message == f"learner.cog:5: {own.message}"
    client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(base)))
    assert not any((await news(2)).values())

    open_(variant, STICKY + "rate = choice")
    (caused,) = (await news(2))[base]
    assert caused.message.startswith("in sticky.cog: ") and caused.range.start.line == 5


def test_session(tmp_path):
    async def main():
        client, published = LanguageClient("test", "1"), asyncio.Queue()
        client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
        await client.start_io(sys.executable, "-m", "specc", "lsp")
        try:
            await asyncio.wait_for(session(client, published, tmp_path), 120)
        finally:
            client.protocol.writer.close()
            await client.stop()

    asyncio.run(main())


@pytest.mark.parametrize("code", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_the_server_leaves_quietly_and_fails_only_without_a_shutdown(code):
    start = {"id": 1, "method": "initialize", "params": {"capabilities": {}}}
    messages = [start, *[{"id": 2, "method": "shutdown"}] * (code == 0), {"method": "exit"}]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
    sent = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)
    done = subprocess.run([sys.executable, "-m", "specc", "lsp", "--stdio"], input=sent, capture_output=True)
    assert (done.returncode, done.stderr) == (code, b"")
    assert b"hoverProvider" in done.stdout


def test_help_depends_on_the_place():
    document = Document()
    document.update(PRELUDE + "def twice(a) = 2 * a\nbroken = nothing")
    assert "gap[t]: real  # column, may be missing" in document.hover("gap", 0)
    assert "dim arm  # L, R" in document.hover("arm'", 0)
    assert "def twice(a)" in document.hover("twice(1)", 0)
    assert [span.line for span in document.definitions("R[k']", 2)] == [1]
    assert {word for word, _, _ in document.completions('x = cond == "')} == {"L", "R", "a", "b"}
    assert {kind for _, kind, _ in document.completions("x ~ No")} == {"distribution", "function"}
    assert document.completions("x = 1  # so") == []


def test_a_variant_knows_the_names_of_its_other_files(tmp_path):
    document = Document(str(write_learners(tmp_path)))
    document.update(STICKY + "scroe = learn(1, 2, 3)")
    assert [(span.line, "Did you mean 'score'?" in message) for span, message in document.warnings] == [(5, True)]
    assert "  surprise = target - value\n  value + rate * surprise\n}" in document.hover("learn(", 0)
    assert [span.line_name for span in document.definitions("learn(", 0)] == ["line 1 of rules.cog"]
    assert document.definitions(STICKY.splitlines()[0], 25)[0].file == str(tmp_path / "base" / "learner.cog")
    assert {"Q", "gain", "learn", "use"} <= {word for word, _, _ in document.completions("x = ")}
    assert [word for word, _, _ in document.completions('use "base/')] == ["learner.cog", "rules.cog"]


def test_a_regression_and_the_names_that_it_declares():
    lines = [
        "regression mu = treatment(cond) + (1 | g) {",
        "  intercept ~ Normal(0, 1), sd ~ HalfNormal(1)",
        "  b ~ Normal(0, 1)",
        "}",
        "report x = mu + mu_b",
    ]
    document, first = Document(), PRELUDE.count("\n") + 1
    document.update(PRELUDE + "\n".join(lines))
    assert document.error is None
    assert "against the first" in document.hover(lines[0], 18) and "each slope" in document.hover(lines[2], 2)
    assert "mu_b[mu_coef]" in document.hover(lines[4], 17) and "cond(b)" in document.hover(lines[4], 17)
    assert [document.definitions(lines[4], column)[0].line for column in (12, 17)] == [first, first + 2]

    def offered(before, above):
        return {word for word, _, _ in document.completions(before, lines[:above])}

    assert offered("  ", 2) == {"intercept", "b", "sd", "corr", "smooth_sd", "steps"}
    assert "Normal" in offered("  b ~ ", 2) and "smooth" in offered("regression mu = ", 0)
    assert {"mu_sd_g", "regression"} <= offered("", 4) and "smooth" not in offered("", 4)
