"""What a call means: does it read anything, change anything, or just answer yes or no?"""

import re
from functools import cache, lru_cache

from payloadlint.config import data
from payloadlint.shell.calls import SHELLS, Call, calls_in

_WRITE_METHODS = {"POST", "PUT", "PATCH", "DELETE"}
_SQL_WRITE = (
    r"(?i)(?:^|;)\s{0,40}(?:insert\s+into|update\s+\S+\s+set|delete\s+from|(?:drop|alter|create)\s+\w|truncate\s)"
)


@cache
def programs(group: str) -> frozenset[str]:
    return frozenset(data.table("commands")["programs"][group].split())


@lru_cache(maxsize=64)
def valued_options(program: str) -> frozenset[str]:
    return frozenset(data.table("commands")["valued"].get(program, "").split())


def subcommands(call: Call) -> list[str]:
    return [word.text for word in call.operands(valued_options(call.program))]


def is_live(command: str) -> bool:
    """False for a command that only reads the clock or prints constants."""
    return any(_reads_something(call, command) for call in calls_in(command)) or bool(
        re.search(r"\$\(<|(?:^|[;&|] ?|if )\[\[? +(?:! )?-[defrs] ", command)
    )


def _reads_something(call: Call, command: str) -> bool:
    if call.program == "date":
        return call.has("-r", "--reference")
    if call.program in programs("constant"):
        return any("*" in word.text and command[word.start] not in "'\"" for word in call.words)
    if call.program in SHELLS and call.has("-c"):
        return False
    if call.program in programs("filters"):
        heredoc = command[call.span.end : call.span.end + 4].lstrip().startswith("<<")
        piped_in = call.stage.joiner is not None and call.stage.joiner.text == "|"
        return not (piped_in or heredoc)
    return call.program not in data.table("commands")["wrappers"] or len(call.words) == 1


def mcp_tool(name: str) -> tuple[str | None, str] | None:
    """The server, if the name gives one, and the tool that a command stands for."""
    if match := re.fullmatch(r"mcp__([\w.-]+?)__([\w.-]+)", name):
        return match[1], match[2]
    return (None, name) if name in programs("agent-tools") else None


def is_search(call: Call) -> bool:
    """A grep, or the like: status 1 means that it found nothing."""
    return call.program in programs("searches") or (call.program == "git" and subcommands(call)[:1] == ["grep"])


def is_predicate(call: Call) -> bool:
    """A call that is made for its status, which is an answer rather than a failure."""
    if is_search(call):
        return call.program in ("pgrep", "pidof")
    return call.program == "false" or answers(call) is not None


def answers(call: Call) -> list[int] | None:
    """The statuses with which a call says "no"; None if it asks nothing."""
    # `exit !found` makes a test of awk, where `exit 1` is how its program gives up.
    if call.program in programs("searches") or (call.program == "awk" and "exit !" in " ".join(call.arguments)):
        return [1]
    for key, statuses in data.table("commands")["answers"].items():
        program, *needed = key.split()
        if program == call.program and all(
            has_option(call, word) if word.startswith("-") else subcommands(call)[:1] == [word] for word in needed
        ):
            return list(statuses)
    return None


def has_option(call: Call, *options: str) -> bool:
    """As `Call.has`, and also among short options that are run together, as in `-re`."""
    letters = {letter for word in call.arguments if re.fullmatch(r"-[a-zA-Z]+\d*", word) for letter in word[1:]}
    return call.has(*options) or any(option[1:] in letters for option in options)


def mutation(call: Call) -> str | None:
    """The words that make this call a write, or None for a read."""
    program, table = call.program, data.table("commands")
    if call.has("--help", "--dry-run", "--dryrun") and "--dry-run=none" not in call.arguments:
        return None
    if program in _SPECIAL:
        found = _SPECIAL[program](call)
        if found is not None:
            return found or None
    if program in programs("writers"):
        return None if _only_scratch(call) else program
    verbs = table["writes"].get(program)
    if verbs is None:
        return None
    path = subcommands(call)
    prefixes = [path[:1], path[:2]]
    if any(" ".join(prefix) in table["reads"].get(program, ()) for prefix in prefixes):
        return None
    for prefix in prefixes:
        if " ".join(prefix) in verbs or (len(prefix) == 2 and f"* {prefix[1]}" in verbs):
            return " ".join([program, *prefix])
    return None


def is_scratch(path: str) -> bool:
    """A device, a temporary file, or a variable that we cannot see into."""
    return path.startswith(("/dev/", "/tmp/", "/var/tmp/", ">(")) or bool(
        re.match(r"(?i)\$\{?\w{0,40}(?:tmp|temp|scratch)|\$\{?\w+\}?$|\$\(mktemp", path)
    )


def _only_scratch(call: Call) -> bool:
    targets = [word.text for word in call.operands()]
    if call.program in ("rm", "rmdir"):
        return bool(targets) and all(re.match(r"(?i)\$\{?\w{0,40}(?:tmp|temp|scratch)", path) for path in targets)
    if call.program == "tee":
        return all(map(is_scratch, targets))
    return call.program in ("cp", "mkdir", "touch") and bool(targets) and is_scratch(targets[-1])


