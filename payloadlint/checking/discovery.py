"""Finds the files to check: those that were named, those that a search finds, and those that drivers lead to."""

import os
import re
from typing import NamedTuple

from payloadlint.checking.search import Search
from payloadlint.config.project import git_root_of, is_inside, load_toml
from payloadlint.errors import InputError, PlacedError
from payloadlint.hosts.containers import container_of, read_container
from payloadlint.hosts.embedded import Prompt, PromptFile
from payloadlint.hosts.loader import Loader
from payloadlint.hosts.table import ANY_OTHER, NAMED_AS_A_PROMPT, PERHAPS_LOOPED, row_of, slashed
from payloadlint.payload.model import Driver, Host
from payloadlint.text.source import STDIN, Source, Span, read_source


class Target(NamedTuple):
    path: str
    named: bool = True  # a file that was only come across may turn out to hold no prompt
    host: Host | None = None  # of a file that a driver sends
    source: Source | None = None  # if it has been read, since a pipe can be read only once
    error: str | None = None  # why that failed
    is_stdin: bool = False
    reached_from: tuple[str, ...] = ()  # the drivers that lead to it
    may_fix: bool = True  # false for a file elsewhere on the machine that a driver leads to

    sent_by: tuple[Driver, ...] = ()  # each place that hands it to an agent
    started_by: tuple[Driver, ...] = ()  # each place that runs it, as a script or as a payload


class Unfollowed(NamedTuple):
    """A likely driver whose prompt a search could not check."""

    path: str
    line: int
    reason: str


class Finder:
    def __init__(self, loader: Loader, force_exclude: bool = False) -> None:
        self.errors: list[str] = []
        self.links_out: list[str] = []  # what a search passed over, because it leads out of the project
        self.excluded = 0  # of the named files
        self.unfollowed: list[Unfollowed] = []
        self._loader = loader
        self._search = Search(loader, self.errors)
        self._force_exclude = force_exclude
        self._targets: dict[str, Target] = {}
        self._followed: set[str] = set()
        self._sent: dict[str, dict[str, Target]] = {}  # by repository

    @property
    def targets(self) -> list[Target]:
        return list(self._targets.values())

    @property
    def unexplained(self) -> list[str]:
        """The likely prompts, and the scripts that call an agent, which a search passed over for want of a loop."""
        return sorted(path for path in self._search.unexplained if os.path.abspath(path) not in self._targets)

    def add_path(self, path: str) -> None:
        if not os.path.isdir(path):
            self.add_file(Target(path, host=self._host_by_driver(path)))
            return
        project = git_root_of(path) or path
        earlier = len(self._targets)
        for found, is_included in self._search.files_in(path):
            if is_inside(found, project):
                self._add(Target(found, named=is_included), within=project)
            else:
                self.links_out.append(found)
        # What a driver leads to stands among its own neighbours.
        for key in sorted(list(self._targets)[earlier:], key=os.path.split):
            self._targets[key] = self._targets.pop(key)

    def _host_by_driver(self, path: str) -> Host | None:
        """Return the host of a named file that a driver in its repository sends, as a search would find it."""
        if not (path.endswith((".md", ".txt")) and os.path.isfile(path)):
            return None
        if row_of(slashed(path)) not in (ANY_OTHER, NAMED_AS_A_PROMPT, PERHAPS_LOOPED):
            return None
        root = git_root_of(os.path.dirname(path))
        try:
            if root is None or self._search.reads_as_payload(path):
                return None
        except InputError:
            return None
        if root not in self._sent:
            self._sent[root] = targets_under(root, self._loader)
        sent = self._sent[root].get(os.path.realpath(path))
        return sent.host if sent else None

    def add_file(self, target: Target) -> None:
        if self._force_exclude and self._search.is_excluded(target.path):
            self.excluded += 1
        else:
            self._add(target, within=None)

    def _add(self, target: Target, within: str | None) -> bool:
        """Add a target and what it leads to, and say whether there is a prompt. `within` is a search's project."""
        key = os.path.abspath(target.path)
        known = self._targets.get(key, target)
        reached_from = tuple(dict.fromkeys((*known.reached_from, *target.reached_from)))
        self._targets[key] = known._replace(
            host=known.host or target.host,
            reached_from=reached_from,
            sent_by=tuple(dict.fromkeys((*known.sent_by, *target.sent_by))),
            started_by=tuple(dict.fromkeys((*known.started_by, *target.started_by))),
        )
        is_a_prompt = target.path.endswith(".md") and "/.github/workflows/" not in slashed(target.path)
        if target.host or key in self._followed or is_a_prompt:
            return True
        self._followed.add(key)
        try:
            source = target.source or read_source(target.path)
        except InputError as error:
            self._targets[key] = self._targets[key]._replace(error=str(error))
            return True
        handed = _handed_over(source)
        if within and not handed and target.path.endswith("sh"):
            from payloadlint.hosts.drivers import line_naming_an_agent

            if line := line_naming_an_agent(source):
                self.unfollowed.append(Unfollowed(target.path, line, "cannot tell what prompt the agent is given here"))
        followed = [self._follow(target, each, within) for each in handed if isinstance(each, PromptFile)]
        # One that leads to a prompt need hold none of its own.
        self._targets[key] = self._targets[key]._replace(source=source, named=known.named and not any(followed))
        return any(followed) or len(handed) > len(followed)

    def _follow(self, driver: Target, lead: PromptFile, within: str | None) -> bool:
        name = " ".join(lead.name.split())[:80]

        def give_up(reason: str, is_a_fault: bool) -> None:
            if is_a_fault and within is None:
                self.errors.append(str(PlacedError(driver.path, lead.line, lead.column, reason)))
            else:
                self.unfollowed.append(Unfollowed(driver.path, lead.line, reason))

        if not lead.paths and lead.host and lead.host.name == "skill":
            give_up(f"no file in the project defines `{name}`", is_a_fault=False)
            return False
        if not lead.paths and re.fullmatch(r"[^\s$]+\.(?:md|txt)", lead.name):
            absent = os.path.basename(lead.name)[:80]
            give_up(f"cannot read the prompt that the agent is handed, `{absent}`, which is not there", is_a_fault=True)
        elif not lead.paths:
            given = f", `{name}`" if name else ""
            advice = "if it is in a file, check that with --host verbatim"
            give_up(f"cannot read the prompt that the agent is handed{given}; {advice}", is_a_fault=True)
        has_prompts = lead.host is not None
        folder = os.path.dirname(driver.path) or "."
        # A crontab on stdin, or a driver that is in no repository, may name any file on the machine.
        project = within or (None if driver.path == STDIN else git_root_of(folder))
        for path in lead.paths:
            if project and not is_inside(path, project):
                if lead.host or within is None:
                    give_up(f"`{name}` is outside the project; check that file by name", is_a_fault=True)
                has_prompts |= within is None
                continue
            if (within or self._force_exclude) and self._search.is_excluded(path):
                continue
            is_below = os.path.abspath(path).startswith(os.path.join(os.getcwd(), ""))
            shown = os.path.relpath(path) if is_below and not os.path.isabs(driver.path) else path
            reached_from = (*driver.reached_from, os.path.abspath(driver.path))
            may_fix = driver.may_fix and (is_inside(path, project or folder) or is_inside(path, "."))
            target = Target(shown, lead.host is not None, lead.host, reached_from=reached_from, may_fix=may_fix)
            target = (
                target._replace(sent_by=(lead.driver,)) if lead.host else target._replace(started_by=(lead.driver,))
            )
            has_prompts |= self._add(target, within)
        return has_prompts


