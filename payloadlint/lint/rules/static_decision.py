"""An action rests on a premise that the text supplies, not on query output."""

from collections.abc import Iterator
from itertools import pairwise

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem, Severity
from payloadlint.prose.claims.judge import Claim
from payloadlint.prose.grammar.endorsement import is_endorsed
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import TOPICS, Token, has_word, is_next, tags_of, wordset
from payloadlint.text.source import Span

_QUERIED = ("pr", "queue", "ci", "worker", "ref")
_BLAMING = ("due to", "because of", "owing to")
_LOOKING = wordset("check verify confirm re-check recheck see")
_RULING_OUT = wordset("instead_of rather ignore discard over than distrust forget")
_OF_RAM = wordset("leak pressure corruption exhaustion limit")
_OF_A_COMPUTER = wordset("evict load free unload flush drop remove delete cache serve serves")


def check(analysis: Analysis) -> Iterator[Problem]:
    recalling = [each for _, each in analysis.sentences_with("memory") if _relies_on_memory(each)]
    assuming = [each for _, each in analysis.sentences_containing("assume") if _assumes_a_state(each)]
    unread = dict.fromkeys(recalling + assuming)
    for sentence in unread:
        message = f"{analysis.quote(sentence.span)} relies on what the agent remembers or assumes"
        severity = analysis.severity_of_a_guess if sentence.tags.isdisjoint(_QUERIED) else "error"
        yield Problem(severity, sentence.span, message, "query it on each tick, and refer to the query's output")
    for sentence, (severity, span) in dict(_premised(analysis)).items():
        # In another host's prompt, a doubt about the premise is for `hardcoded-state` to raise, once.
        if sentence not in unread and (severity == "error" or not analysis.payload.host.is_foreign):
            advice = 'make it a condition on query output: "If the query shows …, then …"'
            yield Problem(severity, span, f"{analysis.quote(span)} acts on a premise that no query checks", advice)


def _premised(analysis: Analysis) -> Iterator[tuple[Sentence, tuple[Severity, Span]]]:
    for _, sentence in analysis.sentences_containing(*_BLAMING):
        if _blames_an_event(sentence):
            yield sentence, ("warning", sentence.span)
    if not analysis.claims:
        return
    following = {one: after for passage in analysis.passages for one, after in pairwise(passage.sentences)}
    for claim in sorted(analysis.claims, key=lambda claim: claim.sure):
        sentence, then = claim.sentence, following.get(claim.sentence)
        severity: Severity = "error" if claim.sure else "warning"
        if _is_acted_on(claim):
            yield sentence, (severity, sentence.span)
        elif then and then.tokens[0].any("result") and then.is_order:
            yield sentence, (severity, Span(sentence.span.start, then.span.end))


def _is_acted_on(claim: Claim) -> bool:
    clauses = claim.sentence.clauses
    if claim.clause and claim.clause.link == "reason":
        # With no comma, as in `since it is green go ahead`, the order is inside the clause.
        runs_on = (claim.clause is clauses[0] or "modal" in claim.clause.tags) and any(
            map(_opens_an_order, claim.tokens[3:])
        )
        return runs_on or claim.sentence.is_order
    after = [clause for clause in clauses if clause.span.start >= claim.span.end]
    if any(clause.link == "result" for clause in after):
        return any(clause.is_order for clause in after)
    if not after or after[0].link not in ("comma", "stop", "colon", "arrow") or claim.sentence.conditional:
        return False
    return after[0].is_order and not (after[0].verb and after[0].verb.text in _LOOKING)


def _opens_an_order(token: Token) -> bool:
    return token.any("verb") and not token.any(*TOPICS)


def _blames_an_event(sentence: Sentence) -> bool:
    """Whether an order is put down to a passing event, as in `Due to the outage, …`."""
    for clause in sentence.clauses:
        if clause.opener in _BLAMING and "query-output" not in clause.tags:
            definite = clause.tokens[0].text in ("the", "today's", "yesterday's")
            passing = clause.tags & {"issue", "state", "latest"} or has_word(clause.tokens, ("ongoing", "freeze"))
            return bool(definite and passing) and not sentence.conditional and sentence.is_order
    return False


def _assumes_a_state(sentence: Sentence) -> bool:
    verb = next((each.verb for each in sentence.orders() if each.verb and each.verb.text == "assume"), None)
    if verb is None or sentence.conditional:
        return False
    supposed = [token for token in sentence.tokens if token.start > verb.start and token.text != "that"][:10]
    tags = tags_of(supposed)
    particular = not tags.isdisjoint((*TOPICS, "ref", "negation")) and not supposed[0].any("generic")
    return particular and not tags.isdisjoint(("state", "now", "since")) and tags.isdisjoint(("habit", "modal"))


def _is_modifier(tokens: list[Token], index: int) -> bool:
    """Whether `memory` only describes the next word, as in `memory files` and `memory leaks`."""
    return is_next(tokens, index + 1, "file", "figure", "name", "plural") or has_word(tokens[index + 1 :][:1], _OF_RAM)


def _looks_up_a_record(sentence: Sentence) -> bool:
    """Whether it reads the agent's files, as `Pull the note from memory` does, and so skips no query."""
    sought = [order.tokens[1:] for order in sentence.orders() if order.verb and order.verb.any("retrieving")]
    return any(tags_of(words).isdisjoint(("pr", "ci", "worker", "status", "state")) for words in sought)


def _relies_on_memory(sentence: Sentence) -> bool:
    tokens = sentence.tokens
    for index, token in enumerate(tokens):
        if not token.any("memory") or not is_endorsed(sentence, token):
            continue
        before = tokens[max(0, index - 5) : index]
        ruled_out = "negation" in tags_of(before) or has_word(before, _RULING_OUT)
        a_store = (token.text.endswith("memory") and _is_modifier(tokens, index)) or _looks_up_a_record(sentence)
        if not (ruled_out or a_store or has_word(tokens[:index], _OF_A_COMPUTER)):
            return bool(sentence.orders())
    return False
