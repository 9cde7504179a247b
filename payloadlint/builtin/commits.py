"""The commits that have reached a repository since the last look, for `payloadlint new-commits`.

A commit's date does not say when it arrived, so the bookmark holds the tips of the branches instead of a time.
"""

import time

from payloadlint.builtin.bookmarks import Bookmark
from payloadlint.builtin.tools import output_of
from payloadlint.text.times import DAY

_MOST_SHOWN = 200
_MOST_TIPS = 200  # what fits in a cursor
_TIP_LENGTH = 12


def new_commits(bookmark: Bookmark) -> list[str]:
    """Return a line for each new commit, newest first. On the first look, those of the last day are new."""
    listed = _git_log("--no-walk", "--format=%ct %H", "--branches", "--remotes", "--tags", "HEAD")
    tips = [line.split() for line in listed]
    last = bookmark.value or {"tips": "", "after": int(time.time() - DAY)}
    revisions = [commit for _, commit in tips] + [f"^{commit}" for commit in last["tips"].split()]
    lines = []
    if tips:
        since = [f"--max-age={last['after'] + 1}"] if last["after"] else []
        lines = _git_log(*since, "--date=iso", "--format=%h %ad %an%d: %s", "--stdin", stdin="\n".join(revisions))
    # The oldest tips may not fit, and then their date has to stand for them.
    after = int(tips[_MOST_TIPS][0]) if len(tips) > _MOST_TIPS else 0
    bookmark.move({"tips": " ".join(commit[:_TIP_LENGTH] for _, commit in tips[:_MOST_TIPS]), "after": after})
    if len(lines) > _MOST_SHOWN:
        return [*lines[:_MOST_SHOWN], f"[the oldest {len(lines) - _MOST_SHOWN} of {len(lines)} commits are left out]"]
    return lines


def _git_log(*arguments: str, stdin: str = "") -> list[str]:
    # HEAD is missing before the first commit, and an old tip once it has been rewritten and pruned.
    printed = output_of("git", "log", "--ignore-missing", "--no-show-signature", *arguments, "--", stdin=stdin)
    return printed.split("\n")[:-1]
