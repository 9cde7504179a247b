"""Apply fixes, touching nothing else in the file."""

import contextlib
import os
import re
import stat

from payloadlint.errors import InputError
from payloadlint.hosts.loader import Loader
from payloadlint.lint.engine import lint
from payloadlint.payload.model import Host, Payload
from payloadlint.text.cleaning import one_line, visible, without_ci_commands
from payloadlint.text.masking import mask
from payloadlint.text.source import Source
from payloadlint.text.splice import Edit, replacement, spliced

_MOST_ROUNDS = 50


def fixed(loader: Loader, source: Source, unsafe: bool, host: Host | None = None) -> Source:
    """Return the text with every fix applied. One fix can uncover the next, so they are applied in rounds."""
    payload = loader.payload(source, host)
    for _ in range(_MOST_ROUNDS):
        edits = _compatible_edits(payload, unsafe)
        if not edits:
            break
        try:
            payload = loader.payload(_edited(payload.source, edits), host)
        except InputError:
            break  # a fix must never leave a file that cannot be read
    else:
        return source  # fixes that never settle are not curing what they are for
    return payload.source


def _compatible_edits(payload: Payload, unsafe: bool) -> list[Edit]:
    fixes = [problem.fix for _, problem in lint(payload) if problem.fix]
    # An unsafe fix moves text, so it goes alone, after the safe ones.
    chosen = [fix for fix in fixes if fix.safe] or (fixes[:1] if unsafe else [])
    edits: list[Edit] = []
    taken: set[int] = set()
    for fix in chosen:
        touched = {offset for edit in fix.edits for offset in range(edit.span.start, edit.span.end + 1)}
        if taken.isdisjoint(touched):
            taken |= touched
            edits += fix.edits
    return sorted(edits, key=lambda edit: edit.span)


def _edited(source: Source, edits: list[Edit]) -> Source:
    original = source.original
    ends = list(re.finditer(r"\r\n|\r|\n", original))
    starts = [0, *(match.end() for match in ends)]
    placed = []
    for edit in edits:
        start, end = (starts[source.row(offset)] + source.position(offset)[1] - 1 for offset in edit.span)
        line_end = ends[min(source.row(edit.span.start), len(ends) - 1)][0] if ends else "\n"
        placed.append(replacement(start, end, edit.text.replace("\n", line_end)))
    return Source(spliced(original, placed), source.path, source.encoding, source.big_endian)


def replace_file(path: str, content: bytes) -> None:
    """Replace a file's content atomically. A link is followed, and the mode and owner are kept."""
    real = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(real), f".payloadlint-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                before = os.stat(real)
                with contextlib.suppress(AttributeError, PermissionError):
                    os.chown(temporary, before.st_uid, before.st_gid)
                os.chmod(temporary, stat.S_IMODE(before.st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, real)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from error
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)


def diff(before: Source, after: Source) -> str:
    """Return a unified diff that is safe to print. It applies as a patch unless something in it had to be hidden."""
    from difflib import unified_diff

    texts = ("\r\n".join(map(visible, mask(source.original).split("\r\n"))) for source in (before, after))
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in texts)
    lines = unified_diff(old, new, one_line(before.path), one_line(after.path))
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return without_ci_commands("".join(ended))
