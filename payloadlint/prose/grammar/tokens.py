"""Splits text into words, and tags each with its shape and with the lists of words.toml that hold it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, lru_cache
from itertools import accumulate, compress, count, islice, pairwise
from operator import attrgetter
from typing import cast

from payloadlint.config import data
from payloadlint.text.source import Span

TOPICS = ("pr", "worker", "queue", "issue", "ci", "git", "service", "file", "task", "figure")
Tags = frozenset[str]
_NO_TAGS: Tags = frozenset()
_TAGS, _TEXT = attrgetter("tags"), attrgetter("text")
_LONGEST_TEXT = 504
_LONGEST_COUNT = 8
_MOST_REMEMBERED = 50_000
# In the order in which they are tried.
_SHAPES = {
    "url": r"https?://[^\s<>)\]]*[^\s<>)\].,;:]",
    "ref": r"(?:\w[\w./-]{0,80})?\#\d++\b | !\d++\b",
    "number": r"[~≈+$€£-]{0,2} \d++(?:[.,:/–-]\d++)*+ (?:%|\+|T\d[\d:.+Z-]*+|[a-zA-Z]{1,3}\b)? (?![\w-])",
    "word": r"e\.g\. | i\.e\. | etc\. | vs\. | (?:~?\.{0,2}/|--?|@)? [^\W_] (?:[^\W_]++|[-_./:'’&]++(?=[^\W_]))*+",
    "slot": r"""!`[^`\n]++` | <[^<>\n]{1,80}> | \$?\{\{?[^{}\n]{1,80}\}\}? | \$\([^()\n]{1,200}\) | \$[A-Za-z_]\w*+
        | \[(?!\d+\ \w)[^\[\]\n]{2,80}\](?![(:]) | _{3,}+ | (?<!\.)\.\.\.(?![\w.]) | …""",
    "code": r"``[^`]{1,500}+`` | `[^`]{1,500}+`",
    "quote": r""" "[^"]{1,400}+" | “[^“”]{1,400}+” | „[^„“]{1,400}+“ | «[^«»]{1,400}+»
        | (?<!\w)['‘](?:[^'‘’\n]|['’](?=\w)){1,200}+['’]""",
    "arrow": r"-{1,2}> | ={1,2}> | [→⇒➜➡⟶]",
    "mark": r"""[✅❌✓✔✗✘☑⚠⏳⌛🟢🔴🟡🟠🔵🔄🚧⛔🚫⏸❎⬜⚪🟩🟥🟨]
        | :(?:white_check_mark|heavy_check_mark|x|red_circle|(?:large_)?green_circle|hourglass):""",
    "punct": r"""[=!<>]= | -- | \.{4,}+ | (?<=\ )\.\.(?=\ ) | \[(?=\d+\ \w) | (?<=\s)-(?=\s)
        | [,;:.!?()=<>|/—–·≠：，。；？（）≥≤&+←]""",
}
# Most words and marks are these, so they are tried first.
_PLAIN = r"[A-Za-z]++ (?: (?=[\s,;)]|$) | (?=[.:?!](?:\s|$)) (?<!\betc)(?<!\bvs) ) | [,;()] | [.:](?=\s|$)"
_TOKEN = re.compile(rf"([ ]?(?:{'|'.join([_PLAIN, *_SHAPES.values()])}))", re.VERBOSE)
_PLAIN_PUNCTUATION = dict(zip("：，。；？（）[–-←", ":,.;?()(———", strict=True)) | {"--": "—", "≠": "not"}
_LOG_STAMP = r"\[(?:\w+ ){0,3}20\d\d[- ]\d"  # `[2026-03-04 09:30]`, `[Wed Mar 4 2026 09:30]`
STATES = ("state", "weak-state")
SHA = r"(?=.*\d)[0-9a-f]{7,40}"


def wordset(words: str) -> frozenset[str]:
    """A set written as in words.toml: split at white space, with `_` joining a phrase."""
    return frozenset(word.replace("_", " ") for word in words.split())


_INFLECTED = wordset("state-verb criteria sample status setting counter chatter reviewable") | set(TOPICS)
_INFLECTED |= wordset("long-operation decision-column meta speech outcome-verb trouble duration")
# `BLOCKED`, `#41` and `<count>` mean what they would without their backticks.
_KEPT_IN_CODE = wordset("enum ref slot number counter mark chatter") | {*STATES, *TOPICS}
_KEPT_IN_COMPOUNDS = wordset("counter setting latest") | set(TOPICS)

