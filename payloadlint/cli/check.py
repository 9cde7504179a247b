"""`payloadlint check`."""

import os
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import click

from payloadlint.checking import reports
from payloadlint.checking.baseline import Baselines
from payloadlint.checking.batch import CheckedFile, Checker, check_all
from payloadlint.checking.discovery import Finder, Target, pre_commit_targets
from payloadlint.cli.output import colour, complain
from payloadlint.config.project import Projects
from payloadlint.config.settings import HOSTS, from_flags
from payloadlint.errors import FINDINGS, USAGE, InputError
from payloadlint.hosts.loader import Loader
from payloadlint.payload.model import COMMAND_SETTINGS
from payloadlint.text.cleaning import counted, one_line, visible, without_ci_commands
from payloadlint.text.masking import mask
from payloadlint.text.source import STDIN, decode, read_bytes

_FILES_FOR_PROGRESS = 200
_ERRORS_FOR_A_BASELINE = 4
_PATHS_NAMED = 12
_NO_FRAME = (
    "Tip: `payloadlint run` can add a frame (the time and the tick's number) to a prompt that another host sends. "
    "`check --list-loops` gives the line."
)
_NOTHING = (
    "nothing to check: a folder is searched for payloads, loop prompts such as PROMPT.md and HEARTBEAT.md, "
    "schedulers' files and scripts that loop an agent. Name a file, or write one with `payloadlint init`"
)


class _Options(NamedTuple):
    paths: tuple[str, ...]
    format: str
    statistics: bool
    quiet: bool
    select: tuple[str, ...]
    ignore: tuple[str, ...]
    strict: bool
    host: str | None
    config: str | None
    stdin_filename: str | None
    force_exclude: bool
    pre_commit: bool
    write_baseline: bool
    no_baseline: bool
    fix: bool
    unsafe_fixes: bool
    diff: bool
    list_queries: bool
    list_loops: bool

    @property
    def fixing(self) -> bool:
        return self.fix or self.unsafe_fixes or self.diff

    @property
    def reads_stdin(self) -> bool:
        return "-" in self.paths or self.stdin_filename is not None

    @property
    def searches(self) -> bool:
        return any(map(os.path.isdir, self.paths or ["."])) and not (self.reads_stdin or self.pre_commit)

    def refuse_conflicts(self) -> None:
        if self.list_queries and self.list_loops:
            raise InputError("choose one of --list-queries and --list-loops")
        lists = self.list_queries or self.list_loops
        if lists and (self.fixing or self.write_baseline or self.format not in ("text", "json")):
            flag = "--list-loops" if self.list_loops else "--list-queries"
            raise InputError(f"{flag} goes with --format text or json, and not with fixes or a baseline")
        if self.statistics and self.format in ("github", "sarif"):
            raise InputError("--statistics goes with --format text, concise or json")
        if self.write_baseline and (self.reads_stdin or self.diff):
            raise InputError("--write-baseline records files as they are saved, so not stdin or --diff")
        if self.stdin_filename and set(self.paths) - {"-", self.stdin_filename}:
            raise InputError("--stdin-filename checks stdin alone; name no other path")


