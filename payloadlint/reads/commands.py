"""The shell commands that a prompt shows to the agent, in its sentences and in its code fences."""

import re
from typing import NamedTuple

from payloadlint.payload.model import Payload
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import has_word
from payloadlint.reads.vocabulary import matches, words
from payloadlint.shell.effects import Effect, effect
from payloadlint.shell.meaning import is_live, programs

_SHELL_FENCES = ("bash", "sh", "shell", "zsh", "console")
_LONGEST_LINE = 400
_WORDS_AFTER_RUN = 4
# The program comes after any `$ `, `NAME=$(` or `cd folder && `.
_PROGRAM = r"\s*+(?:\$ |!)?(?:\w++=\"?\$\()?(?:(?:cd|unset|export) [^&;]*&& )?([\w./~-]+)(?=\s|$)"
_NO_PROGRAM = r"[-\d].*|/[\w-]+"  # an option, a number or a slash command
# With no backticks, a command runs to the end of its line.
_BARE = r"(?P<told>(?i:run|execute):? +)?(?P<command>[a-z./~][^`]*)"
_ENGLISH = r" (?:and|then|to|the|for|if|or|first|in|with|before|after|—|→)(?: |$)|[.,:]$|\s\("


class ShownCommand(NamedTuple):
    text: str
    offset: int

    @property
    def may_read(self) -> bool:
        """Whether the agent could learn something from it, without being known to change anything."""
        # To a shell, the agent's `<branch name>` would be two redirections.
        command = re.sub(r"<\w[^<>\n]*>", "_", self.text[:_LONGEST_LINE]).lstrip("!$ ")
        return is_live(command) and effect(command) is not Effect.WRITES


def commands_in(payload: Payload, sentence: Sentence) -> list[ShownCommand]:
    """The commands that a sentence gives, other than those that it bans."""
    if "code" not in sentence.tags and (bare := _bare_command(payload, sentence)):
        return [bare]
    if "code" not in sentence.tags and not has_word(sentence.tokens, words("running")):
        return []
    found = []
    tokens = sentence.affirmed()
    running = [index for index, token in enumerate(tokens) if token.text in words("running")]
    for index, token in enumerate(tokens):
        text = token.raw.strip("`").replace("\n", " ").strip()
        is_told_to_run = any(0 < index - verb <= _WORDS_AFTER_RUN for verb in running)
        is_quoted = token.raw[0] == "`" and (is_told_to_run or " " in text)
        is_a_script = bool(running) and matches("script", token.text)
        if is_a_script or (is_quoted and _is_a_command(text, any_program=is_told_to_run or len(tokens) == 1)):
            found.append(ShownCommand(text, token.start))
    return found


def _bare_command(payload: Payload, sentence: Sentence) -> ShownCommand | None:
    """A command with no backticks, which `run` or an option tells from a sentence."""
    start = sentence.span.start
    line = payload.lines[payload.source.row(start)]
    start -= line.text[: start - line.start].endswith(".")  # the dot of `./script` is in no word
    found = re.fullmatch(_BARE, line.text[start - line.start :].rstrip()) if line.end - start < _LONGEST_LINE else None
    if found is None or not (found["told"] or " -" in found["command"]):
        return None
    if re.search(_ENGLISH, found["command"]) or not _is_a_command(found["command"], any_program=False):
        return None
    offset = start + found.start("command")
    is_banned = not any(token.start <= offset + 1 and offset < token.end for token in sentence.affirmed())
    return None if is_banned else ShownCommand(found["command"], offset)


def command_lines(payload: Payload, fence: range) -> list[ShownCommand]:
    """The lines of a code fence that are commands."""
    is_shell = _language(payload, fence) in _SHELL_FENCES
    lines = [payload.lines[row] for row in fence[1:]]
    return [ShownCommand(line.text.strip(), line.start) for line in lines if _is_a_command(line.text, is_shell)]


def script_in(payload: Payload, fence: range) -> str:
    """What a code fence would have a shell run: nothing if it is in another language, and no output of a session."""
    if _language(payload, fence) not in ("", *_SHELL_FENCES) or fence == payload.wrapper:
        return ""
    indent = re.compile(rf"^[ \t]{{0,{payload.lines[fence.start].content}}}")
    lines = [indent.sub("", payload.source.lines[row]) for row in fence[1:-1]]
    typed = [line[2:] for line in lines if line.startswith("$ ")]
    return "\n".join(typed or lines).strip()


def _language(payload: Payload, fence: range) -> str:
    opener = payload.lines[fence.start]
    return opener.text[opener.content :].strip("`~ \t").lower().partition(" ")[0]


def _is_a_command(text: str, any_program: bool) -> bool:
    """Whether the text opens with a known program or a script. With `any_program`, any name will do."""
    found = re.match(_PROGRAM, text)
    if found is None:
        return False
    if found[1] in programs("known") or matches("script", found[1]) or matches("asking-command", text):
        return True
    return any_program and not re.fullmatch(_NO_PROGRAM, found[1])
