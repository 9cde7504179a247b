"""Progress, which is an id that the loop has never seen, and work that left a checklist without being done."""

from collections.abc import Mapping

from payloadlint.loop.change.digests import digest
from payloadlint.loop.change.snapshots import json_lines
from payloadlint.text.jsontext import json_documents

IDS_REMEMBERED = 10_000  # besides those that the command still prints
_MOST_COMPARED = 200


def take_in(seen: tuple[str, ...], printed: str) -> tuple[int, tuple[str, ...]]:
    """Return how many of the printed ids are new, and the ids that have been seen from now on."""
    documents = json_documents(printed) if printed.lstrip().startswith("[") else None
    lines = [line for document in documents for line in json_lines(document)] if documents else printed.split("\n")
    current = dict.fromkeys(digest(line.strip()) for line in lines if line.strip())
    new = len(current.keys() - seen)
    if not new:
        return 0, seen
    earlier = [one for one in seen if one not in current]
    return new, (*earlier[-IDS_REMEMBERED:], *current)


def removed_items(before: Mapping[str, bool], after: Mapping[str, bool]) -> list[str]:
    """Return the open items of a checklist that are gone. One that a new item closely resembles was only reworded."""
    gone = [text for text, is_ticked in before.items() if not is_ticked and text not in after]
    if not gone:
        return []
    from difflib import get_close_matches

    new = [text for text in after if text not in before]
    removed = []
    for text in gone:
        heirs = [other for other in new if text in other] or get_close_matches(text, new[:_MOST_COMPARED], 1, 0.8)
        if heirs:
            new.remove(heirs[0])
        else:
            removed.append(text)
    return removed
