"""Reading the checklist in a Markdown file, for `payloadlint checklist`."""

import re
from collections import Counter

from payloadlint.errors import InputError
from payloadlint.text.source import read_source

# `[~]`, `[-]` and their like are open. `[x](…)` is a link.
_ITEM = re.compile(r"\[ *(?:(?P<tick>[xX]) *|[^\]\w]*)\](?!\()\s*(?P<text>.*)")
_LEAD = re.compile(r"[\s>]*(?P<marker>(?:[-*+]|\d+[.)])\s+)?")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")


def read_checklist(path: str) -> dict[str, bool]:
    """Return each item outside code fences, and whether it is ticked. A repeated text gets a number."""
    items: dict[str, bool] = {}
    repeats: Counter[str] = Counter()
    fence = ""
    for line in read_source(path).lines:
        lead = _LEAD.match(line)
        assert lead is not None
        content = line[lead.end() :].rstrip()
        if fence:
            fence = "" if content.startswith(fence) and not content.strip(fence[0]) else fence
        elif opener := _FENCE.match(content):
            fence = opener[0]
        elif lead["marker"] and (item := _ITEM.match(content)):
            text = item["text"]
            repeats[text] += 1
            items[text if repeats[text] == 1 else f"{text} ({repeats[text]})"] = bool(item["tick"])
    if fence:
        raise InputError(f"{path} has a code fence that is never closed")
    if not items:
        raise InputError(f"{path} has no checklist items, such as: - [ ] Add the cache")
    return items
