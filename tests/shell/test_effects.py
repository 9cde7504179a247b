import re

import pytest

from payloadlint.config import data
from payloadlint.shell.effects import Effect, answering_statuses, effect, writes_in


@pytest.mark.parametrize(
    "command",
    [
        *("git status --short", "git -C app log -3 | head -1", "git branch", "git stash list", "ls 2>/dev/null"),
        *("gh pr list --json author", "gh api repos/acme/app/pulls", "gh search prs merge", "sed -n 1,5p a.md"),
        *("kubectl -n web get pods", "docker compose logs web", "cd app && cat a.md", "n=$(ls | wc -l); echo $n"),
    ],
)
def test_what_is_known_to_read(command):
    assert effect(command) is Effect.READS


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("git status && git push", "git push"),
        ("git log > log.txt", "> log.txt"),
        ("git branch next", "git branch"),
        ("make test deploy", "make test deploy"),
        ("ls | xargs rm", "rm"),
        ("gh pr co 4", "gh pr co"),
        ("gh repo deploy-key delete 7", "gh repo deploy-key delete"),
        ("gh api repos/acme/app/issues -f title=x", "gh api POST"),
        ("gh api graphql -f query='mutation { x }'", "gh api graphql mutation"),
        ("curl -d x https://a.dev/health", "curl POST"),
        ("sed -i s/a/b/ x", "sed -i"),
        ("psql -c 'select 1; delete from jobs'", "psql delete from"),
        ("aws ec2 stop-instances --instance-ids i-1", "aws ec2 stop-instances"),
    ],
)
def test_what_is_known_to_write(command, words):
    assert (effect(command), [found for _, found in writes_in(command)]) == (Effect.WRITES, [words])


@pytest.mark.parametrize(
    "command",
    [
        *("./rollback.sh search", "acme jobs list", "gh deployer list", "./diff a b", "make test", "pytest"),
        *("git fetch", "git push --dry-run", "ls > /tmp/list", "curl https://a.dev/deploy", "sudo ls", "ls | acme"),
        *("tail -f app.log", "gh pr checks --watch", "while true; do ls; done", "ls &", "ls |", ""),
        *("export; ls", "ps auxe", "sed -n 1p -e 'w out' a", "git log --output=x"),
    ],
)
def test_anything_else_is_unknown(command):
    assert effect(command) is Effect.UNKNOWN


def test_a_read_may_answer_with_its_status():
    assert (answering_statuses("cd app && gh pr checks 4"), answering_statuses("gh pr list")) == ("0,1,8", None)


def test_each_program_has_one_entry_of_well_formed_rules():
    table = data.table("commands")["effects"]
    programs = " ".join(table).split()
    assert len(programs) == len(set(programs))
    for rules in table.values():
        for rule in rules:
            assert set(rule) - {"with", "without", "ok"} in ({"reads"}, {"writes"}, {"unknown"})
            assert all(re.compile(pattern) for pattern in rule.values())
