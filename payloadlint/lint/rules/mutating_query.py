"""A query changes something."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem, quoted
from payloadlint.shell.effects import writes_in


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    for query in (*payload.running(), *payload.setting_queries):
        advice = "a query runs on every tick, before any decision; tell the agent to do this in a later step instead"
        if query.form == "embedded":
            advice = "this host runs !`cmd` even inside an ordinary fence or a quote; drop the ! from the example"
        # Every call inside one quoted string has that string's place, and one finding there is enough.
        writes = {query.locate(*span): words for span, words in writes_in(query.command)}
        for span, words in writes.items():
            yield Problem("error", span, f"the query changes something: {quoted(words)}", advice)
