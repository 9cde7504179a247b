"""What becomes of a prompt's claims: a sure one is taken out or made a condition, and any other stays and is listed."""

import re
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.rules.hardcoded_state import unsuppressed_claims
from payloadlint.lint.suggestions import queries_for
from payloadlint.payload.model import Block, Payload
from payloadlint.prose.claims.judge import Claim
from payloadlint.prose.grammar.passages import Passage
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, tags_of
from payloadlint.prose.grammar.verbs import has_finite_verb
from payloadlint.reads.subjects import Suggestion, numbered_queries
from payloadlint.rewrite import outline
from payloadlint.rewrite.draft import Draft, Remark
from payloadlint.rewrite.safety import (
    carries_on,
    continues_an_order,
    is_only_a_claim,
    may_be_its_consequence,
    only_introduces_facts,
    premise_and_order,
    refers_back,
)
from payloadlint.text.source import Span
from payloadlint.text.splice import Edit, insertion, replacement

_RULE = "hardcoded-state"
_MOST_FOR_WARNINGS = 10  # queries, since a changelog may name dozens of PRs
# At the start of a line these would open a query, a fence, a heading, a quote or a list.
_OPENS_A_BLOCK = re.compile(r"[!#>]|```|~~~|[-+*] |\d+[.)] ")


class Removed(NamedTuple):
    lines: list[str]  # for the comment that keeps them
    queries: list[Suggestion]  # that answer for the claims, whether or not those could go


def take_out_claims(draft: Draft) -> Removed:
    """Take out each sentence that is only a sure claim, and make a condition of each that is a premise."""
    claims: dict[Sentence, list[Claim]] = {}
    for claim in _unvouched_claims(draft.analysis):
        claims.setdefault(claim.sentence, []).append(claim)
    queries = [query._replace(offset=draft.original(query.offset)) for query in _queries(draft.analysis, claims)]
    # With one thing to ask about, the output leaves no doubt of what `Since it is blocked` speaks.
    has_one_subject = len({query.command for query in queries if re.search(r" view \d", query.command)}) == 1
    cuts = _Cuts(draft, claims, has_one_subject)
    # From the end, since a claim must stay if what follows it leans on it.
    for passage in reversed(draft.analysis.passages):
        cuts.decide(passage)
    return Removed(cuts.apply(), queries)


def _queries(analysis: Analysis, claims: dict[Sentence, list[Claim]]) -> list[Suggestion]:
    """The queries that answer for the sure claims, and one for each PR or issue that a doubtful claim is about."""
    payload = analysis.payload
    for_sure, for_doubtful = [], []
    for passage in analysis.passages:
        if passage.line.checkbox == "x":
            continue  # finished work needs no watching
        for sentence in filter(claims.__contains__, passage.sentences):
            text = payload.text_at(sentence.span)
            if passage.columns and "pr" in tags_of(passage.columns[0]):
                text = f"PR {text.lstrip('| ')}"
            numbered = list(numbered_queries(payload, text, sentence.span.start))
            sure = [claim for claim in claims[sentence] if claim.sure]
            if sure:
                for_sure += numbered
            elif sentence.tokens[0].any("pr", "issue", "ref"):
                for_doubtful += [query._replace(dependable=False) for query in numbered]
            for claim in sure:
                for_sure += [each for each in queries_for(claim, payload) if " view " not in each.command]
    return for_sure + for_doubtful[:_MOST_FOR_WARNINGS]


def list_remaining_claims(draft: Draft) -> None:
    for claim in _unvouched_claims(draft.analysis):
        reason = "may be stale, but is only a `hardcoded-state` warning; delete it if it can change"
        if claim.sure:
            reason = "is stale, but other words rest on it or cannot be parted from it; reword it by hand"
        draft.note(Remark.UNDECIDED, f"{draft.analysis.quote(claim.span)} {reason}", claim.span.start)


def _unvouched_claims(analysis: Analysis) -> list[Claim]:
    """The claims that the author has not suppressed, by a comment or in the settings."""
    return [] if _RULE in analysis.payload.settings.ignore else unsuppressed_claims(analysis)


