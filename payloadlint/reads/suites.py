"""Finding the command that runs a project's tests, where its files leave no doubt."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from payloadlint.reads.manifests import MANIFESTS, defines_target

_MOST_FOLDERS = 2000
_NOT_THE_PROJECTS = ("node_modules", "venv", "env", "site-packages", "vendor", "build", "dist", "target")
_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test"}
_PYTEST_RUNNERS = {
    "uv.lock": "uv run pytest",
    "poetry.lock": "poetry run pytest",
    ".venv/bin/pytest": ".venv/bin/pytest",
}


class Suite(NamedTuple):
    command: str
    evidence: str  # how it was known


def find_suite(folder: str) -> Suite | None:
    root = Path(folder)
    # make reads only the first of these that exists.
    makefile = next((name for name in MANIFESTS["make"] if (root / name).is_file()), None)
    if makefile and defines_target(_text(root / makefile), "test"):
        return Suite("make test", f"the {makefile} has that target")
    if _has_test_script(root / "package.json"):
        return Suite(_by_marker(root, _PACKAGE_MANAGERS, "npm test"), "package.json has that script")
    if (root / "Cargo.toml").is_file():
        return Suite("cargo test", "there is a Cargo.toml")
    if (root / "go.mod").is_file():
        return Suite("go test ./...", "there is a go.mod")
    for path in _python_test_files(root):
        if re.search(r"(?m)^[ \t]*(?:async )?def test", _text(path)):
            return Suite(_by_marker(root, _PYTEST_RUNNERS, "pytest"), f"{path.relative_to(root)} has tests")
    return None


def _by_marker(root: Path, commands: dict[str, str], default: str) -> str:
    return next((command for marker, command in commands.items() if (root / marker).exists()), default)


def _has_test_script(path: Path) -> bool:
    """npm's placeholder only prints that there are no tests."""
    try:
        script = json.loads(_text(path))["scripts"]["test"]
    except (ValueError, LookupError, TypeError):
        return False
    return isinstance(script, str) and not re.fullmatch(
        r"\s*(?:echo [^;&|]*(?:&& *exit \d+)?|exit \d+|true|:)?\s*", script
    )


def _python_test_files(root: Path) -> Iterator[Path]:
    for _, (folder, folders, files) in zip(range(_MOST_FOLDERS), os.walk(root), strict=False):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_THE_PROJECTS)
        yield from (Path(folder, name) for name in sorted(files) if re.fullmatch(r"test_.*\.py|.*_test\.py", name))


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
