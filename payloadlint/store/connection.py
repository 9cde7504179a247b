"""A PostgreSQL connection on which nothing waits for ever. It keeps no session state, so a pooler may stand between."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Sequence

import psycopg
from psycopg.conninfo import conninfo_to_dict

from payloadlint.store.address import Address
from payloadlint.store.base import Row
from payloadlint.system import signals

_STEP = 0.1
_SECONDS_AFTER_A_SIGNAL = 1


class Unreachable(Exception):
    """The connection could not be made, or is gone. The next statement makes a new one."""


class Refused(Exception):
    def __init__(self, error: psycopg.Error) -> None:
        super().__init__(" ".join((error.diag.message_primary or str(error)).split()))
        self.sqlstate = error.sqlstate or ""


class Connection:
    def __init__(self, address: Address, patience: float) -> None:
        self._address = address
        self._patience = patience
        self._open: psycopg.Connection | None = None

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        try:
            self._open = connection = self._open or self._connect()
            answered = threading.Event()
            watcher = threading.Thread(target=self._cut_if_silent, args=(os.dup(connection.fileno()), answered))
            watcher.start()
            try:
                cursor = connection.execute(sql.encode(), parameters or None)
                return list(cursor.fetchall()) if cursor.description else []
            finally:
                answered.set()
        except psycopg.Error as error:
            if isinstance(error, psycopg.ProgrammingError) or (self._open and not self._open.closed):
                raise Refused(error) from None
            self.close()
            raise Unreachable(" ".join(str(error).partition("\n")[0].split())) from None

    def close(self) -> None:
        """The server rolls back whatever was not committed."""
        if self._open:
            self._open.close()
        self._open = None

    def _connect(self) -> psycopg.Connection:
        defaults = {"connect_timeout": "10", "application_name": "payloadlint", "client_encoding": "UTF8"}
        defaults["target_session_attrs"] = "read-write"  # a URL may list a standby first
        options = defaults | conninfo_to_dict(self._address.url, password=self._address.password)
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)  # type: ignore[arg-type]

    def _cut_if_silent(self, handle: int, answered: threading.Event) -> None:
        """A server that is cut off says nothing, and psycopg has no time limit of its own."""
        began = time.monotonic()
        with socket.socket(fileno=handle) as channel:
            while not answered.wait(_STEP):
                if time.monotonic() - began > (_SECONDS_AFTER_A_SIGNAL if signals.received() else self._patience):
                    with contextlib.suppress(OSError):
                        channel.shutdown(socket.SHUT_RDWR)
                    return
