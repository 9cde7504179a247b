"""The environment that a tick's children run in."""

import os
from collections.abc import Mapping

# Nobody is there to page, confirm or admire the colours.
_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER", "GLAB_PAGER", "SYSTEMD_PAGER"), "cat"),
    "AWS_PAGER": "",
    "NO_COLOR": "1",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_EDITOR": "false",
    "SSH_ASKPASS_REQUIRE": "never",
}
_FORCE_A_TERMINAL = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "FORCE_COLOR")


def cron_environment() -> dict[str, str]:
    """What cron gives a job. The state folder stays, so that the rehearsal is of this loop."""
    kept = {name: os.environ[name] for name in ("HOME", "LOGNAME", "PAYLOADLINT_STATE_DIR") if name in os.environ}
    return {**kept, "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}


def for_queries(base: Mapping[str, str]) -> dict[str, str]:
    """An environment in which no program pages, prompts or prints colours."""
    return {name: value for name, value in base.items() if name not in _FORCE_A_TERMINAL} | _UNATTENDED
