"""Reads what a `gh` call asks for, for the rules that judge such calls."""

import re

from payloadlint.config import data
from payloadlint.lint.problems import Fix
from payloadlint.payload.model import Query
from payloadlint.shell.calls import Call
from payloadlint.shell.meaning import subcommands
from payloadlint.shell.syntax import Word
from payloadlint.text.splice import insertion

JSON_LIST = r"--json[ =]\S+"


def gh_command(call: Call) -> str:
    """The command of a gh call, such as `pr list`. It is empty for any other program."""
    words = subcommands(call)[:2] if call.program == "gh" else []
    # `gh "pr list"` is one word, and no command.
    if not words or " " in words[0]:
        return ""
    group = data.table("gh")["aliases"].get(words[0], words[0])
    return " ".join([group, *("list" if word == "ls" else word for word in words[1:])])


def forwards_arguments(call: Call) -> bool:
    return any(re.fullmatch(r"\$[@*]|\$\{\w+\[@\]\}", word) for word in call.arguments)


def known_fields(command: str) -> list[str]:
    schema = data.table("gh")
    return str(schema["fields"].get(schema["same-fields"].get(command, command), "")).split()


def fetched_fields(call: Call) -> list[str]:
    return [field for word in call.values("--json") for field in word.text.split(",")]


def is_editable(query: Query, word: Word) -> bool:
    """Whether a word stands in this file just as it was read, and not inside a string or a settings file."""
    return bool(query.offsets) and query.command[word.start : word.end].strip("'\"") == word.text


def add_fields(calls: list[tuple[Query, Call]], fields: list[str]) -> Fix | None:
    """Extend the first `--json` list that can hold these fields and is printed as it is."""
    for query, call in calls:
        lists = call.values("--json")
        if not query.is_shown or not lists or call.has("--jq", "-q", "--template", "-t") or call.stage.piped:
            continue
        if is_editable(query, lists[-1]) and set(fields) <= set(known_fields(gh_command(call))):
            end = lists[-1].end - (query.command[lists[-1].end - 1] in "'\"")
            return Fix((insertion(query.locate(end, end).end, "".join(f",{field}" for field in fields)),))
    return None
