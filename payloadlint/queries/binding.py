"""Placeholders in commands. A value travels in a variable, so the shell never reads it as code."""

import re
import shlex
from collections.abc import Callable

from tree_sitter import Node

from payloadlint.payload.model import LAST_TIMES
from payloadlint.prompt.values import Values
from payloadlint.shell.placeholders import PLACEHOLDER, placeholder_name
from payloadlint.shell.syntax import Script, parse_script, unquote
from payloadlint.text.masking import MASK, is_secret_name
from payloadlint.text.splice import Edit, insertion, replacement, spliced

_REFERENCE = {"raw_string": "'\"${%s}\"'", "ansi_c_string": "'\"${%s}\"$'", "string": "${%s}", "heredoc_body": "${%s}"}
_ARITHMETIC = ("arithmetic_expansion", "compound_statement", "test_command", "c_style_for_statement")
_UNQUOTED = '"${%s}"'


class Binder:
    """Collects the variables, and the names that have no value, of all a payload's commands."""

    def __init__(self, values: Values, stamp_file: Callable[[float], str]) -> None:
        self.values = values
        self.variables: dict[str, str] = {}
        self.placeholders: dict[str, str] = {}  # by variable, as they were written
        self.missing: dict[str, None] = {}
        self._stamp_file = stamp_file

    def bind(self, command: str) -> str:
        """The command with each placeholder replaced by a reference to a variable that holds its value."""
        matches = list(PLACEHOLDER.finditer(command))
        if not matches:
            return command
        script = parse_script(command)
        edits: list[Edit] = []
        literal_heredocs: dict[int, Node] = {}
        for match in matches:
            name = placeholder_name(match)
            quoting = _quoting(script.ancestors(*match.span()))
            value = self.values.in_command(name)
            if quoting and quoting.type == "comment":
                continue
            if value is None:
                if match[1] and (quoting is None or _is_whole_argument(command, quoting, match)):
                    self.missing[name] = None
                continue
            moment = self.values.moment(name)
            if moment is not None and re.search(
                r"""-[ac]?newer[\s\\]+["']?$""", command[max(0, match.start() - 80) : match.start()]
            ):
                value = self._stamp_file(moment)
            variable = f"PAYLOADLINT_VALUE_{len(self.variables) + 1}"
            self.variables[variable] = value
            self.placeholders[variable] = match[0]
            reference = (_REFERENCE[quoting.type] if quoting else _UNQUOTED) % variable
            if _is_in_arithmetic(script, match):
                reference = f"${{{variable}}}"  # bash 3.2 allows no quotes there
            if quoting and quoting.type == "heredoc_body" and _is_literal(command, quoting):
                literal_heredocs[quoting.start_byte] = quoting
            elif _follows_sigil(command, match.start(), quoting):
                reference = "\\" + reference if command[match.start() - 1] == "\\" else '""' + reference
            edits.append(replacement(match.start(), match.end(), reference))
        for body in literal_heredocs.values():
            edits += _open_heredoc(command, body)
        return spliced(command, edits)

    def shown(self, command: str) -> str:
        """The command with its values written in, for reading only."""
        script = parse_script(command)

        def written(match: re.Match[str]) -> str:
            value = self.values.in_command(placeholder_name(match))
            if value is None:
                return match[0]
            if is_secret_name(placeholder_name(match)):
                return MASK
            return value if _quoting(script.ancestors(*match.span())) else shlex.quote(value)

        return PLACEHOLDER.sub(written, command)

    def uses_last_time(self, command: str) -> bool:
        return any(self.values.field(placeholder_name(match)) in LAST_TIMES for match in PLACEHOLDER.finditer(command))


def _quoting(ancestors: list[Node]) -> Node | None:
    for node in ancestors:
        if node.type in _REFERENCE or node.type == "comment":
            return node
        if node.type in ("command_substitution", "process_substitution"):
            break
    return None


def _is_in_arithmetic(script: Script, match: re.Match[str]) -> bool:
    """Whether a placeholder stands, unquoted, in `((…))` or in the offset of `${text:offset}`."""
    for node in script.ancestors(*match.span()):
        if node.type in (*_REFERENCE, "command", "do_group", "command_substitution"):
            break
        before = script.text[node.start_byte : match.start()]
        if node.type == "expansion":
            return re.match(r"\$\{\w+(?:\[.\])?:(?![-=?+])", before) is not None
        if node.type in _ARITHMETIC and re.match(r"\$?\(\(|for *\(\(", before):
            return True
    return False


def _is_whole_argument(command: str, quoting: Node, match: re.Match[str]) -> bool:
    return (
        quoting.type != "heredoc_body" and command[quoting.start_byte : quoting.end_byte].lstrip("$")[1:-1] == match[0]
    )


def _follows_sigil(command: str, start: int, quoting: Node | None) -> bool:
    """A `$` or a backslash in front would swallow the start of the reference."""
    if quoting and quoting.type in ("raw_string", "ansi_c_string"):
        return False
    before = command[max(0, start - 64) : start]
    return (len(before) - len(before.rstrip("\\"))) % 2 == 1 or (
        before.endswith("$") and quoting is not None and quoting.type == "string"
    )


def _heredoc_start(body: Node) -> Node:
    assert body.parent is not None
    return next((child for child in body.parent.children if child.type == "heredoc_start"), body)


def _is_literal(command: str, body: Node) -> bool:
    start = _heredoc_start(body)
    return start is not body and any(char in "'\"\\" for char in command[start.start_byte : start.end_byte])


def _open_heredoc(command: str, body: Node) -> list[Edit]:
    """Turn `<<'EOF'` into `<<EOF` with the same text, so that a variable can stand in it."""
    start = _heredoc_start(body)
    escapes = [
        insertion(match.start(), "\\")
        for match in re.compile(r"[\\$`]").finditer(command, body.start_byte, body.end_byte)
    ]
    return [
        replacement(start.start_byte, start.end_byte, unquote(command[start.start_byte : start.end_byte])),
        *escapes,
    ]
