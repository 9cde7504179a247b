"""Has anything changed, and what? Judged on the watched output, less its volatile parts."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator

from payloadlint.config.settings import volatile_pattern
from payloadlint.loop.policy import Readings
from payloadlint.panes.report import without_rotation
from payloadlint.payload.model import Payload
from payloadlint.prompt.output import Output
from payloadlint.text.cleaning import clean, excerpt

_TEXT = "(the payload's text)"
_DIFF_LINES = 20
_DIFF_WIDTH = 300


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


class Comparison:
    def __init__(self, payload: Payload, outputs: list[Output]) -> None:
        self._keys = {entry for entry in payload.settings.volatile if not volatile_pattern(entry)}
        self._patterns = [pattern for entry in payload.settings.volatile if (pattern := volatile_pattern(entry))]
        self.snapshot = {_TEXT: digest(payload.source.text)}
        self._news: dict[str, str] = {}
        repeats: Counter[str] = Counter()
        for output in outputs:
            if not output.query.options.watch:
                continue
            name = output.query.options.name or excerpt(output.query.command, 100)
            repeats[name] += 1
            name += f" ({repeats[name]})" * (repeats[name] > 1)
            # The wording of an error varies; that it failed is the fact.
            steady = "(failed)" if output.failed else self._steady(output.text)
            if output.failed or not output.since_last:
                self.snapshot[name] = steady
            elif not _is_nothing(steady):
                self._news[name] = steady
        queues = [output for output in outputs if output.query.options.queue]
        empty = bool(queues) and all(not (queue.failed or queue.cut) and _is_nothing(queue.text) for queue in queues)
        self.readings = Readings(
            digest(json.dumps(self.snapshot)), digest(json.dumps(self._news)) if self._news else "", empty
        )

    def _steady(self, text: str) -> str:
        """JSON becomes a line an item with its keys sorted, which also makes the diff readable."""
        text = without_rotation(text)
        plain = text
        for pattern in self._patterns:
            plain = re.sub(pattern, "", plain, flags=re.MULTILINE)
        documents = _json_documents(plain)
        try:
            if documents is not None:
                plain = "\n".join(line for document in documents for line in _item_lines(self._without_keys(document)))
            elif self._keys and plain != text:
                # A pattern has cut into the JSON, so the keys can only be found as text.
                names = "|".join(re.escape(json.dumps(key)) for key in self._keys)
                plain = re.sub(rf"""(?:{names})\s*:\s*(?:"(?:[^"\\]|\\.)*+"|[\w.+-]+)""", "", plain)
        except RecursionError:
            pass
        # Parsing undoes JSON's escapes, which may have hidden a control code or a secret.
        return clean(plain)

    def _without_keys(self, value: object) -> object:
        if isinstance(value, dict):
            return {key: self._without_keys(item) for key, item in value.items() if key not in self._keys}
        return [self._without_keys(item) for item in value] if isinstance(value, list) else value

    def since(self, before: dict[str, str] | None) -> str | None:
        """A short diff; None if there is nothing to compare with."""
        if before is None:
            return None
        lines = ["the payload's own text changed"] if before.get(_TEXT) != self.snapshot[_TEXT] else []
        for name, text in self.snapshot.items():
            if name != _TEXT and text != before.get(name):
                lines += [
                    f"{name}:",
                    *(_changed_lines(before.get(name, ""), text) or ["(only the order or spacing changed)"]),
                ]
        lines += [f"{name}: new output, shown above" for name in self._news]
        if len(lines) > _DIFF_LINES:
            lines[_DIFF_LINES:] = [f"… and {len(lines) - _DIFF_LINES} more lines"]
        return "\n".join(line if len(line) <= _DIFF_WIDTH else line[:_DIFF_WIDTH] + "…" for line in lines)


def progress_ids(text: str) -> set[bytes]:
    """One id a line, or the items of a JSON list."""
    documents = _json_documents(text) if text.lstrip().startswith("[") else None
    lines = (
        text.split("\n") if documents is None else [line for document in documents for line in _item_lines(document)]
    )
    return {bytes.fromhex(digest(line.strip())) for line in lines if line.strip()}


def _is_nothing(text: str) -> bool:
    return not "".join(text.split()).replace("[]", "")


def _json_documents(text: str) -> list[object] | None:
    """The arrays or objects that make up the whole text, as jq and paged APIs print them."""
    documents = []
    decoder, blank = json.JSONDecoder(), re.compile(r"\s*")
    position = len(text) - len(text.lstrip())
    while position < len(text):
        if text[position] not in "[{":
            return None
        try:
            document, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            return None
        documents.append(document)
        position += len(blank.findall(text, position, position + 256)[0])
    return documents or None


def _item_lines(document: object) -> Iterator[str]:
    if isinstance(document, dict) and any(isinstance(value, list) and value for value in document.values()):
        for key in sorted(document):
            yield from (f"{json.dumps(key)}: {line}" for line in list(_item_lines(document[key])) or ["[]"])
        return
    for item in document if isinstance(document, list) else [document]:
        yield json.dumps(item, sort_keys=True, ensure_ascii=False)


def _changed_lines(before: str, after: str) -> list[str]:
    """By counting, since a real diff can take quadratic time on output that we do not control."""
    old, new = Counter(before.splitlines()), Counter(after.splitlines())
    removed, added = list((old - new).elements()), list((new - old).elements())
    half = _DIFF_LINES // 2 - 1
    hidden = [f"… and {len(removed) - half} more removed"] if len(removed) > half and added else []
    return [f"- {line}" for line in (removed[:half] if hidden else removed)] + hidden + [f"+ {line}" for line in added]
