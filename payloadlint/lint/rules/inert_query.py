"""This file's host will not run this query form, or fill this frame."""

from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.lint.suggestions import written_for
from payloadlint.payload.model import Driver, Payload, Query
from payloadlint.text.cleaning import excerpt


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    host = payload.host
    inert = [query for query in payload.queries if query.form not in host.forms]
    for query in inert:
        quoted = analysis.quote(query.span)
        if query.form == "options":
            advice = "remove the options, or keep them in a payload and write !`payloadlint render FILE` here"
            yield Problem("error", query.span, "this host takes a fence's options for a command, and aborts", advice)
            continue
        if host.forms:
            message = f"this host does not run the form of {quoted}"
        else:
            sender = _sender(host.driver) if host.driver else "this host"
            message = f"{sender} sends the text as it is, so {quoted} never runs"
        yield Problem("error", query.span, message, _advice(payload, query))
    slots = [field for field in payload.frame if not field.literal]
    if host.driver and payload.has_frame and slots and not (inert or host.templated):
        message = f"{_sender(host.driver)} sends the text as it is, so the frame is never filled"
        yield Problem("error", slots[0].value, message, _run_it(host.driver, payload))
    if "line" not in host.forms:
        return
    for span in payload.near_queries:
        yield Problem(
            "warning",
            span,
            f"{analysis.quote(span)} is read as prose, so it never runs",
            "if it is a query, write it as !`COMMAND` or in a ```! fence; if not, put it in backticks",
        )


def _advice(payload: Payload, query: Query) -> str:
    host = payload.host
    if host.driver:
        return _run_it(host.driver, payload)
    advice = f"write: {written_for(host, excerpt(query.command, 200))}"
    if not host.forms:
        return advice + "; or send the payload with `payloadlint run FILE -- AGENT`"
    advice += f"; for a frame and counters too, write {written_for(host, 'payloadlint render FILE')}"
    if "embedded" in host.forms:
        advice += ". This host runs that form even inside ordinary fences"
    return advice


def _sender(driver: Driver) -> str:
    return f"{driver.path}:{driver.line}"


def _run_it(driver: Driver, payload: Payload) -> str:
    place = f"in place of the loop at {_sender(driver)}" if driver.every else f"at {_sender(driver)}"
    return f"let payloadlint send it; {place} write: {driver.run_line(payload.source.path, cwd=payload.cwd)}"
