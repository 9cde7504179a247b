"""How a command that asks a question gives its answer: by what it prints, or by its exit status."""

import re

from payloadlint.shell.syntax import Stage, parse_script

_QUIET_FLAG = re.compile(r"-[A-Za-z]*q[A-Za-z]*|--quiet|--silent")


def answers_by_status(command: str) -> bool:
    """Whether the whole command is one `test`, `[` or `grep -q`. Those print nothing."""
    stages = _outer_stages(command)
    return len(stages) == 1 and not (stages[0].negated or stages[0].background) and _is_a_test(stages[0])


def prints_nothing(command: str) -> bool:
    """Whether a command is sure to print nothing, because every pipeline in it ends in a silent program."""
    return all(stage.piped or _is_a_test(stage) or _is_silent(stage) for stage in _outer_stages(command))


def _outer_stages(command: str) -> list[Stage]:
    return [stage for stage in parse_script(command).stages if not stage.flow.substituted]


def _is_a_test(stage: Stage) -> bool:
    program, *arguments = [word.text for word in stage.words] or [""]
    if program == "grep":
        return any(_QUIET_FLAG.fullmatch(argument) for argument in arguments)
    return program in ("test", "[") or stage.node_type == "test_command"


def _is_silent(stage: Stage) -> bool:
    program, *arguments = [word.text for word in stage.words] or [""]
    if program == "git":
        return "diff" in arguments and "--quiet" in arguments
    if program in ("cmp", "rg"):
        return not {"-s" if program == "cmp" else "-q", "--quiet", "--silent"}.isdisjoint(arguments)
    return program in ("true", "false", ":", "cd", "exit")
