"""The built-in queries that read pull requests: `payloadlint github`."""

import json

import click

from payloadlint.builtin import reviews, verdicts
from payloadlint.builtin.github import Record, Repository

_number_argument = click.argument("pr", type=click.IntRange(min=1))
_repo_option = click.option("-R", "--repo", required=True, metavar="[HOST/]OWNER/NAME", help="The repository.")
_fields_option = click.option("--json", "fields", required=True, metavar="FIELDS", help="What to print, with commas.")
_me_option = click.option("--me", metavar="LOGIN", help="The agent's account. By default gh is asked for its own.")


@click.group()
def github() -> None:
    """Print facts about pull requests as JSON, through gh. Only reads.

    \b
    Example, as a query in a payload:
      !payloadlint github checks 41 -R acme/app
    """


@github.command()
@_repo_option
@_fields_option
def prs(repo: str, fields: str) -> None:
    """Print every open PR that is no draft.

    A field is `approval`, `author`, `labels`, or any plain field of a PullRequest in GitHub's GraphQL API. `approval`
    is APPROVED only if someone with write access has approved the present head, and no further review is required.

    \b
    Example:
      payloadlint github prs -R acme/app --json number,headRefOid,approval
    """
    _print(*reviews.open_pull_requests(Repository(repo), fields.split(",")))


@github.command()
@_number_argument
@_repo_option
def checks(pr: int, repo: str) -> None:
    """Print one verdict on a PR's head: red, pending or green.

    \b
    Example:
      payloadlint github checks 41 -R acme/app
    """
    _print(verdicts.verdict_on_head(Repository(repo), pr))


@github.command()
@_number_argument
@_repo_option
@_fields_option
@_me_option
def unreviewed(pr: int, repo: str, fields: str, me: str | None) -> None:
    """Print a PR, unless you have reviewed its head.

    The fields are those of `gh pr view --json`.

    \b
    Example:
      payloadlint github unreviewed 41 -R acme/app --json url,headRefOid
    """
    repository = Repository(repo)
    if record := reviews.unless_reviewed(repository, pr, fields.split(","), me or repository.own_login()):
        _print(record)


@github.command()
@_number_argument
@_repo_option
@_me_option
def feedback(pr: int, repo: str, me: str | None) -> None:
    """Print every review and comment on a PR but your own.

    \b
    Example:
      payloadlint github feedback 41 -R acme/app
    """
    repository = Repository(repo)
    _print(*reviews.feedback_from_others(repository, pr, me or repository.own_login()))


def _print(*records: Record) -> None:
    for record in records:
        click.echo(json.dumps(record, ensure_ascii=False))
