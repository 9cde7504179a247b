"""Reading the checklist in a Markdown file, for `payloadlint checklist`."""

import re
from collections import Counter

from payloadlint.errors import InputError
from payloadlint.text.cleaning import plain
from payloadlint.text.fencing import rows_outside_fences
from payloadlint.text.source import read_source

_LINE = re.compile(r"[\s>]*(?P<marker>(?:(?:[-*+]|\d+[.)])(?:\s+|(?=\[)))*)(?P<content>.*)")
# At the start of a list item `[~]`, `[WIP]` and their like are open too. `[x](…)` is a link.
_ITEM = re.compile(r"\[ *(?:(?P<tick>[xX]) *|[^\]\w]*|WIP|TODO|BLOCKED)\](?!\()\s*(?P<text>.*)")
_CODE_OR_BOX = re.compile(r"`[^`]*`|(?<![\w\]])(?P<box>\\?\[[ xX]\\?\]|[☐☑☒])(?!\(|\s*=)")


def read_checklist(path: str) -> dict[str, bool]:
    """Return each item outside code fences, and whether it is ticked. A repeated text gets a number."""
    items: dict[str, bool] = {}
    repeats: Counter[str] = Counter()
    # The blank line at the end is outside any fence that was closed.
    lines = [found for line in (*map(plain, read_source(path).lines), "") if (found := _LINE.match(line))]
    rows = list(rows_outside_fences(line["content"] for line in lines))
    if len(lines) - 1 not in rows:
        raise InputError(f"{path} has a code fence that is never closed")
    for row in rows:
        if item := _item_in(lines[row]["content"].rstrip(), is_in_a_list=bool(lines[row]["marker"])):
            text, is_ticked = item
            repeats[text] += 1
            items[text if repeats[text] == 1 else f"{text} ({repeats[text]})"] = is_ticked
    if not items:
        raise InputError(f"{path} has no checklist items, such as: - [ ] Add the cache")
    return items


def _item_in(content: str, is_in_a_list: bool) -> tuple[str, bool] | None:
    """Return a line's item, and whether it is ticked. A box counts wherever it stands, but several make a legend."""
    if is_in_a_list and (item := _ITEM.match(content)):
        return item["text"], bool(item["tick"])
    boxes = [found for found in _CODE_OR_BOX.finditer(content) if found["box"]]
    if len(boxes) != 1:
        return None
    before, box, after = content[: boxes[0].start()], boxes[0][0], content[boxes[0].end() :]
    words = [*(before.split() if re.search(r"[^\W_]", before) else ()), *after.lstrip("*_").split()]
    return " ".join(words), " " not in box and box != "☐"
