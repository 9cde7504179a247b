import json

import pytest

from tests.repositories import commit, forbid_git
from tests.support import CLEAN, front_matter
from tests.tools.rules_table import page_examples


@pytest.fixture
def project(box):
    """A repository in which TODO.md became PLAN.md, and notes/old.md and scripts/sync.sh were deleted."""
    for name in ("TODO.md", "notes/old.md", "scripts/sync.sh"):
        box.write(name, f"The text of {name}.\n")
    commit(box)
    box.git("mv", "TODO.md", "PLAN.md")
    box.git("rm", "notes/old.md", "scripts/sync.sh")
    commit(box)
    return box


def dead(box, text, name="PROMPT.md"):
    box.write(name, text)
    found = box.findings(name, "--select", "dead-reference")
    return [text.split("\n")[each["line"] - 1][each["column"] - 1 : each["end_column"] - 1] for each in found]


@pytest.mark.parametrize(("example", "fires"), list(page_examples("dead-reference")))
def test_the_examples_on_its_page(project, example, fires):
    assert bool(dead(project, example)) == fires


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Read TODO.md. Create a branch for the first item.", "TODO.md"),
        ("Study @TODO.md, and update TODO.md when you are done.", "TODO.md"),
        ("Read these:\n- `notes/old.md` — the notes", "notes/old.md"),
        ("Pick the next item from `TODO.md`.", "TODO.md"),
        ("Run `./scripts/sync.sh --all`.", "scripts/sync.sh"),
        ("Run scripts/sync.sh.", "scripts/sync.sh"),
        ("```sh\nbash scripts/sync.sh\n```", "scripts/sync.sh"),
        ("!tail -n 20 notes/old.md", "notes/old.md"),
    ],
)
def test_a_path_that_git_shows_is_gone(project, text, name):
    assert dead(project, text) == [name]


@pytest.mark.parametrize(
    "text",
    [
        "Read never-there.md.",
        "Create notes/old.md.",
        "Read notes/old.md. Create it if it is missing.",
        "Read notes/old.md.\n\nAt the end, append what you learnt to notes/old.md.",
        "Read TODO.md, if present.",
        "Do not read TODO.md.",
        "TODO.md used to hold the plan.",
        "Read a plan, such as TODO.md.",
        "Read https://example.com/TODO.md and /srv/TODO.md and $DIR/TODO.md.",
        "- [x] Read TODO.md",
        "<!-- Read TODO.md -->",
        "```\nnotes/old.md\n```",
        "Run `cd ../other && ./scripts/sync.sh`.",
        "Run `cat TODO.md 2>/dev/null`.",
    ],
)
def test_what_proves_nothing(project, text):
    assert dead(project, text) == []


def test_the_help_follows_every_rename(project):
    project.write("docs/a", "")
    project.git("mv", "PLAN.md", "docs/TODO.md")
    commit(project)
    project.write("PROMPT.md", "Read TODO.md.")
    (finding,) = project.findings("PROMPT.md")
    assert (finding["severity"], finding["help"]) == ("warning", "write its new name, `docs/TODO.md`")
    assert dead(project, "You work in docs/. Read TODO.md.") == dead(project, "Read TODO.md.", "docs/PROMPT.md") == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".gitignore", "notes/\n"),
        ("loop.sh", "git log > notes/old.md\n"),
        ("web/notes/old.md", "Other notes.\n"),
        ("notes/old.md", "It is back.\n"),
    ],
)
def test_a_deleted_path_may_be_ignored_generated_elsewhere_or_back(project, name, text):
    project.write(name, text)
    commit(project)
    assert dead(project, "Read notes/old.md.") == []


@pytest.mark.parametrize(
    ("makefile", "fires"),
    [
        ("X := a:b\ncheck:\n\techo test: $(X)\n", True),
        (".PHONY: all\ntest-all: a\n", True),
        ("lint test: a\n", False),
        ("lint \\\n  test:\n", False),
        ("include other.mk\n", False),
        ("%:\n\techo $@\n", False),
        ("te%:\n", False),
        ("$(TASKS):\n", False),
        (".DEFAULT:\n\ttrue\n", False),
    ],
)
def test_a_make_target(box, makefile, fires):
    box.write("Makefile", makefile)
    assert dead(box, "Run `make test` and make sure that it passes.") == (["test"] if fires else [])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Run `npm run lint && npm run test:unit`.", ["test:unit"]),
        ("```bash\npnpm run build\n```", ["build"]),
        ("Run `npm run build --if-present`.", []),
        ("Run `npm run build` or its equivalent.", []),
        ("Add a `build` script. Run `npm run build`.", []),
        ("Run `cd /srv/app`.\nRun `npm run build`.", []),
        ("Run `npm run test:<name>`.", []),
    ],
)
def test_a_package_script(box, text, names):
    box.write("package.json", json.dumps({"scripts": {"lint": "eslint"}}))
    assert dead(box, text) == names


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": "{}", "web/package.json": "{}"},
        {"package.json": '{"workspaces": []}'},
        {"package.json": "{"},
        {},
    ],
)
def test_a_monorepo_or_no_readable_manifest_proves_nothing(box, files):
    for name, text in files.items():
        box.write(name, text)
    assert dead(box, "Run `npm run build`.") == []


def test_a_tick_does_not_ask_git_or_call_the_suppression_stale(project):
    strict = front_matter(severity={"dead-reference": "error", "stale-suppression": "error"})
    project.write("payload.md", f"{strict}{CLEAN}<!-- payloadlint: ignore dead-reference -->\nRead TODO.md.\n")
    assert project.findings("payload.md") == []
    forbid_git(project)
    project.program("gh", "echo '[]'")
    assert project.cli("render", "payload.md").exit_code == 0
    assert project.read("asked") == ""
