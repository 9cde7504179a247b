"""A line with ✅, ❌ or a checked box reports something, unless it lists dos and don'ts or explains the mark."""

from itertools import pairwise

from payloadlint.payload.model import Block
from payloadlint.prose.forms import is_choice, is_instruction
from payloadlint.prose.passages import Passage
from payloadlint.prose.tokens import STATES, TOPICS, Token, tags_of, text_of, wordset
from payloadlint.prose.verbs import order_verb

_STAMPS = wordset("done complete completed finished in_progress wip todo not_started pending blocked fixed merged")
_LIGHTS = "🟢🔴🟡🟠⏳🚧"


def is_ticked_off(passage: Passage, reporting: bool) -> bool:
    line, sentence = passage.line, passage.sentences[0]
    if not ("mark" in sentence.tags or line.checkbox == "x" or "~~" in line.text):
        return False
    tokens = sentence.tokens
    words = [token for token in tokens if not token.any("mark")]
    if not words or words[0].any("quote") or sentence.tags & {"slot", "condition", "modal", "ban", "arrow"}:
        return False
    if line.checkbox == "x" or ("~~" in line.text and not sentence.tags.isdisjoint(STATES)):
        return True
    marks = len(tokens) - len(words)
    if not marks or tokens[0].any("sample") or (marks > 1 and _is_a_legend(tokens, words, marks)):
        return False
    if not tokens[0].any("mark"):
        return _ends_a_phrase(tokens) and (reporting or len(words) < 5 or order_verb(words)[0] is None)
    decorates = tokens[0].text == "⚠" or line.block is Block.HEADING or passage.ends_in_colon
    return not decorates and not _explains_the_mark(words) and (reporting or _reads_as_a_result(tokens[0], words))


def is_a_key_to_marks(block: list[Passage]) -> bool:
    """`🟢 promoted`, `🔴 rolled back`: a line for each mark, and most say only what it means."""
    lines = _marked_lines(block)
    meanings = sum(len(words) == 1 and words[0].any(*STATES, "past", "ing") for _, *words in lines)
    return len({mark.text for mark, *_ in lines}) == len(lines) and meanings * 2 > len(block)


def is_a_scoreboard(block: list[Passage]) -> bool:
    """`✅ clippy`, `✅ tests`, `❌ build`: bare names of checks, with mixed results."""
    lines = _marked_lines(block)
    checks = sum(words[0].any("ci") and (len(words) == 1 or words[1].any("punct")) for _, *words in lines)
    return len({mark.text for mark, *_ in lines}) > 1 and checks * 2 > len(block)


def _marked_lines(block: list[Passage]) -> list[list[Token]]:
    """The words of each line, if there are several and all begin with a mark."""
    if len(block) < 3 or not all(len(each.tokens) > 1 and each.tokens[0].any("mark") for each in block):
        return []
    return [passage.tokens for passage in block]


def is_stamped(passage: Passage) -> bool:
    """A heading such as `Phase 2: Initial copy — IN PROGRESS`."""
    if passage.line.block is not Block.HEADING or not passage.sentences[0].tags & set(STATES):
        return False
    *title, stamp = passage.sentences[0].clauses
    written = passage.line.text[stamp.span.start - passage.line.start : stamp.span.end - passage.line.start]
    set_apart = bool(title) and stamp.link in ("stop", "open") and written.isupper()
    return set_apart and text_of(stamp.tokens) in _STAMPS and not passage.sentences[0].conditional


def _is_a_legend(tokens: list[Token], words: list[Token], marks: int) -> bool:
    """`🟢 healthy · 🔴 down`: each of several marks stands before its own meaning."""
    if len(words) < 2 * marks and is_choice(tokens):
        return True
    meanings = {mark.text: word for mark, word in pairwise(tokens) if mark.any("mark")}
    explained = all(word.any(*STATES, "negation") for word in meanings.values())
    return explained and len(meanings) == marks and tokens[0].any("mark")


def _explains_the_mark(words: list[Token]) -> bool:
    if words[0].text in ("=", "means", "for", ":", "—"):
        return True
    return words[0].any(*STATES, "ing", "sample") and (len(words) == 1 or words[1].text in (":", "—", "="))


def _reads_as_a_result(mark: Token, words: list[Token]) -> bool:
    tags, first = tags_of(words), words[0]
    a_practice = first.any("ing") and not first.any(*STATES, *TOPICS)  # `❌ Committing without tests`
    if a_practice or "habit" in tags or first.any("sample") or is_instruction(words):
        return False
    if tags & {"state", "event", "ratio", "ref", "now"} or first.any("past") or _has_a_participle(words):
        return True
    if words[-1].any(*STATES) or (tags & set(STATES) and tags & set(TOPICS)):
        return True
    # With no English grammar words in it, it may be in another language.
    terse = tags.isdisjoint(("determiner", "generic", "preposition", "verb", "be"))
    return (terse and "number" in tags) or (mark.text in _LIGHTS and bool(tags & {"name", *TOPICS}))


def _has_a_participle(words: list[Token]) -> bool:
    """`Kernel patched on…`, `DNS resolving`."""
    for index, word in enumerate(words[1:4], 2):
        ends = index == len(words) or words[index].any("preposition", "now", "plural")
        if ends and word.any("past", "ing") and not word.any("lasting"):
            return True
    return False


def _ends_a_phrase(tokens: list[Token]) -> bool:
    """`Lint ✅` gives a result. `mark it with ✅` speaks of the mark, and in a legend each follows a comma."""
    before_marks = [before for before, token in pairwise(tokens) if token.any("mark")]
    for before in before_marks:
        names_it = before.any("speech", "checking") or before.text in ("use", "add", "it", "them")
        if before.any("preposition", "conjunction", "generic") or (names_it and not before.any(*TOPICS, *STATES)):
            return False
    return tokens[-1].any("mark") or any(not before.any("punct") for before in before_marks)
