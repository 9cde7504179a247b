"""Text as people save it: decoding, line ends and positions."""

import re
import sys
from bisect import bisect_right
from codecs import BOM_UTF16_BE, BOM_UTF32_BE
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple, TypeVar

from payloadlint.errors import InputError, PlacedError

MAX_BYTES = 1024 * 1024
STDIN = "<stdin>"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Windows-1252 text such as É” or é » happens to be valid UTF-8 too.
_ACCENT_AND_PUNCTUATION = rb"[\xc4-\xe1\xe3-\xef][\x85\x91-\x94\x96\x97\x99\xa0\xab\xae\xbb]++(?![\x80-\xbf])"
_Read = TypeVar("_Read")


class Span(NamedTuple):
    """Offsets into a text, in code points, end exclusive."""

    start: int
    end: int


class Source:
    """A decoded text. `text` has `\\n` line ends; `original` has the file's own."""

    def __init__(self, original: str, path: str = STDIN, encoding: str = "utf-8", big_endian: bool = False) -> None:
        self.original = original
        self.path = path
        self.encoding = encoding
        self.big_endian = big_endian  # by its byte order mark
        self.text = original.replace("\r\n", "\n").replace("\r", "\n")
        self.lines = self.text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def encoded(self) -> bytes:
        """Encode the text as the file had it, with the same byte order."""
        if self.big_endian:
            return f"\ufeff{self.original}".encode(f"{self.encoding}-be")
        return self.original.encode(self.encoding.replace("ascii", "utf-8"))

    def row(self, offset: int) -> int:
        """Return the index of the line that holds `offset`."""
        return bisect_right(self.starts, offset) - 1

    def position(self, offset: int) -> tuple[int, int]:
        """Return an offset's line and column, both counted from 1."""
        row = self.row(offset)
        return row + 1, offset - self.starts[row] + 1

    def file_position(self, offset: int) -> tuple[int, int]:
        """Return the line and column in the file at `path`. They differ for a prompt taken out of a larger file."""
        return self.position(offset)

    def error(self, offset: int, message: str) -> InputError:
        return PlacedError(self.path, *self.file_position(min(offset, len(self.text))), message)

    def syntax_error(self, offset: int, message: str) -> InputError:
        """Make a parser's complaint an error, and name the usual slip of editing or pasting if one is there."""
        slips = {
            "```": "remove the Markdown fence",
            "\t": "indent with spaces, not tabs",
            "\x1b": "remove the colour codes",
        }
        slips |= dict.fromkeys(("//", "/*"), "remove the comment")
        advice = next((f"; {cure}" for sign, cure in slips.items() if self.text.startswith(sign, offset)), "")
        if re.search(r",\s*$", self.text[max(0, offset - 80) : offset]) and self.text.startswith(("}", "]"), offset):
            advice = "; remove the comma before this bracket"
        return self.error(offset, message + (advice if self.text.strip() else "; the file is empty"))


def read_source(path: str, allow_mixed: bool = False) -> Source:
    """Read and decode a file, or standard input for `-`."""
    return decode(read_bytes(path), STDIN if path == "-" else path, allow_mixed)


def read_bytes(path: str) -> bytes:
    """Read up to one byte more than the limit, which is enough to tell that a file is too large."""
    try:
        if path == "-":
            return sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from error


def decode(raw: bytes, path: str, allow_mixed: bool = False) -> Source:
    """Turn a file's bytes into text. `allow_mixed` is for a caller that only looks for ASCII words in it."""
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path}: too large: the limit is 1 MiB")
    from chardet import detect

    encoding = detect(raw, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS, compat_names=False)["encoding"] or "utf-8"
    if encoding == "cp1252" and not allow_mixed:
        _refuse_mixed_encodings(raw, path)
    try:
        text = raw.decode(encoding, "replace" if allow_mixed else "strict")
    except UnicodeDecodeError:
        raise InputError(f"{path}: binary file, or text that is not UTF-8, UTF-16 or Windows-1252") from None
    return Source(text, path, encoding, big_endian=raw.startswith((BOM_UTF16_BE, BOM_UTF32_BE)))


def _refuse_mixed_encodings(raw: bytes, path: str) -> None:
    """Refuse UTF-8 with a stray byte in it. Read as Windows-1252, each É in its commands would silently become Ã‰."""
    if re.sub(_ACCENT_AND_PUNCTUATION, b"", raw).decode("utf-8", "ignore").isascii():
        return
    source = Source(raw.decode("utf-8-sig", "surrogateescape"), path)
    if stray := re.search("[\udc80-\udcff]", source.text):
        raise source.error(
            stray.start(),
            f"this file mixes encodings: it is UTF-8, but the byte 0x{ord(stray[0]) & 0xFF:02X} here is not, and may "
            "be Windows-1252; retype that character and save the file as UTF-8",
        )


def naming_odd_spaces(read: Callable[[Source], _Read], source: Source) -> _Read:
    """Call `read`. If non-breaking spaces are why it fails or finds nothing, raise an error that says so."""
    if "\xa0" not in source.text:
        return read(source)
    failure = None
    try:
        if found := read(source):
            return found
    except InputError as error:
        failure = error
    with suppress(InputError):
        cured = read(Source(source.text.replace("\xa0", " "), source.path))
        if failure or cured:
            row = failure.line - 1 if isinstance(failure, PlacedError) else 0
            nearby = source.text.find("\xa0", source.starts[row])
            offset = nearby if nearby >= 0 else source.text.rindex("\xa0")
            failure = source.error(offset, "a non-breaking space stands where a plain one belongs; replace each")
    if failure:
        raise failure
    return found
