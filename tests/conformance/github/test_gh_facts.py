"""What the lint rules assume of gh, compared with gh itself and with GitHub's schema."""

import re

import pytest

from payloadlint.config import data
from payloadlint.lint.gh import known_fields
from tests.conformance.github.server import schema
from tests.support import FRAME

GH = data.table("gh")


def test_the_json_fields(sandbox, github):
    for command in [*GH["fields"], *GH["same-fields"]]:
        listed = sandbox.shell(f"gh {command} --json").stderr.partition("\n")[2].split()
        assert (command, sorted(known_fields(command))) == (command, sorted(listed))


def test_the_default_limits(sandbox, github):
    helps = {command: sandbox.shell(f"gh {command} --help").stdout for command in GH["default-limits"]}
    limits = {command: int(re.search(r"--limit int .*default (\d+)", text)[1]) for command, text in helps.items()}
    assert limits == GH["default-limits"]


def test_the_values_of_fields(github):
    types = {"pr": schema().type_map["PullRequest"], "issue": schema().type_map["Issue"]}
    for subject, kind in types.items():
        for name in GH["values"][subject].keys() & kind.fields.keys():
            enum = schema().type_map[str(kind.fields[name].type).rstrip("!")]
            assert set(enum.values) <= set(GH["values"][subject][name].split())


@pytest.mark.parametrize("options", ["", "--label bug"])
def test_the_limit_that_fix_writes_reads_every_pr(sandbox, github, options):
    for number in range(1, 251):
        github.add_pr(number, labels=["bug"])
    sandbox.write("payload.md", f"{FRAME}\n!gh pr list -R acme/app {options} | wc -l\n")
    sandbox.shell("payloadlint check --fix payload.md")
    result = sandbox.shell("payloadlint render payload.md")
    assert ("```data\n250\n```" in result.stdout, "stderr" in result.stdout) == (True, False), result.stdout
