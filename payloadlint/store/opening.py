"""Opening the state, wherever it is."""

import contextlib
from collections.abc import Iterator
from contextlib import AbstractContextManager

from payloadlint.errors import StateError, needs_extra
from payloadlint.store.base import Access, Store
from payloadlint.store.location import state_folder, state_url
from payloadlint.store.sqlite import SqliteStore
from payloadlint.text.masking import register_secrets


def open_store(access: Access) -> AbstractContextManager[Store]:
    """Open the state that the environment names."""
    return open_shared(state_url(), access) if state_url() else open_local(state_folder(), access)


@contextlib.contextmanager
def open_local(folder: str, access: Access) -> Iterator[Store]:
    with contextlib.closing(SqliteStore(folder)) as store:
        store.open(access)
        yield store


@contextlib.contextmanager
def open_shared(url: str, access: Access) -> Iterator[Store]:
    from payloadlint.store.address import read_address

    address = read_address(url)
    register_secrets({"password": address.password or ""}, ())
    try:
        from payloadlint.store.postgres import PostgresStore
    except ImportError as error:
        raise StateError(f"{needs_extra('state in PostgreSQL', 'postgres')} ({error})") from None
    with contextlib.closing(PostgresStore(address)) as store, contextlib.closing(SqliteStore("")) as nothing:
        nothing.stand_in()
        yield store if store.open(access) else nothing
