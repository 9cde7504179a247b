"""Whether a command that was written for the agent may run by itself on every tick.

`mutating-query` reports what is known to write. Here the doubt goes the other way: a command passes only if all of
it is known to read, to end by itself, and to need nothing filled in.
"""

import re
from typing import Any

from payloadlint.config import data
from payloadlint.shell.calls import Call, calls_in
from payloadlint.shell.meaning import is_live, mutation, programs, subcommands
from payloadlint.shell.syntax import Script, parse_script
from payloadlint.text.masking import mask

_LONGEST = 2000
_SLOT = r"""(?x) <[A-Za-z][^<>\n]*> | \{\{\ ?\w | (?<![$%@^])\{[\w -]+\} | \ \[[\w -]+\](?!\S)
    | … | (?:^|\ )\.\.\.(?!\w) | \b(?:YYYY|NNN|XXX?)(?![a-z])
    | (?i: path/to/ | \b(?:your|some)[-_] | \bowner/repo\b | \bexample\.com )"""
# A word in capitals, as in `gh pr view NUMBER`. These few are real names.
_CAPITALS = r"(?<![^\s/#])(?!(?:\w*HEAD|GET|README|TODO|STATUS|VERSION)\b)[A-Z][A-Z_]*(?![^\s/])"
_SET_EVERYWHERE = {"HOME", "PWD", "USER"}


def _table() -> dict[str, Any]:
    return data.table("reads")


def is_plain_read(command: str) -> bool:
    return is_harmless(command) and is_live(command)


def is_harmless(command: str) -> bool:
    """A read, or a step towards one such as `cd`."""
    if len(command) > _LONGEST or re.search(_SLOT, command) or _is_secret(command):
        return False
    script = parse_script(command)
    if script.error or script.functions or _has_unset_variable(command) or _may_never_end(script):
        return False
    if any(target.text not in ("/dev/null", "1", "2") for stage in script.stages for target in stage.writes):
        return False
    return all(_only_reads(call, command) for call in calls_in(command))


def _is_secret(text: str) -> bool:
    """Output goes to the agent and into the loop's records, so these are never fetched unasked."""
    return re.search(_table()["secret"], text) is not None or mask(text) != text


def runs_tests(command: str) -> bool:
    return any(map(_is_a_test_run, calls_in(command)))


def answering_statuses(command: str) -> str | None:
    """The value for `ok=`, if the command answers with its exit status."""
    for call in calls_in(command):
        for opening, statuses in _table()["answers"].items():
            if f"{_spelled(call)} ".startswith(f"{opening} "):
                return str(statuses)
    return str(_table()["tests"]["answers"]) if runs_tests(command) else None


def _spelled(call: Call) -> str:
    return " ".join([call.program, *call.arguments])


def _is_a_test_run(call: Call) -> bool:
    return re.match(_table()["tests"]["commands"], _spelled(call)) is not None


def _has_unset_variable(command: str) -> bool:
    expanded = re.sub(r"""("(?:[^"\\]|\\.)*")|'[^']*'""", r"\1", command)
    used = set(re.findall(r"\$\{?(\w+|[@*])", expanded))
    return not used <= _SET_EVERYWHERE.union(re.findall(r"(?:\bfor )?\b(\w+)(?:=| in )", expanded))


def _may_never_end(script: Script) -> bool:
    unquoted = re.sub(r""""(?:[^"\\]|\\.)*"|'[^']*'""", "", script.text)
    loops = any(stage.node_type in ("while_statement", "c_style_for_statement") for stage in script.stages)
    return loops or re.search(r"(?<![&>|])&(?![&>])", unquoted) is not None


def _only_reads(call: Call, command: str) -> bool:
    table = _table()
    flags = [word for word in call.arguments if word.startswith("-")]
    if mutation(call) or any(re.match(table["refused-flags"], flag) for flag in flags):
        return False
    unquoted = [word.text for word in call.words[1:] if command[word.start : word.end] == word.text]
    if call.program not in table["takes-words"].split() and any(re.search(_CAPITALS, word) for word in unquoted):
        return False
    if re.match(r"(?!/(?:usr/)?bin/).*/", call.words[0].text):
        return _asks_an_unknown_program(call)  # the author's own `./diff` is not the system's
    if _is_a_test_run(call):
        return not any(re.match(table["tests"]["refused-flags"], flag) for flag in flags)
    rule = table["programs"].get(call.program)
    if rule is None:
        return call.program in table["always"].split() or _asks_an_unknown_program(call)
    arguments = " ".join(call.arguments)
    return bool(
        re.match(f"(?:{rule.get('subcommands', '.*')})(?: |$)", " ".join(subcommands(call)))
        and re.search(rule.get("needs", ""), arguments)
        and not re.search(rule.get("refuses", "(?!)"), arguments)
    )


def _asks_an_unknown_program(call: Call) -> bool:
    """`acme jobs list`: the last of its leading words asks, and none of them acts."""
    table = _table()["unknown"]
    program, *arguments = (word.text for word in call.words)
    if program in table["interpreters"].split():
        program, *arguments = arguments or [""]
    is_named = re.fullmatch(r"[a-z][a-z0-9-]*|[\w~./-]+\.(?:sh|py|js)", program) is not None
    agents = programs("agents") - set(table["agents-with-subcommands"].split())
    if not is_named or program in agents or program in table["never"].split():
        return False
    leading = re.match(r"(?:[a-z][a-z-]*(?: |$)){1,3}", " ".join(arguments))
    words = leading[0].split() if leading else []
    acts = set(table["acting"].split()) & {*re.split("[-_./]", program), *(word.lstrip("-") for word in arguments)}
    if not words or words[-1] not in table["asking"].split():
        return False
    rest = arguments[len(words) :]
    sets = words[-1] == "status" and bool(rest) and not rest[0].startswith("-")  # `task status 12 done`
    return not (acts or sets or call.has("-f", "-w", "-i"))
