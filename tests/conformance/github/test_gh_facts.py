"""What the lint rules assume of gh, compared with gh itself and with GitHub's schema."""

import re

import pytest

from payloadlint.config import data
from payloadlint.lint.rules._gh import known_fields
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


def test_the_limit_that_fix_writes_reads_every_pr_or_fails(sandbox, github):
    for number in range(1, 251):
        github.add_pr(number)
    sandbox.write("payload.md", f"{FRAME}\n!gh pr list -R acme/app | wc -l\n")
    sandbox.shell("payloadlint check --fix payload.md")
    assert "```data\n250\n```" in sandbox.shell("payloadlint render payload.md").stdout
    github.later_pages_fail = True
    assert sandbox.shell("payloadlint render payload.md").returncode == 3


@pytest.mark.parametrize("command", ["pr list", "issue list"])
def test_the_options_that_make_a_list_a_search(sandbox, github, command):
    github.add_pr(1)
    github.add_issue(2)
    filters = ["--base x", "--head x", "--draft"] if command == "pr list" else ["--mention x", "--type x"]
    for option in (*filters, "--search x", "--label x", "--author x", "--app x", "--assignee x"):
        result = sandbox.shell(f"gh {command} -R acme/app --limit 100000 {option}")
        is_listed = option.split()[0] in GH["search-options"][command].split()
        assert (option, result.returncode, "capped at 1000" in result.stderr) == (option, 0, is_listed)
