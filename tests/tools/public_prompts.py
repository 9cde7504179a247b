"""Measure `check` on other people's prompts.

Each LABELS file holds the addresses and labels of prompts. The project keeps none of their text, so it is read from
clones of their repositories. docs/accuracy.md explains the figures.
"""

import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

import click

from payloadlint.hosts.loader import Loader
from payloadlint.text.source import read_source
from tests.support import PROGRAM


def read_cases(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line]


def measure(labels, clones, report, rewriting):
    labels = [label for label in labels if label["language"] == "en" and not label["doubtful"]]
    prompts = []
    for label in labels:
        if (content := read_prompt(label, clones)) is None:
            report(f"no clone holds {label['repo']}:{label['path']}")
        else:
            prompts.append((label, content))
    if not prompts:
        raise click.ClickException(f"{clones} holds none of the {len(labels)} prompts")
    count = Counter()
    for (label, content), named, searched in zip(prompts, *check_each(prompts), strict=True):
        name = f"{label['repo']}:{label['path']}"
        claims = [(f["severity"], f["line"], f["end_line"]) for f in named if f["rule"] == "hardcoded-state"]
        count.update(count_claims(name, label, content.decode(errors="replace"), claims, report))
        count.update(count_adoption(name, label, named, searched, report))
        if rewriting and label.get("opens_live"):
            count.update(count_rewrite(name, label, content, report))
    rows = [
        f"prompts read: {len(prompts)} of {len(labels)}",
        *describe_claims(count),
        f"sound files that any error blocks: {share(count['blocked'], count['sound'])}",
        f"sound files with no finding at all: {share(count['clean'], count['sound'])}",
        f"files with no first read that are caught: {share(count['blind_caught'], count['blind'])}",
        f"found by a search, of those with a finding: {share(count['found'], count['findable'])}",
    ]
    if rewriting:
        rows.append(f"files with a first read whose rewrite has no error: {share(count['rewritten'], count['live'])}")
    return rows


def read_prompt(label, clones):
    owner, name = label["repo"].split("/")
    for clone in (clones / f"{owner}+{name}" / "repo", clones / f"{owner}+{name}", clones / owner / name):
        if clone.is_dir():
            git = clone / ".git" if (clone / ".git").exists() else clone
            shown = subprocess.run(["git", "--git-dir", git, "cat-file", "blob", label["blob"]], capture_output=True)
            if shown.returncode == 0:
                return shown.stdout
    return None


def check_each(prompts):
    """The findings of each prompt when it is named, and when it is searched for. Its path decides its host."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{number}/{label['path']}" for number, (label, _) in enumerate(prompts)]
        for path, (_, content) in zip(paths, prompts, strict=True):
            Path(folder, path).parent.mkdir(parents=True)
            Path(folder, path).write_bytes(content)
        for arguments in (paths, []):
            command = [*PROGRAM, "check", "--format", "json", *arguments]
            checked = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if checked.returncode not in (0, 1):
                raise click.ClickException(f"check exited {checked.returncode}: {checked.stderr}")
            findings = defaultdict(list)
            for finding in json.loads(checked.stdout)["findings"]:
                findings[int(Path(finding["path"]).parts[0])].append(finding)
            yield [findings[number] for number in range(len(prompts))]


def count_claims(name, label, text, findings, report):
    """`findings` are those of `hardcoded-state`, each as its severity, first line and last line."""
    lines, claims = text.split("\n"), set(label["claim_lines"])
    count, caught, in_error = Counter(lines=len(lines)), set(), set()
    for severity, first, last in findings:
        covered = set(range(first, last + 1))
        caught |= covered & claims
        if severity == "error":
            in_error |= covered
        if covered.isdisjoint([*claims, *label["unsure_lines"]]):
            count.update(alarms=1, errors=severity == "error")
            report(f"false {severity}: {name}:{first} {lines[first - 1][:120]!r}")
    for number in sorted(claims - caught):
        report(f"missed: {name}:{number} {lines[number - 1][:120]!r}")
    if claims:
        count.update(stale=1, stale_caught=bool(caught), shares_caught=len(caught) / len(claims))
        count.update(stale_blocked=bool(in_error & claims))
    else:
        count.update(claim_free=1, claim_free_blocked=bool(in_error))
    return count


def count_adoption(name, label, named, searched, report):
    errors = sorted({finding["rule"] for finding in named if finding["severity"] == "error"})
    count = Counter()
    if label.get("opens_live") and not (label["claim_lines"] or label["unsure_lines"] or label["unpinned_review"]):
        count.update(sound=1, blocked=bool(errors), clean=not named)
        if errors:
            report(f"blocked: {name} by {', '.join(errors)}")
    if label.get("opens_live") is False:
        count.update(blind=1, blind_caught=any(f["rule"] in ("live-query-first", "long-payload") for f in named))
    # A slash command is seldom a loop, so a search passes over it.
    if named and {"command", "commands"}.isdisjoint(PurePosixPath(label["path"]).parts):
        count.update(findable=1, found=bool(searched))
        if not searched:
            report(f"not found: {name}")
    return count


def count_rewrite(name, label, content, report):
    """Every job in the file must be rewritten, and then pass `check`. Neither command runs anything."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, label["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        jobs = [part.job for part in Loader({}).parts(read_source(str(path))) or () if part.job]
        for number, choice in enumerate([["--job", job] for job in jobs] or [[]]):
            output = f"{number}.payload.md"
            command = [*PROGRAM, "rewrite", path, *choice, "-o", output]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if Path(folder, output).exists():
                command = [*PROGRAM, "check", "--format", "concise", "--quiet", output]
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                report(f"not rewritten: {name} {(done.stdout + done.stderr)[:300]!r}")
                return Counter(live=1)
    return Counter(live=1, rewritten=1)


def describe_claims(count):
    lines = count["lines"]
    return [
        f"stale files with a hardcoded-state error on a claim: {share(count['stale_blocked'], count['stale'])}",
        f"claim-free files with such an error: {share(count['claim_free_blocked'], count['claim_free'])}",
        f"stale files with a claim caught: {share(count['stale_caught'], count['stale'])}",
        f"a stale file's claim lines caught, on average: {count['shares_caught'] / max(1, count['stale']):.0%}",
        f"false alarms in 1,000 lines: {1000 * count['alarms'] / lines:.1f} ({count['alarms']} in {lines:,})",
        f"false errors in 15,000 lines: {15000 * count['errors'] / lines:.1f} ({count['errors']} in {lines:,})",
    ]


def share(part, whole):
    return f"{part} of {whole} ({part / max(1, whole):.0%})"


@click.command(help=__doc__)
@click.argument("labels", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--clones", required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rewrite", "rewriting", is_flag=True, help="Also rewrite each prompt, which takes minutes.")
@click.option("-v", "verbose", is_flag=True, help="List each mistake.")
def main(labels, clones, rewriting, verbose):
    report = print if verbose else lambda mistake: None
    for path in labels:
        print(path, *measure(read_cases(path), clones, report, rewriting), sep="\n  ")


if __name__ == "__main__":
    main()
