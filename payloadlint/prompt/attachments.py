"""Agents attach the file that `@word` names, with no tool call. A backslash before the `@` stops that."""

import os
import re
from functools import cached_property

_MOST_FILES = 20_000


class Attachments:
    """Gemini CLI is the most eager: it takes any `@`, even inside a word, and any file with the word in its name."""

    def __init__(self, cwd: str, for_gemini: bool) -> None:
        self._cwd = cwd
        self._for_gemini = for_gemini

    def escaped(self, text: str) -> str:
        """For other agents, `@someone` and addresses stay as they are unless a file could answer to them."""
        return re.sub(r"(?<!\\)@(?=([^\s@]{1,255}))", self._escape, text) if "@" in text else text

    def _escape(self, match: re.Match[str]) -> str:
        word = re.split(r"""[,;!?()\[\]{}"'<>]|[.:]*$""", match[1])[0]
        starts_a_word = not re.match(r"\w", match.string[match.start() - 1 : match.start()])
        is_path = re.search(r"[/\\*]", word) or (starts_a_word and re.search(r"""^["'~.{]|\.\w""", match[1][0] + word))
        return "\\@" if self._for_gemini or is_path or (word and self._is_in_a_name(word)) else "@"

    def _is_in_a_name(self, word: str) -> bool:
        return self._names is None or word.lower() in self._names

    @cached_property
    def _names(self) -> str | None:
        """None if there are too many to look through."""
        names: list[str] = []
        for _, folders, files in os.walk(self._cwd):
            names += folders + files
            folders[:] = [name for name in folders if name not in (".git", "node_modules")]
            if len(names) > _MOST_FILES:
                return None
        return "\n".join(names).lower()
