"""A script as a list of its commands, each with its place in the control flow."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from itertools import pairwise
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from payloadlint.shell.placeholders import mask_placeholders
from payloadlint.text.source import Span

MAX_NESTING = 60
_CHAINS = {"list", "pipeline", "redirected_statement", "negated_command"}
_COMPOUNDS = {
    *("for_statement", "c_style_for_statement", "while_statement", "if_statement", "case_statement"),
    *("subshell", "compound_statement"),
}
_STATEMENTS = {*_CHAINS, *_COMPOUNDS, "command", "test_command", "variable_assignment", "declaration_command"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_OPERATORS = {"|", "|&", "&&", "||", "!"}


class Word(NamedTuple):
    text: str  # with quotes and escapes removed
    start: int
    end: int


class Flow(NamedTuple):
    """What becomes of a command's exit status."""

    tested: bool = False  # by `if`, `while` or `!`
    rescued: bool = False  # by a later `||`
    before_and: bool = False
    substituted: bool = False
    in_function: bool = False


class Stage(NamedTuple):
    """One stage of a pipeline: a simple command, or a compound one with no words."""

    node_type: str
    span: Span
    words: tuple[Word, ...]
    writes: tuple[Word, ...]  # the targets of `>` and `>>`
    flow: Flow
    joiner: Word | None  # the `&&`, `||` or `|` before it
    piped: bool  # its output goes to another stage

    @property
    def compound(self) -> bool:
        return self.node_type in _COMPOUNDS


class Script(NamedTuple):
    text: str
    root: Node
    stages: tuple[Stage, ...]  # in written order; a compound stage comes before those inside it
    functions: frozenset[str]
    error: Span | None


@lru_cache(maxsize=256)
def parse_script(text: str) -> Script:
    # One byte for each character keeps tree-sitter's offsets equal to ours.
    masked = bytearray(mask_placeholders(text).encode("ascii", "replace") + b"\n")
    if not text.isascii():
        for index, char in enumerate(text):
            if char > "\x7f":
                masked[index] = ord("_")
    walker = _Walker(text, bytes(masked))
    if walker.swallowed_newlines:
        # After a three-stage pipeline the grammar can read the next line as more arguments.
        for offset in walker.swallowed_newlines:
            masked[offset] = ord(";")
        walker = _Walker(text, bytes(masked))
    stages = tuple(sorted(walker.stages, key=lambda stage: stage.span.start))
    return Script(text, walker.root, stages, frozenset(walker.functions), walker.error)


@cache
def _parser() -> tree_sitter.Parser:
    # The grammar's package imports tempfile and shutil, a twentieth of a check's time, so its binding is loaded alone.
    package = find_spec("tree_sitter_bash")
    binding = package and PathFinder.find_spec("tree_sitter_bash._binding", package.submodule_search_locations)
    grammar = module_from_spec(binding) if binding else import_module("tree_sitter_bash")
    return tree_sitter.Parser(tree_sitter.Language(grammar.language()))


