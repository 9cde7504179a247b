"""Fitting any number of log lines into a prompt, and saying what was left out."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from payloadlint.text.cleaning import clean

_PART = 100  # how many lines are shown of a burst's start, of its end, and of the new kinds between them
_FEW_LINES = 40
_BYTES_OF_FEW, _BYTES_OF_MANY = 4000, 500
_BYTES_OF_A_KIND = 2000
# Lines are of one kind if they differ only in numbers and hexadecimal ids.
_NUMBER = re.compile(rb"(?<![a-f])[a-f]*+[0-9][0-9a-f]*+")


def condensed(lines: Iterable[bytes]) -> Iterator[str]:
    """Yield the first lines, the last lines, and between them the first line of each kind."""
    chosen: dict[int, bytes] = {}
    last: deque[tuple[int, bytes]] = deque(maxlen=_PART)
    kinds = set()
    total = 0
    for total, line in enumerate(lines, 1):
        last.append((total, line))
        if len(chosen) < 2 * _PART:
            kind = _NUMBER.sub(b"0", line[:_BYTES_OF_A_KIND])
            if total <= _PART or kind not in kinds:
                chosen[total] = line
                kinds.add(kind)
    chosen.update(last)
    previous = 0
    for number in sorted(chosen):
        if number > previous + 1:
            yield f"[{number - previous - 1} of the {total} new lines are left out here]"
        yield _shortened(chosen[number], _BYTES_OF_FEW if total <= _FEW_LINES else _BYTES_OF_MANY)
        previous = number


def _shortened(line: bytes, most_bytes: int) -> str:
    """Keep both ends of a long line. It is masked first and cut between words, as half a secret would not be known."""
    whole = clean(line.rstrip(b"\r\n")).encode()
    if len(whole) <= most_bytes:
        return whole.decode()
    half = most_bytes // 2
    head = re.sub(rb'[^ "]*\Z', b"", whole[:half])
    tail = re.sub(rb'\A[^ "]*', b"", whole[-half:])
    return f"{head.decode()}[cut]{tail.decode()}"
