"""gh cuts a list short without saying so."""

import re
from collections.abc import Iterator

from payloadlint.config import data
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Fix, Problem
from payloadlint.lint.rules._gh import forwards_arguments, gh_command, is_editable
from payloadlint.payload.model import Query
from payloadlint.shell.calls import Call
from payloadlint.shell.meaning import api_method, subcommands
from payloadlint.text.splice import insertion

# gh has no word for "all". It stops at the end of the list, and a list that is too long for the query fails the tick.
_NO_LIMIT = "--limit 100000"


def check(analysis: Analysis) -> Iterator[Problem]:
    for query, call in analysis.calls:
        command = gh_command(call)
        if not command or forwards_arguments(call) or call.has("--help"):
            continue
        default = data.table("gh")["default-limits"].get(command)
        if default and not call.values("-L", "--limit") and query.form != "alias":
            message = f"`gh {command}` has no --limit, so it silently stops at {default} rows"
            advice, fix = (
                "add `--limit` with the number of rows that the agent needs; a search gives at most 1000",
                None,
            )
            if _can_be_read_whole(command, call):
                advice, fix = f"add `{_NO_LIMIT}`, which reads them all", _add_limit(query, call)
            yield Problem("warning", query.locate(*call.span), message, advice, fix)
        elif command.startswith("api ") and _is_one_page(call):
            yield Problem(
                "warning",
                query.locate(*call.span),
                f"`gh {command[:80]}` has no --paginate, so it reads only the first page",
                "add `--paginate`",
            )


def _can_be_read_whole(command: str, call: Call) -> bool:
    """Whether the list is neither a history, which grows without end, nor a search, which GitHub cuts short."""
    table = data.table("gh")
    if command.startswith("search ") or command in table["histories"]:
        return False
    is_open_only = all(state.text.lower() == "open" for state in call.values("-s", "--state"))
    return is_open_only and not call.has(*table["search-options"].get(command, "").split())


def _add_limit(query: Query, call: Call) -> Fix | None:
    if not is_editable(query, call.words[0]):
        return None
    after = call.words[-1]
    if "--" in call.arguments or after.text.startswith("-"):
        after = call.operands(("-R", "--repo"))[1]
    return Fix((insertion(query.locate(after.start, after.end).end, f" {_NO_LIMIT}"),))


def _is_one_page(call: Call) -> bool:
    path, _, parameters = subcommands(call)[1].partition("?")
    parts = path.strip("/").split("/")
    listed = parts[-1] in data.table("gh")["collections"].split() and not (
        parts[0] == "repos" and len(parts) == 3 and "<" not in parts[1] and "$" not in parts[1]
    )
    # A small per_page asks for the newest few on purpose.
    few = re.search(r"\bper_page=(?:\d|10)\b", " ".join([parameters, *call.arguments]))
    return (listed or parts[0] == "search") and api_method(call) == "GET" and not call.has("--paginate") and not few
