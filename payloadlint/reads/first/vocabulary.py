"""The lists and patterns in rules/data/first-read.toml."""

import re
from functools import cache

from payloadlint.config import data
from payloadlint.prose.grammar.tokens import wordset

# A title is matched once for each item under it, which a bound keeps linear.
_LONGEST_TEXT = 500


@cache
def words(name: str) -> frozenset[str]:
    return wordset(data.table("first-read")["words"][name])


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(data.table("first-read")["patterns"][name], re.IGNORECASE)


def matches(name: str, text: str) -> bool:
    return _pattern(name).search(text[:_LONGEST_TEXT]) is not None
