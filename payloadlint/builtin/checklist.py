"""Reading the checklist in a Markdown file, for `payloadlint checklist`."""

import re
from collections import Counter

from payloadlint.errors import InputError
from payloadlint.text.fencing import rows_outside_fences
from payloadlint.text.source import read_source

# In a list `[~]`, `[WIP]` and their like are open too. `[x](…)` is a link.
_ITEM = re.compile(r"\[ *(?:(?P<tick>[xX]) *|[^\]\w]*|WIP|TODO|BLOCKED)\](?!\()[*_]*\s*(?P<text>.*)")
_PLAIN_BOX = re.compile(r"\[[ xX]\]")
_LINE = re.compile(r"[\s>]*(?P<marker>(?:(?:[-*+]|\d+[.)])(?:\s+|(?=\[)))*)(?P<content>.*)")
# What may stand before a box: a heading's marks, emphasis, or the earlier cells of a table's row.
_MARKUP = re.compile(r"(?:#+ +|\|(?:[^|]*\|)*? *(?=\[[ xX]\]))?[*_]*")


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
        content = _MARKUP.sub("", lines[row]["content"], count=1).rstrip()
        is_a_legend = len(_PLAIN_BOX.findall(content)) > 1 or content[3:].lstrip().startswith("=")
        if (lines[row]["marker"] or (_PLAIN_BOX.match(content) and not is_a_legend)) and (item := _ITEM.match(content)):
            # A row's words may stand before its box.
            is_a_row = lines[row]["content"].startswith("|")
            text = _PLAIN_BOX.sub("[]", lines[row]["content"], count=1).rstrip() if is_a_row else item["text"]
            repeats[text] += 1
            items[text if repeats[text] == 1 else f"{text} ({repeats[text]})"] = bool(item["tick"])
    if not items:
        raise InputError(f"{path} has no checklist items, such as: - [ ] Add the cache")
    return items
