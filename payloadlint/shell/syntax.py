"""A script as a list of its commands, each with its place in the control flow."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import tree_sitter
import tree_sitter_bash
from tree_sitter import Node

from payloadlint.shell.placeholders import mask_placeholders
from payloadlint.text.source import Span

MAX_NESTING = 60
_CHAINS = {"list", "pipeline", "redirected_statement", "negated_command"}
_COMPOUNDS = {
    *("for_statement", "c_style_for_statement", "while_statement", "if_statement", "case_statement"),
    *("subshell", "compound_statement"),
}
_ASSIGNMENTS = {"variable_assignment", "variable_assignments"}
_STATEMENTS = {*_CHAINS, *_COMPOUNDS, *_ASSIGNMENTS, "command", "test_command", "declaration_command", "unset_command"}
# An assignment inside one of these is no statement of its own.
_SIMPLE = {"command", "declaration_command", "variable_assignments"}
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
    behind_pipe: bool = False  # a pipe stands between it and any such test, which sees only the last stage
    before_and: bool = False
    substituted: bool = False
    compared: bool = False  # it fills an argument of a command that is tested or rescued; its own status is neither
    feeds: bool = False  # what it prints goes into a pipe, whose reader may leave early
    detached: bool = False  # it is, or is part of, a background job
    function: str | None = None  # the one that it stands in


class Stage(NamedTuple):
    """One stage of a pipeline: a simple command, or a compound one with no words."""

    node_type: str
    span: Span
    words: tuple[Word, ...]
    writes: tuple[Word, ...]  # the targets of `>` and `>>`
    flow: Flow
    joiner: Word | None  # the `&&`, `||` or `|` before it
    piped: bool  # its output goes to another stage
    pipeline: Span
    statement: Span  # the whole of `a | b && c`
    text: str  # with its redirections at the end, as bash prints a command
    redirects: tuple[str, ...]
    negated: bool
    background: bool

    @property
    def compound(self) -> bool:
        return self.node_type in _COMPOUNDS and not self.text.startswith("((")


class Script(NamedTuple):
    text: str
    root: Node
    stages: tuple[Stage, ...]  # in written order; a compound stage comes before those inside it
    functions: frozenset[str]
    error: Span | None
    sequences: tuple[tuple[Span, ...], ...]  # the statements of each block; the script's own come last

    def ancestors(self, start: int, end: int) -> list[Node]:
        """The nodes around a stretch of the text, innermost first."""
        found: list[Node] = []
        node = self.root.descendant_for_byte_range(start, end)
        while node is not None and len(found) < 200:
            found.append(node)
            node = node.parent
        return found

    def pipeline_of(self, stage: Stage) -> list[Stage]:
        return [other for other in self.stages if other.pipeline == stage.pipeline]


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
    return Script(text, walker.root, stages, frozenset(walker.functions), walker.error, tuple(walker.sequences))


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def unquote(raw: str) -> str:
    if "'" not in raw and '"' not in raw and "\\" not in raw:
        return raw
    return re.sub(r"""(?s)\$?'([^']*)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", _unquoted_part, raw)


def _unquoted_part(match: re.Match[str]) -> str:
    if match[2] is not None:
        return re.sub(r'\\(["\\$`])', r"\1", match[2])
    return match[1] or (match[3] or "").strip("\n")


class _Part(NamedTuple):
    joiner: Word | None
    node: Node
    redirects: list[Node]


class _Pipeline(NamedTuple):
    parts: list[_Part]
    negated: bool = False


def _inside_substitution(node: Node, flow: Flow) -> Flow:
    """Only a plain assignment takes on the status of its `$(…)`."""
    flow = flow._replace(substituted=True, feeds=node.type == "process_substitution")
    owner = node.parent
    while owner and owner.type in ("string", "concatenation", "array", "expansion"):
        owner = owner.parent
    if owner and owner.type in _ASSIGNMENTS and owner.parent and owner.parent.type not in _SIMPLE - _ASSIGNMENTS:
        return flow
    return flow._replace(tested=False, rescued=False, compared=flow.compared or flow.tested or flow.rescued)


