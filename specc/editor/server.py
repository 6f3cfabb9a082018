"""The language server: `Document`'s answers in the protocol's terms."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from threading import Event

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

import specc
from specc.editor.document import Document
from specc.errors import Span, SpeccError
from specc.syntax import format_spec, read_spec

_Kind = types.CompletionItemKind
_KINDS = {
    **{"value": _Kind.Variable, "dimension": _Kind.Enum, "label": _Kind.EnumMember, "function": _Kind.Function},
    **{"distribution": _Kind.Class, "constant": _Kind.Constant, "type": _Kind.TypeParameter, "file": _Kind.File},
}

_server = LanguageServer("specc", specc.__version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
_documents: dict[str, Document] = {}  # those that are open
_published: dict[str, list[types.Diagnostic]] = {}
_shut_down = Event()


def serve() -> bool:
    """Talk to one editor over standard input and output. Returns whether it asked for a shutdown before it left."""
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as replies:  # pygls closes what it is given
        _server.start_io(stdout=replies)
    return _shut_down.is_set()


@_server.feature(types.SHUTDOWN)
def _note_shutdown(_: None) -> None:
    _shut_down.set()


def _document(uri: str) -> Document:
    """One that has no file yet looks for other specs in the working directory."""
    if uri not in _documents:
        _documents[uri] = Document((uri.startswith("file:") and to_fs_path(uri)) or "", _read)
    return _documents[uri]


def _same(file: str | Path, other: str | Path) -> bool:
    return bool(file and other) and os.path.realpath(file) == os.path.realpath(other)


def _uri(file: str | Path) -> str:
    """As the editor spells it, if it has the file open."""
    known = (uri for uri, document in _documents.items() if _same(file, document.file))
    return next(known, None) or from_fs_path(str(Path(file).resolve())) or ""


def _read(path: Path) -> str:
    """What is on the screen counts, saved or not."""
    uri = _uri(path)
    return _server.workspace.get_text_document(uri).source if uri in _documents else read_spec(path)


def _location(uri: str, span: Span) -> types.Location:
    """Of a span that the document at `uri` gave."""
    return types.Location(uri if span.file == _document(uri).file else _uri(span.file), _range(span))


def _range(span: Span) -> types.Range:
    units = _server.workspace.position_codec.client_num_units
    line, start = max(span.line - 1, 0), max(span.column - 1, 0)
    ends = (types.Position(line, units(span.text[:column])) for column in (start, start + span.width))
    return types.Range(*ends)


def _lines(uri: str) -> list[str]:
    """Split as the protocol does; `str.splitlines` also breaks at form feeds."""
    text = _server.workspace.get_text_document(uri).source
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _cursor(params: types.HoverParams | types.DefinitionParams | types.CompletionParams) -> tuple[str, int]:
    """The cursor's line, and its column in characters."""
    lines = _lines(params.text_document.uri)
    line = lines[min(params.position.line, len(lines) - 1)]
    codec = _server.workspace.position_codec
    return line, codec.position_from_client_units([line + "\n"], types.Position(0, params.position.character)).character


@_server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@_server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _check(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    _document(uri).update(_server.workspace.get_text_document(uri).source)
    _changed(uri, _document(uri).file)


@_server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _forget(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    _changed(uri, _documents.pop(uri, Document()).file)


def _changed(changed: str, file: str) -> None:
    """Checks again the specs that build on this one, and tells the editor what is different now."""
    for uri, document in _documents.items():
        if uri != changed and any(_same(file, other) for other in document.others):
            document.update(_server.workspace.get_text_document(uri).source)
    found: dict[str, list[types.Diagnostic]] = {uri: [] for uri in (changed, *_published)}
    for uri in _documents:
        for where, diagnostic in _diagnostics(uri):
            found.setdefault(where, []).append(diagnostic)
    for uri, diagnostics in found.items():
        if uri == changed or diagnostics != _published.get(uri, []):
            _published[uri] = diagnostics
            _server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))


def _problems(document: Document) -> list[tuple[Span, str, types.DiagnosticSeverity]]:
    if error := document.error:
        return [(error.span or Span(document.file), error.message, types.DiagnosticSeverity.Error)]
    return [(span, message, types.DiagnosticSeverity.Warning) for span, message in document.warnings]


def _diagnostics(uri: str) -> Iterator[tuple[str, types.Diagnostic]]:
    """A problem in another file shows there, and also on the line that names that file."""
    document = _documents[uri]
    for span, message, severity in _problems(document):
        place, marked = _location(uri, span), partial(types.Diagnostic, severity=severity, source="specc")
        if place.uri == uri:
            yield uri, marked(place.range, message)
            continue
        related = [types.DiagnosticRelatedInformation(place, message)]
        summary = f"{Path(span.file).name}:{span.line}: {message}"
        yield uri, marked(_range(document.link_to(span.file)), summary, related_information=related)
        its_own = _problems(_documents[place.uri]) if place.uri in _documents else []
        if not any(other.line == span.line and kind == severity for other, _, kind in its_own):
            yield place.uri, marked(place.range, f"in {Path(document.file).name or 'a variant'}: {message}")


@_server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    text = _document(params.text_document.uri).hover(*_cursor(params))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


@_server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> list[types.Location]:
    uri = params.text_document.uri
    return [_location(uri, span) for span in _document(uri).definitions(*_cursor(params))]


@_server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["~", "[", '"']))
def _complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    line, column = _cursor(params)
    above = _lines(params.text_document.uri)[: params.position.line]
    return [
        types.CompletionItem(word, kind=_KINDS.get(kind, _Kind.Keyword), detail=detail)
        for word, kind, detail in _document(params.text_document.uri).completions(line[:column], above)
    ]


@_server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _format(params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    lines = _lines(params.text_document.uri)
    text = "\n".join(lines)
    try:
        formatted = format_spec(text, "")
    except SpeccError:
        return None  # the diagnostics already say why
    end = types.Position(len(lines) - 1, _server.workspace.position_codec.client_num_units(lines[-1]))
    return [] if formatted == text else [types.TextEdit(types.Range(types.Position(0, 0), end), formatted)]
