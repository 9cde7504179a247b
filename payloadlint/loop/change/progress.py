"""Progress: an id that the loop has never seen."""

from payloadlint.loop.change.digests import digest
from payloadlint.loop.change.snapshots import json_lines
from payloadlint.text.jsontext import json_documents

IDS_REMEMBERED = 10_000  # besides those that the command still prints


def take_in(seen: tuple[str, ...], printed: str) -> tuple[int, tuple[str, ...]]:
    """How many of the printed ids are new, and the ids seen from now on."""
    documents = json_documents(printed) if printed.lstrip().startswith("[") else None
    lines = [line for document in documents for line in json_lines(document)] if documents else printed.split("\n")
    current = dict.fromkeys(digest(line.strip()) for line in lines if line.strip())
    new = len(current.keys() - seen)
    if not new:
        return 0, seen
    earlier = [one for one in seen if one not in current]
    return new, (*earlier[-IDS_REMEMBERED:], *current)
