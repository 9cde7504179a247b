"""Secrets never reach a prompt, a terminal, a notice or the state."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

MASK = "[masked]"
KEY_BEGIN = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
KEY_END = r"-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINES = r"(?:\s++[+-]?[A-Za-z0-9+/=]{16,}+)*+"
_SECRET_PARTS = {"KEY", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "DSN", "WEBHOOK"}
_SECRET_WORDS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL")
# A name that ends in one of these, such as SSH_AUTH_SOCK or AUTH_USER, says something about a secret and is none.
_ABOUT_A_SECRET = {
    *("FILE", "PATH", "DIR", "SOCK", "HOME", "NAME", "TYPE", "METHOD", "MODE", "HELPER", "TOKENS", "PREFIX"),
    *("USER", "USERNAME", "LOGIN", "EMAIL", "OWNER", "HOST", "DOMAIN", "SERVER", "PORT", "ENDPOINT", "REGION"),
    *("PROVIDER", "BACKEND", "ISSUER", "AUDIENCE", "REALM", "SCOPE", "SCOPES", "SCHEME", "ALGORITHM", "FORMAT"),
    *("TTL", "TIMEOUT", "EXPIRY", "LIMIT", "BUDGET", "COUNT", "LENGTH", "VERSION", "CHANNEL", "STRATEGY"),
}
# The same, unless the name says more: an address or an id can itself be what lets you in.
_ADDRESSES = {"URL", "URI", "ID"}
# These keys look something up, and unlock nothing.
_LOOKUP_KEY = (
    r"(?:^|_)(?:PROJECT|ISSUE|TICKET|EPIC|TEAM|SPACE|BOARD|REPO|CACHE|SORT|PARTITION|ROUTING|OBJECT|ITEM|PUBLIC"
    r"|FOREIGN|IDEMPOTENCY|CONCURRENCY|LOCK|QUEUE|FLAG|LOOP)_KEY$|^GIT_CONFIG_KEY_"
)
_SHORTEST_SECRET = 6
_HARMLESS = {"enabled", "disabled", "default", "required"}
# Where a token can start: not inside a word, though an escape or a colour code before it ends in a letter.
_START = r"(?:(?<![\w-])|(?<=\\[nrtbf])|(?<=[\d\[]m)|(?<=\[K)|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9A-F]{2}))"
# A branch such as sk-admin-dashboard-redesign is short words; a key has a long run, or is long and in mixed case.
_RANDOM = r"(?=[\w-]{0,200}?[A-Za-z0-9]{16}|(?=[\w-]{40})(?:[\w-]{0,40}?[a-z][A-Z]){3})"
# A pattern runs only on text that holds its cue, so most ticks compile none.
_SHAPES = (
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    (("github_pat_",), r"github_pat_\w{20,}"),
    (("glpat-",), r"glpat-[\w-]{20,}"),
    (("sk-",), _START + r"sk-(?:(?:ant|proj|or|svcacct|admin)-" + _RANDOM + r"[\w-]{16,}|[A-Za-z0-9]{20,})"),
    (("k_live_", "k_test_"), _START + r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    (("xox", "xapp-"), r"(?:xox[abeprs]-|xapp-(?=\d))[A-Za-z0-9-]{10,}"),
    (("AKIA", "ASIA"), rf"(?:\b|{_START})A[KS]IA[A-Z0-9]{{16}}\b"),
    (("AIza",), r"AIza[\w-]{35}"),
    (("npm_", "hf_"), rf"(?:\b|{_START})(?:npm|hf)_[A-Za-z0-9]{{30,}}"),
    (("pypi-",), r"pypi-AgE[\w-]{30,}"),
    (("eyJ",), _START + r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    (("earer ",), r"(?<=[Bb]earer )[\w.~+/=-]{20,}"),
    (("password=",), r"""(?<=[?&]password=)[^\s&#"'`<$\\{][^\s&#"'`\\]*"""),
    (("hooks.slack.com",), r"(?<=hooks\.slack\.com/services/)[\w/]{20,}"),
    (("PRIVATE KEY",), rf"(?s){KEY_BEGIN}(?:(?:(?!-----(?:BEGIN|END)).)*+{KEY_END}|{_KEY_LINES})"),
)
_CUES = [(cue, pattern) for cues, pattern in _SHAPES for cue in cues]
# In running text a URL ends at a quote, and a number before a delimiter is its port.
_URL_PASSWORD = (
    r"""://([^\s:/@"',;|<>\[\\]{0,100}):(?!\d{1,5}[,;|'?#)<>\]\\])"""
    r"""((?:[^\s/@"\\]|\\[^\snrt]){1,200}(?:@[^\s/@"',;|?:\\]{1,100}(?=@))*)@"""
)
_PASSWORD_PARAMETER = r"""(?i)(?:^|[?&; ])(?:ssl)?(?:password|pwd)=(?:'([^']*)'|"([^"]*)"|([^\s&;]*))"""

