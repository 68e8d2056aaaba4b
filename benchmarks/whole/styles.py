"""The styles in which documents are printed. Tune on TUNE alone: TEST is kept back for reported figures."""

import random
from dataclasses import dataclass, fields, replace


class OneOf(tuple):
    """A trait that each seed draws anew."""

    def __new__(cls, *choices):
        return super().__new__(cls, choices)


EITHER = OneOf(False, True)


@dataclass(frozen=True)
class Style:
    name: str
    producer: str  # pdflatex, xelatex, typst, chromium, docx, odt or pptx
    font: str  # a family, or for pdflatex the packages that set one
    code_font: str  # a family, or for pdflatex its short name
    tex_class: str = ""
    columns: int = 1
    tagged: bool = False
    bookmarks: bool = False
    levels: int = 3  # of headings. Fewer where a class runs the deeper ones into their paragraph
    numbered: bool = EITHER  # whether headings are
    footnotes: bool = True
    slides: bool = False
    chapters: bool = False
    maths: bool = False  # the document is one of formulas
    maths_font: str = OneOf("Latin Modern Math", "TeX Gyre Termes Math", "TeX Gyre Pagella Math", "STIX Math")
    heading_font: str = ""  # the text's, if empty
    heading_scales: tuple = OneOf((1.6, 1.3, 1.1), (1.4, 1.2, 1.0), (1.45, 1.18, 1.09), (1.8, 1.4, 1.15))
    heading_colour: str = OneOf("000000", "000000", "1F3864", "2E74B5")
    size: int = OneOf(10, 11)  # points
    margin: float = OneOf(2.0, 2.3, 2.6)  # centimetres
    paper: str = OneOf("a4", "letter")
    justified: bool = EITHER
    indented: bool = EITHER  # whether paragraphs are parted by an indent, not by space
    code_look: str = OneOf("plain", "boxed", "shaded")
    code_numbers: bool = OneOf(False, False, True)
    highlighted: bool = EITHER
    listings: str = ""  # the `columns` of LaTeX's listings; verbatim if empty
    table_look: str = OneOf("grid", "booktabs", "unruled", "shaded")
    bold_header: bool = OneOf(True, True, False)
    repeated_header: bool = EITHER
    number_in_head: bool = EITHER  # where the page's number is

    def drawn(self, seed):
        """Returns this style with each open trait chosen. Consecutive seeds go through all of a trait's choices."""
        chosen = {}
        for trait in fields(self):
            if isinstance(choices := getattr(self, trait.name), OneOf):
                turn, index = divmod(seed, len(choices))
                chosen[trait.name] = random.Random(f"{self.name} {trait.name} {turn}").sample(choices, len(choices))[
                    index
                ]
        return replace(self, **chosen)

    @property
    def page(self):
        """Returns the paper's width and height in centimetres."""
        return (21.0, 29.7) if self.paper == "a4" else (21.59, 27.94)

    @property
    def code_size(self):
        return 8 if self.columns > 1 else self.size - 1


TWO = {"columns": 2, "size": OneOf(9, 10), "margin": OneOf(1.7, 2.0)}
TEX_TWO = TWO | {"size": 10}
SLIDES = {"slides": True, "footnotes": False, "numbered": False, "code_numbers": False}
WEB = {"footnotes": False}  # Chromium cannot put a note at the foot of a page
ALIKE = {"numbered": True, "heading_scales": OneOf((1.2, 1.0, 1.0), (1.1, 1.1, 1.1))}  # only numbers tell the levels
MARKED = {"tagged": True, "bookmarks": True}

SERIF = OneOf("Liberation Serif", "Caladea", "TeX Gyre Pagella")
SANS = OneOf("Carlito", "Liberation Sans")
MONO = OneOf("Source Code Pro", "Fira Code", "Liberation Mono", "Inconsolata")
TUNE = [
    Style("article", "pdflatex", OneOf("", "lmodern", "mathpazo"), "cmtt", "article", bookmarks=EITHER),
    Style("bitmap", "pdflatex", "bitmap", "cmtt", "article", listings=OneOf("", "fixed")),
    Style("ieee", "pdflatex", "", "pcr", "IEEEtran", levels=2, numbered=True, listings="fixed", **TEX_TWO),
    Style(
        "report", "xelatex", SERIF, MONO, "report", chapters=True, bookmarks=True, listings=OneOf("", "fullflexible")
    ),
    Style("beamer", "pdflatex", "lmodern", "lmtt", "beamer", **SLIDES),
    Style("typst-paper", "typst", SERIF, MONO, **TWO),
    Style("typst-manual", "typst", SANS, MONO, **MARKED, **ALIKE),
    Style("web-tagged", "chromium", SANS, MONO, tagged=True, bookmarks=EITHER, **WEB),
    Style("web-plain", "chromium", SERIF, MONO, heading_font=SANS, **WEB),
    Style("word", "docx", SANS, MONO),
    Style("word-columns", "docx", SERIF, MONO, **MARKED, **TWO),
    Style("writer", "odt", SERIF, MONO, heading_font=SANS, **ALIKE),
    Style("impress", "pptx", SANS, MONO, tagged=EITHER, **SLIDES),
]

OTHER_SERIF = OneOf("Linux Libertine O", "TeX Gyre Schola", "TeX Gyre Termes")
OTHER_SANS = OneOf("Open Sans", "TeX Gyre Heros")
OTHER_MONO = OneOf("JetBrains Mono", "Hack", "Source Code Pro", "DejaVu Sans Mono", "TeX Gyre Cursor")
TEST = [
    Style("koma", "pdflatex", OneOf("charter", "bitmap"), "cmtt", "scrartcl", listings=OneOf("", "fixed")),
    Style("ams", "pdflatex", "", "cmtt", "amsart", levels=1, bookmarks=EITHER),
    Style(
        "elsevier", "pdflatex", "mathptmx", "pcr", "elsarticle", numbered=True, listings=OneOf("", "fixed"), **TEX_TWO
    ),
    Style(
        "xetex-article", "xelatex", OTHER_SERIF, OTHER_MONO, "article", bookmarks=EITHER, listings=OneOf("", "fixed")
    ),
    Style("xetex-beamer", "xelatex", OTHER_SANS, OTHER_MONO, "beamer", **SLIDES),
    Style("typst-report", "typst", OTHER_SERIF, OTHER_MONO, heading_font=OTHER_SANS, bookmarks=EITHER),
    Style("typst-columns", "typst", OTHER_SERIF, OTHER_MONO, **MARKED, **TWO),
    Style("web-columns", "chromium", OTHER_SERIF, OTHER_MONO, tagged=EITHER, **WEB, **TWO),
    Style("web-manual", "chromium", OTHER_SANS, OTHER_MONO, **WEB, **ALIKE),
    Style("word-tagged", "docx", OTHER_SERIF, OTHER_MONO, heading_font=OTHER_SANS, **MARKED),
    Style("word-plain", "docx", OTHER_SANS, OTHER_MONO, **ALIKE),
    Style("writer-columns", "odt", OTHER_SERIF, OTHER_MONO, tagged=EITHER, bookmarks=EITHER, **TWO),
    Style("impress-other", "pptx", OTHER_SANS, OTHER_MONO, tagged=EITHER, **SLIDES),
]
HALVES = {"tune": TUNE, "test": TEST}
