"""Holds Markdown against a document's truth. Each measure yields an Outcome for each thing: exactly right, or not."""

import difflib
import re
from typing import NamedTuple

from .maths import canonical
from .reading import MARK, Found, blocks_of, code_lines, squeezed, with_parents
from .truth import runs_of

SECTION_NUMBER = re.compile(r"^(Chapter \d+|\d+(\.\d+)*\.?|[IVX]+\.|[A-Z]\.)\s+")
ITEM_NUMBER = re.compile(r"^\(?(\d+|[a-z]|[ivx]+)[.)]\s+")
ENTRY_NUMBER = re.compile(r"^\[\d+\]\s+")
CAPTION_LABEL = r"(?i:(table|figure|fig\.) [\dIVX.]+[:.]? )"
FRONT_HEADING = re.compile(r"abstract\.?|chapter \d+")  # printed as headings by some classes, though no section
PAGE_NUMBER = re.compile(r"(Page )?\d{1,2}( of \d+)?")
WORDS_BEFORE_MARK = 4  # enough to tell one place from every other


class Outcome(NamedTuple):
    right: bool
    expected: str
    got: str | None = None  # None stands for the blocks that are most like the expected


def unstyled(text):
    return squeezed("".join(part for kind, part in runs_of(text) if kind not in ("note", "maths")))


def heading_key(text):
    """Returns a heading without its number and its case, which vary between document classes."""
    return SECTION_NUMBER.sub("", squeezed(text)).casefold()


def of_kind(found, *kinds):
    return [block for block in found if block.kind in kinds]


def code(document, found):
    fenced = [code_lines(block.text) for block in of_kind(found, "code")]
    for block in document.of_kind("code"):
        yield Outcome(code_lines(block.text) in fenced, block.text)


def tables(document, found):
    written = [block.rows for block in of_kind(found, "table") if block.has_header]
    for block in document.of_kind("table"):
        yield Outcome(block.rows in written, shown(Found("table", rows=block.rows)))


def footnotes(document, found):
    notes = of_kind(found, "note")
    tied = []  # (all that stands before a mark, the texts under its label)
    for block in of_kind(found, "paragraph", "item"):
        for mark in MARK.finditer(block.text):
            tied.append((MARK.sub("", block.text[: mark.start()]), [n.text for n in notes if n.label == mark[1]]))
    for block in document.of_kind("paragraph"):
        for mark in re.finditer(r"\[\^(\d+)\]", block.text):
            words = " ".join(unstyled(block.text[: mark.start()]).split()[-WORDS_BEFORE_MARK:])
            text = document.notes[mark[1]]
            right = any(before.endswith(words) and texts == [text] for before, texts in tied)
            yield Outcome(right, f"{words}{mark[0]}\n{text}")


def items(document, found):
    written = {(block.depth, ITEM_NUMBER.sub("", block.text)) for block in of_kind(found, "item")}
    for block in document.of_kind("list"):
        for depth, text in block.items:
            yield Outcome((depth, text) in written, f"(depth {depth}) {text}")


def true_headings(document):
    headings = [Found("heading", block.text, block.level) for block in document.of_kind("heading")]
    return headings + [Found("heading", "References", 1) for _ in document.of_kind("references")]


def headings(document, found):
    """Scores the headings. A section may stand under the title or beside it."""
    written = [block for block in of_kind(found, "heading") if not re.fullmatch(r"Chapter \d+", block.text)]
    parents = {}
    for heading, path in with_parents(written):
        parent = heading_key(path[-1].text) if path else ""
        parents[heading_key(heading.text)] = "" if parent == heading_key(document.title) else parent
    for heading, path in with_parents(true_headings(document)):
        parent, got = heading_key(path[-1].text) if path else "", parents.get(heading_key(heading.text))
        yield Outcome(got == parent, f"{heading.text} (under {parent!r})", None if got is None else f"under {got!r}")


def headings_true(document, found):
    """Scores each heading that was written, so false ones count."""
    known = {heading_key(heading.text) for heading in true_headings(document)} | {heading_key(document.title)}
    for block in of_kind(found, "heading"):
        if not FRONT_HEADING.fullmatch(block.text.casefold()):
            yield Outcome(heading_key(block.text) in known, "no heading", shown(block))


