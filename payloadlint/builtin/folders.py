"""The files under a folder and what they hold, for `payloadlint checksums`."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from payloadlint.errors import InputError


def describe_files(top: Path) -> Iterator[dict[str, object]]:
    """Yield each file's path, size and checksum, in order of name. Links are followed, and `.git` is left out."""
    try:
        top.stat()  # only what is below it may vanish without an error
        yield from _describe(top, ())
    except OSError as error:
        raise InputError(f"{error.filename or top}: cannot read it: {error.strerror}") from error


def _describe(path: Path, ancestors: tuple[Path, ...]) -> Iterator[dict[str, object]]:
    with contextlib.suppress(FileNotFoundError):
        if path.is_file():
            with path.open("rb") as file:
                checksum = hashlib.file_digest(file, "sha256").hexdigest()[:10]
                size = file.tell()
            yield {"path": os.fsencode(path).decode(errors="backslashreplace"), "size": size, "checksum": checksum}
        elif path.is_dir() and (real := path.resolve()) not in ancestors:
            for child in sorted(path.iterdir()):
                if child.name != ".git":
                    yield from _describe(child, (*ancestors, real))
