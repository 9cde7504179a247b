"""The labelled cases guard against regressions. The rules were tuned on them, so they say nothing of unseen text."""

import pytest

from tests.tools.accuracy import CORPUS, score


@pytest.mark.parametrize(
    ("kind", "caught", "alarms", "errors"),
    [("state", 0.95, 0.02, 0.005), ("rules", 0.95, 0.02, 0.005), ("files", 0.85, 0.005, 0.001)],
)
def test_the_rates_hold(kind, caught, alarms, errors):
    tally = score(path for path in CORPUS if path.name.startswith(kind))
    assert tally["caught"] / tally["faults"] >= caught
    assert tally["alarms"] / tally["clean"] <= alarms
    assert tally["errors"] / tally["clean"] <= errors
