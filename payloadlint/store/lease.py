"""A loop's lock on a shared server: a lease that the server's clock times, renewed in the background.

A session's advisory lock would not do. Its holder is not told when it loses one, and behind a pooler two can hold it.
"""

import contextlib
import os
import threading
import time

from payloadlint.errors import InputError
from payloadlint.store.connection import Connection, Refused, Unreachable
from payloadlint.text.times import format_duration, parse_duration

LENGTH_VARIABLE = "PAYLOADLINT_LEASE"
TABLE = "CREATE TABLE @leases (loop TEXT PRIMARY KEY, holder TEXT NOT NULL, expires TIMESTAMPTZ NOT NULL)"
_RENEWALS = 10  # in one length
# The last third is left for ending the agent.
_TRUSTED_SHARE = 2 / 3
_RENEW = (
    "UPDATE payloadlint_leases SET expires = clock_timestamp() + %s * interval '1 second' "
    "WHERE loop = %s AND holder = %s RETURNING 1"
)


def lease_length() -> float:
    try:
        return max(1, parse_duration(os.environ.get(LENGTH_VARIABLE) or "30s"))
    except ValueError as error:
        raise InputError(f"{LENGTH_VARIABLE}: {error}") from None


class Lease:
    """Our hold on one loop. Make it before asking the server, so that it never seems to last longer than it does."""

    def __init__(self, loop_id: str, length: float) -> None:
        self.loop_id = loop_id
        self.holder = os.urandom(16).hex()
        self._length = length
        self._renewed = time.monotonic()
        self._taken = False
        self._ended = threading.Event()

    def keep_renewing(self, connection: Connection) -> None:
        threading.Thread(target=self._renew, args=(connection,), daemon=True).start()

    def end(self) -> None:
        self._ended.set()

    def trouble(self) -> str | None:
        if self._taken:
            return "its lease lapsed, and another tick has taken the loop"
        if time.monotonic() - self._renewed > self._length * _TRUSTED_SHARE:
            return f"its lease could not be renewed for {format_duration(self._length * _TRUSTED_SHARE)}"
        return None

    def _renew(self, connection: Connection) -> None:
        with contextlib.closing(connection):
            while not self._taken and not self._ended.wait(self._length / _RENEWALS):
                asked = time.monotonic()
                with contextlib.suppress(Unreachable, Refused):
                    self._taken = not connection.execute(_RENEW, (self._length, self.loop_id, self.holder))
                    self._renewed = asked
