"""Searches a folder for the files that may hold prompts."""

import os
import re
from collections.abc import Iterable, Iterator

from payloadlint.checking.listing import files_under, matches_any, patterns_from
from payloadlint.config.project import SETTINGS_FILES, Project, git_root_of
from payloadlint.errors import InputError
from payloadlint.hosts.containers import read_container
from payloadlint.hosts.embedded import PromptFile
from payloadlint.hosts.loader import Loader
from payloadlint.hosts.table import (
    DOCUMENTATION,
    LOOP_WORD,
    NOT_REPEATED,
    PERHAPS_LOOPED,
    SAMPLE_ENDINGS,
    SEARCHED_ENDINGS,
    Row,
    is_named_as_repeated,
    matches,
    row_of,
    says_it_is_repeated,
    slashed,
)
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.parser import has_frame
from payloadlint.system import signals
from payloadlint.text.source import decode, read_bytes, read_source

# A frame has at least two fields, so the label of one of them ends in one of these words.
_FRAME_LABEL = re.compile(rb"(?:cycle|timestamp|ticks|threshold)[*_`\s]{0,9}+[^a-z.,]")

# Opening every source file would make a search several times slower, so it opens those that are kept where scripts
# are, or whose path speaks of a loop or an agent.
_PROGRAM_ENDINGS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".ps1")
_SCRIPT_FOLDERS = ("/scripts/", "/script/", "/bin/", "/tools/")
_DRIVER_WORDS = (
    "ralph",
    "loop",
    "cron",
    "heartbeat",
    "schedul",
    "daemon",
    "agent",
    "claude",
    "codex",
    "auto",
    "runner",
)


class Search:
    def __init__(self, loader: Loader, errors: list[str]) -> None:
        self._loader = loader
        self._errors = errors
        self.unexplained: list[str] = []  # likely prompts and scripts that call an agent, which nothing seems to repeat

    def files_in(self, root: str) -> Iterator[tuple[str, bool]]:
        """Yield each file that may hold prompts, and whether the `include` setting asks for it."""
        names = files_under(root, self._errors)
        found = dict.fromkeys(self._included(root, names), True)
        above, inside = _split_at_project(root)
        for name in _candidates(names, inside):
            if name not in found:
                signals.check()
                if self._may_hold_prompts(f"{root}/{name}", above, inside + name):
                    found[name] = False
        for name in sorted(found, key=os.path.split):
            path = os.path.normpath(os.path.join(root, name))
            if not os.path.isfile(path) or self.is_excluded(path, root):
                continue
            if not found[name] and _stands_beside_the_prompt(name, found) and not self.reads_as_payload(path):
                self.unexplained.append(path)
            else:
                yield path, found[name]

    def _included(self, root: str, names: list[str]) -> Iterator[str]:
        """Yield the names that match the `include` of their nearest settings."""
        real_root = os.path.realpath(root)
        folders = {"", *(os.path.dirname(name) for name in names if name.endswith(SETTINGS_FILES))}
        for folder in sorted(folders):
            path = os.path.join(root, folder)
            if folder and self.is_excluded(os.path.normpath(path), root, is_folder=True):
                continue
            try:
                project = self._loader.projects.of_folder(path, path)
            except InputError as error:
                self._errors.append(str(error))
                continue
            if patterns := patterns_from(project.settings_folder, project.settings.include):
                for name in names:
                    if name.startswith(folder) and matches_any(patterns, os.path.join(real_root, name)):
                        nearest = self._project(os.path.dirname(os.path.join(root, name)))
                        if nearest and nearest.settings_folder == project.settings_folder:
                            yield name

    def is_excluded(self, path: str, root: str = ".", is_folder: bool = False) -> bool:
        """Whether a path matches the `exclude` of its nearest settings, or of any settings from there up to `root`."""
        folder, name = os.path.split(path)
        folder, top = os.path.realpath(folder), os.path.realpath(root)
        whole = os.path.join(folder, name) + ("/" if is_folder else "")
        while True:
            project = self._project(folder)
            if project and matches_any(patterns_from(project.settings_folder, project.settings.exclude), whole):
                return True
            settings_folder = project.settings_folder if project else folder
            if not (settings_folder or "").startswith(os.path.join(top, "")) or settings_folder == top:
                return False
            folder = os.path.dirname(settings_folder or "")

    def _project(self, folder: str) -> Project | None:
        try:
            return self._loader.projects.of_folder(folder, folder)
        except InputError:
            return None  # checking a file there will say what is wrong

    def _may_hold_prompts(self, path: str, above: str, in_project: str) -> bool:
        if not os.path.isfile(path):
            return False
        row = row_of(above + in_project)
        is_listed = row.searched and not (row.unless and matches(row.unless, in_project))
        if is_listed and (row.host.is_foreign or row.reader):
            is_listed = not matches(NOT_REPEATED, in_project)
        try:
            if is_listed and row.reader in ("script", "program"):
                return self._program_loops(path) if row.reader == "program" else self._script_loops(path)
            if is_listed and _bears_out_its_name(path, row):
                return True
            if is_listed and row is PERHAPS_LOOPED and path.endswith("PROMPT.md"):
                self.unexplained.append(os.path.normpath(path))
            return path.endswith((".md", ".markdown")) and self.reads_as_payload(path, in_project)
        except InputError:
            return False

    def _script_loops(self, path: str) -> bool:
        from payloadlint.hosts.drivers import line_naming_an_agent, may_call_an_agent, read_script

        source = read_source(path, allow_mixed=True)
        # A script such as `ralph.sh` may leave the agent to another one.
        is_named_as_a_loop = matches(LOOP_WORD, os.path.basename(path))
        if not (is_named_as_a_loop or may_call_an_agent(source.text)):
            return False
        if "done" in source.text and read_script(source, only_loops=True) is not None:
            return True
        sent = list(read_script(source) or ())
        prompts = [each for each in sent if not isinstance(each, PromptFile) or each.host]
        files = [file for each in prompts if isinstance(each, PromptFile) for file in each.paths]
        calls_an_agent = bool(prompts or line_naming_an_agent(source))
        if says_it_is_repeated(source) or any(map(is_named_as_repeated, files)):
            return calls_an_agent or bool(sent)
        if calls_an_agent:
            self.unexplained.append(os.path.normpath(path))
        return False

    def _program_loops(self, path: str) -> bool:
        from payloadlint.hosts.readers.programs import may_start_an_agent, read_program

        if not may_start_an_agent(read_bytes(path)):
            return False
        source = read_source(path, allow_mixed=True)
        return read_program(source, only_loops=not says_it_is_repeated(source)) is not None

    def reads_as_payload(self, path: str, in_project: str = "") -> bool:
        """Whether a file has our front matter key, or has a frame and is not documentation."""
        raw = read_bytes(path)
        # Most pages hold none of our words, and decoding them all would triple the time of a search.
        letters = raw.replace(b"\0", b"").lower()
        has_label = bool(_FRAME_LABEL.search(letters))
        if not has_label and b"payloadlint" not in letters:
            return False
        source = decode(raw, path, allow_mixed=True)
        try:
            if find_front_matter(source).own:
                return True
        except InputError:
            return True  # it has our key, and checking it will say what is wrong
        return has_label and not matches(DOCUMENTATION, in_project) and has_frame(source)


