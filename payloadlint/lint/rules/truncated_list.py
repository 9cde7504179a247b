"""gh cuts a list short without saying so."""

import re
from collections.abc import Iterator

from payloadlint.config import data
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.gh import forwards_arguments, gh_command, is_editable
from payloadlint.lint.problems import Fix, Problem
from payloadlint.shell.calls import Call
from payloadlint.shell.meaning import api_method, subcommands
from payloadlint.text.splice import insertion


def check(analysis: Analysis) -> Iterator[Problem]:
    for query, call in analysis.calls:
        command = gh_command(call)
        if not command or forwards_arguments(call) or call.has("--help"):
            continue
        default = data.table("gh")["default-limits"].get(command)
        if default and not call.values("-L", "--limit") and query.form != "alias":
            last = call.words[-1]
            editable = (
                is_editable(query, call.words[0]) and "--" not in call.arguments and not last.text.startswith("-")
            )
            after = last if editable else call.operands(("-R", "--repo"))[1]
            fix = Fix((insertion(query.locate(after.start, after.end).end, " --limit 100"),))
            yield Problem(
                "warning",
                query.locate(*call.span),
                f"`gh {command}` has no --limit, so it silently stops at {default} rows",
                "add `--limit 100`, or whatever the list can grow to",
                fix if is_editable(query, call.words[0]) else None,
            )
        elif command.startswith("api ") and _is_one_page(call):
            yield Problem(
                "warning",
                query.locate(*call.span),
                f"`gh {command[:80]}` has no --paginate, so it reads only the first page",
                "add `--paginate`",
            )


def _is_one_page(call: Call) -> bool:
    path, _, parameters = subcommands(call)[1].partition("?")
    parts = path.strip("/").split("/")
    listed = parts[-1] in data.table("gh")["collections"].split() and not (
        parts[0] == "repos" and len(parts) == 3 and "<" not in parts[1] and "$" not in parts[1]
    )
    # A small per_page asks for the newest few on purpose.
    few = re.search(r"\bper_page=(?:\d|10)\b", " ".join([parameters, *call.arguments]))
    return (listed or parts[0] == "search") and api_method(call) == "GET" and not call.has("--paginate") and not few
