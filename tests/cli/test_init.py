"""`init plan` finds the project's test command."""

import json

import pytest

from tests.simulations import Plan

NPM_PLACEHOLDER = json.dumps({"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})
JEST = json.dumps({"scripts": {"test": "jest"}})


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "lint test: deps\n\ttrue\n", "package.json": JEST}, "make test"),
        ({"Makefile": ".PHONY: test\ntest := 1\ntest-data:\n", "package.json": "\ufeff" + JEST}, "npm test"),
        ({"package.json": JEST, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": NPM_PLACEHOLDER}, None),
        ({"package.json": "[", "Cargo.toml": ""}, "cargo test"),
        ({"go.mod": ""}, "go test ./..."),
        ({"tests/test_app.py": "def test_it(): pass\n"}, "pytest"),
        ({"tests/test_app.py": "def test_it(): pass\n", "uv.lock": ""}, "uv run pytest"),
        ({"pytest.ini": "", "tests/test_app.py": "", ".venv/x/test_lib.py": "def test_it(): pass\n"}, None),
    ],
)
def test_verify_is_the_evident_test_command(box, files, command):
    box.git("init", "-q")
    for name, content in files.items():
        box.write(name, content)
    said = box.cli("init", "plan", "loops/payload.md").stdout
    lines = [line for line in box.read("loops/payload.md").split("\n") if line.startswith("  verify:")]
    assert lines == ([f"  verify: {command}"] if command else [])
    assert (f"`{command}`" in said and f"Bash({command})" in said) if command else "on the agent's word" in said
    assert box.cli("check", "--strict", "loops/payload.md").exit_code == 0


def test_an_item_that_is_reworded_or_was_ticked_is_not_called_removed(box):
    loop = Plan(box, 4)
    loop.answer("OUTCOME: dispatch x")
    for plan in (
        "- [x] Build part 1\n- [ ] Build part 2\n- [ ] Build part 3\n- [ ] Build part 4\n",
        "- [x] Build part 2 (in a1b2c3)\n- [ ] Build the part 3\n- [ ] Write a poem\n",
        "- [x] Build part 2 (in a1b2c3)\n- [x] Build the part 3\n- [x] Write a poem\n",
    ):
        box.write("PLAN.md", plan)
        loop.run()
    assert (loop.events, "never ticked:\n- Build part 4\nIts ticks" in loop.notices[0]) == (["removed", "done"], True)
    assert loop.status()["cause"] == "all 3 items are ticked; open items removed: 1"
