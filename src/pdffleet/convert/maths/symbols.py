"""The symbols that a formula may hold, with their LaTeX. Nothing else is ever written as a command."""

import functools
import re
import unicodedata

from pdffleet.model.content.formula import Alphabet, Leaf, Node

# Each symbol is followed by its command, or by nothing where it stands for itself. KaTeX and GitHub know them all.
_TABLE: dict[Leaf, str] = {
    "letter": """αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa ϰvarkappa
        λlambda μmu νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega
        ϝdigamma ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ℓell ℏhbar ℘wp ıimath ȷjmath
        ℵaleph ℶbeth ℷgimel ℸdaleth ðeth""",
    "sign": """∞infty ∂partial ∇nabla ∅emptyset ∀forall ∃exists ∄nexists ¬neg ⊤top ⊥bot ∠angle ∡measuredangle △triangle
        ▽triangledown □square ■blacksquare ◊lozenge ◇Diamond ♭flat ♮natural ♯sharp ♣clubsuit ♢diamondsuit ♡heartsuit
        ♠spadesuit ′prime …ldots ⋯cdots ⋮vdots ⋱ddots √surd ∁complement ℧mho ✓checkmark ★bigstar ▲blacktriangle
        ▼blacktriangledown ▪blacksquare |vert ‖Vert \\backslash / ! ? @ %% ## && __ †dagger ‡ddagger §S
        ⧫blacklozenge ∢sphericalangle ‵backprime ℲFinv ⅁Game""",
    "binary": """+ − ±pm ∓mp ×times ÷div ⋅cdot ∗ast ⋆star ∘circ •bullet ∩cap ∪cup ⊎uplus ⊓sqcap ⊔sqcup ∧wedge ∨vee
        ∖setminus ≀wr ⋄diamond ⊕oplus ⊖ominus ⊗otimes ⊘oslash ⊙odot ◯bigcirc ⨿amalg ◁triangleleft ▷triangleright
        ⊞boxplus ⊟boxminus ⊠boxtimes ⊡boxdot ⋉ltimes ⋊rtimes ⊛circledast ⊚circledcirc ∔dotplus ⊺intercal ⊻veebar
        ⊼barwedge ⋒Cap ⋓Cup ⋏curlywedge ⋎curlyvee ⋋leftthreetimes ⋌rightthreetimes ⊝circleddash ⩞doublebarwedge
        ⋇divideontimes""",
    "relation": """= < > : ≠neq ≤leq ≥geq ⩽leqslant ⩾geqslant ≦leqq ≧geqq ≪ll ≫gg ⋘lll ⋙ggg ≈approx ∼sim ≃simeq ≅cong
        ≡equiv ≍asymp ≐doteq ≜triangleq ∝propto ≺prec ≻succ ⪯preceq ⪰succeq ≼preccurlyeq ≽succcurlyeq ≲lesssim ≳gtrsim
        ⪅lessapprox ⪆gtrapprox ≶lessgtr ≷gtrless ≊approxeq ∽backsim ≂eqsim ≾precsim ≿succsim ⋖lessdot ⋗gtrdot ∈in
        ∉notin ∋ni ⊂subset ⊃supset ⊆subseteq ⊇supseteq ⊊subsetneq ⊋supsetneq ⊈nsubseteq ⊉nsupseteq ⋐Subset ⋑Supset
        ⫅subseteqq ⫆supseteqq ⊏sqsubset ⊐sqsupset ⊑sqsubseteq ⊒sqsupseteq ⊢vdash ⊣dashv ⊨models ⊩Vdash ⊬nvdash ⊭nvDash
        ⟂perp ∣mid ∤nmid ∥parallel ∦nparallel ⋈bowtie ⌣smile ⌢frown ⊲lhd ⊳rhd ⊴unlhd ⊵unrhd ≮nless ≯ngtr ≰nleq ≱ngeq
        ≁nsim ≇ncong ∴therefore ∵because ⋔pitchfork ≬between ≒fallingdotseq ≓risingdotseq →to ←leftarrow
        ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ⟶longrightarrow ⟵longleftarrow ⟷longleftrightarrow
        ⟹Longrightarrow ⟸Longleftarrow ⟺Longleftrightarrow ↦mapsto ⟼longmapsto ↪hookrightarrow ↩hookleftarrow ↑uparrow
        ↓downarrow ↕updownarrow ⇑Uparrow ⇓Downarrow ⇕Updownarrow ↗nearrow ↘searrow ↙swarrow ↖nwarrow ⇀rightharpoonup
        ⇁rightharpoondown ↼leftharpoonup ↽leftharpoondown ⇌rightleftharpoons ⇋leftrightharpoons ⇄rightleftarrows
        ⇆leftrightarrows ⇉rightrightarrows ⇇leftleftarrows ↠twoheadrightarrow ↞twoheadleftarrow ↣rightarrowtail
        ⇝rightsquigarrow ↾upharpoonright ↛nrightarrow ↚nleftarrow ⇏nRightarrow ⇍nLeftarrow ⇎nLeftrightarrow ⊸multimap
        ↺circlearrowleft ↻circlearrowright ↶curvearrowleft ↷curvearrowright ⇈upuparrows ⇊downdownarrows
        ⇂downharpoonright ↿upharpoonleft ⇃downharpoonleft ↢leftarrowtail ↰Lsh ↱Rsh ↭leftrightsquigarrow ↫looparrowleft
        ↬looparrowright ⇛Rrightarrow ⇚Lleftarrow ⊪Vvdash ⊯nVDash ≗circeq ≑doteqdot ≖eqcirc ≏bumpeq ≎Bumpeq ⋍backsimeq
        ⪕eqslantless ⪖eqslantgtr ⋞curlyeqprec ⋟curlyeqsucc ⋚lesseqgtr ⋛gtreqless ⪋lesseqqgtr ⪌gtreqqless ≨lneqq ≩gneqq
        ⪇lneq ⪈gneq ⋦lnsim ⋧gnsim ⪉lnapprox ⪊gnapprox ⋨precnsim ⋩succnsim ⪵precneqq ⪶succneqq ⪷precapprox ⪸succapprox
        ⪹precnapprox ⪺succnapprox ⫋subsetneqq ⫌supsetneqq ϶backepsilon""",
    "large": """∑sum ∏prod ∐coprod ∫int ∬iint ∭iiint ∮oint ⋃bigcup ⋂bigcap ⋁bigvee ⋀bigwedge ⨁bigoplus ⨂bigotimes
        ⨀bigodot ⨄biguplus ⨆bigsqcup""",
    "open": "( [ {lbrace ⟨langle ⌊lfloor ⌈lceil ⌜ulcorner",
    "close": ") ] }rbrace ⟩rangle ⌋rfloor ⌉rceil ⌝urcorner",
    "punctuation": ", ; .",
}
KINDS = {entry[0]: kind for kind, entries in _TABLE.items() for entry in entries.split()}
COMMANDS = {
    entry[0]: f"\\{entry[1:]}" if entry[1:] else entry for entries in _TABLE.values() for entry in entries.split()
} | {"−": "-", "⟦": r"[\![", "⟧": r"]\!]", "≔": ":=", "≕": "=:", "°": r"{}^{\circ}"}
KINDS |= {"⟦": "sign", "⟧": "sign", "≔": "relation", "≕": "relation", "°": "sign"}

