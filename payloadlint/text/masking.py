"""Masks secrets, so that they never reach a prompt, a terminal, a notice or the state."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from payloadlint.text.splice import Edit, replacement, spliced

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
# A name with one of these endings is a secret only if it says more, as SLACK_WEBHOOK_URL does.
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
    (("Basic ",), r"(?<=[Aa]uthorization: Basic )[A-Za-z0-9+/=]{8,}"),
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
# The end of a secret's name and the sign after it, then its value. Quotes may be escaped, as inside a JSON string.
_SECRET_LABEL = r"""(?x)
    (?i:(?P<word>pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?)
        (?:[_-](?:base|prod|production|staging|dev|test|\d{1,2}))?)
    (?:\\?["'])? (?P<sign>[ \t]{0,20}+(?:=>?|:)[ \t]{0,20}+|[ ])"""
_NAME_THEN_VALUE = r"""\b[Nn]ame\\?"?: ?\\?"?(?P<name>[A-Z][A-Z\d_]{2,80})\\?"?,?\s{0,80}\\?"?[Vv]alue\\?"?: ?"""
_VALUE = r"""(?x)
    (?P<quote>\\"|["'])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,4096}+)(?P=quote)
  | (?P<bare>(?:[^\s"'`\\,;&]{1,64}+|\\[^\snrt"']|[,;&](?![\s"'\\&]|$|[\w ]{1,30}=)){1,64}+)"""
# What stands in a secret's place without being one: a state, a type, a placeholder, a path, a time or code.
_NO_SECRET = r"""(?x)
    (?i:true|false|yes|no|on|off|ok|null|nil|none|n/a|undefined|empty|(?:un)?set|missing|present|(?:in)?valid|expired
        |enabled|disabled|default|required|optional|redacted|hidden|masked|bearer|str|string|fail(?:ed)?)[.)]?$
  | \W*$ | [\d./%]{1,5}$ | \$[{(]|\$[A-Za-z_]+$|\$[A-Z_\d]+$ | %\(?\w*\)?s$ | [<{\[(=]
  | [~.]{0,2}/[a-z_.-]+/ | https?:// | \d{4}-\d\d-\d\d
  | [A-Za-z_][\w.]*[(\[](?:$|.*[)\]]$) | (?:self|this|os|process|env|config|settings|secrets|args|var)\.[A-Za-z_]"""
# How a form's complaint about a password begins. Any other words in quotes may be a passphrase.
_COMPLAINT = r"(?i)(?:must|should|can ?not|can't|may|is|does|too|not|please|required|invalid|this field) "
# These tokens keep a place in a list or are units of text, and these keys are a database's. They unlock nothing.
_NO_CREDENTIAL = (
    r"(?:PAGE|NEXT|CONTINUATION|PAGINATION|SYNC|CURSOR|RESUME|EOS|BOS|PAD|MAX|PER)_TOKEN|(?:PRIMARY|UNIQUE)_KEY"
)
_CREDENTIAL_KEY = r"(?:API|ACCESS|SECRET|PRIVATE|SIGNING|ENCRYPTION|MASTER|LICENSE|ACCOUNT|AUTH)_?KEY"

_registered: set[tuple[str, str]] = set()
_exempt: set[str] = set()


def mask(text: str) -> str:
    """Mask the values of secret variables, well-known shapes of token, and values given to a secret's name."""
    text = mask_values(text)
    for cue, pattern in _CUES:
        if cue in text:
            text = re.sub(pattern, MASK, text)
    if "://" in text and "@" in text:
        text = re.sub(_URL_PASSWORD, rf"://\1:{MASK}@", text)
    lower = text.lower()
    if any(cue in lower for cue in ("pass", "pwd", "secret", "token", "key", "credential")):
        text = spliced(text, _assigned_secrets(text))
        if "value" in lower:
            text = spliced(text, _listed_secrets(text))
    return text


def _assigned_secrets(text: str) -> Iterator[Edit]:
    """Yield an edit that masks each value given to a secret's name, as in `DB_PASSWORD=x` or `"api_key": "x"`."""
    reached = 0
    for found in re.finditer(_SECRET_LABEL, text):
        before = text[max(0, found.start() - 60) : found.start()]
        name = re.split(r"\\[nrt]|[^\w-]", before)[-1] + found["word"]
        is_given = found["sign"] != " " or name.startswith("--")
        if found.start() >= reached and is_given and _names_a_credential(name):
            value = re.compile(_VALUE).match(text, found.end())
            if value and _is_secret_value(name, found["word"].upper(), found["sign"], value):
                reached = value.end()
                yield _masking(value)


def _listed_secrets(text: str) -> Iterator[Edit]:
    """Yield an edit that masks the `value` after a secret's `name`, as in a container's list of variables."""
    for found in re.finditer(_NAME_THEN_VALUE, text):
        value = re.compile(_VALUE).match(text, found.end()) if _names_a_credential(found["name"]) else None
        if value and _is_secret_value(found["name"], found["name"].rpartition("_")[2], "=", value):
            yield _masking(value)


def _masking(value: re.Match[str]) -> Edit:
    return replacement(*value.span("quoted" if value["quote"] else "bare"), MASK)


def _names_a_credential(name: str) -> bool:
    upper = _normal(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip("-_")))
    is_excepted = upper in ("KEY", "PASS") or _normal(name) in _exempt or re.search(_NO_CREDENTIAL, upper)
    return not is_excepted and is_secret_name(upper)


def _is_secret_value(name: str, word: str, sign: str, found: re.Match[str]) -> bool:
    """Whether a value is the secret itself. The less its name and its place say, the more random it must look."""
    value = found["quoted"] or found["bare"]
    if MASK in value or re.match(_NO_SECRET, value):
        return False
    if word == "KEY" and not re.search(_CREDENTIAL_KEY, _normal(name)):
        return name.isupper() and _looks_random(value, 16)
    if name.isupper() and (sign == "=" or found["quote"]):  # as a shell or a .env file sets a variable
        return not re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value)
    # Anywhere else it may be prose or code, as in `password: too short` or `login(password=given)`.
    is_password, is_compound = word.startswith(("PASSW", "PASSPH")), name.upper() != word
    is_a_passphrase = is_password and value[0].isalnum() and not re.match(_COMPLAINT, value)
    if (" " in value and not is_a_passphrase) or re.match(r"[\w.]+\(|[A-Za-z_.]+\)+:?$|[\w.]+Key", value):
        return False
    if found["quote"]:
        is_literal = is_password or (is_compound and word != "PASS")
    else:
        ends_its_line = found.string[found.end() : found.end() + 1] in "\r\n"
        is_literal = is_password and (sign == "=" or (":" in sign and is_compound and ends_its_line))
    return (is_literal and word not in value.upper()) or _looks_random(value, 6 if is_password else 12)


