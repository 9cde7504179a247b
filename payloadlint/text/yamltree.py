"""YAML as a tree of text with positions. Nothing is constructed, so `no`, `010` and `1.10` stay as written."""

from typing import NamedTuple

import yaml

from payloadlint.text.source import Source, Span

MAX_DEPTH = 64
MAX_NODES = 200_000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Node(NamedTuple):
    value: "str | list[Node] | dict[str, Node]"
    span: Span
    style: str = ""  # a scalar's quote or block indicator
    tag: str | None = None
    size: int = 1  # the number of nodes, were every alias expanded

    def get(self, *keys: str) -> "Node | None":
        node: Node | None = self
        for key in keys:
            node = node.value.get(key) if node and isinstance(node.value, dict) else None
        return node

    def children(self, *keys: str) -> "list[Node]":
        """List the items or values of the node that these keys lead to. A scalar or a missing node has none."""
        node = self.get(*keys)
        if node is None or isinstance(node.value, str):
            return []
        return list(node.value.values()) if isinstance(node.value, dict) else node.value


def load_yaml(source: Source, span: Span, unique_keys: bool = False, text: str = "") -> Node:
    """Parse the first YAML document in a span of `source`, or of a corrected `text` with the same offsets."""
    text = (text or source.text)[span.start : span.end]
    try:
        return _build(source, text, span, unique_keys)
    except yaml.MarkedYAMLError as error:
        offset = span.start + (error.problem_mark.index if error.problem_mark else 0)
        raise source.syntax_error(min(offset, span.end), f"invalid YAML: {error.problem}") from None
    except (yaml.YAMLError, UnicodeError):
        index = next((i for i, char in enumerate(text) if not char.isprintable() and not char.isspace()), 0)
        raise source.error(span.start + index, "invalid YAML: a character that YAML does not allow") from None


def _build(source: Source, text: str, span: Span, unique_keys: bool) -> Node:
    anchors: dict[str | None, Node] = {}
    open_nodes: list[tuple[yaml.CollectionStartEvent, int, list[Node]]] = []
    for event in yaml.parse(text, _LOADER):
        assert event.start_mark and event.end_mark
        here = Span(span.start + event.start_mark.index, span.start + event.end_mark.index)
        if isinstance(event, yaml.CollectionStartEvent):
            if len(open_nodes) == MAX_DEPTH:
                raise source.error(here.start, f"nested more than {MAX_DEPTH} levels deep")
            open_nodes.append((event, here.start, []))
            continue
        if isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = Node(event.value, here, event.style or "", event.tag)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise source.error(here.start, f"invalid YAML: undefined alias `{event.anchor}`")
            node = anchors[event.anchor]
        elif isinstance(event, yaml.CollectionEndEvent):
            opening, start, items = open_nodes.pop()
            size = 1 + sum(item.size for item in items)
            if size > MAX_NODES:
                raise source.error(start, f"more than {MAX_NODES} YAML nodes once aliases are expanded")
            value = _mapping(source, items, unique_keys) if isinstance(opening, yaml.MappingStartEvent) else items
            node = anchors[opening.anchor] = Node(value, Span(start, here.end), size=size)
        else:
            continue
        if not open_nodes:
            return node
        open_nodes[-1][2].append(node)
    return Node("", Span(span.start, span.start))


def _mapping(source: Source, items: list[Node], unique_keys: bool) -> dict[str, Node]:
    merged: dict[str, Node] = {}
    own: dict[str, Node] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.value, str):
            if unique_keys:
                raise source.error(key.span.start, "a key must be text; quote a value that starts with {")
        elif key.value == "<<" and isinstance(value.value, dict):
            merged |= value.value
        elif unique_keys and key.value in own:
            raise source.error(key.span.start, f"`{key.value}` is set twice")
        else:
            own[key.value] = value
    return merged | own
