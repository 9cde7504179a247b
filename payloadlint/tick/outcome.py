"""Reading an agent's reply."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.cleaning import clean, excerpt
from payloadlint.payload.model import OUTCOMES
from payloadlint.times import parse_duration

_DETAIL_KEPT = 500
_LINE = rf"(?i)[ \t]*+(?:[-+•] |\* |#{{1,6}} )?([*_`]{{0,4}})OUTCOME[*_`]{{0,3}}:[*_`]{{0,3}}[ \t]*+[*_`]{{0,3}}({'|'.join(OUTCOMES)})(?![a-z0-9|/-])(.*)"
_FENCE = r"[ \t]*+(?:[-*+] +|\d{1,9}[.)] +)?(`{3,}+(?!.*`)|~{3,}+)(.*)"


class Outcome(NamedTuple):
    word: str
    detail: str
    recheck: float | None = None


class Reply(NamedTuple):
    text: str
    error: str | None = None  # the agent's client reported a failure, whatever its exit status


def make_outcome(word: str, detail: str) -> Outcome:
    detail = clean(detail).strip()
    recheck = None
    if asked := re.search(r"(?i)(?:^|(?<=[\s(,;]))[*_`]{0,3}recheck=([\w.]{0,20}[^\W_])[*_`).]{0,4}$", detail):
        with contextlib.suppress(ValueError):
            recheck, detail = parse_duration(asked[1]), detail[: asked.start()].rstrip(" ,;(")
    return Outcome(word.lower(), excerpt(detail, _DETAIL_KEPT), recheck)


def unwrap(stdout: str) -> Reply:
    """The text of Claude's JSON result, alone or at the end of a stream; else the output as it is."""
    whole = stdout.strip()
    for candidate in (whole, whole.rpartition("\n")[2]):
        if not candidate.startswith(("{", "[")):
            continue
        try:
            document = json.loads(candidate)
        except (ValueError, RecursionError):
            continue
        result = document[-1] if isinstance(document, list) and document else document
        if (
            not isinstance(result, dict)
            or result.get("type", "result") != "result"
            or not result.keys() & {"result", "subtype"}
        ):
            continue
        text = result.get("result")
        failed = result.get("is_error") is True or str(result.get("subtype")).startswith("error")
        cause = excerpt(clean(str(text or result.get("errors") or result.get("subtype"))), 300) if failed else None
        return Reply(text if isinstance(text, str) else "", cause)
    return Reply(stdout)


def read_outcomes(reply: str, prompt: str) -> list[Outcome]:
    """The distinct outcomes that the agent itself gave."""
    asked = [line.strip() for line in clean(prompt).split("\n") if line.strip()]
    lines = [line for line in clean(reply).replace(clean(prompt).strip() or "\0", "\n").split("\n") if line.strip()]
    said = [line.strip() for line in lines]
    # Part of the prompt may be echoed too: then a line stands among the same neighbours as it does there.
    pairs = set(zip(asked, asked[1:], strict=False))
    own_words = {asked[index] for index in _outside_fences(asked)}
    only_echoes = set(said) <= set(asked)
    found: dict[Outcome, None] = {}
    for index in _outside_fences(lines):
        match = re.match(_LINE, lines[index])
        if match is None or match[3].strip(" `*") in ("<detail>", "DETAIL"):
            continue
        echoed = tuple(said[index : index + 2]) in pairs or (index > 0 and tuple(said[index - 1 : index + 1]) in pairs)
        if not echoed and not (only_echoes and said[index] not in own_words):
            detail = match[3].lstrip("*_`").lstrip(" \t:—–,.").removeprefix("- ").rstrip()
            if (
                match[1]
                and not match[3].startswith(match[1][::-1])
                and match[1][::-1] not in lines[index][match.end(1) : match.start(2)]
            ):
                detail = (
                    detail.removesuffix(".").removesuffix(match[1][::-1]) if match[1][::-1] in detail[-5:] else detail
                )
            found[make_outcome(match[2], detail)] = None
    return list(found)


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
