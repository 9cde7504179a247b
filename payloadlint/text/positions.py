"""Where a value is written in TOML, which the standard parser does not say."""

import tomllib
from collections.abc import Iterator

from tree_sitter import Language, Node, Parser

from payloadlint.text.source import Span


def _tree(grammar: object, text: str) -> Node:
    # One byte for each character keeps tree-sitter's offsets equal to ours.
    return Parser(Language(grammar)).parse(text.encode("ascii", "replace") + b"\n").root_node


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
