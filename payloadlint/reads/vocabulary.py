"""The word lists and patterns in rules/data/reads.toml."""

import re
from functools import cache

from payloadlint.config import data
from payloadlint.prose.grammar.tokens import Token, wordset

# A title is matched once for each item under it, which a bound keeps linear.
_LONGEST_TEXT = 2000
_FEWEST_WORDS = 6
# These are shares of a text. Another language borrows some English words, and has others that look the same.
_FEWEST_KNOWN_WORDS = 0.4
_MOST_OTHER_LETTERS = 0.15
_SHAPES = frozenset({"word", "plural", "past", "ing"})  # the tags of a word that is in no list


@cache
def words(name: str) -> frozenset[str]:
    return wordset(data.table("reads")["words"][name])


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(data.table("reads")["patterns"][name], re.IGNORECASE)


def matches(name: str, text: str) -> bool:
    """Whether the pattern of this name is found in the text."""
    return _pattern(name).search(text[:_LONGEST_TEXT]) is not None


def is_a_file(token: Token) -> bool:
    return "." in token.text and matches("file", token.text)


def is_a_state_file(token: Token) -> bool:
    """Whether this is a file that changes from tick to tick, unlike `CLAUDE.md` or a style guide."""
    if not is_a_file(token):
        return False
    name = token.text.rpartition("/")[2]
    return _has_word_of("state-file", token.text) or not _has_word_of("standing-file", name)


def _has_word_of(name: str, path: str) -> bool:
    return any(word in words(name) or word.removesuffix("s") in words(name) for word in re.findall("[a-z]+", path))


def is_english(tokens: list[Token]) -> bool:
    """Whether a text is in English, as far as its script and its commonest words can show."""
    plain = [token for token in tokens if token.any("word") and not token.any("name")]
    letters = "".join(token.text for token in plain)
    if sum(not letter.isascii() for letter in letters) > len(letters) * _MOST_OTHER_LETTERS:
        return False
    english = words("reading") | words("changing") | words("harmless")
    known = sum(not token.tags <= _SHAPES or token.text in english for token in plain)
    return len(plain) < _FEWEST_WORDS or known >= len(plain) * _FEWEST_KNOWN_WORDS
