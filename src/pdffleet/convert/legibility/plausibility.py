"""Checks whether the words of one font could be a natural language, English or any other."""

import itertools
import re
import unicodedata
from collections import Counter

from pdffleet.convert import english

# A text's score is its share of vowels, plus its share of the commonest letters, less its share of the rarest. Any
# Latin or Cyrillic language scores about 1.1. Letters that a font has shuffled score about 0.5.
_VOWELS, _COMMONEST, _RAREST = "aeiouyаеиіоуыэюяъәөү", "aeilnorstuаеиіолнрстэөү", "jqxфщ"
_LEAST_SCORE = 0.78
_LONG_WORD = re.compile(r"[a-zа-яіәөү]{6,}")  # shorter ones may all be abbreviations
_FEWEST_WORDS, _FEWEST_LETTERS = 8, 14  # distinct words and letters; a gene has only four letters
_MOST_REPEATS = 3  # of a word's letters, on average. With more it is a gene's sequence, or filler
_PART = re.compile("[A-Za-z][a-z]{3,}")  # part of an identifier in code; shorter ones are often words by chance
_LEAST_ENGLISH = 0.08  # of the characters of code are in English words. Shuffled letters make hardly any
_MARKS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = dict(zip("ıłøæœðđþßəɛɔ", "iloaoddtseeo", strict=True))

_SIGNS = frozenset("!#$%&*+@^~")
_CODE_PAGE = re.compile("[À-ÿ]{4}")  # Cyrillic, Greek or Hebrew, read as Western European
_INDIC_LETTER = re.compile("[\u0900-\u0d7f\u200c\u200d]")
_SHAPED = re.compile("[\u0590-\u06ff\u0900-\u0eff]")
_ACCENTED = re.compile("[À-ÖØ-öø-ɏ]")
_ABJAD_WORD = re.compile("[א-תء-يٱ-ۓە]{3,}")
_POINTS = re.compile("[\u0591-\u05c7\u0640\u064b-\u065f\u0670\u06d6-\u06ed]")  # vowel points, and the tatweel
_ARTICLE = re.compile(".?.?[اٱل]ل")
_MISSPELT = re.compile(r"[ةךםןףץ]\w|^[ةؤ]|(\w)\1\1")  # a final letter that is not last, or one letter three times
_ABJAD_COMMONEST = "األيىیمونرتدهبةہےەھۇېيויהלמםארתבש"
_MOST_MISSPELT = 0.06  # of the words. Typing errors and lost spaces spoil a few
_FEWEST_ABJAD_WORDS = 24  # different ones
_FEWEST_ARTICLES = 0.08  # of Arabic words. About a third have one
_LEAST_COMMON = 0.56  # of the letters: a language has over 0.7, and shuffled letters have under a half
_MOST_LOOSE = 0.08  # of Indic vowel signs, which always follow a letter
_MOST_STRAY = 0.15  # accented Latin letters for each letter of an Arabic, Hebrew or Southern Asian script
_MOSTLY_ALIKE = 0.7  # of the words have one length, in a protein's sequence or a key
SHORTEST_JUDGED = 4  # characters
_MOST_JUDGED = 120  # words, from all over the page


def is_garbled(words: list[str], is_unmapped: bool) -> bool:
    """Returns whether one font's words are nonsense. If the font `is_unmapped`, they must show that they are not."""
    step = 1 + len(words) // _MOST_JUDGED
    judged = [word for word in dict.fromkeys(words[::step]) if len(word) >= SHORTEST_JUDGED]
    if is_unmapped:
        return bool(judged) and not (_reads_as_ascii(judged) or _is_code(" ".join(judged)))
    unusual = " ".join(itertools.filterfalse(str.isascii, words))  # few on most pages, and so quickly searched
    if _SHAPED.search(unusual):
        whole = " ".join(words)
        return _has_loose_vowel_signs(whole) or _has_stray_letters(whole) or _is_misspelt(whole)
    if len(judged) < _FEWEST_WORDS:
        return False
    if _CODE_PAGE.search(unusual) and 2 * len(list(filter(_CODE_PAGE.search, judged))) > len(judged):
        return True
    text = " ".join(judged)
    is_odd = (_is_mostly_signs(judged, text) or _is_shuffled(text)) and not _is_code(text)
    return is_odd and max(Counter(map(len, judged)).values()) <= _MOSTLY_ALIKE * len(judged)


