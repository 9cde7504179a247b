"""Lists the loops that a search found, each with the `run` line that would guard it."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.checking.discovery import Target, targets_under
from payloadlint.config.project import git_root_of, is_inside
from payloadlint.errors import InputError
from payloadlint.hosts.containers import is_unrelated_file
from payloadlint.hosts.loader import Loader, Part
from payloadlint.hosts.table import RALPH_STATE, row_of, slashed
from payloadlint.payload.model import Driver, Payload
from payloadlint.text.source import STDIN, Source, read_source


class ListedLoop(NamedTuple):
    """One prompt and one thing that sends it. A part that is not known is None."""

    prompt: str  # the path of the file that holds it
    line: int | None  # where it starts, in a file that holds more than the prompt
    job: str | None
    sender: str | None
    when: str | None
    agent: str | None
    run: str | None  # None if payloadlint sends it already
    notes: tuple[str, ...]


def list_loops(targets: list[Target], loader: Loader, errors: list[str]) -> list[ListedLoop]:
    """Describe each loop in these files. What is wrong with a file that cannot be read is added to `errors`."""
    by_path = {os.path.realpath(target.path): target for target in targets}
    loops: list[ListedLoop] = []
    for target in targets:
        try:
            if target.error:
                raise InputError(target.error)
            source = target.source or read_source(target.path)
            if not target.named and is_unrelated_file(source):
                continue
            for part in loader.parts(source, target.host) or ():
                if not part.payload.host.fragment:
                    loops += _loops_of(target, part, loader, by_path)
        except InputError as error:
            errors.append(str(error))
    return list(dict.fromkeys(loops))


def drivers_of(part: Part, loader: Loader) -> list[Driver]:
    """Search a prompt's project for what sends it, as `list_loops` would report it. There is always at least one."""
    path = part.payload.source.path
    folder = os.path.dirname(path) or "."
    # Outside a repository the current folder stands for the project, unless it is the whole home folder or more.
    is_here = is_inside(path, ".") and not is_inside(os.path.expanduser("~/any"), ".")
    found = {} if path == STDIN else targets_under(git_root_of(folder) or ("." if is_here else folder), loader)
    chains = _chains(found.get(os.path.realpath(path), Target(path)), part, found)
    return list(map(_as_one, chains)) or [_driver_by_name(part.payload.source)]


def _loops_of(target: Target, part: Part, loader: Loader, found: dict[str, Target]) -> Iterator[ListedLoop]:
    line = part.payload.source.file_position(0)[0] if part.prompt else None
    guarded = () if part.prompt else target.started_by
    for starter in guarded:
        yield ListedLoop(target.path, None, None, _place(starter), starter.when or None, "payloadlint", None, ())
    senders = [(", started by ".join(map(_place, chain)), _as_one(chain)) for chain in _chains(target, part, found)]
    if not (senders or guarded):
        senders = [(row_of(slashed(target.path)).sender, _driver_by_name(part.payload.source))]
    for sender, driver in senders:
        known = (sender or None, driver.when or None, driver.recipient or None)
        yield ListedLoop(target.path, line, part.job, *known, *_run_line(part, loader, driver))


def _chains(target: Target, part: Part, found: dict[str, Target]) -> Iterator[list[Driver]]:
    """Yield each driver of a prompt, followed by what starts its script, and so on up to a scheduler."""
    for driver in [part.prompt.driver] if part.prompt and part.prompt.driver else target.sent_by:
        chain = [driver]
        while script := found.get(os.path.realpath(chain[-1].path)):
            above = [each for each in script.started_by if all(each.path != link.path for link in chain)]
            if not above:
                break
            chain.append(next((each for each in above if each.when), above[0]))
        yield chain


def _as_one(chain: list[Driver]) -> Driver:
    """Merge a chain, in which the loop may be in one script and the agent's call in another."""
    loop = next((each for each in chain if each.every), chain[0])
    return chain[0]._replace(
        when="; ".join(dict.fromkeys(each.when for each in chain if each.when)),
        every=loop.every,
        stop_on=loop.stop_on,
        stop_after=loop.stop_after,
        notes=tuple(note for each in chain for note in each.notes),
    )


def _place(driver: Driver) -> str:
    return f"{driver.path}:{driver.line}"


def _driver_by_name(source: Source) -> Driver:
    """Return what is known of how a file is sent when no driver names it, which is nothing for most files."""
    row = row_of(slashed(source.path))
    driver = Driver(source.path, 1, recipient="Claude Code" if "Claude Code" in row.sender else "")
    if row is not RALPH_STATE:
        return driver
    cap = re.search(r"(?m)^max_iterations: *(\d{1,9})\b", source.text)
    promise = re.search(r"""(?m)^completion_promise: *(?!null$)"?([^"\n]+)""", source.text)
    return driver._replace(
        when="whenever the agent stops",
        every="0s",
        stop_after=int(cap[1]) if cap else None,
        stop_on=f"<promise>{promise[1]}</promise>" if promise and promise[1].strip() else "",
    )


def _run_line(part: Part, loader: Loader, driver: Driver) -> tuple[str, tuple[str, ...]]:
    """Return the line that would guard a loop, and the notes that go with it."""
    payload = part.payload
    path = payload.source.path
    if part.prompt:
        rewrite = shlex.join(
            ["payloadlint", "rewrite", "-" if path == STDIN else path, "--job", part.prompt.job, "-o", "FILE"]
        )
        return driver.run_line("FILE", cwd=payload.cwd), (f"First make a FILE of it: {rewrite}", *driver.notes)
    if payload.host.name == "skill":
        line = driver.run_line("FILE", "--host", "verbatim", cwd=payload.cwd)
        return line, ("First save the slash command in a FILE.", *driver.notes)
    return driver.run_line(path, *_host_option(payload, loader), cwd=payload.cwd), driver.notes


def _host_option(payload: Payload, loader: Loader) -> tuple[str, ...]:
    """Return the option that `run` needs for a plain prompt whose name does not show it to be one."""
    if payload.queries or payload.has_frame or not payload.host.is_foreign:
        return ()
    return () if loader.payload(payload.source).host.name == "verbatim" else ("--host", "verbatim")