def unquote(raw: str) -> str:
    if "'" not in raw and '"' not in raw and "\\" not in raw:
        return raw
    return re.sub(r"""(?s)\$?'([^']*)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", _unquoted_part, raw)


def _unquoted_part(match: re.Match[str]) -> str:
    if match[2] is not None:
        return re.sub(r'\\(["\\$`])', r"\1", match[2])
    return match[1] or (match[3] or "").strip("\n")


class _Walker:
    def __init__(self, text: str, masked: bytes) -> None:
        self.text = text
        self.root = _parser().parse(masked).root_node
        self.stages: list[Stage] = []
        self.functions: set[str] = set()
        self.swallowed_newlines: list[int] = []
        self.error = self._first_error() if self.root.has_error else None
        self._descend(self.root, Flow(), 0)

    def _span(self, node: Node) -> Span:
        return Span(min(node.start_byte, len(self.text)), min(node.end_byte, len(self.text)))

    def _word(self, node: Node) -> Word:
        start, end = self._span(node)
        return Word(unquote(self.text[start:end]), start, end)

    def _first_error(self) -> Span:
        node = self.root
        while not node.is_error and (inner := next((child for child in node.children if child.has_error), None)):
            node = inner
        start, end = self._span(node)
        return Span(start, end) if end > start else Span(self.text.rfind("\n", 0, start) + 1, end)

    def _descend(self, node: Node, flow: Flow, depth: int) -> None:
        if depth > MAX_NESTING:
            self.error = self.error or self._span(node)
            return
        kind = node.type
        if kind in _SUBSTITUTIONS:
            flow = flow._replace(substituted=True)
        elif kind == "function_definition" and (name := node.child_by_field_name("name")):
            self.functions.add(self._word(name).text)
            flow = Flow(in_function=True)
        in_condition = kind in ("if_statement", "elif_clause", "while_statement")
        for child in node.children:
            in_condition = in_condition and child.type not in ("then", "do_group")
            if child.type in _STATEMENTS and kind != "command":
                self._chain(child, flow._replace(tested=True) if in_condition else flow, depth + 1)
            elif child.child_count:
                self._descend(child, flow, depth + 1)

    def _chain(self, node: Node, flow: Flow, depth: int) -> None:
        """Read `a | b && c || d` from left to right, since the grammar nests it wrongly around redirections."""
        pipelines: list[list[tuple[Word | None, Node, list[Node]]]] = [[]]
        negated: set[int] = set()
        joiner = None
        for part in _flatten(node):
            if part.type == "!":
                negated.add(len(pipelines) - 1)
            elif part.type in _OPERATORS:
                joiner = self._word(part)
                if part.type in ("&&", "||") and pipelines[-1]:
                    pipelines.append([])
            elif part.type in _STATEMENTS or not pipelines[-1]:
                pipelines[-1].append((joiner, part, []))
            else:
                pipelines[-1][-1][2].append(part)
        rescued, following = flow.rescued, ""
        for index, pipeline in reversed(list(enumerate(pipelines))):
            rescued = rescued or following == "||"
            own = Flow(flow.tested or index in negated, rescued, flow.before_and or following == "&&", *flow[3:])
            for position, (joiner, part, redirects) in enumerate(pipeline, 1):
                words, writes = self._arguments(part, redirects)
                stage = Stage(part.type, self._span(part), words, writes, own, joiner, position < len(pipeline))
                self.stages.append(stage)
                for inner in (part, *redirects):
                    self._descend(inner, own, depth + 1)
            following = pipeline[0][0].text if pipeline and pipeline[0][0] else ""

    def _arguments(self, node: Node, redirects: list[Node]) -> tuple[tuple[Word, ...], tuple[Word, ...]]:
        parts = node.children if node.type == "command" else []
        for left, right in pairwise(parts):
            gap = self.text[left.end_byte : right.start_byte]
            if "\n" in gap and (newline := re.search(r"(?<!\\)\n", gap)):
                self.swallowed_newlines.append(left.end_byte + newline.start())
        words: list[Word] = []
        writes: list[Word] = []
        for index, part in enumerate((*parts, *redirects, *([node] if node.type == "file_redirect" else []))):
            if part.type == "file_redirect":
                targets = [self._word(target) for target in part.children_by_field_name("destination")]
                if any(child.type in (">", ">>", "&>", "&>>", ">|") for child in part.children):
                    writes += targets[:1]
                # The grammar takes arguments that follow a redirection for more targets.
                words += targets[1:] if parts else []
            elif index < len(parts) and part.type not in ("variable_assignment", "herestring_redirect", "comment"):
                words.append(self._word(part))
        return tuple(word for word in words if word.end > word.start), tuple(writes)


def _flatten(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        if node.type in _CHAINS or node.type == "heredoc_redirect":
            pending += reversed(node.children)
        elif node.type != "comment":
            yield node
