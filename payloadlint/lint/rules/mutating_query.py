"""A query changes something."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem, quoted
from payloadlint.payload.model import Query
from payloadlint.shell.calls import calls_in
from payloadlint.shell.meaning import is_scratch, mutation
from payloadlint.shell.syntax import parse_script
from payloadlint.text.source import Span


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    for query in (*payload.running(), *payload.setting_queries):
        advice = "a query runs on every tick, before any decision; tell the agent to do this in a later step instead"
        if query.form == "embedded":
            advice = "this host runs !`cmd` even inside an ordinary fence or a quote; drop the ! from the example"
        for span, words in dict(_changes(query)).items():
            yield Problem("error", span, f"the query changes something: {quoted(words)}", advice)


def _changes(query: Query) -> Iterator[tuple[Span, str]]:
    for call in calls_in(query.command):
        if words := mutation(call):
            yield query.locate(*call.span), words
    for stage in parse_script(query.command).stages:
        for target in stage.writes:
            if not is_scratch(target.text) and not target.text.isdigit():
                yield query.locate(target.start, target.end), f"> {target.text}"
