"""The links of the pages that teach lead to a file, and to a heading in it."""

import re

import pytest

from e2e.harness import PROJECT

PAGES = ["README.md", "examples/README.md", "examples/no-keys/README.md", "docs/README.md",
         "docs/tutorial.md", "docs/recipes.md", "docs/verdicts.md"]


def links(page):
    return re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", page.read_text())


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text().lower(), re.M)]


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PROJECT / name
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_contents_list_every_page():
    listed = {path for path, _ in links(PROJECT / "docs/README.md")}
    assert {page.name for page in PROJECT.glob("docs/*.md")} - listed == {"README.md"}
