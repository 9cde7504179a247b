"""`as=table`: flat JSON objects as a header and a row each, with nothing lost."""

import json
import re

from payloadlint.text.jsontext import json_objects
from payloadlint.text.masking import mask

# A string stays bare unless it could be taken for another value, for no value, or for more than one cell.
_AMBIGUOUS = re.compile(r'(?s)|true|false|null|NaN|-?Infinity|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|[ "].*|.* ')


class _Number(str):
    """A JSON number kept as it was written, since a float would round it."""


def as_table(text: str) -> str:
    """Write flat JSON objects as a table, and return any other text as it is."""
    rows = json_objects(text, json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number))
    if not rows or not all(rows) or any(isinstance(value, list | dict) for row in rows for value in row.values()):
        return text
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [map(_cell, names), *([_cell(row[name]) if name in row else "" for name in names] for row in rows)]
    return mask("\n".join(map("\t".join, lines)))  # JSON's escapes may have hidden a secret


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, _Number) or (value.isprintable() and not _AMBIGUOUS.fullmatch(value)):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return quoted if quoted.isprintable() else json.dumps(value)
