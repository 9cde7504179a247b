"""An ordinary crontab, with prompts given inline to an agent."""

import re
from collections.abc import Iterator, Sequence

from payloadlint.hosts.cronlines import cron_entries
from payloadlint.hosts.prompt import Prompt, units
from payloadlint.hosts.table import VERBATIM
from payloadlint.payload.model import Host
from payloadlint.shell.calls import SHELLS, Call, code_words
from payloadlint.shell.limits import require_small
from payloadlint.shell.meaning import programs, valued_options
from payloadlint.shell.syntax import Stage, Word, parse_script
from payloadlint.text.source import Source, Span

_PROMPT_FLAGS = {"-p", "--print", "--prompt", "--message", "exec", "run", "-t", "--text", "-x"}
_WORDS_BEFORE_A_SHELL = 16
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
    if stdin and parse_script(command).error:
        raise source.error(entry.start + len(command), "cron ends the command at this %; write \\% instead")
    job = f"line {source.row(entry.start) + 1}"
    written = Span(entry.start + len(command) + 1, entry.end)
    piped = Prompt(source, "\n".join(stdin).replace("\\%", "%"), written, _STDIN, job) if stdin else None
    for prompt in _given_prompts(source, entry.start, command, job):
        if chosen := prompt or piped:
            yield chosen


def _given_prompts(source: Source, start: int, command: str, job: str) -> Iterator[Prompt | None]:
    """For each call of an agent, the prompt on its command line, if there is one."""

    def as_prompt(word: Word, host: Host = VERBATIM) -> Prompt:
        written = Span(start + word.start, start + word.end)
        return Prompt(source, word.text.replace("\\%", "%"), written, _shell_spelling, job, host)

    stages = parse_script(command).stages
    for before, stage in zip([None, *stages], stages, strict=False):
        arguments = _agent_arguments(stage)
        if arguments is None:
            for code in map(as_prompt, _shell_code(stage)):
                inner = _given_prompts(code.source, 0, code.source.text, job)
                yield from (prompt and prompt.inside(code) for prompt in inner)
            continue
        writer = before.words if before and stage.joiner and stage.joiner.text == "|" else ()
        echoed = writer[1:] if any(word.text in ("echo", "printf") for word in writer[:2]) else ()
        if word := _prompt_word(arguments) or _prompt_word(echoed):
            # Output that is piped in, or substituted by the shell, is read before each tick.
            substitutes = command[word.start] != "'" and re.search(r"\$\((?!date|cat)", word.text) is not None
            yield as_prompt(word, VERBATIM._replace(prerun=substitutes or bool(writer and not echoed)))
        else:
            yield None


def _shell_code(stage: Stage) -> tuple[Word, ...]:
    """The script of `bash -lc '…'`, wherever in the command that stands."""
    calls = (Call(stage.words[index:], stage) for index in range(min(len(stage.words), _WORDS_BEFORE_A_SHELL)))
    return next((code_words(call) for call in calls if call.program in SHELLS), ())


def _agent_arguments(stage: Stage) -> tuple[Word, ...] | None:
    """Any word may be the agent, since a user name or a wrapper can come first."""
    for index, word in enumerate(stage.words, 1):
        program = word.text.rpartition("/")[2].partition("@")[0]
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
