"""What `run --every` shows on a terminal: a line at the bottom that keeps moving, and a summary at the end."""

import contextlib
import io
import shutil
import sys
import threading
import time
from collections.abc import Callable

import click

from payloadlint.cli.history import describe_tick
from payloadlint.cli.output import colour, usage
from payloadlint.cli.overview import describe_totals
from payloadlint.errors import PayloadlintError
from payloadlint.loop.tick.lifecycle import TickSummary
from payloadlint.loop.tick.stages import Announce
from payloadlint.loop.totals import Totals, was_sent
from payloadlint.store.schema import LoggedTick, Result
from payloadlint.system import signals
from payloadlint.text.cleaning import counted, excerpt, visible
from payloadlint.text.times import format_duration

_CLEAR_LINE = "\r\x1b[K"
_REDRAW_SECONDS = 0.25
_LAST_WORDS: dict[Result | None, str] = {Result.DONE: "Done", Result.PARKED: "Parked", Result.ESCALATED: "Parked"}
_STAGES = {"queries": "running the queries", "agent": "the agent is working", "verify": "verifying"}


class LiveView:
    """While it is entered, whatever is written to stdout or stderr goes above its line."""

    def __init__(self) -> None:
        self._terminal = sys.stderr
        self._lock = threading.RLock()
        self._is_drawn = False
        self._is_mid_line = False  # other output has left its last line open
        self._stopped = threading.Event()
        self._began = self._stage_began = time.monotonic()
        self._next_tick: float | None = None
        self._cycle, self._stage = 0, "starting"
        self._ticks = 0
        self._totals = Totals()
        self._last: TickSummary | None = None
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> "LiveView":
        self._exits.enter_context(contextlib.redirect_stdout(_Above(self, sys.stdout)))
        self._exits.enter_context(contextlib.redirect_stderr(_Above(self, sys.stderr)))
        threading.Thread(target=self._keep_drawing, daemon=True).start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._stopped.set()
        result = self._last.ending.result if self._last and error is None else None
        word = _LAST_WORDS.get(result, "Stopped")
        took = format_duration(round(time.monotonic() - self._began))
        self._say(f"{word} after {counted(self._ticks, 'tick')} in {took}: {describe_totals(self._totals)}", bold=True)
        self._exits.close()

    def watch(self, tick: Callable[[Announce], TickSummary]) -> TickSummary:
        """Run a tick, and leave a line behind if it called the agent."""
        self._ticks += 1
        try:
            self._last = summary = tick(self._announce)
        except PayloadlintError:
            self._stage = "failed"
            raise
        self._cycle, self._stage = summary.loop.cycle, summary.ending.result
        if summary.loop.parked_by_hand:
            self._stage = "parked until `resume`"
        if logged := summary.logged:
            self._totals = self._totals.plus(logged)
            if was_sent(logged):
                self._say(_describe(logged), dim=True)
        return summary

    def pause(self, seconds: float) -> None:
        self._next_tick = time.monotonic() + seconds
        signals.pause(seconds)

    def write_above(self, stream: io.TextIOBase, text: str) -> None:
        with self._lock:
            if self._is_drawn:
                self._terminal.write(_CLEAR_LINE)
                self._terminal.flush()
            self._is_drawn, self._is_mid_line = False, not text.endswith("\n")
            stream.write(text)
            stream.flush()

    def _announce(self, cycle: int, stage: str) -> None:
        self._cycle, self._stage = cycle, _STAGES[stage]
        self._stage_began, self._next_tick = time.monotonic(), None

    def _say(self, line: str, bold: bool = False, dim: bool = False) -> None:
        start = "\n" if self._is_mid_line else ""
        sys.stderr.write(start + (line if colour() is False else click.style(line, bold=bold, dim=dim)) + "\n")

    def _keep_drawing(self) -> None:
        while not self._stopped.wait(_REDRAW_SECONDS):
            with self._lock, contextlib.suppress(OSError):
                if not self._stopped.is_set():
                    line = self._line()[: shutil.get_terminal_size().columns - 1]
                    self._terminal.write(("\n" if self._is_mid_line else "") + _CLEAR_LINE + line)
                    self._terminal.flush()
                    self._is_drawn, self._is_mid_line = True, False

    def _line(self) -> str:
        now, next_tick = time.monotonic(), self._next_tick
        if next_tick is None:
            doing = f"{self._stage} {format_duration(int(now - self._stage_began))}"
        else:
            doing = f"{self._stage}, next tick in {format_duration(max(0, round(next_tick - now)))}"
        parts = [f"cycle {self._cycle}", doing, f"progress {self._totals.progress}", usage(self._totals.cost_usd, None)]
        return " | ".join(filter(None, parts))


class _Above(io.TextIOBase):
    """A stream that clears the view's line before it writes."""

    def __init__(self, view: LiveView, stream: object) -> None:
        assert isinstance(stream, io.TextIOBase)
        self._view, self._stream = view, stream

    def write(self, text: str) -> int:
        if not isinstance(text, str):  # click finds out in this way that a stream takes no bytes
            raise TypeError("expected text")
        if text:
            self._view.write_above(self._stream, text)
        return len(text)

    def isatty(self) -> bool:
        return True


def _describe(tick: LoggedTick) -> str:
    took = format_duration(round(tick.agent_seconds or 0))
    said = describe_tick(tick._replace(reason="") if tick.result is Result.SENT else tick)
    line = f"cycle {tick.cycle}: {tick.result} after {took} {said}"
    return visible(excerpt(line, shutil.get_terminal_size().columns - 1))
