"""Decides whether the halves of a broken English word form a compound. Rarities come from `english.rarity`."""

from pdffleet.convert import english
from pdffleet.convert.english import COMMON, EVERYDAY, FAMILIAR
from pdffleet.convert.hyphenation.vocabulary import Vocabulary

_UNLISTED = 100  # rarer than any word of the list
_SHORTEST_PART = 3  # letters: most pairs of letters are a word of some kind
_LONG_PART = 5  # letters: a part this long is seldom a word by chance

# Prefixes that most writers hyphenate, unless the closed word is well established: semi-annually, but semicolon.
_OPEN_PREFIXES = frozenset("self semi quasi non anti cross half well pseudo".split())
# These prefixes are also common syllables, so a word in the word list gets no hyphen: extort, cosine.
_SHORT_PREFIXES = frozenset("co ex".split())
_CLOSED_PREFIXES = frozenset(
    "un in im dis mis re de pre pro con sub super over under out inter intra trans hyper hypo micro macro nano bio geo "
    "neuro auto meta para poly mono tele photo electro hydro thermo bi tri uni".split()
)
# Suffixes that the word list also has as words.
_SUFFIXES = frozenset(
    "able ably age ages al ant ants ate ates ally dom ed en er ers es est hood ing ings ion ions ism isms ist ists "
    "less ling ment ness or ship ships son ted ting ton ward wards man men".split()
)
_PARTICLES = frozenset("up in on of to by as".split())


def is_compound(first: str, second: str, is_name: bool, vocabulary: Vocabulary, hyphenates: bool) -> bool:
    """Returns whether the lower-case halves keep their hyphen. `hyphenates` is false if the text breaks no words."""
    whole = _rarity(first + second)
    opens = _is_part(first, vocabulary)
    closes = second not in _SUFFIXES and _is_part(second, vocabulary)
    is_prefix = first in _OPEN_PREFIXES or first in _CLOSED_PREFIXES or first in _SHORT_PREFIXES
    if not hyphenates and whole > COMMON:
        return whole == _UNLISTED or (closes and (opens or is_prefix))
    if first in _OPEN_PREFIXES and closes and len(second) >= _SHORTEST_PART:
        return whole >= FAMILIAR or (whole >= EVERYDAY and vocabulary.compounds_opened_by(first) > 0)
    if closes and whole > COMMON and _separates_vowels(first, second):
        return True
    if whole >= FAMILIAR and second in _PARTICLES and len(first) > _SHORTEST_PART and _rarity(first) <= COMMON:
        return True  # built-in, add-on
    if whole < _UNLISTED or _is_derived(first + second):
        return False
    if first == "in" and _rarity(second) <= COMMON:  # in-house
        return closes
    if first in _CLOSED_PREFIXES:
        return closes and vocabulary.compounds_opened_by(first) > 0
    if first in _SHORT_PREFIXES:
        return closes and len(second) > _SHORTEST_PART
    if opens and closes:
        return not is_name or len(second) > _SHORTEST_PART or _rarity(second) <= COMMON
    if closes and len(second) >= _LONG_PART:
        return vocabulary.compounds_closed_by(second) > 0 or (second.endswith("ed") and _rarity(second) <= COMMON)
    return opens and len(first) > _SHORTEST_PART and vocabulary.compounds_opened_by(first) > 1


def _is_part(word: str, vocabulary: Vocabulary) -> bool:
    if len(word) < _SHORTEST_PART:
        return word in _PARTICLES
    return _rarity(word) <= (FAMILIAR if len(word) < _LONG_PART else _UNLISTED - 1) or vocabulary.stands_alone(word)


def _separates_vowels(first: str, second: str) -> bool:
    """Returns whether the hyphen separates a doubled vowel after a prefix, as in "re-enter" and "co-own"."""
    return first in ("re", "pre", "de", "co") and first[-1] == second[0] and len(second) >= _SHORTEST_PART


def _is_derived(word: str) -> bool:
    """Returns whether the word is the plural of a listed word. The list lacks the plurals of many rare words."""
    return word.endswith("s") and english.is_word(word[:-1])


def _rarity(word: str) -> int:
    return english.rarity(word) or _UNLISTED
