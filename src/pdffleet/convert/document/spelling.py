"""Uses the whole document's words to resolve the end-of-line hyphens that a single page could not."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from pdffleet.convert.hyphenation import judgement, korean
from pdffleet.convert.hyphenation.vocabulary import LETTER, Vocabulary, words_of
from pdffleet.model.content.page import BrokenWord, Page, Run, Word

# Thresholds for concluding that a text breaks words only at existing hyphens, as word processors and browsers do.
_FEWEST_COMPOUNDS = 2  # at line ends
_STRAY_SHARE = 0.1  # of the compounds at line ends: this many words may have been hyphenated by hand
_WORDS_A_BREAK = 100  # the least words per break; hyphenated text has a break every 30 to 100 words
_FEWEST_WORDS = 500
_MOST_UNCOUNTED = 1_000_000  # characters, or some 300 pages
_PART = re.compile(rf"{LETTER}+")
_PART_AND_NEXT = re.compile(rf"({LETTER}+)(?=(-{LETTER}+)?)")


class Spelling:
    """A document's vocabulary and hyphenation habits. Pass every page through `noting` before any query.

    Most documents need no query, so counting their words is deferred.
    """

    def __init__(self) -> None:
        self._vocabulary = Vocabulary()
        self._words = self._breaks = self._words_broken = self._compounds_broken = 0
        self._uncounted: list[tuple[str, list[BrokenWord]]] = []  # for each page

    def noting(self, pages: Iterable[Page]) -> Iterator[Page]:
        """Yields the pages and records their words. A single page with no doubtful word is not recorded."""
        waiting: list[Page] = []
        characters = 0
        for index, page in enumerate(pages):
            waiting.append(page)
            while waiting and (index or not all(word.is_settled for word in page.broken_words)):
                characters += self._note(waiting.pop(0))
            if characters > _MOST_UNCOUNTED:
                self._catch_up()
            yield page

    def _note(self, page: Page) -> int:
        """Records the page's text for counting later, and returns the text's length."""
        texts = [paragraph.text for paragraph in page.paragraphs()]  # lower case may start with half a word
        text = " ".join([each.partition(" ")[2] if each[:1].islower() else each for each in texts])
        self._uncounted.append((text, page.broken_words))
        return len(text)

    def _catch_up(self) -> None:
        for text, broken_words in self._uncounted:
            self._count(text, broken_words)
        self._uncounted.clear()

    def _count(self, text: str, broken_words: list[BrokenWord]) -> None:
        guesses = {word.spelling.lower() for word in broken_words if not word.is_settled}
        words = words_of(text)
        if guesses:
            words = [word for word in words if word not in guesses and not ("-" in word and _holds(word, guesses))]
        self._vocabulary.add(words)
        self._words += len(words)
        self._breaks += len(broken_words)
        for word in broken_words:
            self._words_broken += word.seam == judgement.JOINED and judgement.is_plainly_one_word(word)
            self._compounds_broken += word.seam == judgement.HYPHENATED

    def seam(self, before: str, after: str) -> str:
        """Returns the text that joins two words, or two halves of a word, across a page break."""
        if korean.is_between_syllables(before, after):
            return " " * korean.Wraps([]).has_space(before, after)
        word = judgement.broken_word(before, after)
        return self._judged(word).seam if word else judgement.seam_of_other(after)

    def revised(self, page: Page) -> Page:
        if changes := self._changes(page.broken_words):
            page = msgspec.msgpack.decode(msgspec.msgpack.encode(page), type=Page)  # a quick deep copy
            for paragraph in page.paragraphs():
                for line in paragraph.lines:
                    _respell(line, changes)
                _respell(paragraph.words, changes)
        return page

    def revised_text(self, text: str, broken_words: list[BrokenWord]) -> str:
        run = Run(text)
        _respell([run], self._changes(broken_words))
        return run.text

    def _changes(self, broken_words: list[BrokenWord]) -> dict[str, tuple[BrokenWord, str]]:
        """Returns the words whose hyphen must change, each with its new joining text, keyed by the page's spelling."""
        seams = ((word, self._judged(word).seam) for word in broken_words if not word.is_settled)
        return {word.spelling: (word, seam) for word, seam in seams if seam not in (word.seam, judgement.SUSPENDED)}

    def _judged(self, word: BrokenWord) -> BrokenWord:
        self._catch_up()
        return judgement.judged(word, self._vocabulary, self._may_hyphenate())

    def _may_hyphenate(self) -> bool:
        return (
            self._words < max(_FEWEST_WORDS, _WORDS_A_BREAK * self._breaks)
            or self._compounds_broken < _FEWEST_COMPOUNDS
            or self._words_broken > _STRAY_SHARE * self._compounds_broken
        )


def _holds(compound: str, spellings: set[str]) -> bool:
    return any(spelling in spellings for _, spelling in _parts_and_pairs(compound))


def _parts_and_pairs(text: str) -> Iterator[tuple[int, str]]:
    """Yields each run of letters, and each hyphenated pair of runs, with its offset in the text."""
    for found in _PART_AND_NEXT.finditer(text):
        yield found.start(), found[1]
        if found[2]:
            yield found.start(), found[1] + found[2]


def _respell(parts: Sequence[Run | Word], changes: dict[str, tuple[BrokenWord, str]]) -> None:
    """Applies the changes in place.

    Matching by spelling is safe, since an unresolved word is never on its page whole.
    """
    texts = [part.text for part in parts]
    whole = "".join(texts)
    if "-" not in whole and changes.keys().isdisjoint(_PART.findall(whole)):
        return
    ends = list(itertools.accumulate(map(len, texts)))
    found = [(start, *changes[each]) for start, each in _parts_and_pairs(whole) if each in changes]
    letters: dict[int, list[str]] = {}  # of the parts that change, by their index
    for place, seam in {start + len(word.head): seam for start, word, seam in found}.items():
        # A new hyphen goes with the letter before it.
        index = bisect.bisect_left(ends, place) if seam else bisect.bisect_right(ends, place)
        offset = place - ends[index] + len(texts[index])
        if index not in letters:
            letters[index] = list(texts[index])
        if seam:
            letters[index][offset - 1] += seam
        else:
            letters[index][offset] = ""
    for index, respelled in letters.items():
        parts[index].text = "".join(respelled)
