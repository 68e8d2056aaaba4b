"""Decides what replaces an end-of-line hyphen, trying the strongest evidence first. In doubt, the word is joined."""

import re

from msgspec.structs import replace

from pdffleet.convert import english
from pdffleet.convert.characters import script_of
from pdffleet.convert.hyphenation import english_compounds
from pdffleet.convert.hyphenation.languages import ENGLISH
from pdffleet.convert.hyphenation.vocabulary import LETTER, LONGEST_WORD, Vocabulary, with_plain_hyphens
from pdffleet.model.content.page import BrokenWord

JOINED, HYPHENATED, SUSPENDED = "", "-", "- "

_HEAD = re.compile(rf"(?<!{LETTER}){LETTER}+$")
_TAIL = re.compile(rf"{LETTER}+")
_ADDRESS = re.compile(r"://|www\.|\w@\w|\.\w+/|(?:^|[\s(])[.~]?/\w")  # or a path
_NO_VOWEL = re.compile(r"(?i)[b-df-hj-km-np-tv-xz]+")  # l and r serve as vowels in Czech
_LONGEST_ACRONYM = 4  # letters
_STEM = 4  # letters after the break that another form of the word must share
_LONG_PART = 4  # letters: shorter words are common syllables too
_ANY_CONJUNCTION = ("and", "und", "oder")  # these end hardly a word of any language
_LINKS = frozenset("a an and as at by for in of on or the to".split())  # as in "state-of-the-art"


def broken_word(before: str, after: str) -> BrokenWord | None:
    """Returns the word that a hyphen splits, or None if it is in an address or not between letters.

    `before` is the line's last word, without the hyphen, and `after` is the next line's first word.
    """
    head, tail = _HEAD.search(before), _TAIL.match(after)
    if not (head and tail) or _ADDRESS.search(before) or "@" in after[:LONGEST_WORD]:
        return None
    around = with_plain_hyphens(before[: head.start()][-1:] + after[tail.end() :][:1])
    return BrokenWord(head[0], tail[0], in_compound="-" in around)


def seam_of_other(after: str) -> str:
    """Returns the joining text where the hyphen breaks no word: "COVID-19", "10-year", "3- and 4-fold", a URL."""
    return SUSPENDED if after in _ANY_CONJUNCTION or after == "or" else HYPHENATED


def is_plainly_one_word(word: BrokenWord) -> bool:
    """Returns whether a joined word is good evidence that its text was hyphenated."""
    rarity = english.rarity(word.head + word.tail)
    return word.is_settled or (rarity is not None and (rarity <= english.COMMON or not english.is_word(word.tail)))


def judged(word: BrokenWord, vocabulary: Vocabulary, hyphenates: bool = True) -> BrokenWord:
    """Returns the word with its `seam` decided. `hyphenates` is false if the text breaks only at existing hyphens."""
    first, second = word.head.lower(), word.tail.lower()
    closed, hyphenated = vocabulary.count(first + second), vocabulary.count(f"{first}-{second}")
    if not closed and _is_suspended(word, vocabulary):
        return replace(word, seam=SUSPENDED, is_settled=True)
    if len(first) == 1:  # X-ray and e-mail: no typesetter leaves one letter
        return replace(word, seam=HYPHENATED, is_settled=True)
    if closed or hyphenated:
        return replace(word, seam=HYPHENATED if hyphenated > closed else JOINED, is_settled=True)
    is_real = _is_no_syllable_break(word, vocabulary) or _is_compound(word, vocabulary, hyphenates)
    return replace(word, seam=HYPHENATED if is_real else JOINED)


def _is_no_syllable_break(word: BrokenWord, vocabulary: Vocabulary) -> bool:
    head, tail = word.head, word.tail
    if head in ("Mc", "Mac"):
        return False
    if len(tail) == 1 or script_of(head[-1]) != script_of(tail[0]):  # type-A, web-сервер
        return True
    if head.isupper() and tail.isupper():  # CD-ROM, but INFOR-MATION
        is_acronym = len(head) <= _LONGEST_ACRONYM and vocabulary.count(head.lower()) > 0
        if is_acronym and vocabulary.language is not ENGLISH and vocabulary.count(tail.lower()):
            return True
    elif head.isupper() or tail[0].isupper():  # NATO-led, Soekarno-Hatta
        return True
    return bool(_NO_VOWEL.fullmatch(head)) and not english.is_word(head + tail)


def _is_suspended(word: BrokenWord, vocabulary: Vocabulary) -> bool:
    """Returns whether the hyphen is suspended, as in "pre- and post-war", but not "thous-and" or "cat-and-mouse"."""
    language = vocabulary.language
    if word.in_compound or word.tail not in (*language.conjunctions.split(), *_ANY_CONJUNCTION):
        return False
    return len(word.head) == 1 or not english.is_word(word.head + word.tail)


def _is_compound(word: BrokenWord, vocabulary: Vocabulary, hyphenates: bool) -> bool:
    first, second, language = word.head.lower(), word.tail.lower(), vocabulary.language
    if language.asks_for_hyphen(first, second):
        return True
    if len(second) >= _STEM and vocabulary.has_start(f"{first}-{second[:_STEM]}"):
        return not vocabulary.has_start(first + second[:_STEM])
    is_listed = english.is_word(first + second)
    if len(second) >= _STEM and not is_listed and vocabulary.has_start(first + second[: max(_STEM, len(second) - 2)]):
        return False
    if language is ENGLISH:
        if word.in_compound and not is_listed and {first, second} & _LINKS:
            return english.is_word(first) and english.is_word(second)
        return english_compounds.is_compound(first, second, word.head.istitle(), vocabulary, hyphenates)
    if not hyphenates:
        return True
    if is_listed or min(len(first), len(second)) < _LONG_PART:
        return False
    opens, closes = vocabulary.compounds_opened_by(first), vocabulary.compounds_closed_by(second)
    if opens > 1 and not vocabulary.has_longer_word(first):  # Linux-kjernen, where Linux is never closed up
        return True
    if language.closes_compounds:
        return False
    return bool((opens and vocabulary.count(second)) or (closes and vocabulary.count(first)))
