"""Text as people save it: decoding, line ends and positions."""

import codecs
import sys
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from payloadlint.errors import InputError

MAX_BYTES = 1024 * 1024
_USUAL_BYTES = 16 * 1024
STDIN = "<stdin>"
# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_BINARY_BYTES = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])


class Span(NamedTuple):
    """Offsets into a text, in code points, end exclusive."""

    start: int
    end: int


class Source:
    """A decoded text. `text` has `\\n` line ends; `original` has the file's own."""

    def __init__(self, original: str, path: str = STDIN, encoding: str = "utf-8", mark: bytes = b"") -> None:
        self.original = original
        self.path = path
        self.encoding = encoding
        self.mark = mark
        self.text = original.replace("\r\n", "\n").replace("\r", "\n")
        self.lines = self.text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def row(self, offset: int) -> int:
        """The index of the line that holds `offset`."""
        return bisect_right(self.starts, offset) - 1

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both from 1."""
        row = self.row(offset)
        return row + 1, offset - self.starts[row] + 1

    def error(self, offset: int, message: str) -> InputError:
        line, column = self.position(min(offset, len(self.text)))
        return InputError(f"{self.path}:{line}:{column}: {message}")


def read_source(path: str) -> Source:
    """Read a file, or standard input for `-`."""
    try:
        if path == "-":
            return decode(sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b"", STDIN)
        with open(path, "rb") as file:
            # Asking for the whole limit at once would allocate it for every small file.
            raw = file.read(_USUAL_BYTES)
            return decode(raw + file.read(MAX_BYTES) if len(raw) == _USUAL_BYTES else raw, path)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from error


def decode(raw: bytes, path: str) -> Source:
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path}: too large: the limit is 1 MiB")
    mark, encoding = next((pair for pair in _MARKS if raw.startswith(pair[0])), (b"", _unmarked_encoding(raw)))
    body = raw[len(mark) :]
    try:
        text = body.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise InputError(f"{path}: binary file, or damaged {encoding.upper()} text") from None
        text, encoding = _decode_legacy(body, path)
    if "\0" in text:
        raise InputError(f"{path}: binary file (it holds NUL bytes), not text")
    return Source(text, path, encoding, mark)


def _unmarked_encoding(raw: bytes) -> str:
    """UTF-16 without a mark shows as mostly-ASCII text with every other byte zero."""
    even, odd = raw[0:512:2], raw[1:512:2]
    for low, high, encoding in ((even, odd, "utf-16-le"), (odd, even, "utf-16-be")):
        if len(high) > 1 and high.count(0) > 0.7 * len(high) and low.count(0) < 0.05 * len(low):
            return encoding
    return "utf-8"


def _decode_legacy(body: bytes, path: str) -> tuple[str, str]:
    if len(body.translate(None, _BINARY_BYTES)) < 0.99 * len(body):
        raise InputError(f"{path}: binary file, not text")
    try:
        return body.decode("cp1252"), "cp1252"
    except UnicodeDecodeError:
        raise InputError(f"{path}: binary file, or text that is not UTF-8, UTF-16 or Windows-1252") from None
