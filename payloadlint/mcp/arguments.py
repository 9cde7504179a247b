"""Command-line words as a tool's arguments, typed by its JSON Schema."""

import contextlib
import json
import math
import re
from collections.abc import Sequence
from typing import Any

from payloadlint.errors import InputError, unknown_name

Schema = dict[str, Any]
_TYPES: dict[str, tuple[type, ...]] = {
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
_MAX_DEPTH = 8


def arguments_for(tool: str, schema: Schema, words: Sequence[str]) -> dict[str, Any]:
    """Turn words into a tool's arguments. `name=value` sets a parameter; a bare value fills the next required one."""
    parameters: Schema = schema.get("properties") or {}
    required: list[str] = schema.get("required") or []
    given: dict[str, list[str]] = {}
    bare = []
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or not (name in parameters or re.fullmatch(r"[A-Za-z_][\w-]*", name)):
            bare.append(word)
        elif name in parameters or name in required or (not parameters and schema.get("additionalProperties")):
            given.setdefault(name, []).append(value)
        else:
            fault = unknown_name("parameter", name, parameters) if parameters else "it has no parameters"
            raise InputError(f"{tool}: {fault}")
    unnamed = [name for name in required if name not in given]
    usage = f"usage: {signature(tool, schema)}"
    if len(bare) > len(unnamed):
        raise InputError(f"{tool}: no required parameter is left for `{bare[len(unnamed)][:80]}`; {usage}")
    if len(bare) < len(unnamed):
        raise InputError(f"{tool}: no value for `{unnamed[len(bare)]}`; {usage}")
    given |= {name: [value] for name, value in zip(unnamed, bare, strict=True)}
    arguments = {}
    for name, texts in given.items():
        try:
            arguments[name] = _typed(texts, parameters.get(name, {}), schema)
        except ValueError as error:
            raise InputError(f"{tool}: bad value for `{name}`: {error}") from None
    return arguments


def signature(tool: str, schema: Schema) -> str:
    required = schema.get("required") or []
    optional = [f"[{name}=]" for name in schema.get("properties") or {} if name not in required]
    return " ".join([tool, *(name.upper() for name in required), *optional])


def _typed(texts: Sequence[str], schema: object, root: Schema) -> Any:
    """Convert a parameter's text to its schema's type. A list is given as JSON, or by repeating the parameter."""
    choices = _choices(schema, root, 0)
    kinds = [kind for choice in choices for kind in _kinds(choice)]
    if len(texts) == 1:
        text = texts[0]
        strings = [choice for choice in choices if "string" in _kinds(choice)]
        if any(text in choice.get("enum", [text]) for choice in strings):
            return text
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(text)
            finite = not isinstance(value, float) or math.isfinite(value)
            if finite and (not kinds or any(type(value) in _TYPES.get(kind, ()) for kind in kinds)):
                return value
        if strings:
            raise ValueError(unknown_name("value", text, [str(one) for choice in strings for one in choice["enum"]]))
        if not kinds:
            return text
    if array := next((choice for choice in choices if "array" in _kinds(choice)), None):
        items = array.get("items", {})
        if not any("array" in _kinds(choice) for choice in _choices(items, root, 0)):
            return [_typed([text], items, root) for text in texts]
    if len(texts) > 1:
        raise ValueError("it is given twice")
    expected = " or ".join(dict.fromkeys(kinds)).replace("boolean", "true or false")
    raise ValueError(f"expected {expected}, not `{texts[0][:80]}`")


def _choices(schema: object, root: Schema, depth: int) -> list[Schema]:
    """List the plain schemas that a value may follow, looking through `$ref` and unions."""
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return []
    if str(schema.get("$ref")).startswith("#/"):
        target: Any = root
        for key in schema["$ref"].split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return _choices(target, root, depth + 1)
    branches = [branch for key in ("anyOf", "oneOf", "allOf") for branch in schema.get(key) or ()]
    return [schema, *(choice for branch in branches for choice in _choices(branch, root, depth + 1))]


def _kinds(schema: Schema) -> list[str]:
    kinds = schema.get("type", [])
    return [kinds] if isinstance(kinds, str) else list(kinds)