Entry = tuple[str, str, Tags, Callable[..., bool]]


class Token:
    """A word or a mark. `text` is in lower case and unquoted, and `any(*tags)` says if it has one of the tags."""

    __slots__ = ("any", "end", "raw", "tags", "text")

    def __init__(self, entry: Entry, end: int) -> None:
        self.raw, self.text, self.tags, self.any = entry
        self.end = end

    @property
    def start(self) -> int:
        return self.end - len(self.raw)


@cache
def _has_any(tags: Tags) -> Callable[..., bool]:
    """Build `Token.any`. It is the most frequent call in the linter, so each answer is cached."""
    return cache(lambda *wanted: not tags.isdisjoint(wanted))


def _entry(raw: str, text: str, tags: Tags) -> Entry:
    return raw, text, tags, _has_any(tags)


def tags_of(tokens: Iterable[Token]) -> Tags:
    return _NO_TAGS.union(*map(_TAGS, tokens))


@lru_cache(maxsize=1024)
def shared(tags: Tags) -> Tags:
    """One copy of each set of tags, since a set takes more memory than the few words that it describes."""
    return tags


def places_of(tokens: list[Token], tags: Tags) -> list[int]:
    """The index of each token that has one of these tags."""
    return [index for index, token in enumerate(tokens) if not tags.isdisjoint(token.tags)]


def has_word(tokens: Iterable[Token], words: Collection[str]) -> bool:
    for token in tokens:  # noqa: SIM110 (on a few words, a generator takes twice as long)
        if token.text in words:
            return True
    return False


def text_of(tokens: Iterable[Token]) -> str:
    return " ".join(map(_TEXT, tokens))


def is_next(tokens: list[Token], index: int, *tags: str) -> bool:
    """Whether there is a token at `index`, and it has one of these tags."""
    return index < len(tokens) and tokens[index].any(*tags)


def says_now(tokens: list[Token]) -> bool:
    """Whether there is a word such as `currently` or `yesterday`, which can only be about one moment."""
    return "dated" in tags_of(tokens)


def is_specific(tokens: list[Token]) -> bool:
    """Whether these words pick out one thing by number: `#41`, `PR 41`, `worker-3`."""
    for index, token in enumerate(tokens):
        if not token.any("ref", "version", "url", "numbered", "number"):
            continue
        if token.any("ref", "version") or "/pull/" in token.text or (token.any("numbered") and token.any(*TOPICS)):
            return True
        if index and token.text.isdigit() and _is_numbered_by(tokens[index - 1], token):
            return True
    return False


def _is_numbered_by(noun: Token, number: Token) -> bool:
    # A small number after a verb is a count: `run 3 tests`.
    return noun.any(*TOPICS) and (len(number.text) > 2 or not noun.any("meta", "plural", "verb", "figure"))


def span_of(tokens: list[Token]) -> Span:
    return Span(tokens[0].start, tokens[-1].end)


