"""Taking the stale claims out of a draft."""

import re
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import NamedTuple

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.lint.suggestions import read_for
from payloadlint.lint.suppressions import read_suppressions
from payloadlint.payload.model import Block
from payloadlint.payload.steps import label_end
from payloadlint.prose.claims.judge import Claim
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import STATES, Token, has_word, span_of, tags_of
from payloadlint.reads.named import named_test_run
from payloadlint.reads.subjects import Read
from payloadlint.rewrite import outline, sentences
from payloadlint.rewrite.dialect import vet_queries
from payloadlint.rewrite.draft import Draft, Note, Remark
from payloadlint.rewrite.wording import name_in
from payloadlint.text.source import Span
from payloadlint.text.splice import Edit

_RULE = "hardcoded-state"
_MOST_ROUNDS = 30
_LONGEST_REPORT = 24  # tokens
_FENCE_AHEAD = re.compile(r"[-+*.\d ]*(?:```|~~~)")
_TICKS = ("✅", "✓", "✔", "☑")


class Removed(NamedTuple):
    lines: list[str]  # for the comment that keeps them
    reads: list[Read]  # the queries that answer for them


def take_out_claims(draft: Draft) -> Removed:
    """In rounds, since a line is judged by its neighbours, and a sentence may make several claims."""
    removed = Removed([], [])
    for _ in range(_MOST_ROUNDS):
        if not (edits := _Round(draft, removed).edits()):
            break
        running = {query.command for query in draft.payload.queries}
        draft.edit(edits)
        vet_queries(draft, running)  # a cut can bring a `!` to the front of a line
    return removed


def _claims(analysis: Analysis) -> list[Claim]:
    """Those that the author has not vouched for."""
    if _RULE in analysis.payload.settings.ignore:
        return []
    suppressions = read_suppressions(analysis.payload)
    found = [(_RULE, Problem("error", claim.span, "", "")) for claim in analysis.claims]
    kept = {problem.span for _, problem in (suppressions.remove_from(found) if suppressions else found)}
    return [claim for claim in analysis.claims if claim.span in kept]


def _is_plainly_stale(passage: Passage, claims: list[Claim]) -> bool:
    """A warning may be on a setting or a pointer that the agent needs, so it goes only with more to go on."""
    tokens = [token for claim in claims for token in claim.sentence.tokens]
    tags = tags_of(tokens)
    if any(claim.sure for claim in claims) or has_word(tokens, _TICKS) or tokens[-1].any("mark"):
        return True
    if not tags.isdisjoint(("code", "url")) or len(tokens) > _LONGEST_REPORT:
        return False
    has_a_value = not tags.isdisjoint(("number", "mark", "ref", "enum")) or tags >= {"be", "now"}
    has_a_value = has_a_value or (len(tokens) > 2 and tokens[-2].text == ":" and tokens[-1].any("state"))
    is_of_a_moment = not tags.isdisjoint(("now", "latest", "status", *STATES))
    return has_a_value and (is_of_a_moment or passage.scope is Scope.STATUS or passage.line.block is Block.TABLE)


def _is_an_order(cell: list[Token], title: list[Token]) -> bool:
    """A word or two, such as `Build failed` or `Rerun`, are one only in a column of actions."""
    if len(cell) > 2:
        return sentences.instructs(Sentence(cell))
    return bool(cell) and cell[0].any("verb") and "decision-column" in tags_of(title)


