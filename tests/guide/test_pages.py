"""The README and the pages that teach, followed as they are written."""

import pytest

from e2e.harness import PROJECT
from guide.page import sections

RECIPES = sections("docs/recipes.md")
del RECIPES["Check a queue worker"]  # test_worker.py has it


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/verdicts.md"])
def test_page(reader, page):
    reader.follow((PROJECT / page).read_text())


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(reader, title):
    reader.follow(RECIPES[title])
