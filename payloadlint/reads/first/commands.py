"""Commands that the agent is shown, and that only read."""

import re
from collections.abc import Iterator

from payloadlint.payload.model import Block, Payload
from payloadlint.prose.grammar.tokens import Token, has_word
from payloadlint.reads.first.vocabulary import matches, words
from payloadlint.shell.calls import calls_in
from payloadlint.shell.meaning import is_live, mutation, programs

_SHELL_FENCE = r"\s*(?:```|~~~)+ ?(?:(?:ba|z)?sh|shell)\b"
# The program, after any `$ `, `NAME=$(` or `cd folder && `.
_PROGRAM = r"\s*+(?:\$ |!)?(?:\w++=\"?\$\()?(?:(?:cd|unset|export) [^&;]*&& )?([\w./~-]+)(?=\s|$)"
_NO_PROGRAM = r"[-\d].*|/[\w-]+"  # an option, a number or a slash command
_LONGEST_COMMAND = 400


def command_rows(payload: Payload, rows: range) -> Iterator[int]:
    """In a fence, or alone on a line of prose, where an option tells a command from a sentence."""
    in_shell = False
    for row in rows:
        line = payload.lines[row]
        if line.block is Block.FENCE:
            is_code = not line.text.lstrip().startswith(("```", "~~~"))
            in_shell = in_shell if is_code else re.match(_SHELL_FENCE, line.text) is not None
        else:
            is_code = " -" in line.text and line.block is Block.TEXT and bool(re.search(r"\w --?[a-z]", line.text))
        if is_code and _is_a_reading_command(line.text[line.content :], any_program=in_shell):
            yield row


def quotes_a_command(tokens: list[Token]) -> bool:
    """In backticks, or as a script that the sentence says to run."""
    if len(tokens) > 1 and tokens[0].text in words("running") and is_a_program(tokens[1]):
        return True
    for token in tokens:
        is_quoted = token.any("code") and " " in token.text
        if is_quoted and _is_a_reading_command(token.raw.strip("`"), any_program=len(tokens) == 1):
            return True
    return has_word(tokens, words("running")) and any(matches("script", token.text) for token in tokens)


def is_a_program(token: Token) -> bool:
    """Of a word after `run`."""
    if token.any("code"):
        return _is_a_reading_command(token.raw.strip("`"), any_program=True)
    return token.text in programs("known") or token.text in words("runnable")


def is_a_reading_tool(token: Token) -> bool:
    return token.any("name") and matches("reading-tool", token.text)


def _is_a_reading_command(text: str, any_program: bool = False) -> bool:
    """The program is known, is a script or is told to `list`. Any will do where the text is plainly a command."""
    found = re.match(_PROGRAM, text)
    if found is None:
        return False
    program = found[1]
    is_known = program in programs("known") or matches("script", program) or matches("reading-subcommand", text)
    if not (is_known or (any_program and not re.fullmatch(_NO_PROGRAM, program))):
        return False
    command = text[found.start(1) :][:_LONGEST_COMMAND]
    return is_live(command) and not any(map(mutation, calls_in(command)[:1]))
