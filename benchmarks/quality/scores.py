"""Scores ToMarkdown against pages and tables that people have labelled.

python benchmarks/quality/scores.py FOLDER [--worst N] [--scanned]

FOLDER/pages holds NAME.pdf and NAME.md from opendataloader-bench. FOLDER/tables holds NAME.pdf and NAME-str.xml from
the ICDAR 2013 Table Competition. The measures are in measures.py.

The pages' labels have no footnote marks, and leave a paragraph cut where a figure interrupts it, so pdffleet loses
points for both. Some table labels lack a ligature that the page shows, so the right word counts as an error. The table
measure is our reading of the competition's. The peers were scored on the same halves, by a scorer that agrees with this
one to 0.001.
"""

import argparse
import re
import tempfile
from pathlib import Path
from statistics import fmean, harmonic_mean

import pypdfium2

import measures
import pdffleet


def converted(folder, scanned):
    """Converts each PDF to Markdown. A PDF that fails gives nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = sorted(folder.glob("*.pdf"))
        lines = [f"ToMarkdown\t{scan_of(path, scratch) if scanned else path.resolve()}" for path in paths]
        rows = pdffleet.run(lines, Path(scratch, "out.html"), pages="all", ocr="auto" if scanned else "off")
        for path, row in zip(paths, rows, strict=True):
            yield path, "".join(Path(scratch, name).read_text("utf-8") for name in row["outputs"])


def scan_of(path, folder):
    with pypdfium2.PdfDocument(path) as document:
        first, *rest = (page.render(scale=300 / 72).to_pil().convert("L") for page in document)
    first.save(Path(folder, path.name), resolution=300, save_all=True, append_images=rest)
    return Path(folder, path.name)


def page_scores(path, markdown):
    parts = measures.of_page(path.with_suffix(".md").read_text("utf-8"), markdown)
    return {"overall": fmean(parts.values()), **parts}


def table_scores(path, markdown):
    """Scores one document's tables.

    A document whose name ends in a letter has several accepted readings, and the best one counts.
    """
    readings = path.parent.glob(re.sub("[a-z]$", "?", path.stem) + "-str.xml")
    precision, recall = max((measures.of_tables(labels, markdown) for labels in readings), key=harmonic_mean)
    return {"overall": harmonic_mean([precision, recall]), "precision": precision, "recall": recall}


def show(name, scores):
    print(f"{name:16}", ", ".join(f"{measure} {value:.3f}" for measure, value in scores.items()))


def report(folder, score, worst, scanned):
    scores = {path.stem: score(path, markdown) for path, markdown in converted(folder, scanned)}
    for name in sorted(scores, key=lambda name: scores[name]["overall"])[:worst]:
        show(name, scores[name])
    names = dict.fromkeys(name for each in scores.values() for name in each)
    means = {name: fmean(each[name] for each in scores.values() if name in each) for name in names}
    if "recall" in means:  # as the competition reckoned it
        means["overall"] = harmonic_mean([means["precision"], means["recall"]])
    show(f"{folder.name}, {len(scores)} PDFs", means)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--worst", type=int, default=0, help="also list so many of the worst PDFs")
    parser.add_argument("--scanned", action="store_true", help="make each into a scan, and read that with OCR")
    arguments = parser.parse_args()
    report(arguments.folder / "pages", page_scores, arguments.worst, arguments.scanned)
    report(arguments.folder / "tables", table_scores, arguments.worst, arguments.scanned)
