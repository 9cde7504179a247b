"""Whether a command reads, writes or has an unknown effect, by the `effects` table in rules/data/commands.toml."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.shell.calls import Call, calls_in
from payloadlint.shell.meaning import api_method, subcommands
from payloadlint.shell.syntax import parse_script
from payloadlint.text.source import Span

_WRITE_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_TEMPORARY_VARIABLE = r"(?i)\$\{?\w{0,40}(?:tmp|temp|scratch)"
_LOOPS = ("while_statement", "c_style_for_statement")


class Effect(Enum):
    READS = "reads"  # all of it is known to change nothing, and to end by itself
    WRITES = "writes"  # some of it is known to change something
    UNKNOWN = "unknown"


class _CallEffect(NamedTuple):
    effect: Effect
    words: str = ""  # the ones that decided it, such as `git push`
    ok: str | None = None


def effect(command: str) -> Effect:
    """What running this shell command does."""
    if any(writes_in(command)):
        return Effect.WRITES
    script = parse_script(command)
    if script.error or script.functions or not script.stages:
        return Effect.UNKNOWN
    for stage in script.stages:
        saves_output = any(target.text not in ("/dev/null", "1", "2") for target in stage.writes)
        lists_variables = stage.node_type == "declaration_command" and "=" not in stage.text
        if saves_output or lists_variables or stage.flow.detached or stage.node_type in _LOOPS:
            return Effect.UNKNOWN
    for call, found in _effects_of_calls(command):
        # The author's own `./diff` is not the system's.
        is_own_script = call.words[0].text.rpartition("/")[0] not in ("", "/bin", "/usr/bin")
        if is_own_script or found.effect is not Effect.READS:
            return Effect.UNKNOWN
    return Effect.READS


def writes_in(command: str) -> Iterator[tuple[Span, str]]:
    """Each part of a command that is known to change something, with the words that show it."""
    for call, found in _effects_of_calls(command):
        if found.effect is Effect.WRITES:
            yield call.span, found.words
    for stage in parse_script(command).stages:
        for target in stage.writes:
            if not _is_scratch(target.text) and not target.text.isdigit():
                yield Span(target.start, target.end), f"> {target.text}"


def answering_statuses(command: str) -> str | None:
    """The value for a query's `ok=` option, if this read gives part of its answer as an exit status."""
    return next(filter(None, (found.ok for _, found in _effects_of_calls(command))), None)


@lru_cache(maxsize=256)
def _effects_of_calls(command: str) -> tuple[tuple[Call, _CallEffect], ...]:
    return tuple((call, _effect_of(call)) for call in calls_in(command))


def _effect_of(call: Call) -> _CallEffect:
    if call.has("--help", "--dry-run", "--dryrun") and "--dry-run=none" not in call.arguments:
        return _CallEffect(Effect.UNKNOWN)
    if _touches_only_scratch(call):
        return _CallEffect(Effect.UNKNOWN)
    if request := _request_effect(call):
        return request
    for rule in _rules_for(call.program):
        if found := _apply(rule, call):
            return found
    return _CallEffect(Effect.UNKNOWN)


@lru_cache(maxsize=256)
def _rules_for(program: str) -> list[dict[str, str]]:
    table = data.table("commands")["effects"]
    return next((rules for names, rules in table.items() if program in names.split()), [])


def _apply(rule: dict[str, str], call: Call) -> _CallEffect | None:
    """The effect that one rule of the table gives this call, or None if the rule does not fit."""
    result = next(each for each in Effect if each.value in rule)
    words = [call.program]
    if pattern := rule[result.value]:
        leading = re.match(f"(?:{pattern})(?= |$)", " ".join(subcommands(call)))
        if leading is None:
            return None
        words.append(leading[0])
    if "without" in rule and _matching_argument(rule["without"], call):
        return None
    if "with" in rule:
        argument = _matching_argument(rule["with"], call)
        if argument is None:
            return None
        words.append(argument[argument.lastindex or 0].strip())
    return _CallEffect(result, " ".join(words), rule.get("ok"))


def _matching_argument(pattern: str, call: Call) -> re.Match[str] | None:
    return next(filter(None, map(re.compile(pattern, re.DOTALL).fullmatch, call.arguments)), None)


def _is_scratch(path: str) -> bool:
    """Whether a path is a device, a temporary file, or a variable that we cannot see into."""
    if path.startswith(("/dev/", "/tmp/", "/var/tmp/", ">(", "$(mktemp")):
        return True
    return re.match(rf"{_TEMPORARY_VARIABLE}|\$\{{?\w+\}}?$", path) is not None


def _touches_only_scratch(call: Call) -> bool:
    targets = [word.text for word in call.operands()]
    if call.program in ("rm", "rmdir"):
        return bool(targets) and all(re.match(_TEMPORARY_VARIABLE, path) for path in targets)
    if call.program == "tee":
        return all(map(_is_scratch, targets))
    return call.program in ("cp", "mkdir", "touch") and bool(targets) and _is_scratch(targets[-1])


def _request_effect(call: Call) -> _CallEffect | None:
    """The effect of an HTTP request whose method may write, or None for any other call."""
    if call.program in ("curl", "wget"):
        name, method = call.program, _curl_method(call)
    elif call.program in ("gh", "glab") and subcommands(call)[:1] == ["api"]:
        name, method = f"{call.program} api", api_method(call)
    else:
        return None
    if method not in _WRITE_METHODS:
        return None
    arguments = " ".join(call.arguments)
    if re.search(r"\bmutation\b[\w\s]{0,80}[({]", arguments):
        return _CallEffect(Effect.WRITES, f"{name} graphql mutation")
    # Search and query endpoints take their question as a POST body.
    asking = r"/(?:_?m?search|_count|query(?:_range)?|graphql)\b" if name == call.program else r"(?:^| )graphql\b"
    if method == "POST" and re.search(asking, arguments):
        return _CallEffect(Effect.UNKNOWN)
    return _CallEffect(Effect.WRITES, f"{name} {method}")


def _curl_method(call: Call) -> str:
    arguments = " ".join(call.arguments)
    if explicit := re.search(r"(?:^| )(?:-[a-zA-Z]{0,8}X ?|--request[ =]|--method[ =])(\w+)", arguments):
        return explicit[1].upper()
    has_short_body = call.program == "curl" and call.values("-d", "-F", "-T")
    has_body = has_short_body or re.search(r"(?:^| )--(?:data|form|json|upload-file|post-)", arguments)
    return "POST" if has_body and not call.has("-G", "--get") else "GET"