class _Round:
    def __init__(self, draft: Draft, removed: Removed) -> None:
        self._draft, self._payload, self._text = draft, draft.payload, draft.text
        self._removed = removed
        self._edits: list[Edit] = []
        self._gone: set[int] = set()
        self._cuts: list[Span] = []
        self._passage_at = {passage.row: passage for passage in draft.analysis.passages}
        self._claims: dict[Sentence, list[Claim]] = {}
        for claim in _claims(draft.analysis):
            self._claims.setdefault(claim.sentence, []).append(claim)

    def edits(self) -> list[Edit]:
        # From the end, so that what will be left under a line is known by the time that it is reached.
        for passage in reversed(self._draft.analysis.passages):
            claims = [claim for sentence in passage.sentences for claim in self._claims.get(sentence, ())]
            if claims and not outline.shares_a_comment(self._payload, passage):
                self._cure(passage, claims)
        source = self._payload.source
        gone = outline.with_emptied_parents(self._draft.analysis, self._gone)
        kept = [(source.starts[row], source.lines[row].rstrip()) for row in gone]
        kept += [(span.start, self._payload.text_at(span)) for span in self._cuts if source.row(span.start) not in gone]
        self._removed.lines.extend(text for _, text in sorted(kept) if text.strip(" \t-*_="))
        edits = [edit for edit in self._edits if source.row(edit.span.end) not in gone]
        return [*edits, *outline.row_removals(self._payload, gone)]

    def _name(self, claims: list[Claim], is_a_condition: bool = False) -> None:
        for claim in claims:
            offset = self._draft.original(claim.span.start)
            fate = "is now a condition" if is_a_condition else "is taken out"
            if read := self._read_for(claim):
                # A list may stop short of the one thing that a condition needs.
                self._removed.reads.append(
                    read._replace(offset=offset, several=None if is_a_condition else read.several)
                )
            else:
                fate += ", which the agent must check" if is_a_condition else ", and no query replaces it"
            self._draft.notes.append(Note(Remark.STALE, f"{self._draft.analysis.quote(claim.span)} {fate}", offset))

    def _read_for(self, claim: Claim) -> Read | None:
        if self._payload.lines[self._payload.source.row(claim.span.start)].checkbox == "x":
            return None  # finished work needs no watching
        is_about_tests = has_word(claim.tokens, ("test", "tests", "suite"))
        return read_for(claim, self._payload) or (self._test_run if is_about_tests else None)

    @cached_property
    def _test_run(self) -> Read | None:
        return named_test_run(self._draft.analysis)

    def _cure(self, passage: Passage, claims: list[Claim]) -> None:
        line = passage.line
        if line.block is Block.TABLE:
            is_cured = _is_plainly_stale(passage, claims) and self._cure_row(passage)
        elif line.block is Block.HEADING and not sentences.orders_after(passage.sentences, claims[0].span):
            is_cured = self._take_out(passage, claims)
        elif line.checkbox == "x":
            is_cured = not any(map(sentences.instructs, passage.sentences[1:])) and self._take_out_task(passage)
        else:
            cures = self._sentence_cures(passage)
            if len(cures) < len(passage.sentences) or not all(cure.is_whole for cure in cures):
                self._cure_in_place(passage, cures, claims)
                return
            is_cured = _is_plainly_stale(passage, claims) and self._take_out(passage, claims)
        if is_cured:
            self._name(claims)
            below = self._passage_at.get(passage.end_row)
            if below and below.sentences and not (line.level or below.line.level or line.checkbox):
                self._warn_of_orphan(below.sentences[0])

    def _warn_of_orphan(self, order: Sentence | None) -> None:
        if order and order not in self._claims and sentences.may_lean(order):
            doubt = "may have rested on the claim before it; check that it stands alone"
            self._draft.note(Remark.UNDECIDED, f"{self._draft.analysis.quote(order.span)} {doubt}", order.span.start)

    def _cure_in_place(self, passage: Passage, cures: list[sentences.Cure], claims: list[Claim]) -> None:
        reached = -1
        for cure in cures:
            own = [claim for claim in claims if claim.span.start < cure.stale.end and cure.stale.start < claim.span.end]
            # In mid-sentence a wrong cut does more harm, so there only an error is cut.
            is_plain = _is_plainly_stale(passage, own) if cure.is_whole else any(claim.sure for claim in own)
            if any(_FENCE_AHEAD.match(self._text, edit.span.end) for edit in cure.edits):
                continue  # it could open a fence
            # Two cures side by side may both want the space between them. The next round takes the second.
            if (is_plain or cure.is_a_reason) and min(edit.span.start for edit in cure.edits) > reached:
                reached = max(edit.span.end for edit in cure.edits)
                self._edits += cure.edits
                self._cuts += [] if cure.is_a_condition else [cure.stale]
                self._name(own, cure.is_a_condition)
                self._warn_of_orphan(cure.orphan)

    def _sentence_cures(self, passage: Passage) -> list[sentences.Cure]:
        cures = []
        for sentence, following in pairwise([*passage.sentences, self._runs_on_to(passage)]):
            if sentence and (claims := self._claims.get(sentence)):
                is_queried = self._read_for(claims[0]) is not None
                source = "the output" if is_queried else "a fresh check"
                spans = [claim.span for claim in claims]
                if cure := sentences.cure(self._text, sentence, spans, following, source):
                    cures.append(cure)
        return cures

    def _runs_on_to(self, passage: Passage) -> Sentence | None:
        """The sentence on the next line, if that is in the same paragraph."""
        below = self._passage_at.get(passage.end_row)
        is_plain = below and below.line.block is Block.TEXT and label_end(below.line) == below.line.indent
        return below.sentences[0] if below and is_plain else None

    def _cure_row(self, passage: Passage) -> bool:
        """A row that gives an order keeps that, and the cell that names its subject."""
        cells = passage.cells[1:]
        titles = chain(passage.columns[1:], repeat([]))
        orders = [cell for cell, title in zip(cells, titles, strict=False) if _is_an_order(cell, title)]
        if not orders:
            self._gone.add(passage.row)
            return True
        spans = [self._cell(span_of(cell)) for cell in cells if cell and cell not in orders]
        self._edits += [Edit(span, " ") for span in spans]
        self._cuts += [Span(passage.line.start, passage.line.end)] * bool(spans)
        return bool(spans)

    def _cell(self, words: Span) -> Span:
        line_end = self._text.find("\n", words.end)
        end = self._text.find("|", words.end, line_end)
        return Span(self._text.rfind("|", 0, words.start) + 1, line_end if end < 0 else end)

    def _take_out_task(self, passage: Passage) -> bool:
        """What is nested under a finished task is finished too, unless it has an open box, a fence or a query."""
        under, line = outline.rows_under(self._payload, passage), passage.line
        nested = self._payload.lines[under.start : under.stop]
        if any(each.checkbox == " " or each.block in (Block.FENCE, Block.QUERY) for each in nested):
            box = Span(self._text.rindex("[", 0, line.start + line.content), line.start + line.content)
            self._edits.append(Edit(box, ""))
            self._cuts.append(Span(line.start, line.end))
            return True
        self._gone.update(range(passage.row, under.stop))
        return True

    def _take_out(self, passage: Passage, claims: list[Claim]) -> bool:
        """The whole passage; or, if there is still something under it, all but the name of its subject."""
        under, line = outline.rows_under(self._payload, passage), passage.line
        if not outline.has_content(self._payload, under, self._gone):
            self._gone.update(range(passage.row, under.stop))
            return True
        if not line.level and not any(claim.sure for claim in claims):
            return False
        words = Span(line.start + label_end(line), self._payload.lines[passage.end_row - 1].end)
        name = name_in(self._text, passage.tokens) + ":" * passage.ends_in_colon
        is_nameless = len(name) < 2 and label_end(line) == line.content
        if is_nameless or name == self._payload.text_at(words).replace("**", "").strip():
            return False
        self._edits.append(Edit(words, name))
        self._cuts.append(Span(line.start, words.end))
        return True
