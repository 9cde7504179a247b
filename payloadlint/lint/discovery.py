"""The files to check: those that were named, those that a search finds, and those that drivers lead to."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from payloadlint import signals
from payloadlint.config.project import SETTINGS_FILES, Project, git_root_of
from payloadlint.errors import InputError, PlacedError
from payloadlint.hosts.containers import DRIVERS, container_of, read_container
from payloadlint.hosts.loader import Loader
from payloadlint.hosts.prompt import PromptFile
from payloadlint.hosts.table import ANY_OTHER, DOCUMENTATION, LOOP_WORD, SEARCHED_ENDINGS, matches, row_of, slashed
from payloadlint.lint.listing import files_under, matches_any, patterns_from
from payloadlint.payload.frontmatter import find_front_matter
from payloadlint.payload.model import Driver, Host
from payloadlint.text.source import Source, decode, read_bytes, read_source

# Of any two fields of a frame, the label of one ends so.
_LABEL_ENDS = [word + rb"[*_` \t\xa0\xc2]{0,9}[:|\xef]" for word in (b"cycle", b"timestamp", b"ticks", b"threshold")]


class Target(NamedTuple):
    path: str
    named: bool = True  # a file that was only come across may turn out to hold no prompt
    host: Host | None = None  # of a file that a driver sends
    source: Source | None = None  # if it has been read, since a pipe can be read only once
    error: str | None = None  # why that failed
    is_stdin: bool = False
    reached_from: tuple[str, ...] = ()  # the drivers that lead to it


class Finder:
    def __init__(self, loader: Loader, force_exclude: bool = False) -> None:
        self.errors: list[str] = []
        self.excluded = 0  # of the named files
        self._loader = loader
        self._force_exclude = force_exclude
        self._targets: dict[str, Target] = {}
        self._followed: set[str] = set()
        self._sent: dict[str, dict[str, Host]] = {}  # by repository

    @property
    def targets(self) -> list[Target]:
        return list(self._targets.values())

    def add_path(self, path: str) -> None:
        if not os.path.isdir(path):
            self.add_file(Target(path, host=self._host_by_driver(path)))
            return
        project = os.path.join(git_root_of(path) or os.path.realpath(path), "")
        earlier = len(self._targets)
        for target in self._search(path):
            self._add(target, within=project)
        # What a driver leads to stands among its own neighbours.
        for key in sorted(list(self._targets)[earlier:], key=os.path.split):
            self._targets[key] = self._targets.pop(key)

    def _host_by_driver(self, path: str) -> Host | None:
        """A file with no sign of what sends it is judged as a search of its repository would judge it."""
        if not (path.endswith((".md", ".txt")) and os.path.isfile(path)) or row_of(slashed(path)) is not ANY_OTHER:
            return None
        root = git_root_of(os.path.dirname(path))
        try:
            if root is None or self._reads_as_payload(path, ""):
                return None
        except InputError:
            return None
        if root not in self._sent:
            self._sent[root] = _sent_files(root, self._loader)
        return self._sent[root].get(os.path.realpath(path))

    def add_file(self, target: Target) -> None:
        if self._force_exclude and self._is_excluded(target.path):
            self.excluded += 1
        else:
            self._add(target, within=None)

    def _add(self, target: Target, within: str | None) -> None:
        """`within` is the project of a search, which follows no driver out of it."""
        key = os.path.abspath(target.path)
        known = self._targets.get(key, target)
        reached_from = tuple(dict.fromkeys((*known.reached_from, *target.reached_from)))
        self._targets[key] = known._replace(host=known.host or target.host, reached_from=reached_from)
        if target.host or key in self._followed or target.path.endswith(".md"):
            return
        self._followed.add(key)
        try:
            source = target.source or read_source(target.path)
        except InputError as error:
            self._targets[key] = known._replace(error=str(error))
            return
        leads = _leads(source)
        # One that leads somewhere need hold no prompt of its own.
        self._targets[key] = self._targets[key]._replace(source=source, named=known.named and not leads)
        for lead in leads:
            self._follow(target, lead, within)

    def _follow(self, driver: Target, lead: PromptFile, within: str | None) -> None:
        if not lead.paths and within is None:
            reason = f"cannot read the prompt that the agent is handed, `{lead.name[:80]}`; check its file by name"
            self.errors.append(str(PlacedError(driver.path, lead.line, lead.column, reason)))
        for path in lead.paths:
            if within and not os.path.realpath(path).startswith(within):
                continue
            if (within or self._force_exclude) and self._is_excluded(path):
                continue
            is_below = os.path.abspath(path).startswith(os.path.join(os.getcwd(), ""))
            shown = os.path.relpath(path) if is_below and not os.path.isabs(driver.path) else path
            reached_from = (*driver.reached_from, os.path.abspath(driver.path))
            self._add(Target(shown, lead.host is not None, lead.host, reached_from=reached_from), within)

    def _search(self, root: str) -> Iterator[Target]:
        real_root = os.path.realpath(root)
        # Folders above the repository, or above those that were named, say nothing about its files.
        named = real_root if os.path.isabs(root) else os.path.commonpath([os.getcwd(), real_root])
        top = git_root_of(root) or named
        prefix = os.path.join(real_root[len(top.rstrip(os.sep)) :] or os.sep, "").replace(os.sep, "/")
        if os.path.basename(top) in ("payloads", "workflows", ".claude", ".ralph", ".slicc"):
            prefix = f"/{os.path.basename(top)}{prefix}"
        names = files_under(root, self.errors)
        included = set(self._included(root, names))
        found = [Target(name) for name in included]
        for name in names:
            if name.lower().endswith(SEARCHED_ENDINGS) and name not in included:
                signals.check()
                if self._may_hold_prompts(f"{root}/{name}", prefix + name):
                    found.append(Target(name, named=False))
        for target in sorted(found, key=lambda target: os.path.split(target.path)):
            path = os.path.normpath(os.path.join(root, target.path))
            if os.path.isfile(path) and not self._is_excluded(path, root):
                yield target._replace(path=path)

    def _included(self, root: str, names: list[str]) -> Iterator[str]:
        """What the `include` of the nearest settings matches."""
        real_root = os.path.realpath(root)
        folders = {"", *(os.path.dirname(name) for name in names if name.endswith(SETTINGS_FILES))}
        for folder in sorted(folders):
            path = os.path.join(root, folder)
            if folder and self._is_excluded(os.path.normpath(path), root, is_folder=True):
                continue
            try:
                project = self._loader.projects.of_folder(path)
            except InputError as error:
                self.errors.append(str(error))
                continue
            if patterns := patterns_from(project.settings_folder, project.settings.include):
                for name in names:
                    if name.startswith(folder) and matches_any(patterns, os.path.join(real_root, name)):
                        nearest = self._project(os.path.dirname(os.path.join(root, name)))
                        if nearest and nearest.settings_folder == project.settings_folder:
                            yield name

    def _is_excluded(self, path: str, root: str = ".", is_folder: bool = False) -> bool:
        """By the nearest settings, or by those of any folder between there and `root`."""
        folder, name = os.path.split(path)
        folder, top = os.path.realpath(folder), os.path.realpath(root)
        whole = os.path.join(folder, name) + "/" * is_folder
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
            return self._loader.projects.of_folder(folder)
        except InputError:
            return None  # checking a file there will say what is wrong

    def _may_hold_prompts(self, path: str, in_project: str) -> bool:
        row = row_of(in_project)
        is_listed = row.searched and not (row.unless and matches(row.unless, in_project))
        try:
            if is_listed and row.reader == "script":
                return _loops_an_agent(path)
            if is_listed and (row.reader != "agentic" or read_container(row, read_source(path)) is not None):
                return True
            return path.endswith((".md", ".markdown")) and self._reads_as_payload(path, in_project)
        except InputError:
            return False

    def _reads_as_payload(self, path: str, in_project: str) -> bool:
        """Markdown with our front matter key, or with a frame outside fences that is not in a manual."""
        raw = read_bytes(path)
        # Decoding is slow beside this, and dropping the zeros of UTF-16 leaves its ASCII words.
        folded = raw.replace(b"\0", b"").lower()
        if not (b"payloadlint" in folded or any(re.search(label, folded) for label in _LABEL_ENDS)):
            return False
        source = decode(raw, path)
        try:
            if find_front_matter(source).own:
                return True
        except InputError:
            return True  # it has our key, and checking it will say what is wrong
        return not matches(DOCUMENTATION, in_project) and self._loader.payload(source, Host()).has_frame


def _loops_an_agent(path: str) -> bool:
    from payloadlint.hosts.drivers import may_call_an_agent
    from payloadlint.hosts.readers import script

    raw = read_bytes(path)
    # Something else repeats a script such as `ralph-once.sh` or `cron-triage.sh`.
    is_named_so = matches(LOOP_WORD, os.path.basename(path))
    may_call = (is_named_so or b"done" in raw) and may_call_an_agent(raw.decode("latin-1"))
    return may_call and script.read(decode(raw, path), only_loops=not is_named_so) is not None


def _leads(source: Source) -> list[PromptFile]:
    container = container_of(source)
    try:
        found = read_container(container, source) if container and container.reader in DRIVERS else None
    except InputError:
        return []  # checking it will say what is wrong
    return [each for each in found or () if isinstance(each, PromptFile)]


def _sent_files(root: str, loader: Loader) -> dict[str, Host]:
    """The files that the drivers in a folder send, by their real paths."""
    finder = Finder(loader)
    finder.add_path(os.path.relpath(root))
    return {os.path.realpath(target.path): target.host for target in finder.targets if target.host}


def driver_of(path: str, loader: Loader) -> Driver | None:
    """The first driver in its project that hands this file to an agent."""
    folder = os.path.dirname(path) or "."
    host = _sent_files(git_root_of(folder) or folder, loader).get(os.path.realpath(path))
    return host.driver if host else None


def among(targets: Iterable[Target], paths: Iterable[str]) -> list[Target]:
    """The targets that are one of these files, or that one of them leads to."""
    wanted = set(map(os.path.abspath, paths))
    return [each for each in targets if not wanted.isdisjoint((os.path.abspath(each.path), *each.reached_from))]