def _handed_over(source: Source) -> list[Prompt | PromptFile]:
    """Return the prompts and files that a container hands to an agent. Any other file has none."""
    container = container_of(source)
    try:
        return (read_container(container, source) or []) if container else []
    except InputError:
        return []  # checking it will say what is wrong


def targets_under(root: str, loader: Loader) -> dict[str, Target]:
    """Search a folder, and return what is found by its real path."""
    finder = Finder(loader)
    finder.add_path(os.path.relpath(root))
    return {os.path.realpath(target.path): target for target in finder.targets}


def pre_commit_targets(finder: Finder, paths: tuple[str, ...]) -> list[Target]:
    """Of the files that pre-commit passes, keep those that a search finds, or all if the hook sets `files:`."""
    finder.add_path(".")
    if _pre_commit_sets_files():
        for path in paths:
            if is_inside(path, "."):
                finder.add_file(Target(path))
            else:
                finder.links_out.append(path)
    changed = set(map(os.path.abspath, paths))
    return [each for each in finder.targets if changed & {os.path.abspath(each.path), *each.reached_from}]


def _pre_commit_sets_files() -> bool:
    from payloadlint.text.yamltree import load_yaml

    try:
        if os.path.isfile("prek.toml"):  # prek prefers it
            hooks = [hook for repo in load_toml(read_source("prek.toml"))["repos"] for hook in repo.get("hooks", ())]
            return any(hook.get("id") == "payloadlint" and "files" in hook for hook in hooks)
        source = read_source(".pre-commit-config.yaml")
        repos = load_yaml(source, Span(0, len(source.text))).children("repos")
    except (InputError, LookupError, AttributeError, TypeError):
        return False  # the hook's runner would have refused such a file
    nodes = (hook for repo in repos for hook in repo.children("hooks"))
    return any(hook.get("files") and (name := hook.get("id")) and name.value == "payloadlint" for hook in nodes)
