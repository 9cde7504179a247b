"""Making text from elsewhere safe to show."""

import re

from payloadlint.text.masking import mask

ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|[\]PX^_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[ -/]{0,2}[0-~])"
# Controls, bidirectional overrides, invisible tag characters and lone surrogates.
_HIDDEN = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"


def clean(raw: bytes | str) -> str:
    """Turn a program's output into plain, valid text with its secrets masked."""
    return mask(plain(raw))


def plain(raw: bytes | str) -> str:
    """Turn a program's output into plain, valid text. Secrets are still in it, so it must not be shown or stored."""
    text = raw.decode("utf-8", "replace") if isinstance(raw, bytes) else raw
    if not text.replace("\n", "").replace("\t", "").isprintable():
        text = re.sub(ESCAPE_SEQUENCE, "", text).replace("\r\n", "\n")
        text = re.sub(_HIDDEN, "", re.sub("[\r\u2028\u2029]", "\n", text))
    return text


def visible(text: str) -> str:
    """Replace each character that could steer a terminal, one for one, so that columns hold."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_HIDDEN, "\ufffd", re.sub("[\u2028\u2029]", " ", text))


def excerpt(text: str, limit: int = 70) -> str:
    """Shorten a text to one line. It is masked before it is cut, since half a token would not be recognised."""
    flat = " ".join(text[: limit * 8 + 512].split())
    if len(flat) > limit:
        flat = mask(flat)
    return flat if len(flat) <= limit else flat[: limit - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def one_line(text: str) -> str:
    """Make a name or a message visible on a single line."""
    return visible(text).replace("\n", "\ufffd")


def without_ci_commands(text: str) -> str:
    """Break up what GitHub's runner would obey in a log: `::` at the start of a line, and `##[` anywhere."""
    return re.sub(r"(?m)^([^\S\n]*+):(?=:)", r"\1: ", text).replace("##[", "## [")
