"""A condition can never be true: it tests a gh field that is not fetched, or a value that the field never has."""

import re
from collections.abc import Iterator

from payloadlint import data
from payloadlint.errors import nearest
from payloadlint.lint.gh import add_fields, all_fields, fetched_fields, gh_command
from payloadlint.lint.problems import Problem
from payloadlint.lint.prose.clauses import Sentence
from payloadlint.lint.prose.tokens import Token, span_of
from payloadlint.lint.reading import Reading
from payloadlint.shell.meaning import programs

_BETWEEN = {"is", "=", "==", "!=", ":", "not", "isn't", "equals", "shows", "reads", "says", "becomes", "of", "still"}
_BETWEEN |= {
    "either",
    "neither",
    "now",
    "comes",
    "back",
    "as",
    "set",
    "to",
    "was",
    "turns",
    "reports",
    "anything",
    "but",
    "field",
    "value",
}


def check(reading: Reading) -> Iterator[Problem]:
    tests = [test for _, sentence in reading.sentences_with("gh-field") for test in _tested_fields(sentence)]
    if not tests:
        return
    gh_calls = [call for _, call in reading.calls if call.program == "gh"]
    fetched = {field for call in gh_calls for field in fetched_fields(call)}
    nested = {name for field in fetched for name in data.table("gh")["nested"].get(field, "").split()}
    commands = [query.command for query in reading.queries if query.form != "progress"]
    # The agent may also be told to fetch the field itself.
    commands += re.findall(r"--json[ =]\S+", reading.told)
    mentioned = set(re.findall(r"\w+", " ".join(commands))) | nested
    plain = programs("filters") | programs("constant") | {"gh", "git"}
    only_gh = all(
        call.program in plain and gh_command(call)[:3] != "api" and call.program != "cat" for _, call in reading.calls
    )
    subjects = {gh_command(call).partition(" ")[0] for call in gh_calls}
    for token, field, values in tests:
        distinctive = not field.islower() or field == "mergeable"
        if not (distinctive or (gh_calls and only_gh and (values or token.any("code")))):
            continue
        # The rollup's own `state` is never what prose about a PR's state means.
        wrong = (
            []
            if field in nested
            and "run" not in subjects
            and (field != "state" or fetched & {"reviews", "latestReviews"} or _are_check_states(values))
            else list(_wrong_values(field, values, subjects, gh_commands={gh_command(call) for call in gh_calls}))
        )
        yield from wrong
        if (
            not wrong
            and field not in mentioned
            and gh_calls
            and (only_gh or not _has_opaque_query(reading))
            and (distinctive or token.any("code"))
        ):
            yield Problem(
                "warning",
                span_of([token]),
                f"the condition tests `{field}`, which no query fetches",
                f"add `{field}` to the --json list of the query",
                add_fields(reading.calls, [field]),
            )


def _are_check_states(values: list[tuple[Token, str]]) -> bool:
    return all(value in ("ERROR", "EXPECTED", "FAILURE", "PENDING", "SUCCESS") for _, value in values)


def _has_opaque_query(reading: Reading) -> bool:
    """A script or a raw API call may print any field."""
    return any(
        call.program != "git"
        and (call.program != "gh" or gh_command(call)[:3] == "api")
        and call.program not in programs("constant") | programs("filters") - {"cat"}
        for _, call in reading.calls
    )


def _tested_fields(sentence: Sentence) -> Iterator[tuple[Token, str, list[tuple[Token, str]]]]:
    fields = all_fields()
    branches = "arrow" in sentence.tags or sentence.tokens[0].text == "|" or sentence.conditional
    tests = (clause for clause in sentence.clauses if clause.link == "relative" or (branches and clause.verb is None))
    conditions = {id(token) for clause in tests for token in clause.tokens}
    for index, token in enumerate(sentence.tokens):
        if id(token) not in conditions or "quote" in token.tags:
            continue
        name, *inline = re.split(r"\s*(?:[=!]=?|:| is )\s*", token.raw.strip("`"), maxsplit=1)
        if name.lstrip(".") in fields:
            values = [(token, inline[0].strip("'\""))] if inline else _values_after(sentence.tokens[index + 1 :])
            yield token, name.lstrip("."), [pair for pair in values if re.fullmatch(r"\w+", pair[1])]


def _values_after(rest: list[Token]) -> list[tuple[Token, str]]:
    """The values in `is DIRTY, UNSTABLE or BLOCKED`. Plain lower-case words are English, not values."""
    values: list[tuple[Token, str]] = []
    for token in rest[:16]:
        text = token.raw.strip("`\"'“”")
        if token.text in (("or", ",", "/", "|", "nor") if values else _BETWEEN):
            continue
        literal = (
            text.isupper() or text in ("true", "false") or (token.any("code", "quote") and text not in all_fields())
        )
        if (
            not literal
            or (values and text in ("PR", "CI", "DO", "STOP", "DM"))
            or not (values or token is not rest[0] or text.isupper())
        ):
            break
        values += [(token, part) for part in text.split("/")]
    return values


def _wrong_values(
    field: str, values: list[tuple[Token, str]], subjects: set[str], gh_commands: set[str]
) -> Iterator[Problem]:
    tables = data.table("gh")["values"]
    holders = [name for name in tables if field in tables[name]]
    allowed = sorted(
        {
            value
            for name in [name for name in holders if name in subjects] or holders
            for value in tables[name][field].split()
        }
    )
    if (
        not allowed
        or (field == "state" and "pr checks" in gh_commands)
        or (field.islower() and field != "mergeable" and subjects.isdisjoint(holders))
    ):
        return
    for token, value in values:
        if value.lower() in (*(known.lower() for known in allowed), "null", "empty"):
            continue
        owner = next(
            (name for table in tables.values() for name, known in table.items() if value in known.split()), None
        )
        guess = nearest(value, allowed)
        advice = (
            f"{value} is a value of `{owner}`"
            if owner
            else f"did you mean {guess}?"
            if guess
            else "use one of its values"
        )
        yield Problem(
            "warning",
            span_of([token]),
            f"`{field}` is never {value[:60]}",
            f"{advice} (`{field}` is one of {', '.join(allowed)})",
        )