# The LaTeX commands for each accent: over one symbol, and over several.
ACCENTS = {
    "ˆ": ("hat", "widehat"),
    "˜": ("tilde", "widetilde"),
    "¯": ("bar", "overline"),
    "→": ("vec", "overrightarrow"),
    "←": ("overleftarrow",) * 2,
    "˙": ("dot",) * 2,
    "¨": ("ddot",) * 2,
    "ˇ": ("check",) * 2,
    "˘": ("breve",) * 2,
    "´": ("acute",) * 2,
    "`": ("grave",) * 2,
    "˚": ("mathring",) * 2,
    "‾": ("overline",) * 2,
    "_": ("underline",) * 2,
    "⏞": ("overbrace",) * 2,
    "⏟": ("underbrace",) * 2,
}
# The characters that are drawn as accents, each with the accent that it is.
ACCENT_GLYPHS = dict(
    zip(
        "\u0302\u0303\u0304\u0305‾\u20d7\u20d6\u0307\u0308\u030c\u0306\u0301\u0300\u030a^",
        "ˆ˜¯¯¯→←˙¨ˇ˘´`˚ˆ",
        strict=True,
    )
) | {each: each for each in "ˆ˜¯˙¨ˇ˘´`˚"}
STRUCK_OUT = "\u0338"
PLAIN_BARS = str.maketrans("∣∥", "|‖")  # only the space around a bar shows whether it is a relation
LONGEST_PRODUCT = 3  # letters: a longer word is no product of variables

