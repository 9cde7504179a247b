"""A sed program, as far as it takes to tell its commands from its patterns and texts."""

import re
from itertools import pairwise

from payloadlint.shell.calls import Call
from payloadlint.shell.syntax import Word

NAMES = ("sed", "gsed")
# Besides `s` and `y`, what opens a text: an address, and the commands that add lines.
_CLOSERS = {"/": "/", "a": "\n", "i": "\n", "c": "\n"}


def program_words(call: Call) -> list[Word]:
    clustered = [word for option, word in pairwise(call.words) if re.fullmatch(r"-[nErsuz]+e", option.text)]
    given = [*clustered, *call.values("-e", "--expression")]
    if given or call.values("-f", "--file"):
        return given
    # The empty word is the suffix in macOS's `-i ''`.
    return [word for word in call.operands() if word.text][:1]


def pieces(program: str) -> list[tuple[str, str]]:
    """The characters of a program, each with the delimiter that closes the text it stands in; "" among commands."""
    found = []
    closers: list[str] = []  # that the command still needs
    # An escape or a bracket expression such as `[^/]` closes nothing.
    tokens = iter(re.findall(r"(?s)\\.|\[[^]]*\]|.", program))
    for token in tokens:
        closer = closers[0] if closers else ""
        found += [(character, closer) for character in token]
        if token == closer:
            closers.pop()
        elif not closers and token in ("s", "y"):
            delimiter = next(tokens, "")
            found.append((delimiter, ""))
            closers = [delimiter, delimiter]
        elif not closers and token in _CLOSERS:
            closers = [_CLOSERS[token]]
    return found
