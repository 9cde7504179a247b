"""`--fix` writes a limit only where that reads the whole list."""

import pytest

from tests.support import FRAME


@pytest.mark.parametrize(
    ("command", "is_fixed"),
    [
        ("pr list --base main", True),
        ("issue list --state open --author octocat", True),
        ("label list", True),
        ("pr list --state merged", False),
        ("issue list -s all", False),
        ("pr list --label=ready", False),
        ("run list", False),
        ("search prs cache", False),
    ],
)
def test_a_history_or_a_search_is_left_to_its_author(box, command, is_fixed):
    box.write("payload.md", f"{FRAME}\n!gh {command}\n")
    said = box.cli("check", "--fix").stdout
    assert ("--limit 100000" in box.read("payload.md"), "truncated-list" in said) == (is_fixed, not is_fixed)
