"""The commands that are written in a prompt's sentences and fences."""

import re
from collections.abc import Iterator
from itertools import takewhile

from payloadlint.payload.model import Payload
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.reads.occasions import opens_a_special_case
from payloadlint.reads.subjects import Read
from payloadlint.reads.vetting import is_harmless, is_plain_read
from payloadlint.shell.meaning import programs
from payloadlint.shell.syntax import parse_script

_SHELL_FENCES = ("", "bash", "sh", "shell", "zsh", "console")
_LONE_WORDS = ("pytest", "uptime")
_LONGEST_LINE = 300
_MOST_LINES = 60
# With no backticks a command runs to the end of its line, and needs `run` before it, a flag, or a name that is no word.
_BARE = r"(?P<told>\b(?i:run|execute):? +)?(?<![^\s*])(?P<command>(?P<program>[a-z][a-z0-9]*) [^`]+)$"
_NO_WORDS = ("git", "gh", "glab", "kubectl")
_ENGLISH = r" (?:and|then|to|the|for|if|or|first|in|with|before|after|—|→)(?: |$)|[.,:]$|\s\("


def commands_in(payload: Payload, sentence: Sentence) -> Iterator[Read]:
    """Whatever looks like a command, safe to run or not."""
    for token in sentence.affirmed():
        command = token.raw.strip("`").replace("\n", " ").strip()
        if token.raw.startswith("`") and (" " in command or command in _LONE_WORDS):
            yield Read(command, token.start)
    if "code" not in sentence.tags and (bare := _bare_command(payload, sentence)):
        yield bare


def _bare_command(payload: Payload, sentence: Sentence) -> Read | None:
    start = sentence.span.start
    line = payload.lines[payload.source.row(start)]
    if line.end - start > _LONGEST_LINE:
        return None
    text = line.text[start - line.start :].rstrip()
    found = re.compile(_BARE).match(text) or re.compile(_BARE).match(text, text.find(": ") + 2)
    if found is None or found["program"] not in programs("known") or re.search(_ENGLISH, found["command"]):
        return None
    offset = start + found.start("command")
    is_marked = found["told"] or " -" in found["command"] or found["program"] in _NO_WORDS
    is_affirmed = any(token.start == offset for token in sentence.affirmed())
    return Read(found["command"], offset) if is_marked and is_affirmed else None


def leading_reads(payload: Payload, fence: range) -> Read | None:
    """A fenced script up to its first statement that is not a read, since the rest may depend on that one."""
    opener = payload.lines[fence.start]
    if opener.text[opener.content :].strip("`~ \t").lower() not in _SHELL_FENCES:
        return None
    indent = re.compile(rf"^[ \t]{{0,{opener.content}}}")
    lines = [indent.sub("", payload.source.lines[row]) for row in fence[1:-1][:_MOST_LINES]]
    typed = [line[2:] for line in lines if line.startswith("$ ")]
    text = "\n".join(takewhile(lambda line: len(line) <= _LONGEST_LINE, typed or lines))
    kept: list[str] = []
    for node in parse_script(text).root.named_children:
        statement = text[node.start_byte : node.end_byte].rstrip()
        if node.type == "comment":
            if opens_a_special_case(statement):
                break
        elif text[node.end_byte :].lstrip(" ").startswith("&") or not is_harmless("\n".join([*kept, statement])):
            break
        else:
            kept.append(statement)
    return Read("\n".join(kept), opener.end + 1) if kept and is_plain_read("\n".join(kept)) else None
