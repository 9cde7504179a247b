"""Where a prompt first tells the agent to read current state, for hosts that run no query themselves."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.payload.model import Block, Payload
from payloadlint.prose.clauses import Clause, Mood
from payloadlint.prose.passages import Passage, Scope
from payloadlint.prose.sentences import Sentence
from payloadlint.prose.tokens import Token, has_word, text_of, wordset
from payloadlint.shell.calls import calls_in
from payloadlint.shell.meaning import is_live, mutation, programs

# These read, whatever follows them.
READING_VERBS = wordset(
    "read re-read reread check re-check recheck fetch list query look inspect search scan review pull poll load gather"
    " collect examine study count detect download analyze analyse monitor watch consult audit"
)
# These read if they are given a file or something that has a state.
_READS_A_SOURCE = wordset("get open find identify see verify confirm grab discover determine use")
_RUNNING_VERBS = wordset("run call execute")
DECIDING_VERBS = wordset("decide dispatch escalate merge")
_WORKING_VERBS = wordset(
    "implement build create add write make fix update send post commit push deploy refactor improve generate nudge"
    " reach complete finish ping remove delete publish rewrite simplify execute summarise summarize announce"
)
_SOURCE_TOPICS = ("pr", "queue", "issue", "ci", "git", "worker", "service", "status")
_FILE = r"@?[\w./~*-]*\w\.(?:md|txt|jsonl?|log|ya?ml|csv|toml|org)"
# What such a file says is as fixed as the prompt itself.
_STANDING_FILE = r"(?i)claude|agents?\b|readme|soul|identity|contributing|requirements|architecture|spec|guide|rules"
# Under such a title, or with such a word, an order says how to work and not what to do first.
_RULES_TITLE = r"(?i)\b(?:rules|laws|principles|permissions|constraints|guidelines|conventions|criteria|standards)\b"
_NOT_FIRST = wordset("after afterwards always may never")
_COMMAND_START = r"\s*+(?:\$ |!)?(?:\w++=\"?\$\()?(?:(?:cd|unset|export) [^&;]*&& )?([\w./~-]+)(?=\s|$)"
_SCRIPT = r"^\./\w|\w\.(?:sh|py)$"
_LONGEST_COMMAND = 400


class FirstRead(NamedTuple):
    row: int
    work_before: int  # the earlier orders to change something, of which a decision counts twice


def first_read(payload: Payload, passages: list[Passage]) -> FirstRead | None:
    commanded = next(_command_rows(payload), len(payload.lines))
    work = 0
    among_rules = False
    for passage in passages:
        if passage.row > commanded:
            break
        is_title = passage.line.block is Block.HEADING
        if is_title:
            among_rules = re.search(_RULES_TITLE, passage.line.text) is not None
        if passage.scope is Scope.BANNED or passage.line.checkbox == "x":
            continue
        is_a_rule = among_rules and not (passage.line.marker[:1].isdigit() and passage.line.indent == 0)
        for sentence in passage.sentences:
            if _reads(passage, sentence) and (not is_a_rule or _changing_files(sentence.tokens)):
                return FirstRead(payload.source.row(sentence.tokens[0].start), work)
            if not (is_title or among_rules):
                verbs = [_verb(clause) for clause in sentence.orders()]
                # A decision is what the state is needed for most.
                work += 2 if verbs and verbs[0] in DECIDING_VERBS else not _WORKING_VERBS.isdisjoint(verbs)
    return FirstRead(commanded, work) if commanded < len(payload.lines) else None


def _command_rows(payload: Payload) -> Iterator[int]:
    """In a fence, or alone on a line of prose, where an option tells a command from a sentence."""
    for row, line in enumerate(payload.lines):
        if line.block is Block.FENCE:
            is_code = not line.text.lstrip().startswith(("```", "~~~"))
        else:
            is_code = " -" in line.text and line.block is Block.TEXT and bool(re.search(r"\w --?[a-z]", line.text))
        if is_code and _is_a_reading_command(line.text[line.content :]):
            yield row


def _reads(passage: Passage, sentence: Sentence) -> bool:
    tokens = sentence.affirmed()
    if not tokens or (has_word(tokens[:2], _NOT_FIRST) and not _changing_files(tokens)):
        return False
    if passage.line.marker and sentence.tokens[-1].text == "?":
        return True  # a checklist's question can only be answered by looking
    if passage.line.marker and sentence is passage.sentences[0] and _is_a_bare_source(tokens):
        return True
    if any(_is_a_command(token) or (token.raw[0] == "@" and _changing_files([token])) for token in tokens):
        return True
    if has_word(tokens, _RUNNING_VERBS) and any(re.search(_SCRIPT, token.text) for token in tokens):
        return True
    return any(map(_orders_a_read, sentence.clauses))


def _is_a_bare_source(tokens: list[Token]) -> bool:
    """A list item that is only a file, or that opens with a call of a tool."""
    is_a_call = tokens[0].any("code") and re.fullmatch(r"\w+\(.*(?:list|get|read|status).*\)", tokens[0].text)
    return bool(is_a_call or (len(tokens) == 1 and _changing_files(tokens)))


def _orders_a_read(clause: Clause) -> bool:
    # An order in a checklist's style, as in `Scan inbox`, can look like a statement.
    is_terse = clause.mood in (Mood.STATEMENT, Mood.SUPPOSED) and clause.link in ("start", "colon", "stop")
    verb = clause.tokens[0].text if is_terse else _verb(clause)
    changing = _changing_files(clause.tokens)
    if not changing and any(re.fullmatch(_FILE, token.text) for token in clause.tokens):
        return False
    if verb in READING_VERBS:
        is_a_label = is_terse and len(clause.tokens) == 1 and verb != "check"  # `Review:`
        return not (is_a_label or has_word(clause.tokens[1:2], ("with",)))
    if verb == "use" and re.search(r" to (?:get|read|fetch|check|list|find|see) ", text_of(clause.tokens)):
        return True
    if verb in _RUNNING_VERBS:
        return any(_is_a_program(token) for token in clause.tokens[1:4])
    if verb in _READS_A_SOURCE and not is_terse:
        return bool(changing) or (verb not in ("open", "use") and not clause.tags.isdisjoint(_SOURCE_TOPICS))
    return clause.mood is Mood.ORDER and bool(changing) and has_word(clause.tokens, ("from",))


def _changing_files(tokens: list[Token]) -> list[str]:
    files = (token.text for token in tokens if "." in token.text and re.fullmatch(_FILE, token.text))
    return [name for name in files if not re.search(_STANDING_FILE, name.rpartition("/")[2])]


def _is_a_program(token: Token) -> bool:
    """A slash command is another prompt."""
    if token.any("code"):
        return not re.match(r"/[\w:-]+(?: |$)", token.text) and _only_reads(token.raw.strip("`"))
    return token.text in programs("known")


def _verb(clause: Clause) -> str:
    return clause.verb.text.partition(" ")[0] if clause.verb and clause.mood is Mood.ORDER else ""


def _is_a_command(token: Token) -> bool:
    return token.any("code") and " " in token.text and _is_a_reading_command(token.raw.strip("`"))


def _is_a_reading_command(text: str) -> bool:
    """A known program, or a script of the project's own."""
    first = re.match(_COMMAND_START, text)
    if first is None or not (first[1] in programs("known") or re.search(_SCRIPT, first[1])):
        return False
    return _only_reads(text[first.start(1) :])


def _only_reads(command: str) -> bool:
    command = command[:_LONGEST_COMMAND]
    return is_live(command) and not any(map(mutation, calls_in(command)[:1]))
