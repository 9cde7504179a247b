"""This file's host will not run this query form."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.lint.suggestions import written_for
from payloadlint.text.cleaning import excerpt


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    host = payload.host
    for query in payload.queries:
        if query.form in host.forms:
            continue
        advice = f"write: {written_for(host, excerpt(query.command, 200))}"
        if host.name == "verbatim":
            message = "this host sends the text as it is, so {} never runs"
            advice += "; or send the payload with `payloadlint run FILE -- AGENT`"
        else:
            message = "this host does not run the form of {}"
            advice += f"; for a frame and counters too, write {written_for(host, 'payloadlint render FILE')}"
            if "embedded" in host.forms:
                advice += ". This host runs that form even inside ordinary fences"
        yield Problem("error", query.span, message.format(analysis.quote(query.span)), advice)
