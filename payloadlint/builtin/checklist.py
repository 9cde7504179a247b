"""Reading the checklist in a Markdown file, for `payloadlint checklist`."""

import re
from collections import Counter

from payloadlint.errors import InputError
from payloadlint.text.fencing import rows_outside_fences
from payloadlint.text.source import read_source

# `[~]`, `[-]` and their like are open. `[x](…)` is a link.
_ITEM = re.compile(r"\[ *(?:(?P<tick>[xX]) *|[^\]\w]*)\](?!\()\s*(?P<text>.*)")
_LINE = re.compile(r"[\s>]*(?P<marker>(?:[-*+]|\d+[.)])\s+)?(?P<content>.*)")


def read_checklist(path: str) -> dict[str, bool]:
    """Return each item outside code fences, and whether it is ticked. A repeated text gets a number."""
    items: dict[str, bool] = {}
    repeats: Counter[str] = Counter()
    # The blank line at the end is outside any fence that was closed.
    lines = [found for line in (*read_source(path).lines, "") if (found := _LINE.match(line))]
    rows = list(rows_outside_fences(line["content"] for line in lines))
    if len(lines) - 1 not in rows:
        raise InputError(f"{path} has a code fence that is never closed")
    for row in rows:
        if lines[row]["marker"] and (item := _ITEM.match(lines[row]["content"].rstrip())):
            text = item["text"]
            repeats[text] += 1
            items[text if repeats[text] == 1 else f"{text} ({repeats[text]})"] = bool(item["tick"])
    if not items:
        raise InputError(f"{path} has no checklist items, such as: - [ ] Add the cache")
    return items