# The functions that have LaTeX commands of their own. The first group takes limits.
LIMIT_FUNCTIONS = frozenset("lim liminf limsup max min sup inf det gcd Pr argmax argmin".split())
FUNCTIONS = LIMIT_FUNCTIONS | frozenset(
    "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth exp log ln lg arg deg dim hom ker mod".split()
)

INTEGRALS = frozenset("∫∬∭∮")
EQUATION_NUMBER = re.compile(
    r"\((?:[A-Z]{1,3}[-.−–]?)?\d{1,3}(?:[-.−–]\d{1,3}){0,3}\.?[a-z]?[′'’∗*]*\)|\((?:[∗*⋆†‡]{1,3}|[A-Z]{1,3}′?)\)"
)

_LOOK_ALIKES = str.maketrans(
    "-–‐·∙*◦∆µ\u2126\u2329\u232a\u3008\u3009∶⧵∕⁄~'’ϒ⌀◻☐⧸⎷ħΑΒΕΖΗΙΚΜΝΟΡΤΧοϴ",
    "−−−⋅⋅∗∘Δμ\u03a9⟨⟩⟨⟩:∖//∼′′Υ∅□□/√ℏABEZHIKMNOPTXoΘ",
)
_ALPHABET_IN_A_NAME: dict[str, Alphabet] = {
    "DOUBLE-STRUCK ITALIC": "",
    "DOUBLE-STRUCK": "double-struck",
    "SCRIPT": "script",
    "FRAKTUR": "fraktur",
    "BLACK-LETTER": "fraktur",
    "SANS-SERIF": "sans-serif",
    "MONOSPACE": "monospace",
    "BOLD ITALIC": "bold-italic",
    "BOLD": "bold",
}
_STYLED = re.compile("[\U0001d400-\U0001d7ffℂℊ-ℎℐ-ℒℕℙ-ℝℤℨℬℭℯ-ℱℳℴⅅ-ⅉ]")
is_styled = _STYLED.search


@functools.lru_cache(4096)
def leaf_of(character: str, alphabet: Alphabet = "") -> Node:
    """Returns the leaf for one symbol. `alphabet` is the font's, and applies unless the character has its own."""
    if is_styled(character):
        name = unicodedata.name(character[0], "")
        alphabet = next((each for part, each in _ALPHABET_IN_A_NAME.items() if part in name), "")
        character = chr(int(unicodedata.decomposition(character[0]).rpartition(" ")[2] or "fffd", 16))
    text = unicodedata.normalize("NFC", character.translate(_LOOK_ALIKES))
    if text.isascii() and text.isdigit():
        return Node("number", text, (), alphabet if alphabet in ("bold", "double-struck") else "")
    if text.isascii() and text.isalpha():
        return Node("letter", text, (), alphabet)
    if (kind := KINDS.get(text)) == "letter":
        return Node(kind, text, (), alphabet if alphabet.startswith("bold") else "")
    if kind:
        return Node(kind, text)
    parts = unicodedata.normalize("NFD", text)
    if parts[1:] == STRUCK_OUT and KINDS.get(parts[0]) == "relation":
        return Node("relation", parts)
    if len(parts) == 2 and parts[0].isascii() and parts[0].isalpha() and parts[1] in ACCENT_GLYPHS:
        return Node("over", ACCENT_GLYPHS[parts[1]], (leaf_of(parts[0], alphabet),))
    if text in ("″", "‴"):
        return Node("row", "", (leaf_of("′"),) * len(unicodedata.normalize("NFKD", text)))
    return Node("text" if is_fit_for_text(text) else "unknown", text)


def is_fit_for_text(text: str) -> bool:
    """Returns whether KaTeX can set the text as words: Latin, Cyrillic or East Asian letters, plain punctuation."""
    return _TEXT.fullmatch(text) is not None


_TEXT = re.compile(
    r"""[-A-Za-z0-9 .,;:!?()/+='"‘’“”–—À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĀ-ſЀ-ӿ\u3000-\u30ff\u4e00-\u9faf\uac00-\ud7af]+"""
)
