"""The manual agrees with the product, and its links lead somewhere."""

import re

import pytest
import typer

import specc
from specc import limits
from specc.cli.application import app
from support.commands import command
from support.documented import ROOT

PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / name).read_text("utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in text_of("README.md")] == []


def test_the_readme_shows_the_shipped_spec():
    shown = re.findall(r"(?s)```cog\n(.*?)```", text_of("README.md"))[0]
    assert set(shown.splitlines()) <= set(text_of("specs/every_each.cog").splitlines())


@pytest.mark.parametrize(("language", "backend"), [("stan", "stan"), ("python", "pymc")])
def test_the_readme_shows_what_compile_gives(language, backend):
    spec, shown = (re.findall(rf"(?s)```{kind}\n(.*?)```", text_of("README.md"))[0] for kind in ("cog", language))
    assert specc.parse(spec).compile(backend).endswith(shown)


def test_every_limit_is_stated():
    stated = re.findall(r"\| ([\d,]+) \| `(\w+)` \|", text_of("docs/limits.md"))
    actual = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert {name: int(value.replace(",", "")) for value, name in stated} == actual


def test_every_command_is_listed():
    names = re.findall(r"(?m)^  (\w+) ", command("--help").out.partition("Options:")[2])
    assert len(names) > 15 and {*names} == {*typer.main.get_command(app).commands}
    assert [name for name in names if not re.search(rf"`{name}[ `]", text_of("docs/commands.md"))] == []
