import shutil

import pytest

from tests.conformance.sandbox import OfflineSandbox, why_unavailable


@pytest.fixture
def sandbox(tmp_path):
    if reason := why_unavailable():
        pytest.skip(reason)
    sandbox = OfflineSandbox(tmp_path / "sandbox")
    yield sandbox
    # Some clients unpack hundreds of megabytes there.
    shutil.rmtree(sandbox.home, ignore_errors=True)
