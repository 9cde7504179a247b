import pytest

import payloadlint
from tests.support import CLEAN, fence, rules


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
    ],
)
def test_mutating_query(command, writes):
    assert ("mutating-query" in rules(fence(command))) == writes


def test_commands_in_the_settings_are_checked_too():
    (finding,) = payloadlint.check("---\npayloadlint:\n  progress: ls; git push\n---\n" + CLEAN)
    assert (finding.rule, finding.line, finding.column) == ("mutating-query", 3, 17)
