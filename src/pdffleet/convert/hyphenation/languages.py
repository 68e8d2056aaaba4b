"""Detects a text's language from its commonest words, and lists the hyphens that each language's grammar requires."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from pdffleet.convert import english

_LEAST_SHARE = 0.04  # of a text's words. Its language's markers are 10 to 25% of prose
_FEWEST_MARKERS = 3  # one or two may be a name, or a letter in a formula
_SAMPLE = 80  # distinct words
_ENGLISH_SHARE = 0.7  # of the words of a text with no markers. The list has about half of any other language's


class Language(NamedTuple):
    markers: str  # words that are common in this language and rare in the others
    conjunctions: str = ""  # words that may follow half a compound, as in "pre- and post-war"
    hyphenated: str = "(?!)"  # a pattern for "first-second"
    closes_compounds: bool = False  # it writes compounds as one word, so two known halves do not imply a hyphen

    def asks_for_hyphen(self, first: str, second: str) -> bool:
        return bool(re.fullmatch(self.hyphenated, f"{first}-{second}"))


ENGLISH = Language("the of and to that with for this are from by be it which", "and or")
UNKNOWN = Language("", "og och eller", closes_compounds=True)
_OTHERS = (
    Language(  # German
        "der die und das ist nicht mit von den zu ein eine für auf sich im werden",
        "und oder bzw sowie bis als",
        closes_compounds=True,
    ),
    Language(  # Dutch
        "het een van en dat niet voor zijn op te wordt met",
        "en of",
        r"(niet|oud)-\w{4,}|\w*(a-[aeiu]|e-[eiu]|o-[eiou])\w{3,}",
        closes_compounds=True,
    ),
    Language(  # French
        "le les des et est une du dans pour qui pas sur au il à",
        "et ou",
        r"\w+-(t|là|mêmes?|être|à|vous|nous|moi|toi|dessus|dessous|delà)"
        r"|\w+[td]-(ils?|elles?|on)|\w{2,}ez-(les?|la|lui|en|y)|(celui|celles?|ceux|fois)-ci|est-ce|à-(dire|vis)"
        r"|(demi|semi|quasi|non|vice|sous|après|arrière|nord|sud|avant)-(?!cri|tra[ciy]|chalan|obstant|tage|ment$)\w{4,}"
        r"|ci-(après|contre|joint\w*)|grands?-(pères?|mères?|parents)"
        r"|(dix|vingt|trente|quarante|cinquante|soixante|quatre)-(et|deux|trois|quatre|cinq|six|sept|huit|neuf|dix|vingts?)",
    ),
    Language("el los las y del que por una con es para se", "y o u e"),  # Spanish
    Language("il di che per della è sono non gli una con del", "e o"),  # Italian
    Language(  # Portuguese
        "o os do da em não um uma que para com é ao dos",
        "e ou",
        r"\w+[áêô]-l[oa]s?|\w{2,}(ar|er|ir|am|em|ou|ndo)-(se|lhes?)|(não|pós|pré|recém|vice)-\w{4,}|\w+a-feiras?",
    ),
    Language(  # Russian
        "и в не на что с как это по для к он",
        "и или",
        r"\w+-(либо|нибудь)|(как\w*|кто|ког[од]а?|кому?|кем|чего|ч[её]му?|где|куда|почему|чь\w+)-то|что-то|вс[её]-таки"
        r"|ко[ей]-(как\w*|кто|что|где|куда)|из-(за|под)|во-(первых|вторых)"
        r"|по-((русс|английс|французс|немец)ки|(мо|тво|сво|наш|ваш|прежн|настоящ)ему|(нов|друг|разн|видим)ому)"
        r"|(северо|юго|вице|веб|онлайн|интернет|бизнес)-\w{4,}",
    ),
)


def language_of(counts: Counter[str]) -> Language:
    def markers_in_text(language: Language) -> int:
        return sum([counts[word] for word in language.markers.split()])

    likeliest = max((ENGLISH, *_OTHERS), key=markers_in_text)
    is_marked = markers_in_text(likeliest) > _LEAST_SHARE * counts.total()
    if is_marked and markers_in_text(likeliest) >= _FEWEST_MARKERS:
        return likeliest
    sample = list(itertools.islice(counts, _SAMPLE))  # of a table, a title or a list of references
    if sum(map(english.is_word, sample)) >= _ENGLISH_SHARE * len(sample):
        return ENGLISH
    return likeliest if is_marked else UNKNOWN
