"""A placeholder reaches the agent, or the shell, as it is written."""

import re
from collections.abc import Iterator

from payloadlint.hosts.table import matches, slashed
from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.lint.suggestions import written_for
from payloadlint.payload.model import Payload, field_named
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.shell.meaning import is_search, programs
from payloadlint.shell.placeholders import PLACEHOLDER, placeholder_name
from payloadlint.text.source import Span

_SUBSTITUTION = r"\$\(([a-z][^()\n]*)\)"
_A_TIME = r"(?i)(?:current[-_]?|todays?[-_]?)?(?:date|time|datetime|day|today|now|timestamp)"
_IN_TEMPLATES = r"(?<![a-z])templates?/(?:[^/]+/)?[^/]+$"
# After one of these words a slot is the agent's to fill.
_GIVES_A_FORM = (
    r"(?i)\b(?:repl(?:y|ace)|answer|respond|say|print|output|format|form|template|fill|substitute|placeholder)"
)


def check(analysis: Analysis) -> Iterator[Problem]:
    payload = analysis.payload
    if payload.host.is_foreign:
        if not payload.host.leaves_placeholders or matches(_IN_TEMPLATES, slashed(payload.source.path)):
            return  # a script that we have not seen may fill it
        yield from _in_commands(analysis)
    if "{{" not in payload.source.text and "$(" not in payload.source.text:
        return
    filled = _filled_names(payload)
    for span in _slots(analysis):
        written = payload.text_at(span)
        if command := re.fullmatch(_SUBSTITUTION, written):
            advice = f"no shell reads the prose; on a line of its own, write: {written_for(payload.host, command[1])}"
            if command[1].split()[0] == "date":
                advice = _how_to_fill(payload, "date")
        elif (named := PLACEHOLDER.fullmatch(written)) and named[2] and not _is_filled(payload, named[2], filled):
            advice = _how_to_fill(payload, named[2])
        else:
            continue
        yield Problem("warning", span, f"nothing fills {analysis.quote(span)}, so the agent gets it as it is", advice)


def _slots(analysis: Analysis) -> Iterator[Span]:
    """The slots in running prose. In code, a quotation or a template, a slot is meant for the agent."""
    payload = analysis.payload
    for passage, sentence in analysis.sentences_with("slot"):
        if passage.scope is Scope.SAMPLE:
            continue
        for token in sentence.tokens:
            if token.any("slot") and not _is_for_the_agent(payload, passage, sentence, token.start):
                yield Span(token.start, token.end)


def _is_for_the_agent(payload: Payload, passage: Passage, sentence: Sentence, offset: int) -> bool:
    before = [token for token in sentence.tokens if token.start < offset and not token.any("code", "quote", "slot")]
    lead = passage.lead.sentences[-1].tokens if passage.lead and passage.lead.sentences else []
    if any(re.match(_GIVES_A_FORM, token.text) for token in (*lead, *before)):
        return True
    in_a_command = any(token.raw in programs("known") or token.text in ("run", "execute") for token in before)
    return in_a_command and payload.source.text.startswith("$(", offset)


def _filled_names(payload: Payload) -> set[str]:
    if payload.host.is_foreign:
        return {"args"} if "braces" in payload.host.forms else set()
    # A name that a query uses must be given with --set, which fills the prose too.
    queries = (*payload.queries, *payload.setting_queries)
    used = {placeholder_name(match) for query in queries for match in PLACEHOLDER.finditer(query.command)}
    return {"timestamp", *payload.settings.vars, *used}


def _is_filled(payload: Payload, name: str, filled: set[str]) -> bool:
    return name in filled or (not payload.host.is_foreign and field_named(name) is not None)


def _how_to_fill(payload: Payload, name: str) -> str:
    is_a_time = re.fullmatch(_A_TIME, name) is not None
    if payload.host.is_foreign:
        return f"ask for it instead: {written_for(payload.host, 'date')}" if is_a_time else "write the value itself"
    return "write `<now>`, which the frame fills" if is_a_time else f"give `{name}` a value under `vars`"


def _in_commands(analysis: Analysis) -> Iterator[Problem]:
    """Report each `<name>` in a command of another host, whose shell takes it for two redirections."""
    running = set(analysis.payload.running())
    spans = {
        query.locate(word.start + match.start(), word.start + match.end()): None
        for query, call in analysis.calls
        if query in running
        for word in call.words
        for match in _names_in(query.command[word.start : word.end], may_be_a_pattern=is_search(call))
    }
    for span in spans:
        message = f"nothing fills {analysis.quote(span)}, so this host runs the command with it as it is"
        yield Problem("warning", span, message, "write the value itself, or take it from the host's arguments")


def _names_in(word: str, may_be_a_pattern: bool) -> Iterator[re.Match[str]]:
    """The placeholders in a shell word, but not in a longer quoted string or a search pattern, which may be markup."""
    for match in PLACEHOLDER.finditer(word):
        is_quoted = "'" in word or '"' in word
        if match[1] and (not is_quoted or (word[1:-1] == match[0] and not may_be_a_pattern)):
            yield match