class Vocabulary:
    def __init__(self, extra: Iterable[tuple[str, tuple[str, ...]]]) -> None:
        self._lists: dict[str, set[str]] = {}
        self._longest: dict[tuple[str, str], int] = {}  # in words, of the phrases that begin with these two
        self._phrases: set[str] = set()
        self._seen: dict[str, Entry] = {}
        for name, words in data.table("words").items():
            for word in words.split():
                self._add(word.replace("_", " "), name)
        for name, added in extra:
            for word in added:
                self._add(" ".join(word.lower().split()), name)
        self._enums = frozenset(data.table("gh")["state-tokens"].split())

    def _add(self, word: str, name: str) -> None:
        self._lists.setdefault(word, set()).add(name)
        if " " in word:
            for phrase in (word, f"{word}s") if name in _INFLECTED else (word,):
                first, second, *rest = phrase.split(" ")
                self._phrases.add(phrase)
                self._longest[first, second] = max(2 + len(rest), self._longest.get((first, second), 0))

    def tokenize(self, text: str, start: int, end: int) -> list[Token]:
        # This runs for every word, so the loops are left to `map`.
        pieces = _TOKEN.split(text[start:end])  # every other one is a token, with the space before it
        entries = list(map(self._seen.get, pieces[1::2]))
        if None in entries:
            entries = [self._seen.get(piece) or self._remember(piece) for piece in pieces[1::2]]
        ends = islice(accumulate(map(len, pieces), initial=start), 2, None, 2)
        tokens = list(map(Token, cast("list[Entry]", entries), ends))
        lengths = list(map(self._longest.get, pairwise(map(_TEXT, tokens))))
        joined = free = 0
        for index in compress(count(), lengths):
            if index >= free:
                taken = self._join_phrase(text, tokens, index - joined, lengths[index] or 0)
                joined, free = joined + taken, index + taken + 1
        return tokens

    def _join_phrase(self, text: str, tokens: list[Token], index: int, longest: int) -> int:
        """Make the longest listed phrase that starts here one token. Returns how many fewer tokens there are."""
        for length in range(longest, 1, -1):
            words = tokens[index : index + length]
            phrase = text_of(words)
            if phrase in self._phrases and not (words[0].any("code", "quote") or words[-1].any("code", "quote")):
                written = text[words[0].start : words[-1].end]
                tags = frozenset({"word", *self._listed(phrase)})
                tokens[index : index + length] = [Token(_entry(written, phrase, tags), words[-1].end)]
                return len(words) - 1
        return 0

    def _listed(self, word: str) -> set[str]:
        tags = set(self._lists.get(word, ()))
        if "now" in tags and "weakly-now" not in tags:
            tags.add("dated")
        if word.endswith("s"):
            for stem in (word[:-1], word.removesuffix("es"), word.removesuffix("ies") + "y"):
                if stem != word and (inherited := _INFLECTED.intersection(self._lists.get(stem, ()))):
                    return tags | inherited | {"plural"}
        return tags

    def _remember(self, piece: str) -> Entry:
        entry = self._classify(piece.lstrip(" "))
        if len(self._seen) < _MOST_REMEMBERED:
            self._seen[piece] = entry
        return entry

    def _classify(self, raw: str) -> Entry:
        """Tag a token by its spelling alone, since the answer is remembered for every later text."""
        shape = _shape(raw)
        if shape == "slot" and raw.isupper() and not self._listed(raw.strip("[]").lower()).isdisjoint(STATES):
            return _entry(raw, *self._classify(raw[1:-1])[1:3])  # `[DONE]` is a stamp, not a blank
        if shape == "slot" and re.match(_LOG_STAMP, raw):
            return _entry(raw, raw.lower(), frozenset({"date", "moment", "filler"}))
        # Rules match patterns against this text, which a bound keeps linear.
        text = raw[:_LONGEST_TEXT].lower().replace("’", "'")
        tags = frozenset({shape})
        if shape == "word":
            tags = self._word_tags(raw, text)
        elif shape == "punct":
            text = ":" if raw.startswith("..") else _PLAIN_PUNCTUATION.get(raw, raw)
            tags |= self._listed(text)
        elif shape == "mark":
            tags |= self._listed(text)
        elif shape == "quote":
            text = " ".join(text[1:-1].split())
        elif shape == "code":
            text = text.strip("` ")
            inner = raw.strip("` ")
            inherited = self._classify(inner)[2] if _TOKEN.fullmatch(inner) else _NO_TAGS
            tags |= {"name"} | inherited & _KEPT_IN_CODE
            if any(self._listed(word) & {"state", "trouble"} for word in text.split()[1:3]):
                tags |= {"trouble"}  # `fetch failed`
            elif re.match(r"!?[\w./-]+ [^=]", text):
                tags |= {"command"}
        elif shape == "ref" and raw == "#1":
            tags = frozenset({"word"})  # `your #1 job`
        elif shape == "number" and raw.lstrip("-").isdigit() and len(raw) > _LONGEST_COUNT:
            tags = frozenset({"name"})  # the id of a chat or an account
        elif shape == "number":
            tags |= _number_tags(raw) | self._listed(text)
        if shape in ("word", "code") and re.split(r"[^\w]", raw.lstrip("`."), maxsplit=1)[0] in data.gh_fields():
            tags |= {"gh-field"}
        return _entry(raw, text, tags)

    def _word_tags(self, raw: str, text: str) -> Tags:
        tags = self._listed(text) | {"word"}
        if text.endswith("'s") and len(tags) == 1:
            tags |= (self._listed(text[:-2]) & set(TOPICS)) | {"possessive"}
        if "modal" in tags and raw.islower():
            tags.discard("date")  # `may`
        if raw.startswith("--"):
            tags.add("flag")
        if raw in self._enums:
            tags |= {"enum", "state"}
        elif raw in ("N", "X", "Y", "M", "NN", "XX", "TBD") or re.match(r"[NXY]/[MNYZ]$|X[a-z%]$|YYYY|HH:MM", raw):
            tags = {"slot"}
        elif not text.isalpha() and text not in self._lists and "'" not in text:
            tags |= self._compound_tags(raw, text)
        if (text.endswith("ed") and not text.endswith("eed") and len(text) > 4) or "participle" in tags:
            tags.add("past")
        elif text.endswith("ing") and not text.endswith("thing"):
            tags.add("ing")
        elif len(tags) == 1 and re.search(r"[^sui']s$", text):
            tags.add("plural")
        return frozenset(tags)

    def _compound_tags(self, raw: str, text: str) -> set[str]:
        """Tag a compound word: `worker-3` is a named worker, `OPS-12` a reference, and `pass/fail` a choice."""
        parts = [self._listed(part) for part in re.split(r"[-_./:]+", text)[:8]]
        if "/" in text and all(part & {"state", "weak-state"} for part in parts):
            return {"slot"}
        tags = {"name"} | _KEPT_IN_COMPOUNDS.intersection(self._listed(text.replace("_", "-")).union(*parts))
        if re.fullmatch(r"[A-Z_]+_[A-Z]+ED|(?:mid|half)-\w+|\w+-free", raw):
            tags.add("weak-state")
        if re.fullmatch(r"[A-Z]{1,10}-\d+|(?:PR|MR)\d+", raw) and "standard" not in parts[0]:
            tags.add("ref")
        elif re.fullmatch(rf"{SHA}|v\d[\w.-]*", text):
            tags.add("version")
        elif re.search(r"\d$", text):
            tags.add("numbered")
        return tags


