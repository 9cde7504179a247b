"""Whether a project's Makefile or package.json lacks a target that a prompt names."""

import json
import os
import re

from payloadlint.errors import InputError
from payloadlint.text.source import read_source

MANIFESTS = {"make": ("GNUmakefile", "makefile", "Makefile"), "npm": ("package.json",)}
# With an include, a pattern or a computed name, a Makefile has targets that are not written in it.
_HIDES_TARGETS = (
    r"(?m)^[ \t]*[-s]?include\s|^\.DEFAULT\s*:|\$[({]eval\s|^[^\t#:=\n][^#:=\n]*[%$][^#:=\n]*:(?!:?=)|^[%$][^=\n]*:"
)


def manifest_lacking(folders: list[str], tool: str, target: str) -> str | None:
    """The first manifest of `make` or `npm` in these folders, if it is sure to lack this target."""
    paths = (os.path.join(folder, name) for folder in folders for name in MANIFESTS[tool])
    manifest = next(filter(os.path.isfile, paths), None)
    lacks = _makefile_lacks if tool == "make" else _package_lacks
    try:
        return manifest if manifest and lacks(manifest, target) else None
    except (InputError, OSError, ValueError, RecursionError):
        return None  # what cannot be read proves nothing


def defines_target(makefile: str, target: str) -> bool:
    """Whether the text of a Makefile has a rule for this target."""
    rule = rf"(?m)^(?![\t#])(?:[^:=#\n]*[ \t])?{re.escape(target)}(?:[ \t][^:=\n]*)?&?:(?!:?=)"
    return re.search(rule, makefile) is not None


def _makefile_lacks(path: str, target: str) -> bool:
    text = read_source(path).text.replace("\\\n", " ")
    # Make's built-in rules turn `tool.c` into `tool`.
    is_a_file = any(name.partition(".")[0] == target for name in os.listdir(os.path.dirname(path)) if "." in name)
    return not (defines_target(text, target) or is_a_file or re.search(_HIDES_TARGETS, text))


def _package_lacks(path: str, script: str) -> bool:
    package = json.loads(read_source(path).text)
    if not isinstance(package, dict) or "workspaces" in package or script in ("start", "restart", "env"):
        return False  # npm has defaults for these three
    scripts = package.get("scripts", {})
    return isinstance(scripts, dict) and script not in scripts
