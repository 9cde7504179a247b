"""Adding up ticks: how many called the agent, how many did not need to, what got done and what it cost."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from payloadlint.store.schema import LoggedTick, Result

_SKIPPED = (Result.UNCHANGED, Result.EMPTY, Result.HELD, Result.PARKED)


class Totals(NamedTuple):
    calls: int = 0
    calls_saved: int = 0
    progress: int = 0
    cost_usd: float | None = None  # None if no agent reported it
    tokens: int | None = None

    def plus(self, tick: LoggedTick) -> "Totals":
        return Totals(
            self.calls + was_sent(tick),
            self.calls_saved + (tick.result in _SKIPPED),
            self.progress + (tick.progress or 0),
            self.cost_usd if tick.cost_usd is None else round((self.cost_usd or 0) + tick.cost_usd, 9),
            self.tokens if tick.tokens is None else (self.tokens or 0) + tick.tokens,
        )


def totals_of(ticks: Iterable[LoggedTick]) -> Totals:
    return reduce(Totals.plus, ticks, Totals())


def was_sent(tick: LoggedTick) -> bool:
    """Whether the tick handed over a prompt, however it then ended."""
    return tick.agent_seconds is not None or tick.result in (Result.SENT, Result.ESCALATED, Result.RUNNING)
