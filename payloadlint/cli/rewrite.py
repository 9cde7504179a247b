"""`payloadlint rewrite`."""

import os
import shlex
import sys
from collections.abc import Callable

import click

from payloadlint.checking.inventory import drivers_of
from payloadlint.cli.output import colour
from payloadlint.errors import FINDINGS, InputError, unknown_name
from payloadlint.hosts.containers import container_of, read_container
from payloadlint.hosts.embedded import PromptFile
from payloadlint.hosts.loader import Loader, Part
from payloadlint.lint.engine import findings_of
from payloadlint.lint.problems import Finding
from payloadlint.payload.model import Block, Driver, Payload, field_named
from payloadlint.rewrite.draft import Remark, ReportEntry
from payloadlint.rewrite.rewriter import rewritten
from payloadlint.shell.placeholders import PLACEHOLDER
from payloadlint.text.cleaning import counted, visible
from payloadlint.text.masking import mask
from payloadlint.text.source import Source, Span, read_source

_COLOURS = {Remark.STALE: "yellow", Remark.ADDED: "green", Remark.UNDECIDED: "magenta"}


@click.command()
@click.argument("file", metavar="FILE|-")
@click.option("-o", "--output", metavar="OUT", help="Write the payload here, and not to stdout. Never overwrites.")
@click.option("--job", metavar="NAME", help="Which prompt, in a scheduler's file that holds several.")
def rewrite(file: str, output: str | None, job: str | None) -> None:
    """Turn a prompt into a payload. Runs none of its commands, and leaves FILE as it is.

    \b
    Example:
      payloadlint rewrite HEARTBEAT.md -o heartbeat.payload.md
    """
    output = None if output == "-" else output
    if output is not None and not os.path.basename(output):
        raise InputError(f"-o needs the name of a file, such as {_free_name(file, output)}")
    if output and os.path.lexists(output):
        raise InputError(f"{output} already exists; name another path, such as {_free_name(file, output)}")
    source = read_source(file)
    part = _chosen_part(source, job)
    destination = output or _free_name(file, os.path.dirname(file))
    result = rewritten(part.payload, destination)
    payload = Loader({}).payload(result.source)
    if payload.host.name != "payloadlint":
        raise InputError(f"{output} would not be read as a payload; choose a name such as {_free_name(file, '')}")
    findings = findings_of(result.source, Part(payload))
    if output:
        _save(output, result.source.text)
    else:
        click.echo(visible(result.source.text) if sys.stdout.isatty() else result.source.text.encode(), nl=False)

    def line_of(offset: int) -> int:
        return source.position(part.outer_span(Span(offset, offset + 1)).start)[0]

    errors = sum(finding.severity == "error" for finding in findings)
    # The notes already list each of these, at its line in FILE.
    findings = [each for each in findings if (each.rule, each.severity) != ("hardcoded-state", "warning")]
    report = [
        *_notes(result.notes, source.path, line_of),
        *(_finding(finding, output or "<stdout>") for finding in findings),
        *_ending(payload, destination, drivers_of(part, Loader({})), errors, is_saved=output is not None),
    ]
    click.echo("\n".join(report), err=True, color=colour())
    sys.exit(FINDINGS if errors else 0)


def _chosen_part(source: Source, job: str | None) -> Part:
    loader = Loader({})
    parts = [part for part in loader.parts(source) or () if not part.payload.host.fragment]
    if not parts and source.path.endswith(".md"):
        parts = [Part(loader.payload(source))]  # a loop that has ended is still a prompt
    jobs = {part.job: part for part in parts if part.job}
    if job is not None:
        if job not in jobs:
            raise InputError(unknown_name("job", job, jobs) if jobs else f"{source.path}: has no jobs; drop --job")
        return jobs[job]
    if len(parts) > 1:
        raise InputError(f"{source.path}: holds {len(parts)} prompts; choose one with --job: {', '.join(jobs)}")
    if not parts and (sent := _files_sent_by(source)):
        raise InputError(f"{source.path}: its prompt is in another file, so rewrite that: {', '.join(sent)}")
    if not parts or all(line.block is Block.BLANK for line in parts[0].payload.lines):
        raise InputError(f"{source.path}: holds the text of no recurring, enabled prompt")
    return parts[0]


def _files_sent_by(driver: Source) -> list[str]:
    container = container_of(driver)
    found = read_container(container, driver) if container else None
    return [each.name for each in found or () if isinstance(each, PromptFile)]


def _free_name(file: str, near: str) -> str:
    """A name for the payload that is not taken, in the folder `near` or beside that file."""
    folder = near if os.path.isdir(near) else os.path.dirname(near)
    stem = os.path.basename(file).lstrip(".").partition(".")[0].lower() if file != "-" else "loop"
    stems = [stem, *(f"{stem}-{number}" for number in range(2, 1000))]
    names = (os.path.join(folder, f"{each}.payload.md") for each in stems)
    return next((name for name in names if not os.path.lexists(name)), os.path.join(folder, "payload.md"))


def _save(path: str, text: str) -> None:
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from error


def _notes(notes: list[ReportEntry], path: str, line_of: Callable[[int], int]) -> list[str]:
    lines = []
    for remark in Remark:
        label = click.style(f"{remark.value}:", fg=_COLOURS[remark], bold=True)
        own = [note for note in dict.fromkeys(notes) if note.remark is remark]
        if remark is not Remark.ADDED:
            own.sort(key=lambda note: note.offset or 0)
        for note in own:
            place = path if note.offset is None else f"{path}:{line_of(note.offset)}"
            lines.append(f"{visible(place)}: {label} {visible(mask(note.text))}")
    return lines


def _finding(finding: Finding, path: str) -> str:
    label = click.style(f"{finding.severity}[{finding.rule}]", fg="red" if finding.severity == "error" else "yellow")
    return f"{visible(path)}:{finding.line}:{finding.column}: {label} {finding.message}\n  = help: {finding.help}"


def _ending(payload: Payload, destination: str, drivers: list[Driver], errors: int, is_saved: bool) -> list[str]:
    name = visible(shlex.quote(destination))
    first = f"Wrote {name}." if is_saved else f"Save it with `-o {name}`."
    if errors:
        first += f" It has {counted(errors, 'error')} to mend before it will render."
    values = [word for each in _names_to_set(payload) for word in ("--set", f"{each}=VALUE")]
    lines = ["", first, f"To see the prompt:  payloadlint render {' '.join([name, *values])} --dry-run"]
    for driver in drivers:
        label = "To run the loop:   " if driver.every else "To send one tick:  "
        lines.append(visible(mask(f"{label} {driver.run_line(destination, *values, cwd=payload.cwd)}")))
    return list(dict.fromkeys(lines))


def _names_to_set(payload: Payload) -> list[str]:
    names = (match[1] for query in payload.queries for match in PLACEHOLDER.finditer(query.command) if match[1])
    known = {"timestamp", *payload.settings.vars}
    return [name for name in dict.fromkeys(names) if name not in known and not field_named(name)]
