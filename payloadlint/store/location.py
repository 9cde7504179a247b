"""Where the state is, and how a tick's children find it."""

import os
import shutil
import tempfile
from pathlib import Path

from payloadlint.errors import StateError
from payloadlint.system import liveness

FOLDER_VARIABLE = "PAYLOADLINT_STATE_DIR"
URL_VARIABLE = "PAYLOADLINT_STATE_URL"


def state_folder() -> str:
    if own := os.environ.get(FOLDER_VARIABLE):
        return os.path.abspath(os.path.expanduser(own))
    base = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.local/state"), "payloadlint")


def state_url() -> str:
    return os.environ.get(URL_VARIABLE, "").strip()


def scratch_folder(loop_id: str) -> "tempfile.TemporaryDirectory[str]":
    """Make a private folder for one tick. In a pod, the state's may be the only place that can be written."""
    prefix = f"payloadlint-{loop_id}-{os.getpid()}-"
    try:
        return tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True)
    except FileNotFoundError:
        os.makedirs(state_folder(), mode=0o700, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=prefix, dir=state_folder(), ignore_cleanup_errors=True)


def remove_abandoned_scratch(loop_id: str, beside: str) -> None:
    """Remove the private folders of killed ticks, which may hold a prompt or the password."""
    for folder in Path(beside).parent.glob(f"payloadlint-{loop_id}-*-*"):
        pid = folder.name.split("-")[2]
        if pid.isdecimal() and not liveness.identify(int(pid)).birth:
            shutil.rmtree(folder, ignore_errors=True)


def for_children(scratch: str) -> dict[str, str]:
    """Return the variables that lead a child to this state from any folder, with no password among them."""
    variables = {FOLDER_VARIABLE: state_folder()} if os.environ.get(FOLDER_VARIABLE) else {}
    if not state_url():
        return variables
    from payloadlint.store.address import PASSWORD_FILE_VARIABLE, read_address

    try:
        address = read_address(state_url())
    except StateError:
        return variables | {URL_VARIABLE: "(malformed)"}  # `notify` is still told
    if address.password:
        variables[PASSWORD_FILE_VARIABLE] = os.path.join(scratch, "password")
        Path(scratch, "password").write_text(address.password, "utf-8")
    return variables | {URL_VARIABLE: address.url}
