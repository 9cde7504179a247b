"""Reading an agent's reply for its outcome and its stop word."""

import contextlib
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from payloadlint.loop.policy.closing import AgentReport
from payloadlint.loop.records import REPLY_KEPT, end_of
from payloadlint.payload.model import OUTCOMES
from payloadlint.store.schema import Outcome
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.fencing import rows_outside_fences
from payloadlint.text.times import parse_duration

if TYPE_CHECKING:
    from payloadlint.agents.calling import Answer

_DETAIL_KEPT = 500
_LONGEST_LEAD = 2000
# A symbol or a finished sentence may come first, but nothing that opens a quotation.
_LEAD = r"""(?:[^>"“„«'‘`](?:[^"“„«`]|"[^"]*+"|`[^`]*+`)*?[.!]\ ++)?(?:[^\w\s>"“„«'‘`*_(\[{]{1,8}+\ *+|\*\ ){0,3}"""
_WORDS = {word.partition("-")[0]: word for word in OUTCOMES}
_LINE = rf"""(?ix) [ \t]*+ {_LEAD}
    (?P<open>[*_`]{{0,4}}) OUTCOME (?P<closed>[*_`]{{0,3}} : [*_`]{{0,3}}) [ \t]*+
    [*_`]{{0,3}} (?P<word>dispatch|verify[-_]and[-_]decrement|escalate(?:[-_]park)?) (?![a-z0-9|/-]) (?P<rest>.*)"""


def report_of(answer: "Answer", prompt: str, owes_outcome: bool, stop_on: str | None) -> AgentReport:
    """Read from the agent's answer all that the policy needs."""
    reply = answer.reply.text
    return AgentReport(
        end_of(reply, REPLY_KEPT),
        answer.failure,
        answer.interrupted,
        tuple(read_outcomes(reply, prompt)),
        describe_absence(reply, prompt) if owes_outcome else None,
        stop_on if stop_on and ends_in(stop_on, reply, prompt) else None,
        answer.reply.denied,
        is_blank=answer.reply.acted is False and not reply.strip(),
    )


def ends_in(stop_word: str, reply: str, prompt: str) -> bool:
    """Whether the stop word is the last line of the reply, with an outcome and any emphasis aside."""
    said = [line for line in _own_lines(reply, prompt)[-3:] if not _read_line(line)]
    return bool(said) and stop_word in (said[-1], said[-1].strip("*_`"))


def _own_lines(reply: str, prompt: str) -> list[str]:
    """Return the lines of the reply, without any echo of the whole prompt."""
    return _filled_lines(clean(reply).replace(clean(prompt).strip() or "\0", "\n"))


def make_outcome(word: str, detail: str) -> Outcome:
    detail = clean(detail).strip()
    recheck = None
    if asked := re.search(r"(?i)(?:^|(?<=[\s(,;]))[*_`]{0,3}recheck=([\w.]{0,20}[^\W_])[*_`).]{0,4}$", detail):
        with contextlib.suppress(ValueError):
            recheck, detail = parse_duration(asked[1]), detail[: asked.start()].rstrip(" ,;(")
    return Outcome(word.lower(), excerpt(detail, _DETAIL_KEPT), recheck)


def read_outcomes(reply: str, prompt: str) -> list[Outcome]:
    """Return the distinct outcomes that the agent itself gave."""
    if "outcome" not in reply.lower():
        return []
    asked, said = _filled_lines(clean(prompt)), _own_lines(reply, prompt)
    # Part of the prompt may be echoed too: then a line has a neighbour that it has there, or is bare output.
    pairs = set(pairwise(asked))
    data = set(asked) - {asked[index] for index in _outside_fences(asked)} if set(said) <= set(asked) else set()
    found: dict[Outcome, None] = {}
    for index in _outside_fences(said):
        echoed = said[index] in data or not pairs.isdisjoint(pairwise(said[max(0, index - 1) : index + 2]))
        if not echoed and (outcome := _read_line(said[index])):
            found[outcome] = None
    return list(found)


def describe_absence(reply: str, prompt: str) -> str:
    """Say why a reply that gave no outcome is refused."""
    attempts = [line for line in _filled_lines(clean(reply)) if "OUTCOME:" in line[:12]]
    attempt = f"; it has `{excerpt(attempts[-1])}`" if attempts and attempts[-1] not in prompt else ""
    return f"no valid outcome: the reply has no line `OUTCOME: {'|'.join(OUTCOMES)} <detail>`{attempt}"


def _filled_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _read_line(line: str) -> Outcome | None:
    match = re.match(_LINE, line) if "outcome" in line[:_LONGEST_LEAD].lower() else None
    if match is None or match["rest"].strip(" `*") in ("<detail>", "DETAIL"):
        return None
    detail, closer = match["rest"], match["open"][::-1]
    if closer and closer not in match["closed"] and not detail.startswith(closer) and closer in detail[-5:]:
        detail = detail.removesuffix(".").removesuffix(closer)  # emphasis around the whole line
    return make_outcome(
        _WORDS[re.split("[-_]", match["word"].lower())[0]], detail.lstrip("*_`").lstrip(" \t:—–,.").removeprefix("- ")
    )


def _outside_fences(lines: list[str]) -> Iterator[int]:
    return rows_outside_fences(re.sub(r"^(?:[-*+]|\d{1,9}[.)]) +", "", line) for line in lines)
