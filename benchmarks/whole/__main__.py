"""Scores whole documents: their code, tables, footnotes, lists, headings, paragraphs and formulas.

python -m benchmarks.whole build tune|test FOLDER [--seeds 1-3] [--style NAME] [--maths]
python -m benchmarks.whole score FOLDER [--only MEASURE] [--style NAME] [--show]

Run it from the top of the repository. Tune on `tune` alone. To measure another version, put its `src` on PYTHONPATH.
Building needs TeX Live, Chromium, LibreOffice, the fonts in styles.py, and `pip install typst python-docx python-pptx`.
Documents of formulas also need pandoc 3 and LibreOffice Math.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pdffleet

from .scoring import MEASURES, explained, score
from .styles import HALVES
from .truth import Document


def markdown_from(path):
    return pdffleet.convert_pdf(path, "ToMarkdown", pages="all", drop_running=True).text


def is_chosen(name, arguments):
    return not arguments.style or any(name.startswith(start) for start in arguments.style)


def build_folder(arguments):
    from .build import build  # scoring needs none of the producers' packages

    first, _, last = arguments.seeds.partition("-")
    styles = [style for style in HALVES[arguments.half] if is_chosen(style.name, arguments)]
    if arguments.maths:
        styles = [replace(style, maths=True) for style in styles if not style.slides]
    build(styles, range(int(first), int(last or first) + 1), arguments.folder)


def score_folder(arguments):
    names = arguments.only or list(MEASURES)
    results = defaultdict(lambda: defaultdict(list))
    for path in sorted(arguments.folder.glob("*.json")):
        if not is_chosen(path.stem, arguments):
            continue
        document, markdown = Document.load(path), markdown_from(path.with_suffix(".pdf"))
        outcomes = score(document, markdown)
        for name in names:
            results[document.style["name"]][name] += [outcome.right for outcome in outcomes[name]]
            for outcome in outcomes[name]:
                if arguments.show and not outcome.right:
                    print(f"=== {name}: {path.with_suffix('.pdf')}\n{explained(outcome, markdown)}\n")
    totals = [[right for style in results.values() for right in style[name]] for name in names]
    rows = [["", *names]]
    rows += [[style, *[fraction(found[name]) for name in names]] for style, found in results.items()]
    rows += [["all", *map(fraction, totals)], ["share", *map(share, totals)]]
    for label, *cells in rows:
        print(f"{label:15}", *[cell.rjust(max(len(name), 8)) for name, cell in zip(names, cells, strict=True)])


def fraction(rights):
    return f"{rights.count(True)}/{len(rights)}"


def share(rights):
    return f"{rights.count(True) / len(rights):.3f}" if rights else "-"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    build = commands.add_parser("build", help="print generated documents, each with its truth")
    build.add_argument("half", choices=HALVES)
    build.add_argument("--seeds", default="1-3")
    build.add_argument("--maths", action="store_true", help="print documents of formulas instead")
    build.set_defaults(run=build_folder)
    scorer = commands.add_parser("score", help="convert and score generated documents")
    scorer.add_argument("--only", choices=MEASURES, action="append")
    scorer.add_argument("--show", action="store_true", help="print the expected against the written, for each failure")
    scorer.set_defaults(run=score_folder)
    for command in (build, scorer):
        command.add_argument("folder", type=Path)
        command.add_argument("--style", action="append", help="the start of a style's or a document's name")
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
