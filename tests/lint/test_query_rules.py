import pytest

import payloadlint
from tests.support import CLEAN, errors, fence, rules


@pytest.mark.parametrize(
    ("command", "writes"),
    [
        ("env A=1 timeout 5 sudo -u x git -C repo push", True),
        ('echo "$(gh pr close 1)"', True),
        ("bash -c 'ls; rm x'", True),
        ("ssh host 'systemctl restart api'", True),
        ("find . -exec rm {} +", True),
        ("git log > log.txt", True),
        ("git branch -D old", True),
        ("npm run deploy", True),
        ("npm run test", False),
        ("gh api graphql -f query='mutation { x }'", True),
        ("a | b | c\nrm x 2>/dev/null", True),
        ("gh api graphql -f query='{ viewer { login } }'", False),
        ("git branch --contains HEAD; git stash list; git tag -l 'v*'", False),
        ("git push --dry-run; kubectl get pods 2>&1 >/dev/null", False),
        ('tmp=$(mktemp); ls > "$tmp"; rm "$tmp"', False),
        ("gh search prs merge --limit 5; command -v rm", False),
        ("gh pr view <pr> -R <repo>", False),
        ("gh issue develop 7", True),
        ("gh issue develop --list 7", False),
        ("gh project item-create 1 --title x", True),
        ("gh project item-archive 1 --id x", True),
        ("gh repo unarchive acme/app", True),
        ("flock /tmp/lock -c 'git push'", True),
    ],
)
def test_mutating_query(command, writes):
    assert ("mutating-query" in rules(fence(command))) == writes


def test_commands_in_the_settings_are_checked_too():
    (finding,) = payloadlint.check("---\npayloadlint:\n  progress: ls; git push\n---\n" + CLEAN)
    assert (finding.rule, finding.line, finding.column) == ("mutating-query", 3, 17)


@pytest.mark.parametrize(
    "command",
    [
        *(f"gh pr list{ending}" for ending in (" || true", " || :", "; true", "; :", "; exit 0", "; /bin/true")),
        *("gh pr list; true\nls", "set +e; gh pr list; ls", "set +o pipefail; gh pr list | wc -l"),
    ],
)
def test_each_opt_out_that_hides_a_failure_is_warned_of(box, command):
    assert ("swallowed-error" in rules(fence(command)), box.render(fence(command)).exit_code) == (True, 0)


@pytest.mark.parametrize("command", ["gh pr list\ntrue", "gh pr list; true; ls", "if ls; then gh pr list; exit 0; fi"])
def test_what_hides_nothing_is_not(box, command):
    assert ("swallowed-error" in rules(fence(command)), box.render(fence(command)).exit_code) == (False, 3)


@pytest.mark.parametrize(
    ("command", "broken"),
    [
        ("timeout 5 mcp__s__echo a", True),
        ("ls | xargs -n1 read_screen", True),
        ("find . -exec mcp__s__echo {} +", True),
        ("sh -c 'mcp__s__echo a'", True),
        ("time env A=1 mcp__s__echo a", True),
        ("A=1 mcp__s__echo a | timeout 5 cat", False),
        ("time mcp__s__echo a", False),
        ("eval mcp__s__echo a", False),
        ('timeout 5 echo "$(mcp__s__echo a)"', False),
        ("timeout 5 payloadlint mcp s echo a", False),
    ],
)
def test_no_program_can_start_a_tool_by_its_short_name(command, broken):
    assert ("broken-query" in rules(fence(command))) == broken


def test_a_skill_is_not_told_of_fence_options():
    text = "Queue: !`gh pr list --limit 100 || true`"
    skill, ours = (payloadlint.check(text, host=host, select=["swallowed-error"])[0].help for host in ("skill", None))
    assert ("ok=" in skill, "optional" in skill, "ok=" in ours) == (False, False, True)


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("If the tests fail, run:\n!./rollback.sh", True),
        ("Only if a human approves, run:\n\n```!\n./rollback.sh\n```", True),
        ("If the tests fail, run !`./rollback.sh`.", True),
        ("If the tests fail, run:\n!git log -3", False),
        ("If the tests fail, this says why:\n!./report.sh", False),
        ("If the tests fail, run them again.\n!./report.sh", False),
        ("Run:\n!./report.sh", False),
    ],
)
def test_a_script_under_a_condition_runs_all_the_same(text, warns):
    assert ("mutating-query" in rules(text), "mutating-query" in errors(text)) == (warns, False)
