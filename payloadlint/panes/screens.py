"""What one screen shows: a prompt, a draft, a dialog, an operation."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from payloadlint.config import data
from payloadlint.panes.multiplexers import Capture
from payloadlint.text.cleaning import clean, excerpt

_BOTTOM = 12  # lines that count as the bottom of a screen
_FOOTER_LINES = 4
_LINE_KEPT = 500
_RULE = re.compile(r"[─━═╌┄╭╮╰╯┌┐└┘▀▄_=-]{3,}")
_BORDER = " \t\xa0│┃▌▎"
_SGR = re.compile(r"\x1b\[([\d;:]{0,64})m")


class Patterns:
    def __init__(self, extra: Mapping[str, tuple[str, ...]]) -> None:
        self._lists = {
            name: [re.compile(one) for one in (*own, *extra.get(name, ()))] for name, own in data.table("panes").items()
        }

    def find(self, name: str, line: str) -> re.Match[str] | None:
        return next(filter(None, (pattern.search(line) for pattern in self._lists[name])), None)

    def without_noise(self, line: str) -> str:
        for pattern in self._lists["noise"]:
            line = pattern.sub("", line)
        return "".join(line.split())


class ScreenReading(NamedTuple):
    text: str  # cleaned and masked
    signature: str  # of what is material in it
    summary: str
    at_prompt: bool = False
    draft: str = ""
    working: bool = False
    dialog: str = ""
    operation: str = ""
    finished: bool = False


def read_screen(capture: Capture, patterns: Patterns) -> ScreenReading:
    raw = capture.screen or ""
    text = "\n".join(line.rstrip() for line in clean(raw).split("\n")).strip("\n")
    # A suggestion comes and goes by itself, so the screen is judged without its faint text after a prompt.
    lines = [_without_suggestion(full, solid, patterns) for full, solid in _full_and_solid(raw)]
    lines = [line for line in lines if line]
    signature = hashlib.sha256("\n".join(filter(None, map(patterns.without_noise, lines))).encode()).hexdigest()[:16]
    bottom = lines[-_BOTTOM:]
    row = _prompt_row(bottom, patterns)
    typed = _typed(bottom, row, patterns) if row is not None else ""
    just_started = row == len(bottom) - 1 and _is_running(typed, lines, capture, patterns)
    reading = ScreenReading(text, signature, excerpt(bottom[-1 if row is None else row]) if bottom else "")
    if row is None or just_started:
        return _without_prompt(reading, _since_last_prompt(lines, patterns), capture.program, patterns)
    working = any(patterns.find("working", line) for line in bottom[max(0, row - 4) :])
    return reading._replace(
        at_prompt=True,
        draft=excerpt(typed),
        working=working,
        # Above a prompt a question is already answered. But a dialog's chosen option looks like a prompt.
        dialog=excerpt(bottom[row]) if patterns.find("dialog", bottom[row]) else "",
        operation=_operation(reversed(bottom[max(0, row - 6) :]), patterns) if working else "",
    )


def _is_running(typed: str, lines: list[str], capture: Capture, patterns: Patterns) -> bool:
    """Whether a last line that looks like a draft is a command that was sent, or npm's `> tsc` under one."""
    if not typed:
        return False
    if capture.line_was_sent and (patterns.find("long-running", typed) or typed.split()[0] == capture.program):
        return True
    command = _since_last_prompt(lines, patterns)[0]
    started = command[0] != ">" and patterns.find("prompt", command) and patterns.find("long-running", command)
    return lines[-1][0] == ">" and bool(started)


def _without_prompt(reading: ScreenReading, lines: list[str], program: str, patterns: Patterns) -> ScreenReading:
    """Describe a screen that has no prompt. `lines` are the last command, if it is still shown, and its output."""
    bottom = lines[-_BOTTOM:]
    finished = any(patterns.find("finished", line) for line in lines[-1:])
    return reading._replace(
        working=any(patterns.find("working", line) for line in bottom),
        dialog=excerpt(next((line for line in lines[-8:] if patterns.find("dialog", line)), "")),
        operation="" if finished else _operation([*lines[:1], program, *reversed(bottom)], patterns),
        finished=finished,
    )


def _operation(lines: Iterable[str], patterns: Patterns) -> str:
    return next((match[0].strip() for line in lines if (match := patterns.find("long-running", line))), "")


def _full_and_solid(raw: str) -> list[tuple[str, str]]:
    """Return each line twice: as it is drawn, and without the text that is drawn faint (SGR 2)."""
    pairs, faint = [], False
    for line in raw.split("\n"):
        solid = []
        for index, piece in enumerate(_SGR.split(line)):
            if index % 2:
                faint = _is_faint_after(piece, faint)
            elif not faint:
                solid.append(piece)
        pairs.append((clean(line)[:_LINE_KEPT], clean("".join(solid))[:_LINE_KEPT]))
    return [
        (full.replace("\xa0", " ").strip(_BORDER), solid.replace("\xa0", " ").strip(_BORDER)) for full, solid in pairs
    ]


def _is_faint_after(parameters: str, faint: bool) -> bool:
    codes = iter(parameters.split(";"))
    for code in codes:
        if code in ("38", "48", "58"):  # a colour, whose own 2 means RGB
            for _ in range(3 if next(codes, "") == "2" else 1):
                next(codes, "")
        elif code.lstrip("0") in ("", "2", "22"):
            faint = code.lstrip("0") == "2"
    return faint


def _without_suggestion(full: str, solid: str, patterns: Patterns) -> str:
    prompt = patterns.find("prompt", full) if full != solid else None
    if prompt and solid in ("", full[: prompt.end()].strip()):
        return full[: prompt.end()].strip()
    return full


def _prompt_row(bottom: list[str], patterns: Patterns) -> int | None:
    """Find the prompt that has nothing below it but rules, a footer, and the rest of what is typed in its box."""
    for row in reversed(range(len(bottom))):
        if not patterns.find("prompt", bottom[row]):
            continue
        below = bottom[row + 1 :]
        rule = next((index for index, line in enumerate(below) if _RULE.match(line)), None)
        boxed = row > 0 and _RULE.match(bottom[row - 1]) is not None
        if rule is not None and (rule == 0 or boxed):
            return row if len(below) - rule - 1 <= _FOOTER_LINES else None
        is_footer = all(
            _RULE.match(line) or patterns.find("footer", line) or patterns.find("working", line) for line in below
        )
        return row if is_footer and len(below) <= _FOOTER_LINES else None
    return None


def _typed(bottom: list[str], row: int, patterns: Patterns) -> str:
    prompt = patterns.find("prompt", bottom[row])
    below = bottom[row + 1 :]
    rule = next((index for index, line in enumerate(below) if _RULE.match(line)), 0)
    more = [line for line in below[:rule] if not patterns.find("footer", line)]
    return " ".join([bottom[row][prompt.end() :] if prompt else "", *more]).strip(" █")


def _since_last_prompt(lines: list[str], patterns: Patterns) -> list[str]:
    """Return the last command and its output. A leading `>` is no prompt here, as it may be a quotation or npm's."""
    rows = [
        row
        for row, line in enumerate(lines)
        if line[0] != ">" and patterns.find("prompt", line) and not patterns.find("dialog", line)
    ]
    return lines[rows[-1] :] if rows else lines
