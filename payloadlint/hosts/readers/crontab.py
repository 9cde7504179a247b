"""An ordinary crontab, with prompts given inline to an agent."""

import re
from collections.abc import Iterator

from payloadlint.hosts.cronlines import cron_entries
from payloadlint.hosts.infer import VERBATIM
from payloadlint.hosts.prompt import Prompt, units
from payloadlint.shell.limits import require_small
from payloadlint.shell.syntax import Stage, Word, parse_script
from payloadlint.source import Source, Span

_AGENTS = {
    "claude",
    "codex",
    "gemini",
    "opencode",
    "pi",
    "aider",
    "amp",
    "goose",
    "cursor-agent",
    "copilot",
    "qwen",
    "llm",
    "openclaw",
    "hermes",
}
_PROMPT_FLAGS = {"-p", "--print", "--prompt", "--message", "exec", "run", "-t", "--text", "-x"}
_OTHER_TEXT_FLAGS = {
    "--allowedTools",
    "--allowed-tools",
    "--disallowedTools",
    "--system-prompt",
    "--append-system-prompt",
    "--settings",
    "--mcp-config",
    "--add-dir",
    "--cd",
    "-C",
    "-c",
    "--title",
}
_QUOTINGS = {1: units(r"(\\%|\S)"), 2: units(r"""(\\["\\$`%]|\S)"""), 3: units(r"\\\s|(\\.|\S)")}
_STDIN = units(r"(\\%|[^\s%])")


def read(source: Source) -> Iterator[Prompt]:
    for entry in cron_entries(source):
        line = source.text[entry.start : entry.end]
        if _AGENTS.isdisjoint(re.findall(r"[\w-]+", line)):
            continue
        require_small(line, source, entry.start)
        # cron ends the command at the first bare %, even inside quotes, and sends the rest to standard input.
        command, *rest = re.split(r"(?<!\\)%", line)
        script = parse_script(command)
        if rest and script.error:
            raise source.error(entry.start + len(command), "cron ends the command at this %; write \\% instead")
        job = f"line {source.row(entry.start) + 1}"
        for before, stage in zip([None, *script.stages], script.stages, strict=False):
            arguments = _agent_arguments(stage)
            if arguments is None:
                continue
            fed = stage.joiner is not None and stage.joiner.text == "|"
            echoes = fed and before and any(word.text in ("echo", "printf") for word in before.words[:2])
            echoed = before.words[1:] if echoes and before else ()
            if word := _prompt_word(arguments) or _prompt_word(echoed):
                live = (fed and not echoed) or re.search(r"\$\((?!date|cat)", word.text) is not None
                host = VERBATIM._replace(prerun=(live and command[word.start] != "'") or (fed and not echoed))
                written = Span(entry.start + word.start, entry.start + word.end)
                yield Prompt(source, word.text.replace("\\%", "%"), written, _shell_units, job, host)
            elif rest:
                text = "\n".join(rest).replace("\\%", "%")
                yield Prompt(source, text, Span(entry.start + len(command) + 1, entry.end), _STDIN, job)


def _agent_arguments(stage: Stage) -> tuple[Word, ...] | None:
    """Any word may be the agent, since a user name or a wrapper can come first."""
    for index, word in enumerate(stage.words, 1):
        program = word.text.rpartition("/")[2]
        if program in ("payloadlint", "echo", "cd", "grep"):
            break
        if program in _AGENTS:
            return stage.words[index:]
    return None


def _prompt_word(arguments: tuple[Word, ...]) -> Word | None:
    pairs = zip(["", *(word.text for word in arguments)], arguments, strict=False)
    phrases = [(flag, word) for flag, word in pairs if " " in word.text and flag not in _OTHER_TEXT_FLAGS]
    phrases = [(flag, word) for flag, word in phrases if word.text.partition("=")[0] not in _OTHER_TEXT_FLAGS]
    return max(phrases, key=lambda pair: (pair[0] in _PROMPT_FLAGS, len(pair[1].text)), default=("", None))[1]


def _shell_units(text: str, span: Span) -> list[Span]:
    """The written characters of a shell word, without its quotes."""
    found = []
    for part in re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|((?:[^'"\\]|\\.)++)""").finditer(text, *span):
        group = part.lastindex or 0
        found += _QUOTINGS[group](text, Span(*part.span(group)))
    return found
