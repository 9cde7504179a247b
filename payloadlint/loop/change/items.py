"""Items: the JSON objects of a query with `key=`, each followed from tick to tick."""

import json
from collections.abc import Mapping

from payloadlint.loop.change.digests import sealed
from payloadlint.store.schema import Fields
from payloadlint.text.cleaning import excerpt, plain
from payloadlint.text.jsontext import as_text, json_objects
from payloadlint.text.masking import mask

Followed = Mapping[str, tuple[float, Fields]]  # each item's watched fields, and since when it has had them
ItemsByQuery = Mapping[str, Mapping[str, Fields]]


class BadItems(Exception):
    pass


def read_items(text: str, key: str) -> dict[str, Fields]:
    objects = json_objects(text)
    if objects is None:
        raise BadItems(f"key={key} needs JSON objects, in an array or one a line, and got `{excerpt(text)}`")
    items: dict[str, Fields] = {}
    for number, fields in enumerate(objects, 1):
        if fields.get(key) in (None, ""):
            found = "it is empty" if key in fields else f"it has {excerpt(', '.join(fields)) or 'nothing'}"
            raise BadItems(f"item {number} is missing its key `{key}`; {found}")
        if (name := as_text(fields[key])) in items:
            raise BadItems(f"the key `{key}` is repeated: two items have `{excerpt(name)}`")
        items[name] = fields
    return items


def follow(
    before: Followed, items: Mapping[str, Fields], transient: Mapping[str, tuple[str, ...]], now: float
) -> Followed:
    followed = {}
    for key, fields in _without_secrets(items).items():
        since, last = before.get(key, (now, {}))
        for name, values in transient.items():
            if name in fields and name in last and as_text(fields[name]) in values:
                fields = {**fields, name: last[name]}
        followed[key] = (since if fields == last else now, fields)
    return followed


def _without_secrets(items: Mapping[str, Fields]) -> Mapping[str, Fields]:
    whole = json.dumps(items, ensure_ascii=False)
    if mask(whole) == whole and "NaN" not in whole:  # the usual case, and far quicker than a value at a time
        return items
    return {
        sealed(key): {sealed(name): _comparable(value) for name, value in fields.items()}
        for key, fields in items.items()
    }


def _comparable(value: object) -> object:
    """Return a form of the value that can be stored, and that equals itself afterwards, as NaN does not."""
    text = plain(as_text(value))
    is_fit = mask(text) == text and "NaN" not in text
    return value if is_fit else sealed(text)


def have_only_arrived(before: ItemsByQuery, after: ItemsByQuery, transient: Mapping[str, tuple[str, ...]]) -> bool:
    """Whether items are new and no other has changed. A new item's first steady value is part of its arrival."""
    for query, items in before.items():
        for key, fields in items.items():
            now = after.get(query, {}).get(key)
            unsettled = {name for name, values in transient.items() if as_text(fields.get(name)) in values}
            if now is None or any(fields.get(name) != now.get(name) for name in {*fields, *now} - unsettled):
                return False
    return before != after
