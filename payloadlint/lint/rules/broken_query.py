"""A query cannot work as written."""

import re
from collections.abc import Iterator, Mapping

from payloadlint.errors import nearest
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Fix, Problem, quoted
from payloadlint.lint.rules._gh import forwards_arguments, gh_command, is_editable, known_fields
from payloadlint.payload.model import Host, Query
from payloadlint.shell.answers import answers_by_status, prints_nothing
from payloadlint.shell.calls import Call, calls_in
from payloadlint.shell.meaning import mcp_tool, valued_options
from payloadlint.shell.syntax import Word, parse_script
from payloadlint.text.splice import Edit

_BY_NUMBER = {"pr view", "pr checks", "pr diff", "issue view", "run view"}
_LITERAL_TIME = r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z -]*(?:UTC)?)?|@\d+|\d+ \w+ ago|yesterday|today|\$\(date .*|\d\d:\d\d"


def check(analysis: Analysis) -> Iterator[Problem]:
    for query in analysis.queries:
        if not query.command.strip():
            yield Problem("warning", query.span, "this query is empty", "write a command in it, or delete it")
        elif error := parse_script(query.command).error:
            span = query.locate(*error)
            advice = "close every quote, bracket and block, end no line with | or &&, and put a remark after #"
            yield Problem("warning", span, f"shell syntax error at {analysis.quote(span)}", advice)
    until = analysis.payload.until
    if until and not parse_script(until.command).error and _never_says_yes(until, analysis.payload.aliases):
        message = "`until` prints nothing, and is not one `test`, `[` or `grep -q`, so it can never say yes"
        yield Problem("warning", until.span, message, "make it print, as in `if COMMAND; then echo done; fi`")
    for query, call in analysis.calls:
        if call.program == "find":
            yield from _newer_than_a_time(query, call)
        elif tool := mcp_tool(call.words[0].text):
            yield from _tool_out_of_reach(query, call, *tool)
        elif command := gh_command(call):
            yield from _repository_as_operand(query, call, command)
            yield from _unknown_fields(query, call, command)
            if refusal := _refusal(query, call, command):
                yield Problem("warning", query.locate(*call.span), *refusal)
            elif command == "pr checks":
                yield from _status_as_answer(analysis.payload.host, query, call)


def _never_says_yes(until: Query, aliases: Mapping[str, str]) -> bool:
    if any(call.program in aliases for call in calls_in(until.command)):
        return False
    return prints_nothing(until.command) and not answers_by_status(until.command)


def _tool_out_of_reach(query: Query, call: Call, server: str | None, tool: str) -> Iterator[Problem]:
    """Report an MCP tool after a program such as `timeout`, which cannot start a function of the query's shell."""
    stage = [other for other in calls_in(query.command) if other.stage.span == call.stage.span]
    outers = [other.program for other in stage if other.span.start < call.span.start]
    if starters := [program for program in outers if program not in ("time", "eval")]:
        message = f"{quoted(call.program)} is a shell function, which {quoted(starters[-1])} cannot start"
        advice = f"write `payloadlint mcp {server or 'SERVER'} {tool}`"
        yield Problem("warning", query.locate(*call.span), message, advice)


def _status_as_answer(host: Host, query: Query, call: Call) -> Iterator[Problem]:
    has_options = host.name == "payloadlint"
    allowed = has_options and len(query.options.ok) > 1
    if call.has("--json") or allowed or call.stage.flow.rescued or call.stage.flow.tested:
        return
    # Adding --json would not do: with no checks yet, that still exits 1.
    target = [query.command[word.start : word.end] for word in _own_operands(call)]
    target += [f"-R {word.text}" for word in call.values("-R", "--repo")]
    advice = f"write `{' '.join(['gh pr view', *target])} --json statusCheckRollup`"
    if has_options:
        advice += ", or use a fence that opens with ```! ok=0,1,8"
    message = "`gh pr checks` exits 1 on a failed check and 8 on a pending one, which ends the tick"
    yield Problem("warning", query.locate(*call.span), message, advice)


def _refusal(query: Query, call: Call, command: str) -> tuple[str, str] | None:
    """Why gh would reject this call before it asks for anything, and the cure."""
    # An alias, xargs or "$@" brings more arguments than are written here.
    is_whole = query.form != "alias" and not call.stage.joiner and not forwards_arguments(call)
    shaping = next((flag for flag in ("--jq", "-q", "--template", "-t") if call.has(flag)), None)
    fields = call.values("--json")
    if call.has("--help"):
        return None
    if command.startswith("api "):
        if call.has("--slurp") and shaping:
            return f"`gh api` refuses --slurp with {shaping}", "keep --slurp, and pipe the output to jq"
        if call.has("--slurp") and not call.has("--paginate"):
            return "`gh api` refuses --slurp without --paginate", "add `--paginate`"
    elif known_fields(command):
        if call.has("--json") and (fields[-1].text.startswith("-") if fields else is_whole):
            return "`--json` needs a list of fields", f"name them, as in `--json {_first_field(command)}`"
        if shaping and not call.has("--json") and is_whole:
            return f"`gh {command}` refuses {shaping} without --json", f"add `--json` and the fields for {shaping}"
        if call.has("--json") and (flag := next(filter(call.has, ("--watch", "--web")), None)):
            return f"`gh {command}` refuses {flag} with --json", f"drop {flag}: each tick asks again"
        if call.has("--json") and call.has("--comments", "-c") and command in ("pr view", "issue view"):
            return f"`gh {command}` refuses --comments with --json", "drop it, and put `comments` in the --json list"
    if is_whole and not _own_operands(call):
        if command == "run view" and not call.values("--job", "-j"):
            return "`gh run view` needs a run's id when it is not on a terminal", "take one from `gh run list`"
        if command in _BY_NUMBER - {"run view"} and call.has("-R", "--repo"):
            return f"`gh {command}` with -R needs a number, URL or branch", f"write `gh {command} <number> -R <repo>`"
    return None


def _first_field(command: str) -> str:
    known = known_fields(command)
    return next((field for field in ("number", "name") if field in known), known[0])


def _own_operands(call: Call) -> list[Word]:
    """The operands that follow the two words of the gh command."""
    return call.operands([*valued_options("gh"), "--color", "--attempt", "--job", "-j", "--exclude", "-e"])[2:]


def _newer_than_a_time(query: Query, call: Call) -> Iterator[Problem]:
    for word in call.values("-newer", "-anewer", "-cnewer"):
        if re.fullmatch(_LITERAL_TIME, word.text):
            message = f"`find -newer` takes a file, not the time {quoted(word.text)}"
            advice = "write `-newer <last-action-timestamp>`, which becomes a file with that time, or use `-newermt`"
            yield Problem("warning", query.locate(word.start, word.end), message, advice)


def _repository_as_operand(query: Query, call: Call, command: str) -> Iterator[Problem]:
    operands = _own_operands(call)
    if command in _BY_NUMBER and len(operands) == 2 and ("/" in operands[0].text or "repo" in operands[0].text.lower()):
        repo, number = operands
        written = [query.command[word.start : word.end] for word in operands]
        swapped = (
            Edit(query.locate(repo.start, repo.end), written[1]),
            Edit(query.locate(number.start, number.end), f"-R {written[0]}"),
        )
        can_fix = is_editable(query, repo) and is_editable(query, number) and not call.has("-R", "--repo")
        message = f"`gh {command}` takes the repository after -R, not as the argument {quoted(repo.text)}"
        advice = f"write `gh {command} {number.text[:60]} -R {repo.text[:100]}`"
        span = query.locate(repo.start, number.end)
        yield Problem("warning", span, message, advice, Fix(swapped) if can_fix else None)


def _unknown_fields(query: Query, call: Call, command: str) -> Iterator[Problem]:
    known = known_fields(command)
    if not known:
        return
    for word in call.values("--json"):
        for field in re.finditer(r"(?:^|(?<=,))[\w.-]+(?=,|$)", word.text):
            if field[0] in known or field[0].startswith("-"):
                continue
            start = word.start + (query.command[word.start : word.start + 1] in ("'", '"')) + field.start()
            place = (start, start + len(field[0])) if is_editable(query, word) else (word.start, word.end)
            guess = nearest(field[0], known)
            advice = f"did you mean `{guess}`?" if guess else f"`gh {command} --json` lists the fields"
            yield Problem("warning", query.locate(*place), f"`gh {command}` has no field {quoted(field[0])}", advice)