def _split_at_project(root: str) -> tuple[str, str]:
    """Split a folder's path at its project's root, since a name such as `docs` means something only below that."""
    real = os.path.realpath(root)
    named = real if os.path.isabs(root) else os.path.commonpath([os.getcwd(), real])
    top = (git_root_of(root) or named).rstrip(os.sep)
    # Not every page of a project is a payload because the project is kept under `payloads/`.
    above = slashed(top or os.sep).replace("/payloads/", "/").rstrip("/")
    return above, os.path.join(real[len(top) :] or os.sep, "").replace(os.sep, "/")


def _candidates(names: list[str], folder: str) -> Iterator[str]:
    """Yield the names that are worth looking up in the table. `folder` leads to them from the project's root."""
    everything = "\n".join([folder, *names]).lower()
    signs = [sign for sign in (*_SCRIPT_FOLDERS, *_DRIVER_WORDS) if sign.lstrip("/") in everything]
    for name in names:
        path = (folder + name).lower()
        if path.endswith(_PROGRAM_ENDINGS):
            if path.count("/") == 1 or (signs and any(sign in path for sign in signs)):
                yield name
        elif path.endswith(SEARCHED_ENDINGS) or (path.endswith((".yml", ".yaml")) and "/workflows/" in path):
            yield name


def _stands_beside_the_prompt(name: str, found: Iterable[str]) -> bool:
    """Whether this is a `RALPH.md` with a `PROMPT*.md` beside it or in `.ralph/`, and so the loop's rules or diary."""
    folder, own = os.path.split(name)
    prompt = rf"{re.escape(os.path.join(folder, ''))}(?:\.?ralph/)?PROMPT[^/]*\.md"
    return own == "RALPH.md" and any(re.fullmatch(prompt, other) for other in found)


def _bears_out_its_name(path: str, row: Row) -> bool:
    """Whether a file's text agrees with its row, for the rows that a name alone does not settle."""
    if row.reader == "crontab" and path.lower().endswith(SAMPLE_ENDINGS):  # placeholders may stand for its times
        return bool(read_container(row, read_source(path, allow_mixed=True)))
    if row.reader in ("agentic", "launchd", "systemd"):
        return read_container(row, read_source(path, allow_mixed=True)) is not None
    if not row.if_it_says:
        return True
    command = os.path.basename(path.removesuffix("/SKILL.md").removesuffix(".md"))
    return matches(row.if_it_says.replace("NAME", re.escape(command)), read_source(path, allow_mixed=True).text)
