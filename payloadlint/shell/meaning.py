"""What a call means: its subcommands, and what its exit status says. Whether it reads or writes is in `effects`."""

import re
from functools import cache, lru_cache

from payloadlint.config import data
from payloadlint.shell.calls import SHELLS, Call, calls_in


@cache
def programs(group: str) -> frozenset[str]:
    """The programs in one of the groups of commands.toml."""
    return frozenset(data.table("commands")["programs"][group].split())


@lru_cache(maxsize=64)
def valued_options(program: str) -> frozenset[str]:
    """The options of a program that take a value."""
    return frozenset(data.table("commands")["valued"].get(program, "").split())


def subcommands(call: Call) -> list[str]:
    """The arguments that are neither options nor their values, such as `pr view 41`."""
    return [word.text for word in call.operands(valued_options(call.program))]


def is_live(command: str) -> bool:
    """Whether a command's output depends on more than the clock and its own constants."""
    return any(_has_a_source(call, command) for call in calls_in(command)) or bool(
        re.search(r"\$\(<|(?:^|[;&|] ?|if )\[\[? +(?:! )?-[defrs] ", command)
    )


def _has_a_source(call: Call, command: str) -> bool:
    if call.program == "date":
        return call.has("-r", "--reference")
    if call.program in programs("constant"):
        return any("*" in word.text and command[word.start] not in "'\"" for word in call.words)
    if call.program in SHELLS and call.has("-c"):
        return False
    if call.program in programs("filters"):
        heredoc = command[call.span.end : call.span.end + 4].lstrip().startswith("<<")
        piped_in = call.stage.joiner is not None and call.stage.joiner.text == "|"
        return not (piped_in or heredoc)
    return call.program not in data.table("commands")["wrappers"] or len(call.words) == 1


def mcp_tool(name: str) -> tuple[str | None, str] | None:
    """The server, if the name gives one, and the tool that a command stands for."""
    if match := re.fullmatch(r"mcp__([\w.-]+?)__([\w.-]+)", name):
        return match[1], match[2]
    return (None, name) if name in programs("agent-tools") else None


def is_search(call: Call) -> bool:
    """Whether this is grep or the like, whose status 1 means that it found nothing."""
    return call.program in programs("searches") or (call.program == "git" and subcommands(call)[:1] == ["grep"])


def is_predicate(call: Call) -> bool:
    """Whether the call is made for its status, which is then an answer rather than a failure."""
    if is_search(call):
        return call.program in ("pgrep", "pidof")
    return call.program == "false" or answers(call) is not None


def answers(call: Call) -> list[int] | None:
    """The statuses with which a call says "no"; None if it asks nothing."""
    # `exit !found` makes a test of awk, where `exit 1` is how its program gives up.
    if call.program in programs("searches") or (call.program == "awk" and "exit !" in " ".join(call.arguments)):
        return [1]
    for key, statuses in data.table("commands")["answers"].items():
        program, *needed = key.split()
        if program == call.program and all(
            has_option(call, word) if word.startswith("-") else subcommands(call)[:1] == [word] for word in needed
        ):
            return list(statuses)
    return None


def has_option(call: Call, *options: str) -> bool:
    """Whether the call has one of these options, even among short ones that are run together, as in `-re`."""
    letters = {letter for word in call.arguments if re.fullmatch(r"-[a-zA-Z]+\d*", word) for letter in word[1:]}
    return call.has(*options) or any(option[1:] in letters for option in options)


def api_method(call: Call) -> str:
    """The HTTP method of `gh api` or `glab api`, which turns to POST when given fields."""
    if explicit := call.values("-X", "--method"):
        return explicit[-1].text.upper()
    return "POST" if call.values("-f", "-F", "--field", "--raw-field", "--input") else "GET"
