"""The URL of shared state, and keeping its password from messages and from a tick's children."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from payloadlint.errors import StateError

# A tick's children get the URL without its password, and the path of a private file that holds it.
PASSWORD_FILE_VARIABLE = "PAYLOADLINT_STATE_PASSWORD_FILE"
_URL = r"(?s)(postgres(?:ql)?://)(?:([^:@/]*)(?::([^@/]*))?@)?([^@?]*)(?:\?(.*))?"


class Address(NamedTuple):
    url: str  # with no password in it
    password: str | None


def read_address(url: str) -> Address:
    """Take the password out of a URL. No error quotes the URL, since any part of a malformed one may be secret."""
    parts = re.fullmatch(_URL, url)
    if parts is None or re.match(r"[^/\[]*:[^/,:]*[^\d/,:]", parts[4]):
        raise StateError(
            "the state's URL is not of the form postgresql://USER@HOST:PORT/DATABASE, with :PASSWORD after the user if "
            "there is one; in a password, write @ as %40, / as %2F, ? as %3F and % as %25"
        )
    scheme, user, password, place, query = parts.groups()
    options = []
    for option in filter(None, (query or "").split("&")):
        name, _, value = option.partition("=")
        if name == "password":
            password = value
        else:
            options.append(option)
    public = scheme + (f"{user}@" if user else "") + place + ("?" + "&".join(options) if options else "")
    return Address(public, unquote(password) if password else _inherited_password())


def _inherited_password() -> str | None:
    try:
        with open(os.environ[PASSWORD_FILE_VARIABLE], encoding="utf-8") as file:
            return file.read()
    except (KeyError, OSError):
        return None  # libpq may know it, and if not the server's refusal says so