_minded: set[tuple[str, str]] = set()
_exempt: set[str] = set()


def mask(text: str) -> str:
    """`text` without the values of secret-looking variables and without well-known token shapes."""
    text = mask_values(text)
    for cue, pattern in _CUES:
        if cue in text:
            text = re.sub(pattern, MASK, text)
    if "://" in text and "@" in text:
        text = re.sub(_URL_PASSWORD, rf"://\1:{MASK}@", text)
    return text


def mask_values(text: str) -> str:
    for secret in _secrets():
        text = text.replace(secret, MASK)
    return text


def mind(values: Mapping[str, str], exempt: Iterable[str]) -> None:
    """From now on, treat these values as the environment's are treated, and the `exempt` names as no secrets."""
    _minded.update(values.items())
    _exempt.update(map(_normal, exempt))
    _secrets.cache_clear()


def reread_environment() -> None:
    """Each command and API call starts with this, since the secrets are read once."""
    _minded.clear()
    _exempt.clear()
    _secrets.cache_clear()


def secret_name(name: str) -> bool:
    upper = _normal(name)
    parts = upper.split("_")
    if upper == "PWD" or upper in _exempt or parts[-1] in _ABOUT_A_SECRET:
        return False
    if parts[-1] in _ADDRESSES:
        return any(word in upper for word in ("SECRET", "WEBHOOK", "DSN", "ACCESS_KEY"))
    if any(word in upper for word in _SECRET_WORDS):
        return True
    return not _SECRET_PARTS.isdisjoint(parts) and not ("KEY" in parts and re.search(_LOOKUP_KEY, upper))


def _normal(name: str) -> str:
    return name.upper().replace("-", "_")


@cache
def _secrets() -> list[str]:
    """Longest first, so that none is left in part."""
    found = {secret.strip() for name, value in (*os.environ.items(), *_minded) for secret in _secrets_in(name, value)}
    spellings = {one for secret in found - _HARMLESS if len(secret) >= _SHORTEST_SECRET for one in _spellings(secret)}
    return sorted(spellings, key=len, reverse=True)


def _secrets_in(name: str, value: str) -> Iterator[str]:
    if _normal(name) in _exempt:
        return
    if secret_name(name) and not (value.startswith("/") and os.path.exists(value)):
        yield from (value, *value.splitlines())
    passwords = []
    if "://" in value and "@" in value:
        # In postgres://postgres:postgres@db the password is a word that stands everywhere, and guards nothing.
        passwords += [password for user, password in re.findall(_URL_PASSWORD, value) if password != user]
    if "password=" in value.lower() or "pwd=" in value.lower():
        passwords += map("".join, re.findall(_PASSWORD_PARAMETER, value))
    for password in passwords:
        from urllib.parse import unquote

        yield from (password, unquote(password))


def _spellings(secret: str) -> set[str]:
    """As it is, in a URL, and in JSON as the usual encoders write it, also inside another JSON string."""
    if secret.isascii() and secret.replace("-", "").replace("_", "").replace(".", "").isalnum():
        return {secret}
    import json
    from urllib.parse import quote

    escaped = {json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    for text in list(escaped):
        escaped.add(text.replace("/", "\\/"))
        escaped.add(re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", text))
        escaped.add(json.dumps(text, ensure_ascii=False)[1:-1])
    return {secret, quote(secret, safe="", errors="replace"), *escaped}