class _Command(click.Command):
    """pre-commit appends the changed files with no `--` before them, and one may be named `-notes.txt`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--pre-commit" in args:
            args = [f"./{word}" if word.startswith("-") and os.path.lexists(word) else word for word in args]
        return super().parse_args(ctx, args)


@click.command(cls=_Command)
@click.argument("paths", nargs=-1, metavar="[PATH...|-]")
@click.option(
    "--format",
    type=click.Choice(["text", "concise", "json", "github", "sarif"]),
    default="text",
    help="How to print the findings.",
)
@click.option("--statistics", is_flag=True, help="Count the findings of each rule instead of listing them.")
@click.option("-q", "--quiet", is_flag=True, help="Print the findings and nothing else.")
@click.option("--select", multiple=True, metavar="RULE[,RULE]", help="Run only these rules.")
@click.option("--ignore", multiple=True, metavar="RULE[,RULE]", help="Skip these rules.")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--host", type=click.Choice(HOSTS), help="What runs the payload, if its path does not say.")
@click.option("--config", metavar="FILE", help="Use this settings file instead of the nearest one.")
@click.option("--stdin-filename", metavar="PATH", help="Check stdin as if it were this file.")
@click.option("--force-exclude", is_flag=True, help="Apply `exclude` to named files too.")
@click.option("--pre-commit", is_flag=True, help="Of the named files, check those that a search would find.")
@click.option("--write-baseline", is_flag=True, help="Accept today's findings, so that only new ones fail.")
@click.option("--no-baseline", is_flag=True, help="Show the accepted findings too.")
@click.option("--fix", is_flag=True, help="Repair the frame and gh commands in place.")
@click.option("--unsafe-fixes", is_flag=True, help="Also move or promote a query into step 1. Implies --fix.")
@click.option("--diff", is_flag=True, help="Print the fixes instead of writing them.")
@click.option("--list-queries", is_flag=True, help="List what would run, and check nothing.")
@click.option("--list-loops", is_flag=True, help="List each loop, with the `run` line that would guard it.")
def check(**given: Any) -> None:
    """Find stale state and other faults in payloads. Runs none of their commands.

    \b
    Examples:
      payloadlint check                     search this folder
      payloadlint check --list-loops        what is sent, by what, and how to guard it
      payloadlint check --write-baseline    accept what is there today
      payloadlint check --fix payload.md
      crontab -l | payloadlint check -
    """
    options = _Options(**given)
    options.refuse_conflicts()
    flags = from_flags(select=options.select, ignore=options.ignore, host=options.host)
    loader = Loader(flags, Projects(options.config))
    finder = Finder(loader, options.force_exclude or options.pre_commit)
    targets = _targets(finder, options)
    if options.list_loops:
        from payloadlint.cli.loop_list import print_loops

        sys.exit(print_loops(finder, targets, loader, options.format))
    checker = Checker(loader, options.list_queries, options.fixing, options.unsafe_fixes, options.diff)
    results = _collect(check_all(checker, targets), len(targets), options.quiet)
    errors = finder.errors + [result.error for result in results if result.error]
    for path in dict.fromkeys(finder.links_out):
        complain(one_line(f"{path}: not checked, because it is a link out of the project; name it to check it"))
    if not (options.quiet or options.pre_commit or options.list_queries):
        _say_what_was_found(finder, [result.path for result in results if not result.error], options)
    if not results and not errors:
        _end_with_nothing(finder, options)
    failing = _report([result for result in results if not result.error], errors, loader, options)
    for error in dict.fromkeys(errors):
        complain(one_line(mask(error)))
    sys.exit(USAGE if errors else FINDINGS if failing else 0)


def _say_what_was_found(finder: Finder, checked: list[str], options: _Options) -> None:
    if checked and options.searches and options.format in ("text", "concise"):
        complain(f"checked {_some(checked)}")
    for path, line, reason in dict.fromkeys(finder.unfollowed):
        complain(one_line(f"{path}:{line}: not followed: {reason}"))
    if finder.unexplained:
        complain(f"not checked, since nothing shows that a loop uses them: {_some(finder.unexplained)}")


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - _PATHS_NAMED} more" if len(paths) > _PATHS_NAMED else ""
    return one_line(", ".join(paths[:_PATHS_NAMED])) + more


def _targets(finder: Finder, options: _Options) -> list[Target]:
    if options.pre_commit:
        return pre_commit_targets(finder, options.paths)
    for path in ["-"] if options.stdin_filename else dict.fromkeys(options.paths or ["."]):
        if path != "-":
            finder.add_path(path)
            continue
        name, raw = options.stdin_filename or STDIN, read_bytes("-")
        try:
            finder.add_file(Target(name, source=decode(raw, name), is_stdin=True))
        except InputError as error:
            finder.errors.append(str(error))
        if finder.excluded and options.fixing and not options.diff:
            click.echo(raw, nl=False)  # an editor replaces its buffer with what we print
    return finder.targets


def _collect(results: Iterable[CheckedFile | None], total: int, quiet: bool) -> list[CheckedFile]:
    if quiet or total < _FILES_FOR_PROGRESS or not sys.stderr.isatty():
        return [result for result in results if result]
    with click.progressbar(results, total, "Checking", show_pos=True, file=sys.stderr, update_min_steps=20) as bar:
        return [result for result in bar if result]


def _end_with_nothing(finder: Finder, options: _Options) -> None:
    """Fail because there was nothing to check, unless the caller passed files blindly and left the choice to us."""
    if not (options.pre_commit or finder.excluded):
        raise InputError(_NOTHING)
    if not (options.pre_commit or options.quiet):
        complain("nothing to check: `exclude` matches every file that was named")
    if options.format in ("text", "concise"):
        sys.exit(0)


def _report(results: list[CheckedFile], errors: list[str], loader: Loader, options: _Options) -> bool:
    """Print everything but the errors, and say whether the findings fail the run."""
    for result in results:
        if result.output:
            shown = visible(result.output.decode(errors="replace")) if sys.stdout.isatty() else result.output
            click.echo(shown, nl=False)
        if not result.prompts and not options.quiet:
            complain(f"{one_line(result.path)}: holds the text of no recurring, enabled prompt")
    if options.list_queries:
        _print_queries(results, options.format)
        return False
    baselines = Baselines(loader.projects)
    if options.write_baseline:
        _record(baselines, results, loader, options.quiet)
        return False
    if not options.no_baseline:
        results = list(map(baselines.without_accepted, results))
    if results or not errors or options.format == "sarif":
        _print_findings(results, errors, baselines.hidden, options)
    would_change = options.diff and any(result.changed for result in results)
    return would_change or any(options.strict or item.finding.severity == "error" for item in _items(results))


def _items(results: list[CheckedFile]) -> list[reports.Shown]:
    return [item for result in results for item in result.findings]


def _record(baselines: Baselines, results: list[CheckedFile], loader: Loader, quiet: bool) -> None:
    def was_run(rule: str) -> bool:
        return rule in loader.flags.get("select", [rule]) and rule not in loader.flags.get("ignore", ())

    written = baselines.record(results, was_run)
    if written and not quiet:
        found = counted(len(_items(results)), "finding")
        click.echo(one_line(f"Recorded {found} in {', '.join(written)}. Commit it: from now on only new ones fail."))


def _print_queries(results: list[CheckedFile], format_: str) -> None:
    queries = [query for result in results for query in result.queries]
    if format_ == "json":
        click.echo(reports.json_report({"queries": queries}, len(results), hidden=0))
        return
    for query in queries:
        labels = {name: f"({name}) " for name in COMMAND_SETTINGS}
        labels |= {"alias": f"(alias {query['name']}) ", "mcp": f"(MCP server {one_line(str(query['name']))}) "}
        command = query["command"].replace("\n", "\n    ")
        line = f"{one_line(query['path'])}:{query['line']}: {labels.get(query['form'], '')}{visible(command)}"
        click.echo(without_ci_commands(line))


def _print_findings(results: list[CheckedFile], errors: list[str], hidden: int, options: _Options) -> None:
    items = _items(results)
    findings = [item.finding for item in items]
    if options.format == "json":
        lines = [(reports.statistics_json if options.statistics else reports.as_json)(findings, len(results), hidden)]
    elif options.format == "sarif":
        lines = [reports.as_sarif(findings, errors)]
    elif options.format == "github":
        lines = list(map(reports.as_github, findings))
    elif options.statistics:
        lines = reports.as_statistics(findings)
    elif options.format == "concise":
        lines = list(map(reports.as_concise, findings))
    else:
        blocks = reports.in_blocks(items)
        lines, findings = list(map(reports.block_as_text, blocks)), [block[0].finding for block in blocks]
    if options.format in ("text", "concise") and not options.quiet:
        lines += _summary(results, [finding.severity for finding in findings], hidden, bool(errors), options)
    elif hidden and not options.quiet:
        complain(f"the baseline hid {counted(hidden, 'finding')}")
    if options.format in ("text", "concise"):
        lines = list(map(without_ci_commands, lines))
    if lines:
        # When a diff or a fixed text goes to stdout, the findings must not mix with it.
        click.echo("\n".join(lines), err=options.diff or (options.fixing and options.reads_stdin), color=colour())


def _summary(
    results: list[CheckedFile], severities: list[str], hidden: int, partial: bool, options: _Options
) -> list[str]:
    errors = severities.count("error")
    found = f"{counted(errors, 'error')}, {counted(len(severities) - errors, 'warning')}"
    if not (severities or partial):
        found = "No new findings" if hidden else "No findings"
        if not any(result.prompts for result in results):
            found = "No prompt to check"
    summary = f"{found} in {counted(len(results), 'file')}{', but not all could be checked' if partial else ''}."
    if hidden:
        summary += f" The baseline hid {counted(hidden, 'finding')}, which --no-baseline shows."
    if changed := sum(result.changed for result in results):
        summary += f" {'Would fix' if options.diff else 'Fixed'} {counted(changed, 'file')}."
    searched = options.pre_commit or options.searches
    lines = [summary]
    if any(result.lacks_a_frame for result in results):
        lines.append(_NO_FRAME)
    if searched and errors >= _ERRORS_FOR_A_BASELINE and not (hidden or options.no_baseline):
        lines.append("To accept these for now, and fail only on new ones: payloadlint check --write-baseline")
    return lines
