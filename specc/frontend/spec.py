"""A spec's text with its checked model. Nothing here needs data or NumPy."""

import os
from dataclasses import dataclass
from pathlib import Path

from specc.files import expanded
from specc.ir import Model


@dataclass(frozen=True)
class Spec:
    """`file` is the name that messages use. Tables' paths are relative to `folder`."""

    text: str
    file: str
    folder: Path
    model: Model

    @property
    def warnings(self) -> list[str]:
        from specc.frontend.warnings import find_warnings

        return [span.annotate(message) for span, message in find_warnings(self.model)]


def parse_spec(text: str, file: str = "model.cog", folder: str | os.PathLike[str] = ".") -> Spec:
    from specc.frontend.analysis import analyse

    return Spec(text, file, Path(folder), analyse(text, file, Path(file).stem))


def load_spec(path: str | os.PathLike[str]) -> Spec:
    from specc.syntax import read_spec

    file = expanded(path)
    return parse_spec(read_spec(file), str(file), file.parent)
