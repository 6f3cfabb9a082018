"""The rules of the source tree that import-linter cannot hold."""

import ast
import importlib
from collections import Counter

import pytest

import specc
from support.documented import ROOT

FOLDERS = sorted(file.parent for top in ("specc", "backends") for file in (ROOT / top).rglob("__init__.py"))
FILES = [file for folder in FOLDERS for file in folder.glob("*.py")]


def parsed(file):
    return ast.parse(file.read_text("utf-8"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_folder_is_small_and_says_what_it_is_for(folder):
    assert len(list(folder.glob("*.py"))) <= 20
    assert ast.get_docstring(parsed(folder / "__init__.py"))


def test_the_architecture_page_names_every_folder():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert [
        folder.name for folder in FOLDERS if folder.parent.name == "specc" and f"`{folder.name}/`" not in page
    ] == []


def test_no_two_classes_share_a_name():
    nodes = (node for file in FILES if file.parent.name != "api" for node in parsed(file).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef) and not node.name.startswith("_"))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_folder_hides_a_public_name():
    for folder in (ROOT / "specc").glob("*/__init__.py"):
        importlib.import_module(f"specc.{folder.parent.name}")
    assert [name for name in specc.__all__ if not callable(getattr(specc, name))] == []
