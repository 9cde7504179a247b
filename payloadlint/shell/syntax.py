"""A script as a list of its commands, each with its place in the control flow."""

import re
import sys
from collections.abc import Container, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import tree_sitter
import tree_sitter_bash
from tree_sitter import Node

from payloadlint.shell.placeholders import mask_placeholders
from payloadlint.text.source import Span

MAX_NESTING = 60
ERREXIT = r"-\w*e|-\w*o errexit"  # the option of `set -e`
_CHAINS = {"list", "pipeline", "redirected_statement", "negated_command"}
LOOPS = {"for_statement", "c_style_for_statement", "while_statement"}
_COMPOUNDS = {*LOOPS, "if_statement", "case_statement", "subshell", "compound_statement"}
_ASSIGNMENTS = {"variable_assignment", "variable_assignments"}
_STATEMENTS = {*_CHAINS, *_COMPOUNDS, *_ASSIGNMENTS, "command", "test_command", "declaration_command", "unset_command"}
# An assignment inside one of these is no statement of its own.
_SIMPLE = {"command", "declaration_command", "variable_assignments"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_OPERATORS = {"|", "|&", "&&", "||", "!"}
_RESERVED = rb"[{}]|do|done|if|then|else|elif|fi|for|while|until|case|esac|coproc"
_HIDDEN_IN_HEREDOC = rb"(?m)\\.|^([ \t]+)(?=\$\()|`([^`]+)`"
_MOST_REPAIRS = 12
# Valid bash that the grammar refuses, each with the character that it is read as instead.
_STAND_INS = (
    (rb'(?<=:)"\$\{\w+\}"(?=[:}])', b"_"),  # ${text:"${n}"}
    (rb"(?<=\$\{)[^{}`'\"(\n]+(?=\})", b"_"),  # ${text:$n}
    (rb"(?<=\d)#(?=[$\w])", b"+"),  # $((10#$month))
    (rb"(?<![^\s;(|&])\[(?= )", b"_"),  # [ a \< b ]
    (rb"(?<=<)>", b" "),  # 3<>file
    (rb"[@!+*?]\([^()\s$]*\)", b"_"),  # an extended glob
    (rb"(?<=\S) 2> ?(?:/dev/null|&1)", b" "),  # after an assignment or `<<EOF`
    (rb"(?<=\bfor \w) (?=do\b)", b";"),
)


class Word(NamedTuple):
    text: str  # with quotes and escapes removed
    start: int
    end: int


class Flow(NamedTuple):
    """What becomes of a command's exit status."""

    tested: bool = False  # by `if`, `while`, `!`, or a `$?` in the next command
    rescued: bool = False  # by a later `||`
    behind_pipe: bool = False  # a pipe stands between it and any such test, which sees only the last stage
    before_and: bool = False
    substituted: bool = False
    compared: bool = False  # it fills an argument of a command that is tested or rescued; its own status is neither
    feeds: bool = False  # what it prints goes into a pipe, whose reader may leave early
    detached: bool = False  # it is, or is part of, a background job
    function: str | None = None  # the one that it stands in
    returned: bool = False  # it becomes the status of that function
    retry: Span | None = None  # the `break` or `return` that its success leads to, as in `api && break` in a loop
    looping: bool = False

    def overwritten(self) -> "Flow":
        """The flow of a command whose status does not become that of the block around it."""
        return self._replace(tested=False, rescued=False, before_and=False, returned=False, retry=None)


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
    extent: Span  # with its redirections, but not the lines of a here-document

    @property
    def program(self) -> str:
        return self.words[0].text if self.words else ""

    def sets(self, option: str) -> bool:
        """Whether it is a `set` with an option that matches this pattern."""
        return self.program == "set" and re.search(f" (?:{option})", self.text) is not None

    def contains(self, other: "Stage") -> bool:
        return self.extent.start <= other.span.start < self.extent.end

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
    # What runs in a subshell besides a pipeline's stages: `(…)`, `$(…)`, `<(…)` and `a && b &`. Each is given as a
    # stage with no words, whose extent is what stands inside the brackets.
    subshells: tuple[Stage, ...]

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

    def writers_around(self, chain: Sequence[Stage]) -> list[Stage]:
        """The piped ones among these stages and the blocks that they stand in."""
        return [outer for outer in self.stages if outer.piped and any(map(outer.contains, chain))]

    def deciding_stage(self, chain: Sequence[Stage]) -> Stage:
        """Of some nested function calls and a command inside them, the one whose flow that command's status takes."""
        for stage in reversed(chain):
            flow = stage.flow
            if flow.tested or flow.rescued or flow.retry or not flow.returned or self.is_lost_in_pipe(stage):
                return stage
        return chain[0]

    def sets(self, option: str) -> bool:
        """Whether a `set` anywhere in it has an option that matches this pattern."""
        return any(stage.sets(option) for stage in self.stages)

    def is_lost_in_pipe(self, stage: Stage) -> bool:
        """Whether any test of this stage's pipeline sees only a later stage."""
        return stage.flow.behind_pipe and not self.sets(r"-\w*o pipefail")

    def ends_with(self, block: Span, stage: Stage) -> bool:
        """Whether nothing in a block could run after this stage's pipeline."""
        rest = self.text[stage.pipeline.end : block.end]
        is_inside = block.start <= stage.span.start < block.end
        return is_inside and re.fullmatch(r"""(?:[\s;})"`]|fi\b|esac\b|#.*)*+""", rest) is not None


@lru_cache(maxsize=256)
def parse_script(text: str) -> Script:
    # One byte for each character keeps tree-sitter's offsets equal to ours.
    masked = bytearray(mask_placeholders(text).encode("ascii", "replace") + b"\n")
    if not text.isascii():
        for index, char in enumerate(text):
            if char > "\x7f":
                masked[index] = ord("_")
    # The grammar takes the gap between two commands in backticks for an empty third.
    _overwrite(masked, rb"(?<=`) +(?=`)", b"_")
    # It also joins a line that begins with a backslash to the line before.
    _overwrite(masked, rb"(?<=\n)\\[^'\n]", b"_")
    walker = _walk(text, masked)
    if walker.error:
        walker = _walk_with_stand_ins(text, masked) or walker
    stages = tuple(sorted(walker.stages, key=lambda stage: stage.span.start))
    functions, sequences = frozenset(walker.functions), tuple(walker.sequences)
    return Script(text, walker.root, stages, functions, walker.error, sequences, tuple(walker.subshells))


def _overwrite(masked: bytearray, pattern: bytes, filler: bytes) -> bool:
    masked[:], count = re.subn(pattern, lambda match: filler * len(match[0]), bytes(masked))
    return count > 0


def _walk(text: str, masked: bytearray) -> "_Walker":
    """Read a script again for as long as that shows places which the grammar has misread."""
    masked = masked.copy()
    for _ in range(_MOST_REPAIRS):
        walker = _Walker(text, bytes(masked))
        if not walker.repairs:
            return walker
        for offset, stand_in in walker.repairs:
            masked[offset : offset + len(stand_in)] = stand_in
    walker.error = walker.error or Span(offset, offset + 1)
    return walker


def _walk_with_stand_ins(text: str, masked: bytearray) -> "_Walker | None":
    for pattern, filler in _STAND_INS:
        if _overwrite(masked, pattern, filler) and not (walker := _walk(text, masked)).error:
            return walker
    return None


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
    read: Container[int] = ()  # the stages whose status the next statement reads from PIPESTATUS


def _inside_substitution(node: Node, flow: Flow) -> Flow:
    """The flow inside a `$(…)`. Only a plain assignment takes on that status, and only from its last one."""
    flow = flow._replace(substituted=True, feeds=node.type == "process_substitution")
    owner, assignment = node.parent, None
    while owner and owner.type in ("string", "concatenation", "array", "expansion", "variable_assignment"):
        assignment = owner if owner.type == "variable_assignment" else assignment
        owner = owner.parent
    if owner and assignment and owner.type not in _SIMPLE - _ASSIGNMENTS:
        whole = owner if owner.type == "variable_assignments" else assignment
        if not re.search(rb"\$\([^(]|`", (whole.text or b"")[node.end_byte - whole.start_byte :]):
            return flow
    return flow.overwritten()._replace(compared=flow.compared or flow.tested or flow.rescued)


def _next_statement(node: Node) -> Node | None:
    """The statement that follows in the same list."""
    following = node.next_sibling
    while following and following.type in (";", "&", "comment"):
        following = following.next_sibling
    return following if following and following.type in (*_STATEMENTS, "function_definition") else None


def _opens_by_reading(node: Node | None, variable: bytes) -> bool:
    """Whether a statement reads `$?` or `PIPESTATUS` before any command of its own has changed that."""
    pending = [node] if node and variable in (node.text or b"") and node.type != "function_definition" else []
    while pending:
        node = pending.pop()
        if node.type.endswith("variable_name") and node.text == variable:
            return True
        if node.type == "case_statement":
            pending += node.children_by_field_name("value")
        elif node.type in (*_COMPOUNDS, "list", "do_group") and node.children[0].type != "((":
            pending += [child for child in node.children if child.type in _STATEMENTS][:1]
        else:
            pending += node.children
    return False


def _stages_read(node: Node | None) -> Container[int]:
    """Return the places in a pipeline whose statuses this statement, which follows it, reads from PIPESTATUS."""
    if node is None or not _opens_by_reading(node, b"PIPESTATUS"):
        return ()
    indexes = re.findall(rb"PIPESTATUS(?:\[([^\]]*)\])?", node.text or b"")
    if all(re.fullmatch(rb"\d{0,4}", index) for index in indexes):
        return {int(index or 0) for index in indexes}
    return range(sys.maxsize)


def _jump_in(node: Node) -> Node | None:
    """The `break`, `return` or `exit` that a command is, or that a `{ …; }` ends in."""
    if node.type == "compound_statement" and node.named_children:
        node = node.named_children[-1]
    is_jump = node.type == "command" and node.children[0].text in (b"break", b"return", b"exit")
    return node if is_jump else None


class _Walker:
    def __init__(self, text: str, masked: bytes) -> None:
        self.text = text
        self._masked = masked
        self.root = _parser().parse(masked).root_node
        self.stages: list[Stage] = []
        self.functions: set[str] = set()
        self.sequences: list[tuple[Span, ...]] = []
        self.subshells: list[Stage] = []
        self.repairs: list[tuple[int, bytes]] = []  # what to put where, so that the grammar reads it as bash does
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
        if kind == "command_substitution" and self._masked.startswith(b"$((", node.start_byte):
            self.repairs.append((node.start_byte, b"___"))  # arithmetic, which is misread in a here-document
        elif kind in _SUBSTITUTIONS:
            flow = _inside_substitution(node, flow)
        elif kind == "function_definition" and (name := node.child_by_field_name("name")):
            self.functions.add(self._word(name).text)
            flow = Flow(function=self._word(name).text, returned=True)
        elif kind in LOOPS:
            # A test of a loop sees only its last round.
            flow = flow.overwritten()._replace(looping=True)
        elif kind == "heredoc_body":
            self._repair_heredoc(node)
        if kind in (*_SUBSTITUTIONS, "subshell"):
            inside = Span(self._span(node.children[0]).end, self._span(node).end - 1)
            self._add_subshell(node, inside, flow)
        in_condition = kind in ("if_statement", "elif_clause", "while_statement")
        statements = []
        for child in node.children:
            in_condition = in_condition and child.type not in ("then", "do_group")
            if child.type in _STATEMENTS and kind not in _SIMPLE:
                statements.append(self._span(child))
                self._chain(child, flow, in_condition, depth + 1)
            elif child.child_count or child.type == "heredoc_body":
                self._descend(child, flow, depth + 1)
        if statements or not depth:
            self.sequences.append(tuple(statements))

    def _repair_heredoc(self, body: Node) -> None:
        """In a here-document the grammar misses backticks, and a `$(…)` that is the first thing on an indented line."""
        starts = [one.text or b"" for one in body.parent.children if one.type == "heredoc_start"] if body.parent else []
        if any(re.search(rb"""['"\\]""", start) for start in starts):
            return
        first = self.text.rfind("\n", 0, body.start_byte) + 1
        for match in re.compile(_HIDDEN_IN_HEREDOC).finditer(self._masked, first, body.end_byte):
            if any(
                one.type in _SUBSTITUTIONS and one.start_byte < match.end() <= one.end_byte for one in body.children
            ):
                continue
            if match[1]:
                self.repairs.append((match.end() - 1, b"_"))
            elif match[2] and match.start() > first:
                self.repairs.append((match.start() - 1, b"$(" + match[2] + b")"))
            elif match[2]:
                self.error = self.error or Span(*match.span())

    def _add_subshell(self, node: Node, inside: Span, flow: Flow, background: bool = False) -> None:
        span = self._span(node)
        text = self.text[span.start : span.end]
        stage = Stage("subshell", span, (), (), flow, None, False, inside, span, text, (), False, background, inside)
        self.subshells.append(stage)

    def _chain(self, node: Node, outer: Flow, in_condition: bool, depth: int) -> None:
        background = node.next_sibling is not None and node.next_sibling.type == "&"
        following = _next_statement(node)
        flow = outer.overwritten() if following or background else outer
        read = () if background else _stages_read(following)
        is_tested = _opens_by_reading(following, b"?") or (in_condition and not following)
        if is_tested and not background:
            flow = flow._replace(tested=True, behind_pipe=False)
        flow = flow._replace(detached=flow.detached or background)
        pipelines = self._pipelines(node)
        if background and len(pipelines) > 1:
            inside = Span(self._span(node).start, self._extent(pipelines[-1].parts[-1]).end)
            self._add_subshell(node, inside, flow, background)
        own = flow
        for pipeline in reversed(pipelines):
            first = pipeline.parts[0]
            if first.node.type == "command" and first.node.children[0].text in (b"return", b"exit"):
                own = own._replace(returned=True)
            alone = background and len(pipelines) == 1
            span = self._add_pipeline(pipeline._replace(read=read), own, self._span(node), alone, depth)
            # What stands before this pipeline flows into the operator between them.
            if first.joiner and first.joiner.text == "&&":
                own = own._replace(before_and=True)
                if flow.looping and (jump := _jump_in(first.node)):
                    own = own._replace(retry=self._span(jump), behind_pipe=False)
            elif self.text[span.start : span.end] in ("exit", "return"):  # which pass the failure on
                own = own._replace(tested=own.tested or outer.tested, rescued=own.rescued or outer.rescued)
            else:
                own = own._replace(rescued=True, behind_pipe=False)

    def _add_pipeline(self, pipeline: _Pipeline, flow: Flow, statement: Span, background: bool, depth: int) -> Span:
        parts = pipeline.parts
        ends = [self._span(piece).end for part in parts for piece in (part.node, *part.redirects)]
        span = Span(self._span(parts[0].node).start, max(ends))
        name = parts[0].node.children[0].text if parts[0].node.type == "command" else None
        is_reserved = re.fullmatch(_RESERVED, name or b"")
        before = self.text[max(0, span.start - 8) : span.start].rstrip()
        if name == b"time":  # the grammar takes it for a program
            self.repairs.append((span.start, b" " * (7 if self.text.startswith("time -p ", span.start) else 4)))
        elif is_reserved and pipeline.negated:  # and it knows `!` only before a simple command
            self.repairs.append((self.text.rindex("!", 0, span.start), b" "))
        elif is_reserved:
            self.error = self.error or self._span(parts[0].node)
        negated = pipeline.negated or before.endswith("!")
        if negated:
            flow = flow._replace(tested=True, behind_pipe=False)
        for index, part in enumerate(parts):
            piped = part is not parts[-1]
            own = flow._replace(behind_pipe=True, feeds=True) if piped else flow
            if index in pipeline.read:
                own = own._replace(tested=True, behind_pipe=False)
            words, writes = self._arguments(part.node, part.redirects)
            place = (own, part.joiner, piped, span, statement)
            shape = (*self._printed(part), negated, background, self._extent(part))
            self.stages.append(Stage(part.node.type, self._span(part.node), words, writes, *place, *shape))
            self._descend(part.node, own, depth + 1)
            for redirect in part.redirects:
                self._descend(redirect, own, depth + 1)
        return span

    def _extent(self, part: _Part) -> Span:
        pieces = [one for one in (part.node, *part.redirects) if one.type not in ("heredoc_body", "heredoc_end")]
        return Span(self._span(part.node).start, max(self._span(piece).end for piece in pieces))

    def _pipelines(self, node: Node) -> list[_Pipeline]:
        """Read `a | b && c || d` from left to right, since the grammar nests it wrongly around redirections."""
        pipelines = [_Pipeline([])]
        joiner = None
        for piece in _flatten(node):
            parts = pipelines[-1].parts
            if piece.type == "!":
                if parts:  # the grammar allows it in the middle of a pipeline, and bash does not
                    self.error = self.error or self._span(piece)
                else:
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
                # After a three-stage pipeline the grammar can read the next line as more arguments.
                self.repairs.append((left.end_byte + newline.start(), b";"))
                break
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
