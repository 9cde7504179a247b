"""Queries with `batch=`: handing the agent a few items at a time, until each has been handled once.

A failed tick halves the batch, so that an item which crashes the agent ends up alone. It is then tried in turn with
other items, since only their success tells a bad item from an outage.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from payloadlint.loop.change.digests import digest, sealed
from payloadlint.prompt.query_output import Output
from payloadlint.store.schema import BatchItem, Fields, ItemTrouble, Memory
from payloadlint.text.cleaning import clean

HANDLED_REMEMBERED = 10_000  # besides those that are still listed
_STRIKES_TO_SET_ASIDE = 2
_NO_TROUBLE = ItemTrouble()


class _ListedItem(NamedTuple):
    id: str
    key: str
    output: int  # the index of the query that lists it


class Batch(NamedTuple):
    """The items that one tick takes, from all of its batch queries."""

    outputs: tuple[Output, ...]  # a batch query's text holds only the taken items, and its items are all that wait
    taken: tuple[BatchItem, ...]
    listed: frozenset[str] | None  # None if a batch query failed, so that no item is known to be gone
    set_aside: tuple[BatchItem, ...]
    unfinished: tuple[Output, ...]  # the queries that must list some of their items again


def choose_batch(outputs: Sequence[Output], memory: Memory, set_aside: Sequence[BatchItem], max_bytes: int) -> Batch:
    handled = set(memory.handled)
    listed = list(_listed_items(outputs))
    unhandled = [item for item in listed if item.id not in handled]
    aside_ids = {item.id for item in set_aside}
    aside_ids |= {item for item, trouble in memory.troubles.items() if trouble.strikes >= _STRIKES_TO_SET_ASIDE}
    waiting = [item for item in unhandled if item.id not in aside_ids]
    chosen = _choose(waiting, outputs, memory)

    shown, taken, unfinished = list(outputs), [], []
    for index, output in enumerate(outputs):
        if output.query.options.batch and output.items is not None:
            own = [item for item in chosen if item.output == index]
            text, count, is_cut = _as_text(output, own, output.query.options.max_bytes or max_bytes)
            items: dict[str, Fields] = {item.key: {} for item in waiting if item.output == index}
            shown[index] = output._replace(
                text=text, unmasked=text, cut=is_cut, items=items, waiting=len(items) - count
            )
            taken += [BatchItem(item.id, sealed(item.key)) for item in own[:count]]
            if sum(item.output == index for item in unhandled) > count:
                unfinished.append(output)

    has_failed = any(output.query.options.batch and output.failed for output in outputs)
    aside = {item.id: BatchItem(item.id, sealed(item.key)) for item in unhandled if item.id in aside_ids}
    aside |= {item.id: item for item in set_aside if has_failed or item.id in aside}
    ids = None if has_failed else frozenset(item.id for item in listed)
    return Batch(tuple(shown), tuple(taken), ids, tuple(aside.values()), tuple(unfinished))


def _listed_items(outputs: Sequence[Output]) -> Iterator[_ListedItem]:
    """An item belongs to its query's name, or else to its key's, so that editing the command repeats no work."""
    repeats: Counter[str] = Counter()
    for index, output in enumerate(outputs):
        options = output.query.options
        if options.batch:
            owner = options.name or f"key={options.key}"
            repeats[owner] += 1
            for key in output.items or {}:
                yield _ListedItem(digest(f"{owner}\0{repeats[owner]}\0{key}")[:20], key, index)


def _choose(waiting: list[_ListedItem], outputs: Sequence[Output], memory: Memory) -> list[_ListedItem]:
    def failures(item: _ListedItem) -> int:
        return memory.troubles.get(item.id, _NO_TROUBLE).failures

    def size(item: _ListedItem) -> int:
        return max(1, (outputs[item.output].query.options.batch or 1) >> failures(item))

    if any(map(failures, waiting)):
        others = [item for item in waiting if item.id != memory.failed_alone]
        first = min(others or waiting, key=failures) if memory.failed_alone else max(waiting, key=failures)
        waiting = [one for one in others or waiting if (one.output, failures(one)) == (first.output, failures(first))]
        if failures(first):  # the batch that failed may not have been full
            waiting = waiting[: (len(waiting) + 1) // 2]
    chosen = []
    counts: Counter[int] = Counter()
    for item in waiting:
        counts[item.output] += 1
        if counts[item.output] <= size(item):
            chosen.append(item)
    return chosen


def _as_text(output: Output, items: list[_ListedItem], max_bytes: int) -> tuple[str, int, bool]:
    """Return the items as JSON lines, how many of them fit, and whether the only one that is shown had to be cut."""
    lines: list[bytes] = []
    room = max_bytes + 1
    for item in items:
        line = clean(json.dumps((output.items or {})[item.key], ensure_ascii=False)).encode()
        room -= len(line) + 1
        if room < 0 and not lines:
            return line[:max_bytes].decode(errors="ignore"), 1, True
        if room < 0:
            break
        lines.append(line)
    return b"\n".join(lines).decode(), len(lines), False


def without_gone_items(memory: Memory, batch: Batch) -> Memory:
    """Drop the evidence against items that are set aside, or are no longer listed."""
    aside = {item.id for item in batch.set_aside}
    troubles = {
        item: trouble
        for item, trouble in memory.troubles.items()
        if item not in aside and (batch.listed is None or item in batch.listed)
    }
    return memory._replace(troubles=troubles)


def after_failure(memory: Memory, batch: Batch) -> Memory:
    """Return the memory for the case that the tick with this batch fails."""
    taken = [item.id for item in batch.taken]
    is_alone = len(taken) == 1
    # A failure without an item is a sign that the item is not the cause.
    troubles = {item: trouble._replace(others_worked=False) for item, trouble in memory.troubles.items()}
    for item in taken:
        before = memory.troubles.get(item, _NO_TROUBLE)
        troubles[item] = ItemTrouble(
            before.failures + 1,
            failed_alone=before.failed_alone or is_alone,
            others_worked=before.others_worked and not is_alone,
            strikes=before.strikes + (is_alone and before.others_worked),
        )
    return memory._replace(troubles=troubles, failed_alone=taken[0] if is_alone else "")


def after_success(memory: Memory, batch: Batch) -> Memory:
    """Return the memory for the case that the tick with this batch completes."""
    taken = [item.id for item in batch.taken]
    if not taken:
        return memory
    # An item that failed alone and now works shows that there was an outage, which says nothing against the others.
    was_outage = any(memory.troubles.get(item, _NO_TROUBLE).failed_alone for item in taken)
    troubles = {
        item: trouble._replace(others_worked=True)
        for item, trouble in memory.troubles.items()
        if item not in taken and (trouble.strikes or not was_outage)
    }
    gone = [item for item in memory.handled if batch.listed is not None and item not in batch.listed]
    forgotten = set(gone[:-HANDLED_REMEMBERED])
    handled = (*(item for item in memory.handled if item not in forgotten), *taken)
    return memory._replace(handled=handled, troubles=troubles, failed_alone="")