class _Cuts:
    """The edits for one draft, gathered from its last passage to its first."""

    def __init__(self, draft: Draft, claims: dict[Sentence, list[Claim]], has_one_subject: bool) -> None:
        self._draft, self._claims, self._has_one_subject = draft, claims, has_one_subject
        self._edits: list[Edit] = []
        self._gone_rows: set[int] = set()
        self._gone_sentences: list[Span] = []
        # The sentences that stay, from here up to and including the next one that is no claim.
        self._following: list[tuple[Passage, Sentence]] = []

    def decide(self, passage: Passage) -> None:
        can_cut = self._can_cut(passage)
        stale: list[Sentence] = []
        for sentence in reversed(passage.sentences):
            claims = self._claims.get(sentence, [])
            if can_cut and is_only_a_claim(passage, sentence, claims) and not self._is_leaned_on(passage, sentence):
                stale.insert(0, sentence)
            elif not (self._make_a_condition(passage, sentence, claims) and self._has_one_subject):
                self._following = [(passage, sentence), *self._following[:20]] if claims else [(passage, sentence)]
        if passage.line.level:
            self._following = []
        if stale == passage.sentences and stale:
            stale = stale if self._take_out_passage(passage) else []
        else:
            stale = [sentence for sentence in stale if self._take_out_sentence(passage, sentence, stale)]
        for sentence, following in pairwise(passage.sentences):
            if sentence in stale and following.is_order and following not in self._claims:
                doubt = "may have rested on the claim before it; check that it stands alone"
                text = f"{self._draft.analysis.quote(following.span)} {doubt}"
                self._draft.note(Remark.UNDECIDED, text, following.span.start)
        for sentence in stale:
            for claim in self._claims[sentence]:
                has_a_query = queries_for(claim, self._draft.payload) or _numbers(self._draft.payload, sentence)
                is_replaced = has_a_query and passage.line.checkbox != "x"
                self._note(claim, "is taken out" if is_replaced else "is taken out, and no query replaces it")

    def apply(self) -> list[str]:
        """Edit the draft, and return the text that was taken out."""
        payload = self._draft.payload
        rows = outline.with_emptied_titles(self._draft.analysis, self._gone_rows)
        kept = [(payload.source.starts[row], payload.source.lines[row].rstrip()) for row in rows]
        kept += [(span.start, payload.text_at(span)) for span in self._gone_sentences]
        self._draft.edit([*self._edits, *outline.row_removals(payload, rows)])
        return [text for _, text in sorted(kept) if text.strip()]

    def _note(self, claim: Claim, fate: str) -> None:
        self._draft.note(Remark.STALE, f"{self._draft.analysis.quote(claim.span)} {fate}", claim.span.start)

    def _can_cut(self, passage: Passage) -> bool:
        """Whether the passage has a claim, is no open task, lead-in or object of one, and holds no comment or query."""
        if self._claims.keys().isdisjoint(passage.sentences) or passage.line.checkbox == " " or passage.ends_in_colon:
            return False
        if passage.lead and not only_introduces_facts(passage.lead):
            return False
        payload = self._draft.payload
        start, end = passage.line.start, payload.lines[passage.end_row - 1].end
        others = [*payload.comments, *(query.span for query in payload.queries)]
        return not any(span.start < end and start < span.end for span in others)

    def _is_leaned_on(self, passage: Passage, sentence: Sentence) -> bool:
        """Whether what follows a claim needs it. After `Watch PR 41`, no claim about that PR is needed for its name."""
        payload = self._draft.payload
        subjects = _numbers(payload, sentence)
        is_named_anyway = bool(subjects) and subjects == self._first_subjects
        for other, following in self._following:
            is_near = not any(line.block is Block.BLANK for line in payload.lines[passage.end_row : other.row])
            if is_near and carries_on(following):
                return True
            # A list of claims is a report, and the next paragraph does not follow from it.
            may_follow = (is_near or not passage.line.marker) and following not in self._claims
            if may_follow and may_be_its_consequence(following):
                return True
            if not is_named_anyway and refers_back(following, is_near):
                return True
        return False

    @cached_property
    def _first_subjects(self) -> set[str]:
        """The PRs and issues that the prompt names before its first claim."""
        sentences = (sentence for passage in self._draft.analysis.passages for sentence in passage.sentences)
        opening = takewhile(lambda sentence: sentence not in self._claims, sentences)
        return {subject for sentence in opening for subject in _numbers(self._draft.payload, sentence)}

    def _take_out_passage(self, passage: Passage) -> bool:
        payload = self._draft.payload
        if outline.has_content(payload, outline.rows_under(payload, passage), self._gone_rows):
            return False
        self._gone_rows.update(range(passage.row, passage.end_row))
        return True

    def _take_out_sentence(self, passage: Passage, sentence: Sentence, stale: list[Sentence]) -> bool:
        """Cut a sentence from among others, unless that would break the Markdown around it."""
        text = self._draft.text
        start, end = _with_emphasis(text, sentence.tokens)
        written = text[start:end]
        if passage.line.block is not Block.TEXT or not _is_balanced(written):
            return False
        # It takes the space after it with it, unless no sentence stays there.
        if all(each in stale for each in passage.sentences[passage.sentences.index(sentence) :]):
            cut = Span(len(text[:start].rstrip()), end)
        else:
            cut = Span(start, len(text) - len(text[end:].lstrip()))
            if _OPENS_A_BLOCK.match(text, cut.end):
                return False
        self._edits.append(Edit(cut, ""))
        self._gone_sentences.append(Span(start, end))
        return True

    def _make_a_condition(self, passage: Passage, sentence: Sentence, claims: list[Claim]) -> bool:
        """Turn `Since X, do Y` or `X, so do Y` into `If the output shows that X, do Y`."""
        if not any(claim.sure for claim in claims) or (parts := premise_and_order(sentence, claims)) is None:
            return False
        if any(other is passage and continues_an_order(following) for other, following in self._following[:1]):
            return False  # it would be left outside the condition
        premise, order = parts
        text, payload = self._draft.text, self._draft.payload
        has_a_pronoun = premise[0].any("pronoun")
        is_queried = all(queries_for(claim, payload) for claim in claims) or (has_a_pronoun and self._has_one_subject)
        condition = f"If {'the output' if is_queried else 'a fresh check'} shows"
        if has_finite_verb(premise):
            condition += " that"
        start, end = _with_emphasis(text, premise)
        first = sentence.clauses[0]
        if first.link == "reason":
            opener = next(token for token in sentence.tokens if token.text == first.opener)
            self._edits.append(replacement(opener.start, opener.end, condition))
        else:
            resumes = _with_emphasis(text, order.tokens).start
            if "*" in text[end:resumes]:
                return False
            self._edits += [insertion(start, f"{condition} "), replacement(end, resumes, ", ")]
            if _is_a_common_word(premise[0]):
                self._edits.append(replacement(premise[0].start, premise[0].start + 1, premise[0].raw[0].lower()))
        for claim in claims:
            self._note(claim, "is now a condition" if is_queried else "is now a condition, which the agent must check")
        return True


def _numbers(payload: Payload, sentence: Sentence) -> set[str]:
    """The PRs and issues that a sentence names, each as the command that asks for it."""
    return {query.command for query in numbered_queries(payload, payload.text_at(sentence.span), 0)}


def _is_a_common_word(token: Token) -> bool:
    """Whether a word has its capital only from opening a sentence, unlike a name."""
    is_listed = bool(token.tags - {"word", "name"}) or token.text == "there"
    return is_listed and token.raw == token.raw.capitalize() and token.raw != "I"


def _with_emphasis(text: str, tokens: list[Token]) -> Span:
    """The span of these words with the marks around them, which are in no token."""
    start, end = tokens[0].start, tokens[-1].end
    while start and text[start - 1] in "*_~[.":
        start -= 1
    while end < len(text) and text[end] in "*_~]":
        end += 1
    return Span(start, end)


def _is_balanced(text: str) -> bool:
    """Whether all emphasis, code and brackets that open in this text also close in it."""
    marks = re.findall(r"\*\*|~~|[*`]|(?<!\w)_|_(?!\w)", text)
    is_paired = all(marks.count(mark) % 2 == 0 for mark in marks)
    return is_paired and text.count("(") == text.count(")") and text.count("[") == text.count("]")
