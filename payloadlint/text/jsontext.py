"""Reads JSON: whole files, and the streams of documents that jq and paged APIs print."""

import json
import re
from typing import Any

from payloadlint.text.source import Source

_BLANK = re.compile(r"[\s\ufeff]*")


def load_json(source: Source) -> object:
    """Parse a JSON file. An error names its line and column."""
    try:
        return json.loads(source.text, parse_int=lambda digits: int(digits[:4000]))  # `int` refuses more
    except json.JSONDecodeError as error:
        raise source.syntax_error(error.pos, f"invalid JSON: {error.msg.removesuffix(' at')}") from None
    except RecursionError:
        raise source.error(0, "invalid JSON: nested too deeply") from None


def json_documents(text: str, decoder: json.JSONDecoder | None = None) -> list[Any] | None:
    """Parse the arrays or objects that make up the whole text. Return None if it is anything else."""
    documents = []
    decoder = decoder or json.JSONDecoder()
    position = 0
    while (blank := _BLANK.match(text, position)) and (position := blank.end()) < len(text):
        if text[position] not in "[{":
            return None
        try:
            document, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            return None
        documents.append(document)
    return documents


def json_objects(text: str, decoder: json.JSONDecoder | None = None) -> list[dict[str, Any]] | None:
    """Parse the objects in one or more JSON arrays, or in JSON Lines. Return None if there is anything else."""
    documents = json_documents(text, decoder)
    if documents is None:
        return None
    found = [one for document in documents for one in (document if isinstance(document, list) else [document])]
    return found if all(isinstance(one, dict) for one in found) else None


def as_text(value: object) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
