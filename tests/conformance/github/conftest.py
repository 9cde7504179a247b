import pytest

from tests.conformance.github.model import GitHub
from tests.conformance.github.server import serving

_QUIET_GH = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"}


@pytest.fixture
def github(sandbox):
    """A mock repository, which is all that the sandbox's gh can reach."""
    sandbox.use("gh")
    sandbox.use("github-schema")
    socket_path = sandbox.root / "github.sock"
    config = f'version: "1"\nhttp_unix_socket: {sandbox.inside(socket_path)}\n'
    sandbox.write(sandbox.home / ".config/gh/config.yml", config)
    sandbox.environment |= {"GH_TOKEN": "made-up", **_QUIET_GH}
    repository = GitHub()
    with serving(repository, socket_path):
        yield repository
