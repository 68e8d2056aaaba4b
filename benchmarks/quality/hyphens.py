"""Measures how often a hyphen at a line's end is wrongly kept, and how often a real one is lost.

apt-get install debian-handbook python3.11-doc fortunes fortunes-de fortunes-es fortunes-ru; pip install pyphen
python benchmarks/quality/hyphens.py tune|test|FOLDER_OF_THE_CORPUS [--errors] [--drop-running]

Tune on `tune` alone. To measure another version, put its `src` on PYTHONPATH.

The texts are cut into documents of 2,500 words, and alternate documents form the two halves. Each is printed twice in
lines of 48 characters: hyphenated by Pyphen, and broken only at its own hyphens. The PDFs go through ToText. A line end
is not scored if its two sides do not come out together in one paragraph, as happens at a page break without
--drop-running. The corpus's line ends are model-labelled.
"""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pypdfium2

import hyphen_texts
import pdffleet

LABELS = Path(__file__).with_name("hyphen_labels.txt")
CONTEXT = 12  # characters on each side, by which a line's end is found in the output
GAP = r"[\s\-\u2010\ufffe]"


def typeset_cases(half, folder):
    """Typesets each text twice: with hyphenation, and broken only at its own hyphens, as a word processor does."""
    for number, document in enumerate(hyphen_texts.documents()):
        for hyphenate in (True, False) if document.half == half else ():
            lines = list(hyphen_texts.set_in_lines(document, hyphenate))
            path = folder / f"{number}-{hyphenate}.pdf"
            path.write_bytes(hyphen_texts.printed([text for text, _ in lines]))
            ends = [(text, lines[index + 1][0], seam) for index, (text, seam) in enumerate(lines) if seam is not None]
            yield path, document.language[:2], ends


def corpus_cases(corpus):
    seams = {"joined": "", "hyphenated": "-", "suspended": "- "}
    rows = [line.split() for line in LABELS.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    labels = {word: seams.get(label) for label, *words in rows for word in words}
    for path in sorted(corpus.rglob("*.pdf")):
        ends = [(before, after, labels.get(word, "")) for word, before, after in line_ends(path)]
        if ends := [end for end in ends if end[2] is not None]:
            yield path, "corpus", ends


def line_ends(path):
    try:
        with pypdfium2.PdfDocument(path) as document:
            texts = [page.get_textpage().get_text_range() for page in document]
    except pypdfium2.PdfiumError:
        return
    for text in texts:
        for found in re.finditer(r"([^\W\d_]+)\ufffe(?=([^\W\d_]+))", text):
            yield f"{found[1]}|{found[2]}", text[max(0, found.end() - 50) : found.end()], text[found.end() :][:50]


def seams_written(text, ends):
    """Finds how each line's end was joined. Gives None where its two sides are not adjacent in one paragraph."""
    characters = re.findall(rf"(?s)((?!{GAP}).)({GAP}*)", text)
    bare = "".join([character for character, _ in characters])
    for before, after, _ in ends:
        head, tail = re.sub(GAP, "", before)[-CONTEXT:], re.sub(GAP, "", after)[:CONTEXT]
        place = bare.find(head + tail)
        seam = characters[place + len(head) - 1][1] if place >= 0 else None
        yield seam if seam in ("", "-", "- ") else None


def measure(cases, folder, options, show_errors):
    links = folder / "links.txt"
    links.write_text("".join(f"ToText\t{path.resolve()}\n" for path, _, _ in cases), encoding="utf-8")
    counts = defaultdict(Counter)
    for (_, group, ends), row in zip(cases, pdffleet.run(links, folder / "out", pages="all", **options), strict=True):
        text = (folder / row["outputs"][0]).read_text(encoding="utf-8") if row["outputs"] else ""
        for (before, after, truth), seam in zip(ends, seams_written(text, ends), strict=True):
            kind = "apart" if seam is None else "real" if truth else "break"
            for name in (group, "all"):
                counts[name].update([kind] if seam in (truth, None) else [kind, f"wrong {kind}"])
            if show_errors and seam not in (truth, None):
                print(group, kind, f"{before.split()[-1]}|{after.split()[0]}")
    print("text\tbreaks\thyphen kept\treal hyphens\tlost or misspaced\tnot joined")
    for name, count in sorted(counts.items()):
        print(name, *[count[key] for key in ("break", "wrong break", "real", "wrong real", "apart")], sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text")
    parser.add_argument("--errors", action="store_true")
    parser.add_argument("--drop-running", action="store_true", help="also judge the hyphens at the ends of pages")
    arguments = parser.parse_args()
    options = {"drop_running": True} if arguments.drop_running else {}  # the first release has no such option
    with tempfile.TemporaryDirectory() as scratch:
        is_typeset = arguments.text in ("tune", "test")
        found = typeset_cases(arguments.text, Path(scratch)) if is_typeset else corpus_cases(Path(arguments.text))
        measure(list(found), Path(scratch), options, arguments.errors)