class _Walker:
    def __init__(self, text: str, masked: bytes) -> None:
        self.text = text
        self.root = _parser().parse(masked).root_node
        self.stages: list[Stage] = []
        self.functions: set[str] = set()
        self.sequences: list[tuple[Span, ...]] = []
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
            flow = _inside_substitution(node, flow)
        elif kind == "function_definition" and (name := node.child_by_field_name("name")):
            self.functions.add(self._word(name).text)
            flow = Flow(function=self._word(name).text)
        in_condition = kind in ("if_statement", "elif_clause", "while_statement")
        statements = []
        for child in node.children:
            in_condition = in_condition and child.type not in ("then", "do_group")
            if child.type in _STATEMENTS and kind not in _SIMPLE:
                statements.append(self._span(child))
                self._chain(child, flow._replace(tested=True, behind_pipe=False) if in_condition else flow, depth + 1)
            elif child.child_count:
                self._descend(child, flow, depth + 1)
        if statements or not depth:
            self.sequences.append(tuple(statements))

    def _chain(self, node: Node, flow: Flow, depth: int) -> None:
        background = node.next_sibling is not None and node.next_sibling.type == "&"
        pipelines = self._pipelines(node)
        rescued, following = False, ""
        for pipeline in reversed(pipelines):
            parts = pipeline.parts
            rescued = rescued or following == "||"
            ends = [self._span(piece).end for part in parts for piece in (part.node, *part.redirects)]
            span = Span(self._span(parts[0].node).start, max(ends))
            for part in parts:
                piped = part is not parts[-1]
                own = flow._replace(
                    tested=flow.tested or pipeline.negated,
                    rescued=flow.rescued or rescued,
                    behind_pipe=piped or (flow.behind_pipe and not (rescued or pipeline.negated)),
                    before_and=flow.before_and or following == "&&",
                    feeds=flow.feeds or piped,
                    detached=flow.detached or background,
                )
                self.stages.append(
                    Stage(
                        part.node.type,
                        self._span(part.node),
                        *self._arguments(part.node, part.redirects),
                        own,
                        part.joiner,
                        piped,
                        span,
                        self._span(node),
                        *self._printed(part),
                        pipeline.negated,
                        background and len(pipelines) == 1,
                    )
                )
                for inner in (part.node, *part.redirects):
                    self._descend(inner, own, depth + 1)
            # A bare `|| exit` or `|| return` passes the failure on, and rescues nothing.
            passes_on = self.text[span.start : span.end] in ("exit", "return")
            following = parts[0].joiner.text if parts[0].joiner and not passes_on else ""

    def _pipelines(self, node: Node) -> list[_Pipeline]:
        """Read `a | b && c || d` from left to right, since the grammar nests it wrongly around redirections."""
        pipelines = [_Pipeline([])]
        joiner = None
        for piece in _flatten(node):
            parts = pipelines[-1].parts
            if piece.type == "!":
                pipelines[-1] = _Pipeline(parts, negated=True)
            elif piece.type in _OPERATORS:
                joiner = self._word(piece)
                if piece.type in ("&&", "||") and parts:
                    pipelines.append(_Pipeline([]))
            elif piece.type in _STATEMENTS or not parts:
                parts.append(_Part(joiner, piece, []))
            elif piece.type in ("heredoc_body", "heredoc_end"):
                # These come after the whole line, and belong to the command with the `<<`.
                everything = [part for pipeline in pipelines for part in pipeline.parts]
                owners = [part for part in everything if any(one.type == "heredoc_start" for one in part.redirects)]
                (owners or parts)[-1].redirects.append(piece)
            else:
                parts[-1].redirects.append(piece)
        return [pipeline for pipeline in pipelines if pipeline.parts]

    def _printed(self, part: _Part) -> tuple[str, tuple[str, ...]]:
        pieces = part.node.children if part.node.type == "command" else [part.node]
        inline = [piece for piece in pieces if piece.type.endswith("_redirect")]
        if part.node.type in _COMPOUNDS:
            inline = part.node.children_by_field_name("redirect")
        words = [self.text[piece.start_byte : piece.end_byte] for piece in pieces if piece not in inline]
        redirects = tuple(self.text[piece.start_byte : piece.end_byte] for piece in (*inline, *part.redirects))
        return " ".join((*words, *redirects)), redirects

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
