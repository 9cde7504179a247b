"""`payloadlint check`."""

import json
import sys
from collections.abc import Iterable

import click

from payloadlint.cli.output import colour, complain, counted
from payloadlint.config.settings import HOSTS, from_flags
from payloadlint.errors import FINDINGS, USAGE, InputError
from payloadlint.hosts.loader import Loader
from payloadlint.lint import reports
from payloadlint.lint.batch import Job, Result, check_all
from payloadlint.lint.discovery import find_targets
from payloadlint.text.cleaning import visible

_FILES_FOR_PROGRESS = 200
_NOTHING = (
    "nothing to check: a folder is searched for payload.md, *.payload.md, payloads/**/*.md, schedulers' files "
    "and Markdown with a frame. Name a file, or write one with `payloadlint init`"
)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH...|-]")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["text", "json", "github", "sarif"]),
    default="text",
    help="How to print the findings.",
)
@click.option("--select", multiple=True, metavar="RULE[,RULE]", help="Run only these rules.")
@click.option("--ignore", multiple=True, metavar="RULE[,RULE]", help="Skip these rules.")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--host", type=click.Choice(HOSTS), help="What runs the payload, if its path does not say.")
@click.option("--fix", is_flag=True, help="Repair the frame and gh commands in place.")
@click.option("--unsafe-fixes", is_flag=True, help="Also move or promote a query into step 1. Implies --fix.")
@click.option("--diff", is_flag=True, help="Print the fixes instead of writing them.")
@click.option("--list-queries", is_flag=True, help="List what would run, and check nothing.")
def check(
    paths: tuple[str, ...],
    format_: str,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    host: str | None,
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    list_queries: bool,
) -> None:
    """Find stale state and other faults in payloads. Runs nothing.

    \b
    Examples:
      payloadlint check                     search this folder
      payloadlint check --fix payload.md
      crontab -l | payloadlint check -
    """
    fixing = fix or unsafe_fixes or diff
    if list_queries and (fixing or format_ not in ("text", "json")):
        raise InputError("--list-queries goes with --format text or json, and not with fixes")
    job = Job(Loader(from_flags(select=select, ignore=ignore, host=host)), list_queries, fixing, unsafe_fixes, diff)
    errors: list[str] = []
    targets = find_targets(paths or (".",), job.loader.projects, errors)
    results = _collect(check_all(job, targets), len(targets))
    errors += [result.error for result in results if result.error]
    checked = [result for result in results if not result.error]
    if not results and not errors:
        raise InputError(_NOTHING)
    for result in checked:
        if result.output:
            click.echo(
                visible(result.output.decode(errors="replace")) if sys.stdout.isatty() else result.output, nl=False
            )
        if not result.prompts:
            complain(f"{result.path}: holds the text of no recurring, enabled prompt")
    if list_queries:
        _print_queries(checked, format_)
    elif checked or format_ == "sarif":
        # When a diff or a fixed text goes to stdout, the findings must not mix with it.
        _print_findings(checked, errors, format_, job, aside=diff or (fixing and "-" in paths))
    for error in dict.fromkeys(errors):
        complain(error)
    failing = any(strict or item.finding.severity == "error" for result in checked for item in result.findings)
    failing = failing or (diff and any(result.changed for result in checked))
    sys.exit(USAGE if errors else FINDINGS if failing else 0)


def _collect(results: Iterable[Result | None], total: int) -> list[Result]:
    if total < _FILES_FOR_PROGRESS or not sys.stderr.isatty():
        return [result for result in results if result]
    with click.progressbar(results, total, "Checking", show_pos=True, file=sys.stderr, update_min_steps=20) as bar:
        return [result for result in bar if result]


def _print_queries(results: list[Result], format_: str) -> None:
    queries = [query for result in results for query in result.queries]
    if format_ == "json":
        click.echo(json.dumps({"version": 1, "files": len(results), "queries": queries}))
        return
    for query in queries:
        label = {"progress": "(progress) ", "until": "(until) ", "alias": f"(alias {query['name']}) "}.get(
            query["form"], ""
        )
        command = query["command"].replace("\n", "\n    ")
        click.echo(visible(f"{query['path']}:{query['line']}: {label}{command}"))


def _print_findings(results: list[Result], errors: list[str], format_: str, job: Job, aside: bool) -> None:
    items = [item for result in results for item in result.findings]
    findings = [item.finding for item in items]
    if format_ == "json":
        lines = [reports.as_json(findings, len(results))]
    elif format_ == "sarif":
        lines = [reports.as_sarif(findings, errors)]
    elif format_ == "github":
        lines = list(map(reports.as_github, findings))
    else:
        lines = [*map(reports.as_text, items), _summary(results, job)]
    if lines:
        click.echo("\n".join(lines), err=aside, color=colour())


def _summary(results: list[Result], job: Job) -> str:
    findings = [item.finding for result in results for item in result.findings]
    errors = sum(finding.severity == "error" for finding in findings)
    found = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}" if findings else "No findings"
    summary = f"{found} in {counted(len(results), 'file')}."
    if changed := sum(result.changed for result in results):
        summary += f" {'Would fix' if job.diff else 'Fixed'} {counted(changed, 'file')}."
    return summary
