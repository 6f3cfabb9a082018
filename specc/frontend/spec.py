"""A spec's text with its checked model. Nothing here needs data or NumPy."""

from dataclasses import dataclass
from pathlib import Path

from specc.files import PathLike, expanded
from specc.frontend.analysis import analyse
from specc.frontend.warnings import find_warnings
from specc.ir import Model
from specc.syntax import read_spec


@dataclass(frozen=True)
class Spec:
    """`file` is the name that messages use. Tables' paths are relative to `folder`."""

    text: str
    file: str
    folder: Path
    model: Model

    @property
    def warnings(self) -> list[str]:
        return [span.annotate(message) for span, message in find_warnings(self.model)]


def parse_spec(text: str, file: str = "model.cog", folder: PathLike = ".") -> Spec:
    return Spec(text, file, Path(folder), analyse(text, file, Path(file).stem))


def load_spec(path: PathLike) -> Spec:
    file = expanded(path)
    return parse_spec(read_spec(file), str(file), file.parent)
