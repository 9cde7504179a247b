"""Reading an agent's reply."""

import contextlib
import re
from collections.abc import Iterator
from itertools import pairwise

from payloadlint.payload.model import OUTCOMES
from payloadlint.store.model import Outcome
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.times import parse_duration

_DETAIL_KEPT = 500
_LINE = rf"""(?ix) [ \t]*+ (?:[-+•*]\ |\#{{1,6}}\ )?
    (?P<open>[*_`]{{0,4}}) OUTCOME (?P<closed>[*_`]{{0,3}} : [*_`]{{0,3}}) [ \t]*+
    [*_`]{{0,3}} (?P<word>{"|".join(OUTCOMES)}) (?![a-z0-9|/-]) (?P<rest>.*)"""
_FENCE = r"[ \t]*+(?:[-*+] +|\d{1,9}[.)] +)?(`{3,}+(?!.*`)|~{3,}+)(.*)"


def make_outcome(word: str, detail: str) -> Outcome:
    detail = clean(detail).strip()
    recheck = None
    if asked := re.search(r"(?i)(?:^|(?<=[\s(,;]))[*_`]{0,3}recheck=([\w.]{0,20}[^\W_])[*_`).]{0,4}$", detail):
        with contextlib.suppress(ValueError):
            recheck, detail = parse_duration(asked[1]), detail[: asked.start()].rstrip(" ,;(")
    return Outcome(word.lower(), excerpt(detail, _DETAIL_KEPT), recheck)


def read_outcomes(reply: str, prompt: str) -> list[Outcome]:
    """The distinct outcomes that the agent itself gave."""
    prompt = clean(prompt).strip()
    asked, said = _filled_lines(prompt), _filled_lines(clean(reply).replace(prompt or "\0", "\n"))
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
    """Why a reply that gave no outcome is refused."""
    attempts = [line for line in _filled_lines(clean(reply)) if "OUTCOME:" in line[:12]]
    attempt = f"; it has `{excerpt(attempts[-1])}`" if attempts and attempts[-1] not in prompt else ""
    return f"no valid outcome: the reply has no line `OUTCOME: {'|'.join(OUTCOMES)} <detail>`{attempt}"


def _filled_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _read_line(line: str) -> Outcome | None:
    match = re.match(_LINE, line)
    if match is None or match["rest"].strip(" `*") in ("<detail>", "DETAIL"):
        return None
    detail, closer = match["rest"], match["open"][::-1]
    if closer and closer not in match["closed"] and not detail.startswith(closer) and closer in detail[-5:]:
        detail = detail.removesuffix(".").removesuffix(closer)  # emphasis around the whole line
    return make_outcome(match["word"], detail.lstrip("*_`").lstrip(" \t:—–,.").removeprefix("- "))


def _outside_fences(lines: list[str]) -> Iterator[int]:
    marker = ""
    for index, line in enumerate(lines):
        if marker:
            closes = line.strip().startswith(marker) and not line.strip().strip(marker[0])
            marker = "" if closes else marker
        elif opener := re.match(_FENCE, line):
            marker = opener[1]
        else:
            yield index