def _is_shuffled(text: str) -> bool:
    text = _folded(text)
    long_words = {word for word in _LONG_WORD.findall(text) if _MOST_REPEATS * len(set(word)) > len(word)}
    letters = "".join(long_words)
    if len(long_words) < _FEWEST_WORDS or 3 * len(letters) < len(text):
        return False
    return _score(letters) < _LEAST_SCORE and len(set(letters)) >= _FEWEST_LETTERS


def _reads_as_ascii(words: list[str]) -> bool:
    """Returns whether the words are mostly numbers, or words of some language."""
    rest = "".join(word for word in words if not re.fullmatch(r"[-+(\[$]*\d[-–\d.,:/]*[%)\].,;]*", word))
    letters = re.sub("[^a-z]", "", _folded(rest))
    is_mostly_figures = 2 * len(rest) < sum(map(len, words))
    return is_mostly_figures or (3 * len(letters) > 2 * len(rest) and _score(letters) >= _LEAST_SCORE)


def _is_code(text: str) -> bool:
    return text.isascii() and sum(map(len, filter(english.is_word, _PART.findall(text)))) > _LEAST_ENGLISH * len(text)


def _is_mostly_signs(words: list[str], text: str) -> bool:
    """Returns whether most words are full of punctuation, as when glyphs are numbered from "!" in order of use."""
    if 10 * sum(map(text.count, _SIGNS)) < len(text):
        return False
    return 2 * sum(len(_SIGNS.intersection(word)) >= 2 for word in words) > len(words)


def _has_loose_vowel_signs(text: str) -> bool:
    signs = [found.start() for found in _INDIC_LETTER.finditer(text) if unicodedata.category(found[0])[0] == "M"]
    loose = sum(not (at and _INDIC_LETTER.match(text[at - 1])) for at in signs)
    return loose > max(2, _MOST_LOOSE * len(signs))


def _is_misspelt(text: str) -> bool:
    """Returns whether Arabic or Hebrew text has letters in impossible positions, or too few of the commonest."""
    words = set(_ABJAD_WORD.findall(_POINTS.sub("", text)))
    if sum(map(bool, map(_MISSPELT.search, words))) > max(2, _MOST_MISSPELT * len(words)):
        return True
    if len(words) < _FEWEST_ABJAD_WORDS:
        return False
    letters = "".join(words)
    if min(letters) >= "ء" and max(letters) <= "ي":  # Persian and Urdu have more letters, and no article
        return sum(map(bool, map(_ARTICLE.match, words))) < _FEWEST_ARTICLES * len(words)
    return sum(map(letters.count, _ABJAD_COMMONEST)) < _LEAST_COMMON * len(letters)


def _has_stray_letters(text: str) -> bool:
    """Returns whether accented Latin letters litter the text, as when unmapped letter forms are read as their codes."""
    accented, plain = len(_ACCENTED.findall(text)), len(re.findall("[A-Za-z]", text))
    return accented > max(SHORTEST_JUDGED, plain, _MOST_STRAY * len(_SHAPED.findall(text)))


def _folded(text: str) -> str:
    text = text.lower().replace("й", "ь")  # й is no vowel, but would decompose into one and a mark
    if text.isascii():
        return text
    text = _MARKS.sub("", unicodedata.normalize("NFD", text))
    for letter, plain in _PLAIN_LETTERS.items():  # much quicker than `translate`, beyond ASCII
        text = text.replace(letter, plain)
    return text


def _score(letters: str) -> float:
    return (sum(map(letters.count, _VOWELS + _COMMONEST)) - sum(map(letters.count, _RAREST))) / len(letters)
