"""The language server: `Document`'s answers in the protocol's terms."""

from collections import defaultdict

from lsprotocol import types
from pygls.lsp.server import LanguageServer

import specc
from specc.editor.document import Document
from specc.errors import Span, SpeccError
from specc.syntax import format_spec

_Kind = types.CompletionItemKind
_KINDS = {
    **{"value": _Kind.Variable, "dimension": _Kind.Enum, "label": _Kind.EnumMember, "function": _Kind.Function},
    **{"distribution": _Kind.Class, "constant": _Kind.Constant, "type": _Kind.TypeParameter},
}

_server = LanguageServer("specc", specc.__version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
_documents: defaultdict[str, Document] = defaultdict(Document)


def serve() -> None:
    """Talk to one editor over standard input and output, until it says to exit."""
    _server.start_io()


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
    document = _documents[uri]
    document.update(_server.workspace.get_text_document(uri).source)
    found = [(span, message, types.DiagnosticSeverity.Warning) for span, message in document.warnings]
    if document.error:
        found.append((document.error.span or Span(uri), document.error.message, types.DiagnosticSeverity.Error))
    diagnostics = [types.Diagnostic(_range(span), text, severity, source="specc") for span, text, severity in found]
    _server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))


@_server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _forget(params: types.DidCloseTextDocumentParams) -> None:
    _documents.pop(params.text_document.uri, None)
    _server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@_server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    text = _documents[params.text_document.uri].hover(*_cursor(params))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


@_server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> list[types.Location]:
    uri = params.text_document.uri
    return [types.Location(uri, _range(span)) for span in _documents[uri].definitions(*_cursor(params))]


@_server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["~", "[", '"']))
def _complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    line, column = _cursor(params)
    above = _lines(params.text_document.uri)[: params.position.line]
    return [
        types.CompletionItem(word, kind=_KINDS.get(kind, _Kind.Keyword), detail=detail)
        for word, kind, detail in _documents[params.text_document.uri].completions(line[:column], above)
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
