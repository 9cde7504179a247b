"""What `payloadlint panes` prints, and which of it is not a change."""

import json
import re

VANISHED = "the pane has vanished; it is gone from later reports"
_SCREEN_HEADING = "The one full screen of this tick,"


def as_json(entries: list[dict[str, str]]) -> str:
    return json.dumps({"version": 1, "panes": entries}, ensure_ascii=False)


def as_text(entries: list[dict[str, str]]) -> str:
    lines = [f"{entry['id']} {entry['name']} {entry['state']}: {entry['evidence']}" for entry in entries] or [
        "No panes."
    ]
    for entry in entries:
        if "screen" in entry:
            lines += [f"{_SCREEN_HEADING} {entry['name']}:", *(f"  | {line}" for line in entry["screen"].split("\n"))]
    return "\n".join(lines)


def without_rotation(output: str) -> str:
    """A query's output less the rotating screen and the one-off report of a vanished pane."""
    if '"panes"' in output and '"evidence"' in output:
        output = re.sub(r',\s{0,80}"screen": ?"(?:[^"\\]|\\.)*+"', "", output)
    if _SCREEN_HEADING in output:
        output = re.sub(rf"\n{_SCREEN_HEADING}.*+(?:\n  \|.*+)*+", "", output)
    if VANISHED in output:
        output = re.sub(rf'(?m), \{{"id": [^{{}}]{{0,400}}{VANISHED}"\}}|\n.{{0,400}}: {VANISHED}$', "", output)
    return output