def api_method(call: Call) -> str:
    """The HTTP method of `gh api` or `glab api`, which turns to POST when given fields."""
    if explicit := call.values("-X", "--method"):
        return explicit[-1].text.upper()
    return "POST" if call.values("-f", "-F", "--field", "--raw-field", "--input") else "GET"


# Each of these returns the offending words, "" for a read, or None to leave it to the tables.


def _forge(call: Call) -> str | None:
    path = subcommands(call)
    if path[:2] == ["issue", "develop"] and call.has("-l", "--list"):
        return ""
    if path[:1] != ["api"]:
        return None
    if path[1:2] == ["graphql"]:
        return f"{call.program} api graphql mutation" if _has_graphql_mutation(call) else ""
    return f"{call.program} api {api_method(call)}" if api_method(call) in _WRITE_METHODS else ""


def _has_graphql_mutation(call: Call) -> bool:
    return any(re.search(r"\bmutation\b[\w\s]{0,80}[({]", argument) for argument in call.arguments)


def _curl(call: Call) -> str:
    arguments = " ".join(call.arguments)
    explicit = re.search(r"(?:^| )(?:-[a-zA-Z]{0,8}X ?|--request[ =]|--method[ =])(\w+)", arguments)
    short_body = call.program == "curl" and call.values("-d", "-F", "-T")
    body = short_body or re.search(r"(?:^| )--(?:data|form|json|upload-file|post-)", arguments)
    method = explicit[1].upper() if explicit else "POST" if body and not call.has("-G", "--get") else "GET"
    # Search and query endpoints take their question as a POST body.
    asks = re.search(r"/(?:_?m?search|_count|query(?:_range)?|graphql)\b", arguments)
    if method == "POST" and asks and not _has_graphql_mutation(call):
        return ""
    return f"{call.program} {method}" if method in _WRITE_METHODS else ""


def _git(call: Call) -> str | None:
    verb, *operands = subcommands(call) or [""]
    writes = None
    if verb in ("branch", "tag"):
        lists = call.has("-l", "--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at")
        lists = lists or call.has("-r", "-v", "-vv", "-n", "--sort", "--format", "--all", "--verify")
        edits = call.has("-d", "-D", "-m", "-M", "-f", "-u", "--delete", "--move", "--set-upstream-to")
        writes = edits or (bool(operands) and not lists and not (verb == "branch" and call.has("-a")))
    elif verb == "config":
        reads = any(argument.startswith(("--get", "--list", "get", "--file", "-f")) for argument in call.arguments)
        writes = call.has("--unset", "--unset-all", "--add") or (len(operands) > 1 and not reads)
    elif verb in ("clean", "push", "add", "rm", "apply"):
        writes = not any(re.fullmatch(r"-[a-z]*n[a-z]*|--check|--stat", argument) for argument in call.arguments)
    return None if writes is None else f"git {verb}" if writes else ""


def _flag_writes(pattern: str, call: Call) -> str:
    flag = next((argument for argument in call.arguments if re.fullmatch(pattern, argument)), None)
    return f"{call.program} {flag}" if flag else ""


def _sql(call: Call) -> str:
    found = next(filter(None, (re.search(_SQL_WRITE, argument) for argument in call.arguments)), None)
    return f"{call.program} {found[0].strip('; ').split()[0].upper()}" if found else ""


def _cloud(call: Call) -> str:
    """aws, gcloud and az name the verb last among their leading words."""
    for word in subcommands(call)[:4]:
        verb = word.partition("-")[0]
        if verb in ("list", "ls", "describe", "get", "show", "read", "tail") or word == "start-query":
            break
        if verb in programs("cloud-verbs") and not (call.has("-") or word == subcommands(call)[0]):
            return f"{call.program} {word}"
    return ""


_SPECIAL = {
    "gh": _forge,
    "glab": _forge,
    "curl": _curl,
    "wget": _curl,
    "git": _git,
    "find": lambda call: _flag_writes("-delete", call),
    "sed": lambda call: _flag_writes(r"-[nErs]*i.*|--in-place.*", call),
    "perl": lambda call: _flag_writes(r"-[pnl]*i(?:\..*|e)?", call),
    "yq": lambda call: _flag_writes("-i|--inplace", call),
    "crontab": lambda call: "" if call.has("-l") else "crontab",
    "journalctl": lambda call: _flag_writes("--vacuum.*|--rotate", call),
    "rsync": lambda call: "" if _flag_writes("-[a-z]*n[a-z]*|--list-only", call) else "rsync",
    "http": lambda call: _flag_writes("POST|PUT|PATCH|DELETE", call),
    "redis-cli": lambda call: _flag_writes(
        "(?i)set|del|unlink|flushall|flushdb|[lr]push|[lr]pop|hset|hdel|expire|incr|decr|ltrim|sadd|zadd", call
    ),
    "kill": lambda call: "" if call.has("-0", "-l") else None,
    "pkill": lambda call: "" if call.has("-0") else None,
    **dict.fromkeys(("psql", "mysql", "mariadb", "sqlite3", "duckdb"), _sql),
    **dict.fromkeys(("aws", "gcloud", "az"), _cloud),
}
