"""Classifies characters by script, and cleans up the text that PDFium returns."""

import re
import unicodedata

SOFT_HYPHEN = "\xad"
LOST = "\ufffd"  # placeholder for a glyph with no character, until `garbling.judge` has checked the page
UNNAMED = "\U0010fffd"  # like LOST, for a glyph known to carry text; it ends up as U+FFFD in the output
DOUBTED = "\U0010fffc"  # follows a letter that is probably wrong, until `garbling.judge` has checked the page
TICKED, UNTICKED = "☒", "☐"
COMPARISONS = str.maketrans("<>≤≥⩽⩾≪≫", "><≥≤⩾⩽≫≪")  # each to its mirror image
HYPHENS = ("-", "\u2010", SOFT_HYPHEN)
RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Chinese and Japanese put no space where a line wraps.
UNSPACED = re.compile("[\u2e80-\u2fdf\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff]")
# Thai, Lao, Burmese and Khmer put spaces only between phrases, and around foreign words and numbers.
SPACED_BY_PHRASE = re.compile("[\u0e01-\u0e4e\u0e81-\u0ece\u0edc-\u0edf\u1000-\u103f\u1780-\u17d3]")
# The scripts of South and Southeast Asia, whose letters and marks are drawn as clusters.
CLUSTERED = re.compile("[\u0900-\u109f\u1780-\u17ff]")
BEYOND_EUROPE = re.compile("[^\0-\u058f\u1d00-\u2e7f]")  # neither Latin, Greek, Cyrillic nor a symbol
PRIVATE = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]")  # private-use characters: only the font knows them

_UNWANTED = re.compile("[\0-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufdd0-\ufdef\ufeff\ufffe\uffff]")
# Ligatures, Arabic letter shapes, and the radicals that fonts give for the ideographs of the same shape.
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")
# Symbol and Wingdings glyphs that word processors use as bullets.
_PRIVATE_BULLETS = re.compile("[\uf06c\uf06e\uf071\uf075\uf076\uf0a7\uf0a8\uf0b7\uf0d8\uf0fc]")
# Adobe's private-use codes for the parts of tall brackets and signs, and Hancom's for the brackets around a title.
_KNOWN_PRIVATE = dict(enumerate("‾⏐⎯®©™⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪⎮⎞⎟⎠⎤⎥⎦⎫⎬⎭", 0xF8E5)) | {0xF0854: "『", 0xF0855: "』"}


def script_of(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def mostly_right_to_left(text: str) -> bool:
    if text.isascii() or not (count := len(RIGHT_TO_LEFT.findall(text))):
        return False
    return count * 3 > sum(map(str.isalpha, text))  # right-to-left text often quotes Latin; the reverse is rare


def is_caseless(character: str) -> bool:
    """Returns whether this is a letter, mark or comma of a script that has no capitals to show a sentence's start."""
    if character in "、，،":
        return True
    return character >= "\u0590" and unicodedata.category(character) in ("Lo", "Lm", "Mn", "Mc")  # from Hebrew on


def clean(text: str) -> str:
    """Returns the text in NFC, with ligatures expanded, known private signs mapped and control characters removed."""
    if text.isprintable() and (text.isascii() or (unicodedata.is_normalized("NFKC", text) and "☑" not in text)):
        return text
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")  # joins pairs, drops lone halves
    text = PRIVATE.sub(lambda found: found[0].translate(_KNOWN_PRIVATE), text)
    text = _PRESENTATION_FORMS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", _PRIVATE_BULLETS.sub("•", _UNWANTED.sub("", text))).replace("☑", TICKED)