def _shape(raw: str) -> str:
    if raw.isalpha():
        return "word"
    return next((name for name, pattern in _SHAPES.items() if re.fullmatch(pattern, raw, re.VERBOSE)), "punct")


def _number_tags(raw: str) -> set[str]:
    tags = {"ratio"} if re.fullmatch(r"\d+/\d+|.*%", raw) else set()
    if re.search(r"\d{4}-\d\d", raw):
        return {"moment", "date"}
    if re.search(r"\d:\d\d", raw):
        return {"moment"}
    if re.search(r"\d[–-]\d|^\d\d?%?\+|x$", raw):  # a range, a threshold or a factor
        tags.add("open-ended")
    if re.search(r"\d(?:m?s|sec|min|m|hrs?|h|d)$", raw):
        tags.add("duration")
    # People choose round numbers, so one with many digits was measured.
    digits = re.sub(r"\D", "", raw).strip("0")
    if len(digits) > 2 and re.fullmatch(r"\D*\d+(?:,\d{3})*(?:\.\d+)?\D*", raw) and not raw.isdigit():
        tags.add("measured")
    return tags


def vocabulary(words: Mapping[str, tuple[str, ...]]) -> Vocabulary:
    return _vocabulary(tuple(sorted(words.items())))


@lru_cache(maxsize=8)
def _vocabulary(extra: tuple[tuple[str, tuple[str, ...]], ...]) -> Vocabulary:
    return Vocabulary(extra)
