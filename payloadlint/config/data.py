"""The files that ship with the package: rule pages, word lists and templates."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent.parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent
RULES = _ROOT / "rules"
TEMPLATES = _ROOT / "templates"


@cache
def table(name: str) -> dict[str, Any]:
    """Load the word lists in rules/data/NAME.toml."""
    return tomllib.loads((RULES / "data" / f"{name}.toml").read_text("utf-8"))


@cache
def rule_names() -> tuple[str, ...]:
    """List the rules. Every rule has a page in rules/, so the pages are the register."""
    return tuple(sorted(page.stem for page in RULES.glob("*.md")))


def rule_page(name: str) -> str:
    return (RULES / f"{name}.md").read_text("utf-8")


def rule_summary(name: str) -> str:
    """Return the paragraph under the title of a rule's page."""
    return " ".join(rule_page(name).split("\n\n")[1].split())


@cache
def gh_fields() -> frozenset[str]:
    """Return gh's JSON fields that a condition may test. Those of a repository are too common as ordinary words."""
    fields = table("gh")["fields"]
    return frozenset(name for command, names in fields.items() if command != "repo view" for name in names.split())
