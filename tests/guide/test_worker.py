"""The recipe that needs Redis, which is installed as for tests/services."""

from guide.page import sections
from services.test_examples import SERVERS, packages  # noqa: F401


def test_recipe(trap, reader):
    trap.env["PATH"] += f":{SERVERS}"
    reader.follow(sections("docs/recipes.md")["Check a queue worker"])
