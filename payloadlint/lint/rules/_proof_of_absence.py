"""Looks for proof that a file, a make target or a package script is gone, for `dead-reference`."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.reads.manifests import MANIFESTS, manifest_lacking
from payloadlint.reads.references import Reference, Usage
from payloadlint.system import git
from payloadlint.text.source import Span

_MOST_NAMES = 40  # that are looked into for one prompt, since each costs calls of git
_MOST_FOLDERS = 20_000
# These run a command somewhere else than in the project's own folder.
_GOES_ELSEWHERE = r"\b(?:cd|pushd|ssh|git clone|repo clone|docker (?:compose )?(?:exec|run)) +(?!\.\s)"
_NAMES_ANOTHER_MANIFEST = r" (?:-[Cfwr]|--(?:directory|file|prefix|workspaces?|filter|if-present))\b"
_PROSE_ENDINGS = (".md", ".markdown", ".mdc", ".txt", ".rst", ".log", ".jsonl")


class ProofOfAbsence:
    """The search for one prompt. `folders` are those from which its relative paths may start."""

    def __init__(self, analysis: Analysis, folders: list[str], root: str | None) -> None:
        self._payload, self._folders, self._root = analysis.payload, folders, root
        self._usage = Usage(analysis.payload, analysis.passages)

    def problems(self, named: list[tuple[str, Span]]) -> Iterator[Problem]:
        """One problem for each name that is gone, at the first place where the prompt relies on it."""
        relied_on: dict[tuple[str, str], Reference] = {}
        for group, span in named:
            name = self._payload.text_at(span)
            reference = Reference("make" if group == "make" else "npm" if group == "npm" else "file", name, span)
            if (reference.kind, name) not in relied_on and self._usage.is_relied_on(reference):
                relied_on[reference.kind, name] = reference
        for reference in islice(relied_on.values(), _MOST_NAMES):
            if not self._usage.may_be_absent(reference):
                problem = self._dead_file(reference) if reference.kind == "file" else self._dead_target(reference)
                if problem:
                    yield problem

    def _dead_file(self, reference: Reference) -> Problem | None:
        root = self._root or ""
        starts = {os.path.relpath(os.path.join(folder, reference.name), root): folder for folder in self._folders}
        paths = {path.replace(os.sep, "/"): folder for path, folder in starts.items() if not path.startswith("..")}
        found = next(((path, removal) for path in paths if (removal := git.removal_of(root, path))), None)
        if found is None:
            return None
        path, removal = found
        if any(each in self._committed or git.is_ignored(root, each) for each in paths):
            return None
        new_path = removal.new_path if removal.new_path in self._committed else ""
        if self._may_mean_another(reference.name, new_path):
            return None
        if new_path:
            new_name = os.path.relpath(os.path.join(root, new_path), paths[path]).replace(os.sep, "/")
            message = f"`{reference.name}` was renamed in commit {removal.commit[:7]}, so the agent will not find it"
            return Problem("warning", reference.span, message, f"write its new name, `{new_name}`")
        if self._usage.is_written_to(reference) or self._a_program_may_write(reference.name):
            return None
        message = f"`{reference.name}` was deleted in commit {removal.commit[:7]}, so the agent will not find it"
        return Problem("warning", reference.span, message, "name what took its place, or delete this order")

    @cached_property
    def _committed(self) -> frozenset[str]:
        return frozenset(git.files_at_head(self._root or ""))

    def _may_mean_another(self, name: str, new_path: str) -> bool:
        """Whether the path is right from another folder. The folder that it moved to counts if the prompt names it."""
        for path in self._committed:
            if path.endswith(f"/{name}"):
                folder = re.escape(path.removesuffix(f"/{name}"))
                names_it = re.search(rf"(?<![\w-]){folder}(?![\w-]|/\w)", self._payload.source.text)
                if path != new_path or names_it:
                    return True
        return False

    def _a_program_may_write(self, name: str) -> bool:
        """Whether it is data that some code names, as a driver names a file that it makes for each tick."""
        if name.endswith((".sh", ".py", ".js", ".mjs", ".ts")) or "." not in os.path.basename(name):
            return False
        own = os.path.relpath(os.path.realpath(self._payload.source.path), self._root).replace(os.sep, "/")
        naming = git.files_mentioning(self._root or "", os.path.basename(name))
        return any(path != own and not path.endswith(_PROSE_ENDINGS) for path in naming)

    def _dead_target(self, reference: Reference) -> Problem | None:
        names, payload = MANIFESTS[reference.kind], self._payload
        manifest = manifest_lacking(self._folders, reference.kind, reference.name)
        if manifest is None:
            return None
        line = payload.lines[payload.source.row(reference.span.start)].text
        goes_elsewhere = re.search(_GOES_ELSEWHERE, payload.source.text) or re.search(_NAMES_ANOTHER_MANIFEST, line)
        if goes_elsewhere or not _is_the_only_one(self._root or os.path.dirname(manifest), names):
            return None
        noun = "target" if reference.kind == "make" else "script"
        message = f"{os.path.basename(manifest)} has no {noun} `{reference.name}`, so this command fails"
        return Problem("warning", reference.span, message, f"name a {noun} that it has, or add this one")


def _is_the_only_one(top: str, names: tuple[str, ...]) -> bool:
    """Whether a project has one file of these names. With several, a command may be meant for any of them."""
    count = 0
    for number, (_, folders, files) in enumerate(os.walk(top)):
        folders[:] = [name for name in folders if name != "node_modules" and not name.startswith(".")]
        count += any(name in files for name in names)
        if count > 1 or number > _MOST_FOLDERS:
            return False
    return True
