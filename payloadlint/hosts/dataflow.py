"""Where a script's text comes from: through variables, functions, pipes and temporary files.

Nothing runs, and order is ignored: a variable may hold any value that the script ever gives it.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from itertools import islice, product
from typing import NamedTuple

from tree_sitter import Node

from payloadlint.config.project import git_root_of
from payloadlint.shell.calls import Call
from payloadlint.shell.meaning import programs
from payloadlint.shell.syntax import Stage, Word, parse_script, unquote
from payloadlint.text.splice import replacement, spliced

VARIABLES = ("simple_expansion", "expansion")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_EDITORS = ("sed", "awk", "envsubst", "perl")
# Whatever program is given such a file, and prints to the agent, is filling it in.
_TEMPLATE = r"(?i)^\S*prompt\S*\.md$"
_MOST_VALUES = 8
_DEEPEST = 40
_MOST_ATTEMPTS = 5  # a loop of more "attempts" than this is the agent's loop, and no retry


class Origin(Enum):
    WRITTEN = auto()  # in the script
    FILE = auto()
    INHERITED = auto()  # a variable that is set around the script
    OUTPUT = auto()  # of some program
    RENDERED = auto()  # by payloadlint
    UNKNOWN = auto()


class Piece(NamedTuple):
    origin: Origin
    node: Node
    edited: bool = False  # on its way, by sed or the like


class Tracer:
    def __init__(self, text: str, inherited: Mapping[str, str], script_path: str) -> None:
        # Actions' expressions are no shell, so each is read as a variable of the same length.
        script = parse_script(re.sub(r"\$\{\{[^{}\n]*\}\}", lambda found: "$".ljust(len(found[0]), "_"), text))
        self.text = text
        self.stages = script.stages
        self._root = script.root
        self.inherited = {"0": script_path, "BASH_SOURCE": script_path, "PWD": ".", "HOME": "~", **inherited}
        self.assigned: dict[str, list[Node]] = defaultdict(list)
        self.functions: dict[str, Node] = {}
        self._calls: dict[str, list[Stage]] = defaultdict(list)
        self._seen: set[object] = set()
        self._values: dict[int, list[str]] = {}
        self._depth = 0
        for stage in self.stages:
            if stage.words:
                self._calls[stage.words[0].text].append(stage)
        pending = [self._root]
        while pending:
            node = pending.pop()
            pending += reversed(node.named_children)
            if node.type == "function_definition":
                self.functions[self.written(node.named_children[0])] = node
            elif node.type == "variable_assignment" and (value := node.child_by_field_name("value")):
                self.assigned[self.written(node.named_children[0])].append(value)

    def written(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def node(self, word: Word) -> Node:
        """Return the outermost syntax node that covers only this word."""
        node = self._root.named_descendant_for_byte_range(word.start, word.end) or self._root
        while node.parent and node.parent.byte_range == node.byte_range and node.parent.type == "concatenation":
            node = node.parent
        return node

    def words(self, stage: Stage) -> list[Node]:
        """Return a command's words, with each array of arguments spread out."""
        found = []
        for word in stage.words:
            array = re.fullmatch(r"\$\{(\w+)\[[@*]\]\}", word.text)
            values = self.assigned[array[1]] if array else []
            found += [item for value in values for item in value.named_children] or [self.node(word)]
        return [node for node in found if node.type != "comment"]

    def loop_around(self, stage: Stage) -> tuple[Node, list[Stage]] | None:
        """Find the loop that repeats a command, unlike one that retries it or goes through files or lines.

        With it comes the command, followed by the calls of the functions through which the loop reaches it. Of nested
        loops the outermost is taken, since the others are retries.
        """
        pending, followed = [[stage]], set()
        found: tuple[Node, list[Stage]] | None = None
        while pending:
            calls = pending.pop()
            around = list(self._around(calls[-1]))
            loops = list(filter(self._repeats, around))
            if loops and (found is None or found[1][-1] in calls):
                found = loops[-1], calls
            for node in around:
                if node.type == "function_definition" and node.id not in followed:
                    followed.add(node.id)
                    pending += [[*calls, caller] for caller in self._calls[self.written(node.named_children[0])]]
        return found

    def _repeats(self, node: Node) -> bool:
        head = self.text[node.start_byte : node.start_byte + 200].partition("\n")[0]
        if re.search(r"(?i)retr(?:y|ies)|\btries", head):
            return False
        if "attempt" in head.lower() and self._largest_number_in(head) <= _MOST_ATTEMPTS:
            return False
        if node.type == "while_statement":
            return not re.match(r"while +(?:IFS=\S* +)?read\b", head)
        return "for_statement" in node.type and re.search(r"\(\(|\bseq\b|\.\.[\d$]| in 1 2 ", head) is not None

    def _largest_number_in(self, code: str) -> float:
        """Return the largest number in some code or in its variables, or infinity if there is none above 1."""
        words = [word for name in re.findall(r"\w+", code) for word in self.assigned[name]]
        values = [value for word in words for value in self.values(word)]
        numbers = [int(digits) for digits in re.findall(r"\b\d{1,9}\b", " ".join([code, *values]))]
        return max((number for number in numbers if number > 1), default=math.inf)

    def _around(self, stage: Stage) -> Iterator[Node]:
        return ancestors(self._root.named_descendant_for_byte_range(*stage.span))

    # What a word can be, as a path or a program's name.

    def values(self, node: Node) -> list[str]:
        """List the texts that a word can expand to. The list is empty if the script does not say."""
        if node.id not in self._values and self._depth < _DEEPEST:
            self._values[node.id] = []  # for a value that rests on itself
            self._depth += 1
            self._values[node.id] = list(islice(dict.fromkeys(self._evaluate(node)), _MOST_VALUES))
            self._depth -= 1
        return [value for value in self._values.get(node.id, []) if len(value) < 4096]

    def _evaluate(self, node: Node) -> Iterable[str]:
        if node.type in VARIABLES:
            name = self.name(node)
            found = [value for each in self._sources(node) for value in self.values(each)]
            found += [self.inherited[name]] if name in self.inherited else []
            return map(os.path.dirname, found) if self.written(node).endswith("%/*}") else found
        if node.type in _SUBSTITUTIONS:
            return self._printed_paths(node)
        if node.type in ("string", "concatenation"):
            return islice(map("".join, product(*map(self.values, node.named_children))), _MOST_VALUES)
        return [unquote(self.written(node))]

    def _printed_paths(self, substitution: Node) -> list[str]:
        """Work out what a substitution prints, if it is one of the usual ways for a script to find its own folder."""
        for stage in self._within(substitution):
            call = Call(stage.words, stage)
            operands = call.words[-1:] if len(call.words) > 1 else ()
            paths = [value for word in operands for value in self.values(self.node(word))]
            program = call.program if call.words else ""
            if program == "dirname":
                return [os.path.dirname(path) or "." for path in paths]
            if program in ("cd", "realpath", "readlink", "which") or (paths and call.arguments[:1] == ["-v"]):
                return paths
            if program == "git" and call.has("--show-toplevel"):
                return [git_root_of(os.path.dirname(self.inherited["0"])) or "."]
            if program == "pwd":
                return ["."]
        return []

    def name(self, variable: Node) -> str:
        return re.split(r"\W", re.sub(r"^\s*\$(?:\{\{ *env\.|[{ ]*)", "", self.written(variable)))[0] or "@"

    def _sources(self, variable: Node) -> list[Node]:
        """List the words that a variable is set from: assignments, its default, or the arguments of its function."""
        name = self.name(variable)
        found = list(self.assigned[name])
        if re.match(r"\$\{\w+:?[-=]", self.written(variable)):
            found += variable.named_children[1:]
        return found + self.arguments_passed(name, variable)

    def arguments_passed(self, name: str, use: Node) -> list[Node]:
        """List the words that callers pass as `$1` or `$@` to the function that `use` stands in."""
        function = next((node for node in ancestors(use) if node.type == "function_definition"), None)
        if not (function and re.fullmatch(r"[1-9@]", name)):
            return []
        chosen = slice(1, None) if name == "@" else slice(int(name), int(name) + 1)
        callers = self._calls[self.written(function.named_children[0])]
        return [self.node(word) for caller in callers for word in caller.words[chosen]]

    def sets(self, name: str) -> bool:
        """Whether the script or its surroundings give a variable a value anywhere."""
        return bool(self.assigned[name]) or name in self.inherited

    # What text flows into a command. Each source is followed once for a command, which keeps this linear.

    def start_over(self) -> None:
        self._seen.clear()

    def _once(self, key: object, pieces: Iterator[Piece]) -> list[Piece]:
        if key in self._seen or self._depth >= _DEEPEST:
            return []
        self._seen.add(key)
        self._depth += 1
        found = list(pieces)
        self._depth -= 1
        return found

    def text_of(self, word: Node) -> list[Piece]:
        return self._once(word.id, self._text_of(word))

    def _text_of(self, word: Node) -> Iterator[Piece]:
        opens_with_expansion = self.written(word).lstrip('"').startswith(("$", "`"))
        own = [Piece(Origin.WRITTEN, word)] if len(self.own_words(word)) > 1 else []
        if not opens_with_expansion:
            yield from own
        for node in expansions(word):
            yield from self._variable(node) if node.type in VARIABLES else self._outputs_within(node)
        if opens_with_expansion:
            yield from own

    def own_words(self, word: Node) -> list[str]:
        """List the literal words in a shell word. A list of options, JSON or arithmetic has none."""
        edits = (replacement(each.start_byte, each.end_byte, "0") for each in expansions(word))
        text = spliced(self.text[: word.end_byte], edits)[word.start_byte :].replace("\\n", " ")
        if re.match(r"""["']?(?:--?\w|\{\s*\\?"|\$\(\()|\(""", text):
            return []
        return [each for each in text.split() if any(map(str.isalpha, each))]

    def _variable(self, variable: Node) -> Iterator[Piece]:
        name, sources = self.name(variable), self._sources(variable)
        readers = [stage for stage in self._calls["read"] if stage.words[-1].text == name]
        edited = re.match(r"\$\{\w+/", self.written(variable)) is not None
        for source in sources:
            yield from (piece._replace(edited=piece.edited or edited) for piece in self.text_of(source))
        for stage in readers:
            yield from self.input_of(stage)
        if not (sources or readers):
            yield Piece(Origin.INHERITED if name in self.inherited else Origin.UNKNOWN, variable)

    def input_of(self, stage: Stage) -> list[Piece]:
        return self._once(("input", stage.span), self._input_of(stage))

    def _input_of(self, stage: Stage) -> Iterator[Piece]:
        for redirect in self._redirects(stage):
            target = redirect.child_by_field_name("destination")
            if redirect.type == "herestring_redirect":
                yield from self.text_of(redirect.named_children[-1])
            elif redirect.type == "heredoc_redirect":
                for body in (child for child in redirect.children if child.type == "heredoc_body"):
                    yield from self.text_of(body)
            elif target and redirect.children[0].type == "<":
                yield from self.file_at(target)
        if stage.joiner and stage.joiner.text in ("|", "|&"):
            before = [other for other in self.stages if other.piped and other.span.end <= stage.span.start]
            if writer := max(before, key=lambda other: other.span.end, default=None):
                yield from self._output_of(writer)

    def _redirects(self, stage: Stage) -> Iterator[Node]:
        """Yield a command's redirections. The grammar hangs those of a chain's last command on the whole chain."""
        for node in self._around(stage):
            if node.type in ("command", "redirected_statement"):
                for child in node.named_children:
                    inner = child.named_children if child.type == "heredoc_redirect" else []
                    yield from (each for each in (child, *inner) if each.type in _REDIRECTS)
            elif node.type in _REDIRECTS and node.start_byte == stage.span.start:
                yield node
            if node.end_byte > stage.span.end and node.type != "command_name":
                return

    def file_at(self, word: Node) -> list[Piece]:
        """Return the file that a word names, or the text that the script itself wrote there."""
        if word.type == "process_substitution":
            return self._outputs_within(word)
        name = _plain(unquote(self.written(word)))
        return [] if name == "/dev/null" else self._once(("file", name), self._file_at(word, name))

    def _file_at(self, word: Node, name: str) -> Iterator[Piece]:
        made_here = any(self.written(each).strip('"').startswith("$(mktemp") for each in self.assigned[name[1:]])
        for stage in self.stages:
            if any(_plain(target.text) == name for target in stage.writes):
                made_here = made_here or ">>" not in "".join(each.children[0].type for each in self._redirects(stage))
                yield from self._output_of(stage)
            elif len(stage.words) > 2 and stage.words[0].text == "cp" and _plain(stage.words[-1].text) == name:
                made_here = True
                yield from self.file_at(self.node(stage.words[-2]))
        if not made_here:
            yield Piece(Origin.FILE, word)

    def _output_of(self, stage: Stage) -> list[Piece]:
        return self._once(("output", stage.span), self._printed_by(stage))

    def _printed_by(self, stage: Stage) -> Iterator[Piece]:
        node = next(self._around(stage))
        if not stage.words:
            yield from self._outputs_within(node) if stage.compound else self.input_of(stage)
            return
        call = Call(stage.words, stage)
        if call.program in ("echo", "printf"):
            for word in stage.words[1:]:
                yield from self.text_of(self.node(word))
        elif call.program in ("cat", *_EDITORS):
            operands = call.operands(("-e", "-v", "-f"))
            takes_script = call.program == "envsubst" or (call.program in _EDITORS and not call.has("-e", "-f"))
            names = operands[1:] if takes_script else operands
            files = [piece for word in names for piece in self.file_at(self.node(word))]
            for piece in files + self.input_of(stage):
                yield piece._replace(edited=piece.edited or call.program in _EDITORS)
        elif call.program in ("tee", "tr"):
            yield from self.input_of(stage)
        elif function := self.functions.get(call.program):
            yield from self._outputs_within(function)
        elif any(word.text.rpartition("/")[2] == "payloadlint" for word in stage.words[:4]):
            yield Piece(Origin.RENDERED, node)
        elif template := next((word for word in stage.words[1:] if re.search(_TEMPLATE, word.text)), None):
            yield from (piece._replace(edited=True) for piece in self.file_at(self.node(template)))
        elif call.program not in programs("constant") | {"local", "return", "shift", "basename", "dirname"}:
            yield Piece(Origin.OUTPUT, node)

    def _outputs_within(self, node: Node) -> list[Piece]:
        if node.named_child_count == 1 and (redirect := node.named_children[0]).type == "file_redirect":
            return self.file_at(redirect.named_children[-1])  # $(< file)
        printing = (stage for stage in self._within(node) if not stage.piped and not self._prints_elsewhere(stage))
        return [piece for stage in printing for piece in self._output_of(stage)]

    def _prints_elsewhere(self, stage: Stage) -> bool:
        return any(self.written(each).startswith((">", "&>", "1>")) for each in self._redirects(stage))

    def _within(self, node: Node) -> Iterator[Stage]:
        """Yield the outermost commands inside a node."""
        reached = node.start_byte + 1
        for stage in self.stages:
            if reached <= stage.span.start < node.end_byte:
                reached = stage.span.end
                yield stage


def _plain(name: str) -> str:
    return name.replace("{", "").replace("}", "")


def ancestors(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def expansions(word: Node) -> Iterator[Node]:
    if word.type in (*VARIABLES, *_SUBSTITUTIONS):
        yield word
    elif word.type in ("string", "concatenation", "heredoc_body"):
        for child in word.named_children:
            yield from expansions(child)
