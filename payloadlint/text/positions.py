"""Where a value is written in JSON or TOML, which the standard parsers do not say."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tree_sitter import Language, Node, Parser

from payloadlint.text.source import Span


def _tree(grammar: object, text: str) -> Node:
    # One byte for each character keeps tree-sitter's offsets equal to ours.
    return Parser(Language(grammar)).parse(text.encode("ascii", "replace") + b"\n").root_node


class JsonPositions:
    def __init__(self, text: str) -> None:
        import tree_sitter_json

        self._text = text
        self._root = _tree(tree_sitter_json.language(), text).named_children[0]
        self._members = lru_cache(maxsize=8)(self._read_members)

    def string(self, keys: Sequence[str | int]) -> Span:
        """Return the span between the quotes of the string that these keys lead to."""
        node = self._root
        for key in keys:
            node = self._members(node).get(key, node)
        return Span(node.start_byte + 1, node.end_byte - 1)

    def _read_members(self, node: Node) -> dict[str | int, Node]:
        if node.type == "array":
            return dict(enumerate(node.named_children))
        pairs = (pair.named_children for pair in node.named_children if pair.type == "pair")
        return {json.loads(self._text[key.start_byte : key.end_byte]): value for key, *_, value in pairs}


def toml_values(text: str) -> Iterator[tuple[tuple[str, ...], Span]]:
    """Yield the full name and the span of each table header and each value in a valid TOML document."""
    import tree_sitter_toml

    def walk(parent: Node, table: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Span]]:
        for node in parent.named_children:
            if node.type in ("pair", "table", "table_array_element"):
                key, *rest = node.named_children
                name = (*table, *_key_parts(text[key.start_byte : key.end_byte]))
                value = rest[0] if node.type == "pair" else key
                yield name, Span(value.start_byte, value.end_byte)
                yield from walk(value if node.type == "pair" else node, name)

    return walk(_tree(tree_sitter_toml.language(), text), ())


def _key_parts(key: str) -> Iterator[str]:
    level = tomllib.loads(f"{key} = {{}}")
    while level:
        ((name, level),) = level.items()
        yield name
