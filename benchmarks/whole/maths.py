"""Writes seeded formulas in LaTeX, and reduces LaTeX to a form in which two spellings of a formula are equal.

A formula is right if it has the same symbols in the same structure. LibreOffice gets no `lim`, accents, alphabets,
cases or aligned lines, because it misprints them.
"""

import html
import re
import unicodedata

from latex2mathml.converter import convert_to_element

LETTERS = "abcfghkmnpqrstuvwxyzABCFGKMNPRSTX"
GREEK = [f"\\{name} " for name in "alpha beta gamma delta theta lambda mu pi rho sigma tau omega Delta Omega".split()]
OPERATORS = ["+", "+", "-", "-", r"\cdot ", r"\times ", r"\pm "]
RELATIONS = ["=", "=", "=", "<", r"\leq ", r"\geq ", r"\neq ", r"\approx ", r"\in ", r"\to "]
SIMPLE = ("power", "index", "both", "call", "function", "fraction", "root", "letter", "letter")
HARDER = ("sum", "integral", "limit", "accent", "alphabet", "brackets", "nth_root", "fraction")

ALIKE = str.maketrans("−·∙∣∆̂̄¯―‾̃̇⃗ˆ˜", "-⋅⋅|Δ^____~˙→^~")
MARKS = {"msub": "_", "munder": "_", "msup": "^", "mover": "^", "msubsup": "_^", "munderover": "_^"}


class Formulas:
    def __init__(self, rng, producer):
        """Chooses the kinds of formula.

        LibreOffice misprints limits, cases, aligned lines, alphabets and some accents, so it gets none.
        """
        self.rng, self.is_libreoffice = rng, producer in ("docx", "odt")
        self.harder = tuple(
            kind for kind in HARDER if not (self.is_libreoffice and kind in ("limit", "alphabet", "accent"))
        )

    def inline(self):
        return self.equation(SIMPLE + self.harder[:-3], 1)

    def simple(self):
        """Returns a line of scripts, fractions and roots."""
        return self.equation(SIMPLE, 2)

    def hard(self):
        kinds, lines = SIMPLE + self.harder * 2, [] if self.is_libreoffice else [self.cases, self.aligned]
        return self.rng.choice([self.matrix, *lines, *[lambda: self.equation(kinds, 3)] * 5])()

    def equation(self, kinds, most):
        return self.term(kinds[:4]) + self.rng.choice(RELATIONS) + self.sum(kinds, most)

    def matrix(self):
        name, width = self.rng.choice(["pmatrix", "bmatrix"]), self.rng.randint(2, 3)
        rows = [" & ".join(self.term(SIMPLE[:2]) for _ in range(width)) for _ in range(self.rng.randint(2, 3))]
        return f"{self.letter()}={environment(name, rows)}"

    def cases(self):
        rows = [rf"{self.sum(SIMPLE, 2)} & \text{{if }} {self.letter()}>{count}" for count in range(2)]
        return f"{self.term(['call'])}={environment('cases', rows)}"

    def aligned(self):
        return environment("aligned", [f"{left} &= {self.sum(SIMPLE, 2)}" for left in (self.term(["call"]), "")])

    def sum(self, kinds, most):
        terms = [self.term(kinds) for _ in range(self.rng.randint(1, most))]
        return "".join(term + self.rng.choice(OPERATORS) for term in terms[:-1]) + terms[-1]

    def letter(self):
        return self.rng.choice(GREEK if self.rng.random() < 0.25 else LETTERS)

    def term(self, kinds):
        rng, kind = self.rng, self.rng.choice(kinds)
        letter, script = self.letter(), rng.choice(["2", "3", "n", "k", "i", "n+1", "-1", "ij"])
        inner = self.sum(("power", "index", "letter", "letter"), 2) if kind in (*SIMPLE[4:7], *HARDER) else ""
        match kind:
            case "power" | "index":
                return f"{letter}{'^' if kind == 'power' else '_'}{{{script}}}"
            case "both":
                return f"{letter}_{{{script}}}^{{2}}"
            case "call":
                return f"{rng.choice('fghFP')}({letter})"
            case "function":
                return rf"\{rng.choice(['sin', 'cos', 'log', 'exp'])}({inner})"
            case "fraction":
                return rf"\frac{{{inner}}}{{{self.sum(('root', 'power', 'letter', 'letter'), 2)}}}"
            case "root" | "nth_root":
                return rf"\sqrt{'[3]' * (kind == 'nth_root')}{{{inner}}}"
            case "sum":
                return rf"\{rng.choice(['sum', 'sum', 'prod'])}_{{i=1}}^{{n}} {inner}"
            case "integral":
                return rf"\int_{{0}}^{{{rng.choice(['1', 'T', 'b'])}}} {inner} dx"
            case "limit":
                return rf"\lim_{{n\to\infty}} {inner}"
            case "accent":
                return rf"\{rng.choice(['hat', 'bar', 'tilde', 'dot', 'vec'])}{{{rng.choice('axyuv')}}}"
            case "alphabet":
                return rf"\{rng.choice(['mathbb', 'mathcal', 'boldsymbol'])}{{{rng.choice('CNRZ')}}}"
            case "brackets":
                return rf"\left({inner}+{self.term(['fraction'])}\right)^{{2}}"
        return rng.choice(["", "", "2", "4"]) + letter


def environment(name, rows):
    return rf"\begin{{{name}}}" + r" \\ ".join(rows) + rf"\end{{{name}}}"


def canonical(latex):
    """Normalises LaTeX for comparison.

    Keeps symbols, alphabets, accents, extents and cells. Drops spaces, slant, the size of brackets and numbers.
    """
    latex = re.sub(r"\\tag\*?\{.*?\}|\\(no)?limits|\\q?quad", " ", latex).replace(r"\cr ", r"\\ ")
    if re.search(r"\\begin\{(aligned|gathered)", latex):
        latex = re.sub(r"\\(begin|end)\{(aligned|gathered)\}|&|\\\\", " ", latex)
    return re.sub(r"[\s\u2061]", "", linear(convert_to_element(latex))).translate(ALIKE)


def linear(node):
    parts = [linear(child) for child in node]
    if node.tag in MARKS:
        return parts[0] + "".join(f"{mark}{{{part}}}" for mark, part in zip(MARKS[node.tag], parts[1:], strict=False))
    if node.tag in ("mfrac", "msqrt", "mroot", "mtr", "mtd"):
        return f"{node.tag}{{{'}{'.join(parts)}}}"
    text = html.unescape(node.text or "")
    return "".join([unslanted(letter) for letter in text] + parts)


def unslanted(letter):
    return unicodedata.normalize("NFKC", letter) if "MATHEMATICAL ITALIC" in unicodedata.name(letter, "") else letter
