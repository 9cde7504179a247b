import pytest
from hypothesis import HealthCheck, settings

from tests.support import Sandbox

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def box(tmp_path, monkeypatch):
    """Every test gets its own folder, home and state."""
    return Sandbox(tmp_path, monkeypatch)
