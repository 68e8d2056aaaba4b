"""Real text from Debian's packages, set in lines whose hyphens have a known meaning, and printed as PDFs."""

import html
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import pyphen

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
FORTUNES = Path("/usr/share/games/fortunes")
PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")
LANGUAGES = ["en-US", "de-DE", "fr-FR", "es-ES", "ru-RU", "it-IT", "pt-BR", "nl-NL", "nb-NO"]
QUOTATIONS = {"en-US": ".", "de-DE": "de", "es-ES": "es", "ru-RU": "ru"}

WORDS_A_DOCUMENT = 2500
MOST_DOCUMENTS = 24  # from each source in each language
FEWEST_WORDS = 25  # of a paragraph
LINE_WIDTH, LINES_A_PAGE = 48, 56


class Document(NamedTuple):
    language: str
    half: str
    paragraphs: list[str]


def documents():
    for language in LANGUAGES:
        sources = [handbook(language)]
        if language in QUOTATIONS:
            sources.append(quotations(FORTUNES / QUOTATIONS[language]))
        if language == "en-US":
            sources += [html_paragraphs(PYTHON_DOCS / part) for part in ("howto", "whatsnew")]
        for source in sources:
            found = list(in_documents(source))
            for index, paragraphs in enumerate(found[:: max(1, len(found) // MOST_DOCUMENTS)][:MOST_DOCUMENTS]):
                yield Document(language, "test" if index % 2 else "tune", paragraphs)


def handbook(language):
    """Returns the Debian handbook's text in one language, without the untranslated parts."""
    original = list(html_paragraphs(HANDBOOK / "en-US"))
    if language == "en-US":
        return original
    untranslated = set(original)
    return [each for each in html_paragraphs(HANDBOOK / language) if each not in untranslated and " the " not in each]


def html_paragraphs(folder):
    for path in sorted(folder.glob("*.html")):
        for found in re.finditer(r'(?s)<p>(.*?)</p>|<div class="para">(.*?)</div>', path.read_text(encoding="utf-8")):
            yield " ".join(html.unescape(re.sub(r"<[^>]*>", "", found[1] or found[2] or "")).split())


def quotations(folder):
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.suffix not in (".dat", ".u8"):
            for entry in path.read_text(encoding="utf-8", errors="replace").split("\n%\n"):
                if not re.search(r"\w-\n", entry):  # its own broken words have no known meaning
                    yield " ".join(re.split(r"\n\s+--", entry)[0].split())


def in_documents(paragraphs):
    document, words = [], 0
    for paragraph in paragraphs:
        if len(paragraph.split()) >= FEWEST_WORDS and paragraph.isprintable() and "\ufffd" not in paragraph:
            document.append(paragraph)
            words += len(paragraph.split())
            if words >= WORDS_A_DOCUMENT:
                yield document
                document, words = [], 0


def set_in_lines(document, hyphenate):
    """Breaks a text into lines.

    Each line, and what the text has in place of its last hyphen: "", "-" or "- ". None where it ends in none.
    """
    hyphenator = pyphen.Pyphen(lang=document.language.replace("-", "_")) if hyphenate else None
    for paragraph in document.paragraphs:
        line = ""
        for word in paragraph.split():
            if line and len(line + word) > LINE_WIDTH:
                fitting = [each for each in breaks_in(word, hyphenator) if len(line + each[0]) <= LINE_WIDTH]
                head, word, seam = max(fitting, key=lambda each: len(each[0]), default=("", word, None))
                yield (line + head).rstrip(), "- " if not head and re.search(r"[^\W\d]- $", line) else seam
                line = ""
            line += word + " "
        yield line.rstrip(), None
        yield "", None


def breaks_in(word, hyphenator):
    for found in re.finditer(r"(?<=[^\W\d_])-(?=[^\W\d_])", word):
        yield word[: found.end()], word[found.end() :], "-"
    if hyphenator and not re.search(r"[/@_]|\w\.\w", word):  # typesetters leave addresses and code alone
        for found in re.finditer(r"[^\W\d_]{5,}", word):
            for position in hyphenator.positions(found[0]):
                place = found.start() + position
                yield word[:place] + "-", word[place:], ""


def in_pages(lines):
    return [lines[start : start + LINES_A_PAGE] for start in range(0, len(lines), LINES_A_PAGE)]


def printed(lines):
    """Returns a PDF of justified lines. Its font has no glyphs, only widths and their characters."""
    characters = sorted(set(itertools.chain(*lines)))
    codes = {character: f"{code:04x}" for code, character in enumerate(characters, 1)}
    meanings = "".join(
        f"1 beginbfchar <{codes[each]}> <{each.encode('utf-16-be').hex()}> endbfchar\n" for each in codes
    )
    pages = in_pages(list(itertools.pairwise([*lines, ""])))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{' '.join(f'{5 + 2 * n} 0 R' for n in range(len(pages)))}] >>",
        "<< /Type /Font /Subtype /Type0 /BaseFont /Helvetica /Encoding /Identity-H /ToUnicode 4 0 R /DescendantFonts "
        "[<< /Type /Font /Subtype /CIDFontType2 /BaseFont /Helvetica /DW 500 /CIDToGIDMap /Identity >>] >>",
        stream(f"begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange\n{meanings}endcmap"),
    ]
    for page in pages:
        shown = [
            f"{100 * LINE_WIDTH / len(line) if line and following else 100:.2f} Tz <{''.join(map(codes.get, line))}> '"
            for line, following in page
        ]
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 400 860] /Contents {len(objects) + 2} 0 R "
            "/Resources << /Font << /F 3 0 R >> >> >>",
            stream("BT /F 10 Tf 12 TL 80 770 Td\n" + "\n".join(shown) + "\nET"),
        ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer << /Root 1 0 R >>\n%%EOF\n".encode()


def stream(content):
    return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"
