"""A query changes something, or is written as if it ran only under a condition."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem, quoted
from payloadlint.payload.model import Query
from payloadlint.prose.grammar.passages import passage_at_or_above
from payloadlint.prose.grammar.tokens import has_word
from payloadlint.reads.vocabulary import words
from payloadlint.shell.effects import Effect, effect, writes_in


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    for query in (*payload.running(), *payload.setting_queries):
        advice = "a query runs on every tick, before any decision; tell the agent to do this in a later step instead"
        if query.form == "embedded":
            advice = "this host runs !`cmd` even inside an ordinary fence or a quote; drop the ! from the example"
        # Every call inside one quoted string has that string's place, and one finding there is enough.
        writes = {query.locate(*span): written for span, written in writes_in(query.command)}
        for span, written in writes.items():
            yield Problem("error", span, f"the query changes something: {quoted(written)}", advice)
        if query.is_shown and _is_run_on_a_condition(analysis, query) and effect(query.command) is Effect.UNKNOWN:
            message = f"{quoted(query.command)} runs on every tick, whatever the condition before it"
            yield Problem("warning", query.span, message, "drop the `!` and leave it to the agent, or the condition")


def _is_run_on_a_condition(analysis: Analysis, query: Query) -> bool:
    """Whether the words just before a query are like `If the tests fail, run:`."""
    passage = passage_at_or_above(analysis.passages, query.line - 1)
    if passage is None:
        return False
    sentences = [each for each in passage.sentences if each.span.start < query.span.start]
    is_inside = query.line - 1 < passage.end_row
    if not sentences or not (is_inside or (passage.ends_in_colon and query.line - 1 <= passage.end_row + 1)):
        return False
    before = [token for token in sentences[-1].tokens if token.end <= query.span.start]
    return sentences[-1].conditional and has_word(before[-3:], words("running"))
