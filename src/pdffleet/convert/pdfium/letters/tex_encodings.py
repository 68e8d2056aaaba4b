"""The encodings of TeX's maths fonts, for a PDF that has lost their glyph names."""

import functools
import re
import string

from pdffleet.convert.pdfium.text.accents import GONE

_CAPITALS, _SMALL = string.ascii_uppercase, string.ascii_lowercase
_ITALICS = f"ΓΔΘΛΞΠΣΥΦΨΩαβγδϵζηθικλμνξπρστυϕχψωεϑϖϱςφ↼↽⇀⇁↪↩▷◁0123456789.,</>⋆∂{_CAPITALS}♭♮♯⌣⌢ℓ{_SMALL}ıȷ℘\u20d7⁀"
_SIGNS = (
    "−·×∗÷⋄±∓⊕⊖⊗⊘⊙◯∘•≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝′∞∈∋△▽\u0338↦∀∃¬∅ℜℑ⊤⊥"
    f"ℵ{_CAPITALS}∪∩⊎∧∨⊢⊣⌊⌋⌈⌉{{}}⟨⟩|∥↕⇕\\≀√⨿∇∫⊔⊓⊑⊒§†‡¶♣♢♡♠"
)
_LARGE_SIGNS = (
    "()[]⌊⌋⌈⌉{}⟨⟩|∥/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\()[]⌊⌋⌈⌉{}⟨⟩/\\/\\⎛⎞⎡⎤⎣⎦⎢⎥⎧⎫⎩⎭⎨⎬⎪⏐"
    f"⎝⎠⎜⎟⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫⋃⋂⨄⋀⋁∐∐ˆˆˆ˜˜˜[]⌊⌋⌈⌉{{}}√√√√√{GONE * 2}∥↑↓{GONE * 4}⇑⇓"
)
_AMS_A = (
    "⊡⊞⊠□■▪◊⧫↻↺⇌⇋⊟⊩⊪⊨↠↞⇇⇉⇈⇊↾⇂↿⇃↣↢⇆⇄↰↱⇝↭↫↬≗≿≳⪆⊸∴∵≑≜≾≲⪅⪕⪖⋞⋟≼≦⩽≶‵−≓≒≽≧⩾≷"
    "⊏⊐⊳⊲⊵⊴★≬▼▶◀→←△▲▽≖⋚⋛⪋⪌¥⇛⇚✓⊻⊼⩞∠∡∢∝⌣⌢⋐⋑⋓⋒⋏⋎⋋⋌⫅⫆≏≎⋘⋙⌜⌝®Ⓢ⋔∔∽⋍⌞⌟✠∁⊺⊚⊛⊝"
)
_AMS_B = (
    "≨≩≰≱≮≯⊀⊁≨≩≰≱⪇⪈⋠⋡⋨⋩⋦⋧≰≱⪵⪶⪹⪺⪉⪊≁≇/\\⊊⊋⊈⊉⫋⫌⫋⫌⊊⊋⊈⊉∦∤∤∦⊬⊮⊭⊯⋭⋬⋪⋫↚↛⇍⇏⇎↮⋇∅∄"
    f"{_CAPITALS}ˆˆ˜˜ Ⅎ⅁    ℧ð≂ℶℷℸ⋖⋗⋉⋊∣∥∖∼≈≊⪸⪷↶↷ϝϰkℏℏ϶"
)
_ENCODINGS = (
    (re.compile(r"(?i)cmmi|LMMathItalic|[tp]xb?mi$|mtmi"), _ITALICS),
    (re.compile(r"(?i)cmb?sy|LMMathSymbols|[tp]xb?sy$"), _SIGNS),
    (re.compile(r"(?i)cmex|LMMathExtension|[tp]xex$|mtex"), _LARGE_SIGNS),
    (re.compile(r"(?i)msam"), _AMS_A),
    (re.compile(r"(?i)msbm"), _AMS_B),
)


@functools.lru_cache(1024)
def encoding_of(font_name: str) -> dict[str, str]:
    """Returns a TeX maths font's text for each code, keyed by PDFium's character, or {} for any other font."""
    signs = next((signs for pattern, signs in _ENCODINGS if pattern.match(font_name)), "")
    return {chr(code): sign for code, sign in enumerate(signs) if sign != " "}
