"""A query cannot work as written."""

import re
from collections.abc import Iterator

from payloadlint.errors import nearest
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.gh import gh_command, is_editable, known_fields
from payloadlint.lint.problems import Fix, Problem, quoted
from payloadlint.payload.model import Query
from payloadlint.shell.calls import Call
from payloadlint.shell.meaning import valued_options
from payloadlint.shell.syntax import parse_script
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
    for query, call in analysis.calls:
        if call.program == "find":
            yield from _newer_than_a_time(query, call)
        elif command := gh_command(call):
            yield from _operands(query, call, command)
            yield from _unknown_fields(query, call, command)
            if command == "pr checks" and not (
                call.has("--json") or len(query.options.ok) > 1 or call.stage.flow.rescued or call.stage.flow.tested
            ):
                yield Problem(
                    "warning",
                    query.locate(*call.span),
                    "`gh pr checks` exits 1 on a failed check and 8 on a pending one, which ends the tick",
                    "add `--json name,bucket,link`, or use a fence that opens with ```! ok=0,1,8",
                )


def _newer_than_a_time(query: Query, call: Call) -> Iterator[Problem]:
    for word in call.values("-newer", "-anewer", "-cnewer"):
        if re.fullmatch(_LITERAL_TIME, word.text):
            yield Problem(
                "warning",
                query.locate(word.start, word.end),
                f"`find -newer` takes a file, not the time {quoted(word.text)}",
                "write `-newer <last-action-timestamp>`, which becomes a file with that time, or use `-newermt`",
            )


def _operands(query: Query, call: Call, command: str) -> Iterator[Problem]:
    operands = call.operands([*valued_options("gh"), "--color", "--attempt", "--job", "-j", "--exclude", "-e"])[2:]
    if command in _BY_NUMBER and len(operands) == 2 and ("/" in operands[0].text or "repo" in operands[0].text.lower()):
        repo, number = operands
        written = [query.command[word.start : word.end] for word in operands]
        swapped = (
            Edit(query.locate(repo.start, repo.end), written[1]),
            Edit(query.locate(number.start, number.end), f"-R {written[0]}"),
        )
        yield Problem(
            "warning",
            query.locate(repo.start, number.end),
            f"`gh {command}` takes the repository after -R, not as the argument {quoted(repo.text)}",
            f"write `gh {command} {number.text[:60]} -R {repo.text[:100]}`",
            Fix(swapped)
            if is_editable(query, repo) and is_editable(query, number) and not call.has("-R", "--repo")
            else None,
        )
    elif (
        command in _BY_NUMBER - {"run view"}
        and not operands
        and call.has("-R", "--repo")
        and query.form != "alias"
        and not call.stage.joiner
    ):
        message = f"`gh {command}` with -R needs a number, URL or branch"
        yield Problem("warning", query.locate(*call.span), message, f"write `gh {command} <number> -R <repo>`")


def _unknown_fields(query: Query, call: Call, command: str) -> Iterator[Problem]:
    known = known_fields(command)
    for word in call.values("--json") if known else ():
        for field in re.finditer(r"(?:^|(?<=,))[\w.-]+(?=,|$)", word.text):
            if field[0] in known:
                continue
            start = word.start + (query.command[word.start : word.start + 1] in ("'", '"')) + field.start()
            span = (
                query.locate(start, start + len(field[0]))
                if is_editable(query, word)
                else query.locate(word.start, word.end)
            )
            guess = nearest(field[0], known)
            advice = f"did you mean `{guess}`?" if guess else f"`gh {command} --json` lists the fields"
            yield Problem("warning", span, f"`gh {command}` has no field {quoted(field[0])}", advice)