def _looks_random(value: str, shortest: int) -> bool:
    return (
        len(value) >= shortest and " " not in value and bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    )


def mask_values(text: str) -> str:
    for secret in _secrets():
        text = text.replace(secret, MASK)
    return text


def register_secrets(values: Mapping[str, str], exempt: Iterable[str]) -> None:
    """Register more variables whose values are masked if their names look secret, and names that are never secret."""
    _registered.update(values.items())
    _exempt.update(map(_normal, exempt))
    _secrets.cache_clear()


def reread_environment() -> None:
    """Forget the known secrets, which are cached. Each command and API call starts with this."""
    _registered.clear()
    _exempt.clear()
    _secrets.cache_clear()


def is_secret_name(name: str) -> bool:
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
    """List every spelling of every known secret, the longest first so that none is left in part."""
    found = {
        secret.strip() for name, value in (*os.environ.items(), *_registered) for secret in _secrets_in(name, value)
    }
    spellings = {one for secret in found - _HARMLESS if len(secret) >= _SHORTEST_SECRET for one in _spellings(secret)}
    return sorted(spellings, key=len, reverse=True)


def _secrets_in(name: str, value: str) -> Iterator[str]:
    if _normal(name) in _exempt:
        return
    if is_secret_name(name) and not (value.startswith("/") and os.path.exists(value)):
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
    """Spell a secret as it is, as in a URL, and as in JSON, including JSON inside another JSON string."""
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
