"""The snapshot of a tick's outputs that the next tick is compared with. It is taken before masking."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from payloadlint.config.settings import Settings, volatile_pattern
from payloadlint.loop.change.digests import digest, sealed
from payloadlint.loop.change.items import Followed, follow
from payloadlint.prompt.query_output import Output
from payloadlint.store.schema import Fields
from payloadlint.text.cleaning import excerpt, plain
from payloadlint.text.jsontext import as_text, json_documents

TEXT = "(the payload's text)"
FAILED = "(failed)"  # the wording of an error varies; that it failed is the fact


class Watched(NamedTuple):
    """What counts of a tick's outputs, by each query's name. It holds no secret."""

    snapshot: dict[str, str]
    items: dict[str, Followed]
    news: list[str]  # the queries that ask only for what is new, and found some
    batched: list[str]  # the queries with `batch=`, whose items are those that wait

    def compared_items(self) -> dict[str, dict[str, Fields]]:
        """Return the fields of the items whose arrival, change or leaving is change."""
        return {
            name: {key: fields for key, (_, fields) in items.items()}
            for name, items in self.items.items()
            if name not in self.batched
        }


class Volatile:
    """Takes out of an output the parts that are no change: those that settings name, or that a query declares."""

    def __init__(self, settings: Settings, asides: Sequence[Any] = ()) -> None:
        self._keys = {rule for rule in settings.volatile if not volatile_pattern(rule)}
        self._patterns = [pattern for rule in settings.volatile if (pattern := volatile_pattern(rule))]
        self._lines = {aside for aside in asides if isinstance(aside, str)}
        self._objects = [aside for aside in asides if isinstance(aside, dict)]

    def steady_text(self, text: str) -> str:
        """Return the text without them. JSON becomes a line for each element, which makes its diff readable."""
        if self._lines:
            text = "\n".join(line for line in text.split("\n") if line not in self._lines)
        steady = self._without_patterns(text)
        try:
            if documents := json_documents(steady):
                steady = "\n".join(line for document in documents for line in json_lines(self._pruned(document)))
            elif self._keys and steady != text:
                # A pattern has cut into the JSON, so the keys can only be found as text.
                names = "|".join(re.escape(json.dumps(key)) for key in self._keys)
                steady = re.sub(rf"""(?:{names})\s*:\s*(?:"(?:[^"\\]|\\.)*+"|[\w.+-]+)""", "", steady)
        except RecursionError:
            pass
        return plain(steady)  # parsing undoes JSON's escapes, which may have hidden a control code

    def steady_fields(self, fields: Fields) -> Fields:
        if self._keys or self._objects:
            fields = self._pruned(fields)
        if self._patterns:
            fields = {name: self._without_patterns(as_text(value)) for name, value in fields.items()}
        return fields

    def _without_patterns(self, text: str) -> str:
        for pattern in self._patterns:
            text = re.sub(pattern, "", text, flags=re.MULTILINE)
        return text

    def _pruned(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._pruned(inner) for inner in value if inner not in self._objects]
        if not isinstance(value, dict):
            return value
        return {
            key: self._pruned(inner)
            for key, inner in value.items()
            if key not in self._keys and {key: inner} not in self._objects
        }


def take_snapshot(
    text: str,
    outputs: Sequence[Output],
    volatile: Volatile,
    transient: Mapping[str, tuple[str, ...]],
    before: Mapping[str, Followed],
    now: float,
) -> Watched:
    watched = Watched({TEXT: digest(text)}, {}, [], [])
    for name, output in _named(outputs):
        answer = _remarks(output)
        if output.query.options.batch:
            watched.batched.append(name)
        if output.failed:
            watched.snapshot[name] = FAILED
            if name in before:  # unknown is not gone
                watched.items[name] = before[name]
        elif output.since_last and not output.query.options.batch:
            if not is_nothing(volatile.steady_text(output.unmasked)):
                watched.news.append(name)
            if answer:
                watched.snapshot[name] = answer.strip()
        elif output.items is not None:
            items = {key: volatile.steady_fields(fields) for key, fields in output.items.items()}
            watched.items[name] = follow(before.get(name, {}), items, transient, now)
            watched.snapshot[name] = answer.strip()
        else:
            steady = volatile.steady_text(output.unmasked)
            watched.snapshot[name] = sealed((steady + answer).lstrip("\n") if answer else steady)
    return watched


def _remarks(output: Output) -> str:
    """What counts as change besides the text. That there is stderr does, and its words do not."""
    remarks = ""
    if output.status:
        remarks += f"\n(exit status {output.status})"
    if output.stderr:
        remarks += "\n(wrote to stderr)"
    if output.whole_digest and not output.since_last:
        remarks += f"\n(cut; the whole output has the checksum {output.whole_digest[:12]})"
    return remarks


def _named(outputs: Sequence[Output]) -> Iterator[tuple[str, Output]]:
    repeats: Counter[str] = Counter()
    for output in outputs:
        if output.query.options.watch:
            name = output.query.options.name or excerpt(output.query.command, 100)
            repeats[name] += 1
            yield (f"{name} ({repeats[name]})" if repeats[name] > 1 else name), output


def are_queues_empty(outputs: Sequence[Output]) -> bool:
    return _are_queues_silent(outputs) and not doubt_about_queues(outputs)


def doubt_about_queues(outputs: Sequence[Output]) -> str:
    """Why queues that printed nothing are still not taken for empty; "" if there is no such reason."""
    if not _are_queues_silent(outputs):
        return ""
    for output in outputs:
        if output.query.options.queue and (output.status or output.stderr):
            name = output.query.options.name or excerpt(output.command, 40)
            sign = f"wrote to stderr: {excerpt(output.stderr[-200:], 200)}"
            if output.status:
                sign = f"showed exit status {output.status}"
            return f"the queue `{name}` is not known to be empty, since it {sign}"
    return ""


def _are_queues_silent(outputs: Sequence[Output]) -> bool:
    queues = [output for output in outputs if output.query.options.queue]
    return bool(queues) and all(
        not (queue.failed or queue.cut or queue.waiting) and is_nothing(queue.text) for queue in queues
    )


def is_nothing(text: str) -> bool:
    return re.fullmatch(r"\s*+(?:\[\s*+\]\s*+)*+", text) is not None


def json_lines(document: object) -> Iterator[str]:
    if isinstance(document, dict) and any(isinstance(value, list) and value for value in document.values()):
        for key in sorted(document):
            yield from (f"{json.dumps(key)}: {line}" for line in list(json_lines(document[key])) or ["[]"])
        return
    for element in document if isinstance(document, list) else [document]:
        yield json.dumps(element, sort_keys=True, ensure_ascii=False)
