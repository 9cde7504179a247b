"""`<name>` and `{{ name }}`, in prose and in commands."""

import re

from payloadlint.config.settings import NAME

# Not `<<EOF>` and not `${{ name }}`, which belong to the shell and to GitHub.
PLACEHOLDER = re.compile(rf"(?<!<)<({NAME})>|(?<![${{])\{{\{{ {{0,4}}({NAME}) {{0,4}}\}}\}}")


def placeholder_name(match: re.Match[str]) -> str:
    return match[1] or match[2]


def mask_placeholders(command: str) -> str:
    """The same length of text in which each placeholder is a plain word, not two redirections."""
    return PLACEHOLDER.sub(lambda match: "_" * len(match[0]), command)
