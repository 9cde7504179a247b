"""A repository on GitHub, read through gh."""

import re
from typing import Any

from payloadlint.builtin.tools import output_of
from payloadlint.errors import InputError, QueryError
from payloadlint.text.cleaning import excerpt
from payloadlint.text.jsontext import json_documents

Record = dict[str, Any]
_REPOSITORY = r"(?:(?:https://)?(?P<host>[\w.:-]+)/)?(?P<owner>\w[\w.-]*)/(?P<name>[\w.-]+?)(?:\.git)?/?"


class Repository:
    """Every list is read to its last page, and a failure on any page raises."""

    def __init__(self, address: str) -> None:
        parts = re.fullmatch(_REPOSITORY, address)
        if not parts:
            raise InputError(f"`{excerpt(address)}` is not a repository; write OWNER/NAME or HOST/OWNER/NAME")
        self._address = address
        self._owner, self._name = parts["owner"], parts["name"]
        self._api = ["api", "--hostname", parts["host"]] if parts["host"] else ["api"]

    def pull_request(self, number: int, fields: str) -> Record:
        """Return these fields of `gh pr view --json`."""
        record: Record = _ask_gh("pr", "view", str(number), "-R", self._address, "--json", fields)[0]
        return record

    def rest_pages(self, path: str) -> list[Any]:
        return _ask_gh(*self._api, "--paginate", f"repos/{self._owner}/{self._name}/{path}")

    def graphql_pages(self, selection: str) -> list[Record]:
        """Return each page of a selection on the repository, which has to use `$endCursor` and `pageInfo`."""
        query = (
            "query($owner: String!, $name: String!, $endCursor: String) "
            f"{{ repository(owner: $owner, name: $name) {{ {selection} }} }}"
        )
        values = ("-f", f"owner={self._owner}", "-f", f"name={self._name}", "-f", f"query={query}")
        return [page["data"]["repository"] for page in _ask_gh(*self._api, "graphql", "--paginate", *values)]

    def own_login(self) -> str:
        try:
            return str(_ask_gh(*self._api, "user")[0]["login"])
        except QueryError as error:
            if "not accessible by integration" not in str(error):
                raise
            raise QueryError(
                "gh has an app's token, which cannot ask whose it is. Set `me` to the app's name, as in "
                "`--set me=github-actions` for a starter, or `--me github-actions` for this command"
            ) from None


def is_account(author: Record | None, login: str) -> bool:
    """Whether an author has this login. An app is `name[bot]` in one of GitHub's APIs and `name` in the other."""
    theirs = str((author or {}).get("login", ""))
    return theirs.lower().removesuffix("[bot]") == login.lower().removesuffix("[bot]")


def _ask_gh(*arguments: str) -> list[Any]:
    printed = output_of("gh", *arguments)
    if documents := json_documents(printed):
        return list(documents)
    raise QueryError(f"`gh {arguments[0]}` printed no JSON, but `{excerpt(printed)}`")
