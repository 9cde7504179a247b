"""`run --every`: tick in the foreground until the loop is done, or parks by itself."""

import time
from collections.abc import Callable

from payloadlint.errors import PARKED, USAGE, LintError, QueryError, StateError
from payloadlint.loop import control
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy.sending import is_out_of_calls
from payloadlint.loop.request import Request
from payloadlint.loop.tick.lifecycle import TickSummary
from payloadlint.store.base import Access
from payloadlint.store.opening import open_store
from payloadlint.store.schema import Result
from payloadlint.system import signals

# Without an agent to wait for, `--every 0s` would spin.
_SHORTEST_IDLE_PAUSE = 1
PAUSES_BEFORE_RETRIES = (1, 5, 15)


def retry_notices(request: Request, report: Callable[[str], None]) -> None:
    """Try a failing `notify` a few more times, since no further tick will come to do that."""
    loaded = request.load()
    with open_store(Access.UPDATE) as store:
        ledger = Ledger(store, loaded.identity)
        for seconds in PAUSES_BEFORE_RETRIES:
            if ledger.loop.notify_error:
                signals.pause(seconds)
                control.deliver_notices(ledger, loaded)
    if ledger.loop.notify_error:
        report("`notify` still fails, so its notices wait. Once it works, this command delivers them if run again")


def repeat(
    tick: Callable[[], TickSummary], interval: float, report: Callable[[str], None], pause: Callable[[float], None]
) -> int:
    """Return the exit code. A failed tick does not end it, and after `park` it waits for `resume`."""
    is_first, is_waiting = True, False
    while True:
        began = time.monotonic()
        wait = interval or _SHORTEST_IDLE_PAUSE
        try:
            summary = tick()
        except (LintError, QueryError, StateError) as error:
            report(str(error))
        else:
            result, was_waiting = summary.ending.result, is_waiting
            is_waiting = result is Result.PARKED and summary.loop.parked_by_hand
            if result is Result.DONE:
                if is_first and summary.logged and summary.logged.agent_seconds is None:
                    report(f"there is nothing to do: the loop is {summary.how_to_restart()}")
                return 0
            if result in (Result.PARKED, Result.ESCALATED) and not (is_waiting and was_waiting):
                report(f"the loop is {summary.how_to_restart()}")
            if result in (Result.PARKED, Result.ESCALATED) and not is_waiting:
                return PARKED
            if summary.ending.exit_code == USAGE:
                return USAGE
            if result is Result.SENT:
                wait = interval
            # The next tick only finds out whether the last call finished the work.
            if result in (Result.SENT, Result.FAILED) and is_out_of_calls(summary.loop):
                wait = 0
        is_first = False
        pause(wait - (time.monotonic() - began))
