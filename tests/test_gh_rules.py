import re
import shutil
import subprocess

import pytest

import payloadlint
from payloadlint.lint.gh import known_fields

REAL_GH = shutil.which("gh")


def test_an_unknown_field_gets_the_nearest_name():
    (finding,) = payloadlint.check("!gh pr view 1 --json 'url,mergable'", select=["broken-query"])
    assert (finding.column, finding.end_column, finding.help) == (27, 35, "did you mean `mergeable`?")


@pytest.mark.skipif(not REAL_GH, reason="gh is not installed")
@pytest.mark.parametrize("command", ["pr view", "pr list", "issue view", "issue list", "run list", "run view"])
def test_a_real_gh_lists_no_field_that_we_do_not_know(command):
    # A bare --json fails while its flags are read, before gh looks for a host.
    quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "GH_CONFIG_DIR": ".", "HOME": "."}
    listing = subprocess.run([REAL_GH, *command.split(), "--json"], env=quiet, capture_output=True, text=True).stderr
    fields = set(re.findall(r"(?m)^  (\w+)$", listing))
    assert fields
    assert fields <= set(known_fields(command))
