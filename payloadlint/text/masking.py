"""Secrets never reach a prompt, a terminal, a notice or the state."""

import os
import re
from functools import cache

MASK = "[masked]"
KEY_BEGIN = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
KEY_END = r"-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINES = r"(?:\s++[+-]?[A-Za-z0-9+/=]{16,}+)*+"
_SECRET_PARTS = {"KEY", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "DSN", "WEBHOOK"}
_SECRET_WORDS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL")
# Names such as SSH_AUTH_SOCK and TOKEN_FILE say where a secret is, not what it is.
_POINTER_PARTS = {"FILE", "PATH", "DIR", "SOCK", "HOME", "NAME", "TYPE", "METHOD", "MODE", "HELPER", "TOKENS"}
_SHORTEST_SECRET = 6
# A pattern runs only on text that holds its cue, so most ticks compile none.
_SHAPES = (
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    (("github_pat_",), r"github_pat_\w{20,}"),
    (("glpat-",), r"glpat-[\w-]{20,}"),
    (("sk-",), r"(?<![\w-])sk-(?:(?:ant|proj|or|svcacct|admin)-[\w-]{16,}|[A-Za-z0-9]{20,})"),
    (("k_live_", "k_test_"), r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    (("xox", "xapp-"), r"\b(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    (("AKIA", "ASIA"), r"\bA[KS]IA[A-Z0-9]{16}\b"),
    (("AIza",), r"AIza[\w-]{35}"),
    (("npm_", "hf_"), r"\b(?:npm|hf)_[A-Za-z0-9]{30,}"),
    (("pypi-",), r"pypi-AgE[\w-]{30,}"),
    (("eyJ",), r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    (("earer ",), r"(?<=[Bb]earer )[\w.~+/=-]{20,}"),
    (("hooks.slack.com",), r"(?<=hooks\.slack\.com/services/)[\w/]{20,}"),
    (("PRIVATE KEY",), rf"(?s){KEY_BEGIN}(?:(?:(?!-----(?:BEGIN|END)).)*+{KEY_END}|{_KEY_LINES})"),
)
_CUES = [(cue, pattern) for cues, pattern in _SHAPES for cue in cues]


def mask(text: str) -> str:
    """`text` without the values of secret-looking variables and without well-known token shapes."""
    for secret in _secret_values():
        text = text.replace(secret, MASK)
    for cue, pattern in _CUES:
        if cue in text:
            text = re.sub(pattern, MASK, text)
    if "://" in text and "@" in text:
        text = re.sub(r"(://[^\s:/@]{0,100}:)[^\s/@]{1,200}@", rf"\1{MASK}@", text)
    return text


def reread_environment() -> None:
    """Each command and API call starts with this, since the secrets are read once."""
    _secret_values.cache_clear()


def secret_name(name: str) -> bool:
    upper = name.upper().replace("-", "_")
    parts = upper.split("_")
    if upper == "PWD" or parts[-1] in _POINTER_PARTS or upper.startswith("GIT_CONFIG_KEY_"):
        return False
    return not _SECRET_PARTS.isdisjoint(parts) or any(word in upper for word in _SECRET_WORDS)


@cache
def _secret_values() -> list[str]:
    values = {
        piece.strip()
        for name, value in os.environ.items()
        if secret_name(name) and not (value.startswith("/") and os.path.exists(value))
        for piece in (value, *value.splitlines())
    }
    harmless = {"enabled", "disabled", "default", "required"}
    return sorted((value for value in values - harmless if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)
