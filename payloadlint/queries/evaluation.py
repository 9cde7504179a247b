"""Refusing a value that would run as code.

A value travels in a variable, which bash keeps literal, except in arithmetic and in text that a second program reads as
code. So each value is followed through the script's variables and functions to such places.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from payloadlint.shell import sed
from payloadlint.shell.calls import SHELLS, Call, code_words, wrapped_calls
from payloadlint.shell.syntax import Script, Stage, Word, parse_script, unquote
from payloadlint.text.source import Span
from payloadlint.text.splice import replacement, spliced

_REFERENCE = r"(?<!\\)\$(?:(\d|[@*]|[A-Za-z_]\w*)|\{!?(\w+|[@*]))|(?<![\w$#{-])([A-Za-z_]\w*)"
_COPY = r"""["']*\$(?:[\w@*]+|\{[\w@*]+(?:\[[@*]\]|:?[-=][^{}$]*)?\})["']*"""
# Nodes that evaluate arithmetic, and how such a node begins.
_ARITHMETIC = {
    "arithmetic_expansion": "",
    "compound_statement": r"\(\(",
    "test_command": r"\(\(",
    "command": "let ",
    "declaration_command": r"\w+ -\w*i",
}
_IN_AN_OFFSET = r"\$\{\w+(?:\[.\])?:(?![-=?+])[^{}]*$"  # as in ${text:$n}, which the grammar cannot always read
_NUMERIC_TESTS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")
_CODE_OPTIONS = {"python": "-c", "node": "-[ep]|--eval", "perl": r"-\w*[eE]", "ruby": r"-\w*e", "php": "-r"}
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_MAX_DEPTH = 3


class Given(NamedTuple):
    """A value that comes from outside the payload's text."""

    label: str  # as the author knows it: `<name>`, or `--arg 1`
    value: str
    whole: bool = True  # False once a command or an edit has made something else of it


class _Use(NamedTuple):
    """A kind of place where text is evaluated."""

    strict: str  # what a whole value may not hold there
    lenient: str  # what a source of other text may not
    message: str


_AS_NUMBER = _Use(r"[^\d-]|.-", r"\[", "stands in shell arithmetic, so its value must be a whole number")
_AS_NAME = _Use(r"\[", r"\[", "names a shell variable or an index, so its value may hold no `[`")
_IN_SHELL = _Use(
    r"[^\w@%+=:,./-]",
    r"[;&|$`<>()\n]",
    "stands in code that a second shell reads, where its value would not stay literal; "
    """pass it as an argument instead: sh -c '… "$1"' sh VALUE""",
)
_IN_PROGRAM = _Use(
    r"""["'`\\\n]|[$@#]\{|\w\(""",
    r"""["'`\\]""",
    "stands in a program's code, where its value would not stay literal; pass it as an argument instead",
)
_AMONG_SED_COMMANDS = _Use(
    r"[^\d,$]",
    r"[;\n]|\b[ew][\s#]",  # a further command, or the flag that runs or writes
    "stands in a sed program, where its value would be read as commands",
)


def evaluated_value(command: str, variables: Mapping[str, Given], arguments: Sequence[str]) -> str | None:
    """What to tell the author, if one of the values would be evaluated."""
    positional = [{Given(f"--arg {number}", value)} for number, value in enumerate(arguments, 1)]
    held = {name: {given} for name, given in variables.items()}
    if arguments:
        held["ARGUMENTS"] = set().union(*positional)
    return next(_Flows(parse_script(command), held, positional).faults(0), None) if held else None


class _Flows:
    """Which values each variable may hold. The order of commands is left out, which errs towards refusing."""

    def __init__(self, script: Script, held: Mapping[str, set[Given]], positional: Sequence[set[Given]]) -> None:
        self.script = script
        self.held = {name: set(values) for name, values in held.items()}
        self.references = list(filter(self._is_expanded, re.finditer(_REFERENCE, script.text)))
        self._pass(None, positional)
        known = -1
        while (size := sum(map(len, self.held.values()))) > known:  # until a pass adds nothing
            known = size
            for stage in script.stages:
                self._follow(stage)

    def faults(self, depth: int) -> Iterator[str]:
        code = [one for stage in self.script.stages for one in _code_in(self.script, stage)]
        for match in self.references:
            values = self.held.get(self._name(match))
            if not values:
                continue
            for use, whole in self._uses(match, code):
                for given in sorted(values):
                    if re.search(use.strict if whole and given.whole else use.lenient, given.value):
                        yield f"{given.label} {use.message}"
        if depth >= _MAX_DEPTH:
            return
        # A second shell's own code may in turn evaluate the arguments that it is given.
        for stage in self.script.stages:
            for call in filter(lambda call: call.program in SHELLS, _possible_calls(stage)):
                for word in code_words(call):
                    passed = [self._within(one) for one in call.words[call.words.index(word) + 2 :]]
                    exported = {name: values for name, values in self.held.items() if ":" not in name}
                    yield from _Flows(parse_script(word.text), exported, passed).faults(depth + 1)

    def _is_expanded(self, match: re.Match[str]) -> bool:
        ancestors = self.script.ancestors(*match.span())
        if match[3]:  # a bare word is a variable only in arithmetic
            return self._arithmetic(ancestors, match) is True
        if any(node.type in ("raw_string", "ansi_c_string", "comment") for node in ancestors[:1]):
            return False
        heredoc = next((node for node in ancestors if node.type == "heredoc_redirect"), None)
        return not (heredoc and re.match(r"""\d*<<-? *['"\\]""", self._text(heredoc)) and "body" in ancestors[0].type)

    def _name(self, match: re.Match[str]) -> str:
        """The variable that a reference names. A positional parameter is named with its function, as in `f:1`."""
        name = match[1] or match[2] or match[3]
        if not name.isdigit() and name not in "@*":
            return name
        around = [stage for stage in self.script.stages if stage.pipeline.start <= match.start() < stage.pipeline.end]
        return f"{around[-1].flow.function if around else None}:{name.replace('*', '@')}"

    def _within(self, span: Span | Word) -> set[Given]:
        """The values that a stretch of the script is made from."""
        whole = re.fullmatch(_COPY, self.script.text[span.start : span.end]) is not None
        names = [self._name(match) for match in self.references if span.start <= match.start() < span.end]
        return {one._replace(whole=one.whole and whole) for name in names for one in self.held.get(name, ())}

    def _hold(self, name: str, values: set[Given]) -> None:
        self.held.setdefault(name, set()).update(values)

    def _pass(self, function: str | None, arguments: Sequence[set[Given]], in_order: bool = True) -> None:
        everything = set().union(*arguments)
        shifts = any(stage.flow.function == function and stage.text.startswith("shift") for stage in self.script.stages)
        self._hold(f"{function}:@", everything)
        for number in range(max(len(arguments), 9)):
            own = arguments[number] if number < len(arguments) else set()
            self._hold(f"{function}:{number + 1}", own if in_order and not shifts else everything)

    def _follow(self, stage: Stage) -> None:
        for name, value in _assignments(self.script, stage):
            self._hold(name, self._within(value))
        if loop := re.match(r"for (\w+)(?: +in +([^;\n]*))?", stage.text):
            start = stage.span.start
            listed = Span(start + loop.start(2), start + loop.end(2))
            self._hold(loop[1], self._within(listed) if loop[2] else self.held.get(f"{stage.flow.function}:@", set()))
        words = [word.text for word in stage.words]
        if words and (words[0] in self.script.functions or words[:2] == ["set", "--"]):
            function, first = (stage.flow.function, 2) if words[0] == "set" else (words[0], 1)
            spreads = any("@" in word or "*" in word for word in words)
            self._pass(function, [self._within(word) for word in stage.words[first:]], in_order=not spreads)
        elif words[:1] in (["read"], ["mapfile"], ["readarray"]) or words[:2] == ["printf", "-v"]:
            # Its input is a redirection or a pipe, its own or that of a block around it.
            around = [one.pipeline for one in self.script.stages if one.span.start <= stage.span.start < one.span.end]
            read = {one._replace(whole=False) for one in self._within(min(around))}
            for name in words[2:3] if words[0] == "printf" else filter(str.isidentifier, words[1:]):
                self._hold(name, read)

    def _uses(self, match: re.Match[str], code: list[tuple[Span, _Use]]) -> Iterator[tuple[_Use, bool]]:
        """How a reference is evaluated, and whether as it is rather than through a command's output."""
        ancestors = self.script.ancestors(*match.span())
        if (direct := self._arithmetic(ancestors, match)) is not None:
            edited = match[2] and not re.match(r"\}|:?[-=]", self.script.text[match.end() :])
            yield _AS_NUMBER, direct and not edited
        # An index, or the name that `-v`, `unset` or `read` is given.
        naming = r"""(?:\w\[[^\]\s]*|(?:(?:\[|test|printf) -v|unset|read(?: -r)?) +["']*)$"""
        if match[0].startswith("${!") or re.search(naming, self.script.text[: match.start()][-80:]):
            yield _AS_NAME, True
        for span, use in code:
            if span.start <= match.start() < span.end:
                inner = (node for node in ancestors if node.type == "command_substitution")
                yield use, not any(node.start_byte >= span.start for node in inner)

    def _arithmetic(self, ancestors: list[Node], match: re.Match[str]) -> bool | None:
        """Whether a reference stands directly in arithmetic, rather than in a `$(…)` there. None if in neither."""
        direct = True
        if re.search(_IN_AN_OFFSET, self.script.text[max(0, match.start() - 80) : match.start()]):
            return direct
        for node in ancestors:
            if self._is_arithmetic(node, match):
                return direct
            direct = direct and node.type != "command_substitution"
        return None

    def _is_arithmetic(self, node: Node, match: re.Match[str]) -> bool:
        text = self.script.text
        if node.type == "c_style_for_statement":
            return match.end() <= text.find("))", node.start_byte)
        if node.type == "binary_expression":
            return any(self._text(child) in _NUMERIC_TESTS for child in node.children[:2])
        if node.type == "variable_assignment" and (name := node.child_by_field_name("name")):
            declared = rf"\b(?:declare|typeset|local) -\w*i[^;\n]* {re.escape(self._text(name))}\b"
            return match.start() > name.end_byte and re.search(declared, text) is not None
        opening = _ARITHMETIC.get(node.type)
        return opening is not None and re.compile(opening).match(text, node.start_byte) is not None

    def _text(self, node: Node) -> str:
        return self.script.text[node.start_byte : node.end_byte]


def _assignments(script: Script, stage: Stage) -> Iterator[tuple[str, Span]]:
    if stage.compound:
        return
    for match in re.compile(r"(\w+)(?:\[[^]]*\])?\+?=").finditer(script.text, *stage.span):
        nodes = script.ancestors(match.start(), match.end())
        if nodes and nodes[0].type == "variable_assignment":
            yield match[1], Span(match.end(), nodes[0].end_byte)


def _possible_calls(stage: Stage) -> list[Call]:
    """A stage's calls, and any shell or interpreter among its arguments, as after `docker exec` or `find -exec`."""
    calls = wrapped_calls(stage)
    later = [Call(stage.words[index:], stage) for index in range(1, len(stage.words))]
    return calls + [call for call in later if _language(call) in (*SHELLS, *_CODE_OPTIONS, *sed.NAMES)]


def _language(call: Call) -> str:
    return call.program.rstrip("0123456789.")


def _code_in(script: Script, stage: Stage) -> Iterator[tuple[Span, _Use]]:
    """The stretches of the script that this stage hands to something that runs them."""
    for call in _possible_calls(stage):
        if call.program in sed.NAMES:
            for program in sed.program_words(call):
                yield from _sed_code(script, stage, program)
            continue
        language, operands = _language(call), call.operands(("-F", "-v", "-f", "-o"))
        code = list(code_words(call) or (call.words[1:] if call.program in ("watch", "parallel", "trap") else ()))
        if language in _CODE_OPTIONS:
            options = zip(call.words, call.words[1:], strict=False)
            code = [word for option, word in options if re.fullmatch(_CODE_OPTIONS[language], option.text)]
        elif language in ("awk", "gawk", "mawk") and not call.has("-f"):
            code = operands[:1]
        is_shell = language not in (*_CODE_OPTIONS, "awk", "gawk", "mawk")
        use = _IN_SHELL if is_shell else _IN_PROGRAM
        yield from ((Span(word.start, word.end), use) for word in code)
        interprets = call.program in SHELLS or language in _CODE_OPTIONS
        reads_stdin = call.program == "ssh" or (interprets and (not operands or call.has("-s", "-")))
        if (code and _xargs_marks(stage)) or (reads_stdin and not code):
            yield Span(stage.pipeline.start, stage.span.start), use
            yield from ((span, use) for span in _input_texts(script, stage))
        if call.program in ("source", ".", *SHELLS) and operands and operands[0].text.startswith("<("):
            yield Span(operands[0].start, operands[0].end), use


def _xargs_marks(stage: Stage) -> list[str]:
    """What `xargs -I` replaces with its input."""
    return [word.text for outer in wrapped_calls(stage) if outer.program == "xargs" for word in outer.values("-I")]


def _sed_code(script: Script, stage: Stage, program: Word) -> Iterator[tuple[Span, _Use]]:
    """Each expansion in a sed program. Its value has to stay within the pattern or the text that it stands in."""
    expansions = list(_expansions(script.root, program))
    marked = spliced(script.text[: program.end], [replacement(*span, "\0") for span in expansions])
    pieces = sed.pieces(unquote(marked[program.start :]))
    closers = [closer for character, closer in pieces if character == "\0"]
    for span, closer in zip(expansions, closers, strict=False):
        use = _before_sed_delimiter(closer) if closer else _AMONG_SED_COMMANDS
        if ("e", "") in pieces:  # the program hands its text to a shell
            yield span, _IN_SHELL
        # An edit such as ${path//\//\\/} is how an author escapes the delimiter.
        edited = re.match(r"\$\{\w+[/#%]", script.text[span.start : span.end])
        yield span, use._replace(strict=use.lenient) if edited else use
    if any(mark in program.text for mark in _xargs_marks(stage)):
        piped_in = Span(stage.pipeline.start, stage.span.start)
        yield piped_in, _AMONG_SED_COMMANDS._replace(strict=_AMONG_SED_COMMANDS.lenient)


def _before_sed_delimiter(delimiter: str) -> _Use:
    end = re.escape(delimiter)
    unescaped = rf"(?<!\\){end}|\\\\{end}"
    return _AMONG_SED_COMMANDS._replace(
        strict=rf"{unescaped}|\n|\\$",
        message=f"stands in a sed program, where a bare {delimiter!r}, a line break or a last backslash would end it",
    )


def _expansions(root: Node, word: Word) -> Iterator[Span]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type in _EXPANSIONS and word.start <= node.start_byte and node.end_byte <= word.end:
            yield Span(node.start_byte, node.end_byte)
        elif node.start_byte < word.end and word.start < node.end_byte:
            pending += reversed(node.children)


def _input_texts(script: Script, stage: Stage) -> Iterator[Span]:
    """A stage's here-strings and here-documents."""
    for redirect in stage.redirects:
        if not re.match(r"\d*(?:[>&]|<[^<])", redirect):
            start = script.text.find(redirect, stage.span.start)
            yield Span(start, start + len(redirect))
