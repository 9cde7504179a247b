import time
from datetime import timedelta

import pytest
from freezegun import freeze_time
from hypothesis import HealthCheck, settings

from tests import postgres
from tests.support import Sandbox

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def box(tmp_path, monkeypatch):
    """Every test gets its own folder, home and state."""
    return Sandbox(tmp_path, monkeypatch)


@pytest.fixture
def clock():
    with freeze_time("2026-05-04 08:00") as frozen:
        yield lambda **step: frozen.tick(timedelta(**step))


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.PROGRAMS:
        pytest.skip("PostgreSQL's server programs are not installed")
    with postgres.Server() as server:
        yield server


@pytest.fixture
def shared(box, postgres_server, monkeypatch):
    """The URL of an empty database, which now holds the state."""
    url = postgres_server.new_database()
    monkeypatch.setenv("PAYLOADLINT_STATE_URL", url)
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def each_store(request, monkeypatch):
    if request.param == "postgres":
        request.getfixturevalue("shared")
        # A frozen clock does not reach the server.
        monkeypatch.setattr("payloadlint.store.postgres.PostgresStore.now", lambda self: time.time())
    return request.param
