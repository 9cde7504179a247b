"""The cursor file as the built-in queries share it: a JSON object with a bookmark for each thing that they follow."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from payloadlint.errors import InputError
from payloadlint.system.context import CURSOR_FILE

_MOST_BOOKMARKS = 16  # so that a log with the date in its name cannot fill the cursor


class Bookmark:
    """How far one log or repository has been read. With no cursor file, every read is a first one."""

    def __init__(self, cursor_file: str | None, subject: str) -> None:
        self._path = Path(cursor_file) if cursor_file else None
        self._name = hashlib.sha256(os.fsencode(subject)).hexdigest()[:8]
        self._all = _read_bookmarks(self._path) if self._path else {}
        self.value: Any = self._all.pop(self._name, None)

    def move(self, value: object) -> None:
        if self._path:
            kept = [*self._all.items(), (self._name, value)][-_MOST_BOOKMARKS:]
            self._path.write_text(json.dumps({"bookmarks": dict(kept)}, separators=(",", ":")), "utf-8")


def _read_bookmarks(path: Path) -> dict[str, Any]:
    content = path.read_bytes() if path.exists() else b""
    try:
        return dict(json.loads(content)["bookmarks"])
    except (ValueError, LookupError, TypeError):
        # A loop's own cursor may be left from a query that the payload no longer has.
        if content.strip() and str(path) != os.environ.get(CURSOR_FILE):
            raise InputError(f"{path} holds something other than a cursor, so it is not overwritten") from None
        return {}
