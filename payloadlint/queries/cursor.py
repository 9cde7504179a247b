"""The cursor file as one attempt at a query sees it."""

from pathlib import Path


class CursorCopy:
    """A private copy of the loop's cursor, so that an attempt that fails moves nothing, even while others run."""

    def __init__(self, shared: str) -> None:
        self._shared = Path(shared)
        self.path = Path(f"{shared}-{id(self):x}")
        self._given = _content(self._shared)
        _replace_content(self.path, self._given)

    def commit(self) -> None:
        """Move the loop's cursor to where the attempt left its copy, if it moved that."""
        if (left := _content(self.path)) != self._given:
            _replace_content(self._shared, left)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _replace_content(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    else:
        path.write_bytes(content)
