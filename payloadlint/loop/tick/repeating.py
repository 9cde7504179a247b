"""`run --every`: tick in the foreground until the loop is done or parked."""

import time
from collections.abc import Callable

from payloadlint.errors import PARKED, USAGE, LintError, QueryError, StateError
from payloadlint.loop.tick.stages import Ending
from payloadlint.store.model import Result
from payloadlint.system import signals

# Without an agent to wait for, `--every 0s` would spin.
_SHORTEST_IDLE_PAUSE = 1


def repeat(tick: Callable[[], Ending], interval: float, report: Callable[[str], None]) -> int:
    """The exit code. A failed tick does not end it; bad usage does."""
    is_first = True
    while True:
        began = time.monotonic()
        try:
            ending = tick()
        except (LintError, QueryError, StateError) as error:
            report(str(error))
            ending = Ending(Result.FAILED, str(error))
        if ending.result is Result.DONE:
            if is_first:
                report(f"there is nothing to do: the loop is {ending.how_to_restart()}")
            return 0
        if ending.result in (Result.PARKED, Result.ESCALATED):
            report(f"the loop is {ending.how_to_restart()}")
            return PARKED
        if ending.exit_code == USAGE:
            return USAGE
        is_first = False
        pause = interval or (0 if ending.result is Result.SENT else _SHORTEST_IDLE_PAUSE)
        signals.pause(pause - (time.monotonic() - began))
