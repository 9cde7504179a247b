"""Following a log from one look to the next, across rotation, for `payloadlint new-lines`.

Rotation renames a log, or copies and empties it, and may compress the result. So a file is known by its content.
"""

import gzip
import hashlib
import os
import re
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from payloadlint.builtin.bookmarks import Bookmark
from payloadlint.errors import InputError

_REPLACED = b"[the log was replaced, so earlier lines may be missing]"
_REWRITTEN = b"[the log was touched, or written again with the same text, which ends as follows]"
_LINES_AT_FIRST = 20
_BYTES_COMPARED = 1024
_ROTATED_SUFFIX = r"[.-]\d[\d._T-]*(?:\.gz)?"
_DATE_SUFFIX = r"[._-]\d{4}-?\d\d-?\d\d[\d._T-]*"


class _Position(NamedTuple):
    """A point in a file, with a checksum of the file's first bytes and of those just before the point."""

    offset: int
    checksum: str

    def is_in(self, path: Path) -> bool:
        with _open(path) as file:
            return self.offset > 0 and _position_at(file, self.offset) == self


class _LastLook(NamedTuple):
    inode: int
    in_log: _Position
    in_rotated: _Position  # a program may go on writing to its log after that was renamed
    rotated_at: int  # when the newest rotated file was modified, in nanoseconds
    written_at: int = 0  # when the log was, if it was read to its end


_START = _Position(0, "")


def new_lines(log: Path, bookmark: Bookmark) -> Iterator[bytes]:
    """Yield each whole line that was written since the last look, and then move the bookmark."""
    try:
        yield from _follow(log, bookmark)
    except (OSError, EOFError, zlib.error) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        raise InputError(f"cannot read the log: {cause}") from error


def _follow(log: Path, bookmark: Bookmark) -> Iterator[bytes]:
    rotated = _rotated_files(log)
    rotated_at = max(rotated.values(), default=0)
    if bookmark.value:
        inode, in_log, in_rotated, *times = bookmark.value
        last = _LastLook(inode, _Position(*in_log), _Position(*in_rotated), *times)
    else:
        last = _LastLook(log.stat().st_ino, _near_the_end(log), _START, rotated_at)

    is_same_file = log.exists() and log.stat().st_ino == last.inode and last.in_log.is_in(log)
    starts = {}
    # An empty log has no content to be known by.
    inodes = {0, *(path.stat().st_ino for path in (log, *rotated) if path.exists())}
    is_found = is_same_file or (last.in_log.offset == 0 and (last.inode in inodes or rotated_at > last.rotated_at))
    for path in (path for path, modified in rotated.items() if modified > last.rotated_at):
        if not is_found and last.in_log.is_in(path):
            starts[path], is_found = last.in_log.offset, True
        elif last.in_rotated.is_in(path):
            starts[path] = last.in_rotated.offset
        elif not is_same_file:
            starts[path] = 0
    if not is_found and log.exists() and last.in_log.is_in(log):  # a longer copy took its place, as rsync leaves
        is_same_file = is_found = True
    if not is_found:
        yield _REPLACED

    in_rotated = last.in_rotated
    for path, start in starts.items():
        with _open(path) as file:
            file.seek(start)
            yield from file
            in_rotated = _position_at(file, file.tell())
    if not log.exists() and is_found and rotated and in_rotated.is_in(list(rotated)[-1]):
        bookmark.move(_LastLook(0, _START, in_rotated, rotated_at))  # its successor is not there yet
        return
    with _open(log) as file:
        status = os.fstat(file.fileno())
        offset = last.in_log.offset if is_same_file else 0
        if 0 < offset == status.st_size and last.written_at not in (0, status.st_mtime_ns):
            yield _REWRITTEN
            offset = _near_the_end(log).offset
        file.seek(offset)
        # Stopping at the size seen here keeps a busy writer from holding us for ever.
        while offset < status.st_size and (line := file.readline()).endswith(b"\n"):
            offset += len(line)
            yield line
        written_at = status.st_mtime_ns if offset == status.st_size else 0
        bookmark.move(_LastLook(status.st_ino, _position_at(file, offset), in_rotated, rotated_at, written_at))


def _rotated_files(log: Path) -> dict[Path, int]:
    """Return the files such as app.log.1 and app-20260504.log.gz with the times of their last change, oldest first."""
    stem, ending = re.escape(log.stem), re.escape(log.suffix)
    name = re.compile(rf"{stem}{ending}{_ROTATED_SUFFIX}|{stem}{_DATE_SUFFIX}{ending}(?:\.gz)?")
    # Of two with the same time, app.log.2 is older than app.log.1.
    paths = sorted((path for path in log.parent.iterdir() if name.fullmatch(path.name)), reverse=True)
    return dict(sorted(((path, path.stat().st_mtime_ns) for path in paths), key=lambda pair: pair[1]))


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")


def _position_at(file: BufferedIOBase, offset: int) -> _Position:
    length = min(offset, _BYTES_COMPARED)
    file.seek(0)
    first = file.read(length)
    file.seek(offset - length)
    return _Position(offset, hashlib.sha256(first + file.read(length)).hexdigest()[:12])


def _near_the_end(log: Path) -> _Position:
    """Return where the last few lines start, without reading all of a large log."""
    with _open(log) as file:
        size = file.seek(0, os.SEEK_END)
        length = 1 << 16
        while True:
            start = file.seek(max(0, size - length))
            before, *lines = file.read(size - start).rsplit(b"\n", _LINES_AT_FIRST + 1)
            if len(lines) > _LINES_AT_FIRST:
                return _position_at(file, start + len(before) + 1)
            if start == 0:
                return _START
            length *= 4
