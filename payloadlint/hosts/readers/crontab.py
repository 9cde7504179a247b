"""An ordinary crontab, with prompts given inline to an agent."""

import re
from collections.abc import Iterator, Sequence

from payloadlint.hosts.cronlines import cron_entries
from payloadlint.hosts.infer import VERBATIM
from payloadlint.hosts.prompt import Prompt, units
from payloadlint.shell.limits import require_small
from payloadlint.shell.meaning import programs, valued_options
from payloadlint.shell.syntax import Stage, Word, parse_script
from payloadlint.source import Source, Span

_PROMPT_FLAGS = {"-p", "--print", "--prompt", "--message", "exec", "run", "-t", "--text", "-x"}
_STDIN = units(r"(\\%|[^\s%])")
# A word's single-quoted, double-quoted and bare parts, and how each spells its characters.
_PARTS = r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|((?:[^'"\\]|\\.)++)"""
_SPELLINGS = {1: units(r"(\\%|\S)"), 2: units(r"""(\\["\\$`%]|\S)"""), 3: units(r"\\\s|(\\.|\S)")}


def read(source: Source) -> Iterator[Prompt]:
    for entry in cron_entries(source):
        line = source.text[entry.start : entry.end]
        if not programs("agents").isdisjoint(re.findall(r"[\w-]+", line)):
            require_small(line, source, entry.start)
            yield from _prompts(source, entry, line)


def _prompts(source: Source, entry: Span, line: str) -> Iterator[Prompt]:
    # cron ends the command at the first bare %, even inside quotes, and sends the rest to standard input.
    command, *stdin = re.split(r"(?<!\\)%", line)
    script = parse_script(command)
    if stdin and script.error:
        raise source.error(entry.start + len(command), "cron ends the command at this %; write \\% instead")
    job = f"line {source.row(entry.start) + 1}"
    for before, stage in zip([None, *script.stages], script.stages, strict=False):
        arguments = _agent_arguments(stage)
        if arguments is None:
            continue
        writer = before.words if before and stage.joiner and stage.joiner.text == "|" else ()
        echoed = writer[1:] if any(word.text in ("echo", "printf") for word in writer[:2]) else ()
        if word := _prompt_word(arguments) or _prompt_word(echoed):
            # Output that is piped in, or substituted by the shell, is read before each tick.
            substitutes = command[word.start] != "'" and re.search(r"\$\((?!date|cat)", word.text) is not None
            host = VERBATIM._replace(prerun=substitutes or bool(writer and not echoed))
            written = Span(entry.start + word.start, entry.start + word.end)
            yield Prompt(source, word.text.replace("\\%", "%"), written, _shell_spelling, job, host)
        elif stdin:
            written = Span(entry.start + len(command) + 1, entry.end)
            yield Prompt(source, "\n".join(stdin).replace("\\%", "%"), written, _STDIN, job)


def _agent_arguments(stage: Stage) -> tuple[Word, ...] | None:
    """Any word may be the agent, since a user name or a wrapper can come first."""
    for index, word in enumerate(stage.words, 1):
        program = word.text.rpartition("/")[2]
        if program in ("payloadlint", "echo", "cd", "grep"):
            break
        if program in programs("agents"):
            return stage.words[index:]
    return None


def _prompt_word(arguments: Sequence[Word]) -> Word | None:
    """The phrase after a prompt flag, else the longest that belongs to no other option."""
    phrases = [
        (flag in _PROMPT_FLAGS, len(word.text), word)
        for flag, word in zip(["", *(word.text for word in arguments)], arguments, strict=False)
        if " " in word.text and {flag, word.text.partition("=")[0]}.isdisjoint(valued_options("agents"))
    ]
    return max(phrases)[2] if phrases else None


def _shell_spelling(text: str, span: Span) -> list[Span]:
    parts = ((part, part.lastindex or 0) for part in re.compile(_PARTS).finditer(text, *span))
    return [unit for part, group in parts for unit in _SPELLINGS[group](text, Span(*part.span(group)))]
