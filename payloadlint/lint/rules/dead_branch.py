"""A condition can never be true: it tests a gh field that is not fetched, or a value that the field never has."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.errors import nearest
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.lint.rules._gh import add_fields, fetched_fields, gh_command
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, span_of, wordset
from payloadlint.shell.meaning import programs

_BEFORE_A_VALUE = wordset("is = == != : not isn't equals shows reads says becomes of still either neither now comes")
_BEFORE_A_VALUE |= wordset("back as set to was turns reports anything but field value")
_BETWEEN_VALUES = wordset("or , / | nor")
_CHECK_STATES = {"ERROR", "EXPECTED", "FAILURE", "PENDING", "SUCCESS"}


class _Test(NamedTuple):
    token: Token
    field: str
    values: list[tuple[Token, str]]

    @property
    def distinctive(self) -> bool:
        """Whether the name can only be gh's field, as `headRefOid` can and `state` cannot."""
        return not self.field.islower() or self.field == "mergeable"


class _Fetched:
    """What the payload's queries put before the agent."""

    def __init__(self, analysis: Analysis) -> None:
        calls = [call for _, call in analysis.calls]
        self.commands = set(filter(None, map(gh_command, calls)))
        self.subjects = {command.partition(" ")[0] for command in self.commands}
        self.fields = {field for call in calls if call.program == "gh" for field in fetched_fields(call)}
        self.nested = {name for field in self.fields for name in data.table("gh")["nested"].get(field, "").split()}
        self.mentioned = set(re.findall(r"\w+", analysis.fetching))
        # A script or a raw API call may print any field.
        transparent = (programs("filters") | programs("constant") | {"gh", "git"}) - {"cat"}
        self.only_gh = bool(self.commands) and "api" not in self.subjects
        self.only_gh = self.only_gh and all(call.program in transparent for call in calls)

    def allowed_values(self, test: _Test) -> list[str]:
        """The values that the tested field can have, or none if we cannot tell."""
        tables = {name: table[test.field] for name, table in data.table("gh")["values"].items() if test.field in table}
        queried = [values for name, values in tables.items() if name in self.subjects]
        if test.field == "state":
            of_a_check = "state" in self.nested and all(value in _CHECK_STATES for _, value in test.values)
            if of_a_check or "pr checks" in self.commands or self.fields & {"reviews", "latestReviews"}:
                return []
        return sorted(set(" ".join(queried or (tables.values() if test.distinctive else [])).split()))


def check(analysis: Analysis) -> Iterator[Problem]:
    naming = (sentence for _, sentence in analysis.sentences_with("gh-field") if _may_test_a_field(sentence))
    tests = [test for sentence in naming for test in _tests_in(sentence)]
    tests = [test for test in tests if test.distinctive or test.values or test.token.any("code")]
    if not tests:
        return
    fetched = _Fetched(analysis)
    for test in tests:
        if not (test.distinctive or fetched.only_gh):
            continue
        wrong = list(_wrong_values(test, fetched.allowed_values(test)))
        yield from wrong
        unfetched = test.field not in fetched.mentioned | fetched.nested
        if unfetched and not wrong and fetched.only_gh and (test.distinctive or test.token.any("code")):
            message = f"the condition tests `{test.field}`, which no query fetches"
            advice = f"add `{test.field}` to the --json list of the query"
            yield Problem("warning", span_of([test.token]), message, advice, add_fields(analysis.calls, [test.field]))


def _may_test_a_field(sentence: Sentence) -> bool:
    """Whether field names here may be more than English, which they are not in `comment on its state`."""
    if not sentence.tags.isdisjoint(("code", "quote")):
        return True
    has_capitals = not "".join(token.raw for token in sentence.tokens)[1:].islower()
    return has_capitals or has_word(sentence.tokens, ("mergeable", "true", "false"))


def _tests_in(sentence: Sentence) -> Iterator[_Test]:
    branches = "arrow" in sentence.tags or sentence.tokens[0].text in ("|", "where") or sentence.conditional
    for clause in sentence.clauses:
        if clause.link != "relative" and not (branches and clause.verb is None):
            continue
        for token in (token for token in clause.tokens if token.any("gh-field")):
            name, *inline = re.split(r"\s*(?:[=!]=?|:| is )\s*", token.raw.strip("`").lstrip("."), maxsplit=1)
            rest = sentence.tokens[sentence.tokens.index(token) + 1 :]
            values = [(token, inline[0].strip("'\""))] if inline else _values_after(rest)
            if name in data.gh_fields():
                yield _Test(token, name, [pair for pair in values if re.fullmatch(r"\w+", pair[1])])


def _values_after(rest: list[Token]) -> list[tuple[Token, str]]:
    """The values in `is DIRTY, UNSTABLE or BLOCKED`. Plain lower-case words are English, not values."""
    values: list[tuple[Token, str]] = []
    for token in rest[:16]:
        if token.text in (_BETWEEN_VALUES if values else _BEFORE_A_VALUE):
            continue
        text = token.raw.strip("`\"'“”")
        shouted = text.isupper() and not (values and text in ("PR", "CI", "DO", "STOP", "DM"))
        marked = text in ("true", "false") or (token.any("code", "quote") and text not in data.gh_fields())
        if not (shouted or (marked and token is not rest[0])):
            break
        values += [(token, part) for part in text.split("/")]
    return values


@cache
def _owners() -> dict[str, str]:
    """Map each value to a field that can have it."""
    tables = data.table("gh")["values"].values()
    return {value: name for table in tables for name in table for value in table[name].split()}


def _wrong_values(test: _Test, allowed: list[str]) -> Iterator[Problem]:
    owners = _owners()
    for token, value in test.values:
        if not allowed or value.lower() in (*map(str.lower, allowed), "null", "empty"):
            continue
        advice = f"`{test.field}` is one of {', '.join(allowed)}"
        if value in owners:
            advice = f"{value} is a value of `{owners[value]}`; {advice}"
        elif guess := nearest(value, allowed):
            advice = f"did you mean {guess}? {advice}"
        yield Problem("warning", span_of([token]), f"`{test.field}` is never {value[:60]}", advice)