def titles(document, found):
    written = [heading_key(block.text) for block in of_kind(found, "heading")]
    yield Outcome(heading_key(document.title) in written, document.title)


def paragraphs(document, found):
    """Scores the paragraphs.

    A mark that is not tied to its note may stay as a number: that is the fault of `footnotes`.
    """
    written = [MARK.sub("", block.text) for block in of_kind(found, "paragraph") if block.depth == 0]
    for block in document.of_kind("paragraph"):
        parts = re.split(r"\[\^\d+\]", block.text)
        pattern = re.compile(r"(?: ?\d+)? ?".join(re.escape(unstyled(part)) for part in parts))
        yield Outcome(any(map(pattern.fullmatch, written)), block.text)


def formula_outcomes(expected, written):
    forms = {canonical(block.text): block.text for block in written}
    for latex in expected:
        nearest = difflib.get_close_matches(canonical(latex), forms, 1, 0.3)
        yield Outcome(canonical(latex) in forms, latex, forms[nearest[0]].strip() if nearest else "")


def inline(document, found):
    expected = [
        part for block in document.of_kind("paragraph") for kind, part in runs_of(block.text) if kind == "maths"
    ]
    return formula_outcomes(expected, of_kind(found, "inline_formula"))


def simple(document, found):
    expected = [block.text for block in document.of_kind("formula") if block.is_simple]
    return formula_outcomes(expected, of_kind(found, "formula"))


def displayed(document, found):
    expected = [block.text for block in document.of_kind("formula") if not block.is_simple]
    return formula_outcomes(expected, of_kind(found, "formula"))


def references(document, found):
    written = {ENTRY_NUMBER.sub("", block.text) for block in of_kind(found, "paragraph", "item")}
    for block in document.of_kind("references"):
        for entry in block.items:
            yield Outcome(unstyled(entry) in written, entry)


def captions(document, found):
    """Scores the captions. IEEEtran sets a table's caption in capitals."""
    written = {re.sub(f"^{CAPTION_LABEL}", "", block.text).casefold() for block in of_kind(found, "paragraph")}
    for block in document.of_kind("table") + document.of_kind("figure"):
        if block.text:
            yield Outcome(block.text.casefold() in written, block.text)


def running(document, found):
    """Scores two things in each document: that all its running heads are gone, and all its page numbers."""
    heads = [block for block in found if document.running_head in block.text]
    yield Outcome(not heads, "no running head", "\n".join(shown(block)[:200] for block in heads))
    numbers = [block for block in found if PAGE_NUMBER.fullmatch(block.text.strip())]
    yield Outcome(not numbers, "no page number", "\n".join(map(shown, numbers)))


MEASURES = {
    measure.__name__: measure
    for measure in (
        code,
        tables,
        footnotes,
        items,
        headings,
        headings_true,
        titles,
        paragraphs,
        references,
        captions,
        running,
        inline,
        simple,
        displayed,
    )
}


def score(document, markdown):
    found = blocks_of(markdown)
    return {name: list(measure(document, found)) for name, measure in MEASURES.items()}


def shown(block):
    if block.kind == "table":
        return "\n".join(f"| {' | '.join(row)} |" for row in block.rows)
    return MARK.sub(r"[^\1]", block.text).rstrip()


def explained(outcome, markdown):
    """Returns the expected against what was written, for a person to read."""
    if outcome.got is not None:
        return f"expected: {outcome.expected}\n     got: {outcome.got}"

    def triples(text):
        words = re.findall(r"\w+", text.casefold())
        return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}

    found, wanted = blocks_of(markdown), triples(outcome.expected)
    shared = [len(wanted & triples(block.text)) for block in found]
    alike = [block for block, count in zip(found, shared, strict=True) if count > max(shared) / 3]
    if not alike:
        name = outcome.expected.split(" (under")[0].casefold()
        alike = [block for block in found if name in block.text.casefold()][:2]
    got = "\n".join(f"<{block.kind}, depth {block.depth}>\n{shown(block)}" for block in alike[:6])
    if outcome.expected.count("\n") < 2:
        return f"expected: {outcome.expected}\n     got: {got}"
    return "\n".join(
        difflib.unified_diff(outcome.expected.split("\n"), got.split("\n"), "expected", "got", n=1, lineterm="")
    )
