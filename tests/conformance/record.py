"""Record what the real clients print in each case of tests/agents/cases.py. Arguments pick clients or cases."""

import sys
import tempfile
from pathlib import Path

from tests.agents.cases import CASES
from tests.conformance.clients import RealClient
from tests.conformance.sandbox import OfflineSandbox, why_unavailable
from tests.conformance.tools import ROOT


def record(case):
    with tempfile.TemporaryDirectory() as scratch:
        client = RealClient(OfflineSandbox(Path(scratch)), case.client)
        result = client.play(case.line, *case.steps, stdin=case.prompt)
    # Most of Copilot CLI's output is progress events, which it marks as not worth keeping.
    stdout = "".join(line for line in result.stdout.splitlines(keepends=True) if '"ephemeral":true' not in line)
    text = f"{result.returncode}\n--- stdout\n{stdout}\n--- stderr\n{result.stderr}"
    case.recording.parent.mkdir(parents=True, exist_ok=True)
    case.recording.write_text(text.replace(str(ROOT), "/checkout"), "utf-8")


if __name__ == "__main__":
    if reason := why_unavailable():
        sys.exit(reason)
    for case in CASES:
        if str(case).startswith(tuple(sys.argv[1:]) or ""):
            print(case, flush=True)
            record(case)
