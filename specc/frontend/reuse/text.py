"""The statements of several files as one text, with a record of where each stretch came from."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from specc.frontend.phrases import unquote
from specc.frontend.reuse.entries import Edit, Entry, Passage, RecurBlock, header_lines
from specc.frontend.reuse.files import SpecFile, SpecFiles, from_first_folder
from specc.syntax import Origins, Part, Stitch, StitchedSource, spec_string


class WholeText:
    def __init__(self, files: SpecFiles, statements: Sequence[list[Entry]]) -> None:
        self.files = files
        self.parts = [files.first, *files.by_path.values()]
        self.pieces: list[str] = []
        self.length = 0
        self.stitches = [Stitch(0, 0, 0)]
        self.starts: dict[Entry, int] = {}
        self._header(files.first)
        for entries in statements:
            block = entries[0].block
            # A block that has lost its last state leaves plain definitions. One that never had any is a mistake.
            if block and (any(entry.kind == "state" for entry in entries) or not any(block.node.all_of("state"))):
                self._block(block, entries)
            else:
                for entry in entries:
                    self._entry(entry, _outside_its_block(entry) if block else _table_path(entry, files.folder))

    def source(self, warnings: Sequence[tuple[Entry, str]]) -> StitchedSource:
        parts = tuple(Part(file.name, file.parsed.source.text) for file in self.parts)
        placed = tuple((self.starts[entry], message) for entry, message in warnings if entry in self.starts)
        origins = Origins(parts, tuple(self.stitches), placed)
        return StitchedSource("".join(self.pieces), self.files.first.parsed.source.file, origins)

    def _header(self, file: SpecFile) -> None:
        lines, first = file.parsed.source.lines[: header_lines(file.parsed)], file.parsed.tree.children[0]
        edits = [Edit(first.children[0].end_pos, first.meta.end_pos, "")] if file.base else []
        self._copy(file, 0, len("\n".join(lines)), edits)
        self._add("\n\n" if lines else "")

    def _block(self, block: RecurBlock, entries: list[Entry]) -> None:
        self._add(block.above)
        self._copy(block.file, block.node.meta.start_pos, block.node.children[2].meta.start_pos + 1, [])
        self._end_line(block)
        told = {block}
        for entry in entries:
            if entry.written_in and entry.written_in not in told:
                told.add(entry.written_in)
                comments = f"{entry.written_in.above}{entry.written_in.beside}".strip()
                self._add(f"{comments}\n" if comments else "")
            self._entry(entry, [])
        self._add("}\n")

    def _entry(self, entry: Entry, edits: list[Edit]) -> None:
        self._add(entry.above)
        self.starts[entry] = self.length
        self._copy(entry.file, entry.node.meta.start_pos, entry.node.meta.end_pos, [*entry.edits, *edits])
        self._end_line(entry)

    def _end_line(self, passage: Passage) -> None:
        self._add(f"  {passage.beside}\n" if passage.beside else "\n")

    def _copy(self, file: SpecFile, start: int, end: int, edits: list[Edit]) -> None:
        for edit in [*sorted(edits), Edit(end, end, "")]:
            self.stitches.append(Stitch(self.length, self.parts.index(file), start))
            self._add(file.parsed.source.text[start : edit.start] + edit.text)
            start = edit.end

    def _add(self, text: str) -> None:
        self.pieces.append(text)
        self.length += len(text)


def _outside_its_block(definition: Entry) -> list[Edit]:
    """Within a block, the table's dimension goes without saying."""
    assert definition.block
    if not definition.brackets or (table := definition.block.heading[0]) in definition.brackets.children:
        return []
    return [Edit(definition.brackets.meta.start_pos, definition.brackets.meta.start_pos, f"{table}, ")]


def _table_path(entry: Entry, folder: Path) -> list[Edit]:
    """So that it starts at the first file's folder."""
    token = entry.node.children[1] if entry.kind == "table" else None
    if not token or not unquote(token) or Path(entry.file.name).parent == Path():
        return []
    path = from_first_folder(entry.file.name, unquote(token), folder)
    if not os.path.lexists(folder / path):
        path = _pattern(entry.file.name, unquote(token).replace("\\", "/"), folder)
    return [Edit(token.start_pos, token.end_pos, spec_string(path))]


def _pattern(holder: str, written: str, folder: Path) -> str:
    """Brackets in the name of the holder's folder are no part of a pattern."""
    parts = re.fullmatch(r"([^*?[{]*/)?(.*[*?[{].*)", written)
    if not parts:
        return from_first_folder(holder, written, folder)
    start = Path(from_first_folder(holder, f"{parts[1] or ''}file", folder)).parent
    return Path(glob.escape(str(start)), parts[2]).as_posix()
