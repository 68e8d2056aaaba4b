"""Tells the language of a text, with Google's CLD3."""

_FEWEST_BYTES = 120  # of letters, in UTF-8: about two lines, or forty ideographs. Less often misleads
_MOST_BYTES = 3000  # that are weighed of each script
_LOWEST_PROBABILITY = 0.75
_PRESENT_TAGS = {"iw": "he"}  # CLD3 has an older one


def language_of(text: str, is_guess_enough: bool = False) -> str:
    """Returns a tag such as "de" for the language of most of the text, or "" where that cannot be told."""
    if not is_guess_enough and len("".join(filter(str.isalpha, text[:_MOST_BYTES])).encode()) < _FEWEST_BYTES:
        return ""
    import gcld3

    (found,) = gcld3.NNetLanguageIdentifier(0, _MOST_BYTES).FindTopNMostFreqLangs(text, 1)
    tag: str = found.language
    # Codes and tables of abbreviations pass for Chinese or Russian in Latin letters, which is "zh-Latn".
    is_known = (is_guess_enough or found.probability >= _LOWEST_PROBABILITY) and "-" not in tag and tag != "und"
    return _PRESENT_TAGS.get(tag, tag) if is_known else ""
