"""Two measures on real documents, whose truth their authors left beside them.

code PDF HTML...   the lines in <pre> of the manual's HTML edition that are fenced with their indentation
headings PDF...    the bookmarked headings that stand under the right parent, with the bookmarks hidden and without

Run it as `python -m benchmarks.whole.real`. Debian's documentation packages have both kinds.

The published figures for real formulas have no script. One or two pages were drawn at random from each of 22 untuned
manuals and papers from Debian. Each document's first ten inline formulas and four displays were model-labelled against
the page. One document in bitmap fonts was left out.
"""

import argparse
import io
import itertools
import re
import textwrap
from pathlib import Path

import lxml.html
import pikepdf

import pdffleet

from .reading import Found, blocks_of, code_lines, squeezed, with_parents
from .scoring import of_kind

NUMBERS = re.compile(r"^(?:(?:chapter|appendix|part)\s+)?(?:(?:\d+|[a-z]|[ivx]+)(?:\.\d+)*[.:)]?\s+)*")
FEWEST_BOOKMARKS = 5


def found_in(source):
    return blocks_of(pdffleet.convert_pdf(source, "ToMarkdown", pages="all", drop_running=True).text)


def lines_of(listings):
    return [line for each in listings for line in code_lines(textwrap.dedent(each.expandtabs())) if line]


def code(pdf, pages, show):
    """Scores a manual's code against its HTML edition.

    Only the lines that the PDF prints count, since the editions differ and long lines wrap.
    """
    found = found_in(pdf)
    printed = "".join("".join(squeezed(block.text) for block in found).split())
    listings = [each.text_content() for page in pages for each in lxml.html.parse(page).iter("pre")]
    wanted = [line for line in lines_of(listings) if "".join(line.split()) in printed]
    fenced = lines_of([block.text for block in found if block.kind == "code"])
    exact, loose, known = set(fenced), set(map(squeezed, fenced)), {squeezed(line) for line in lines_of(listings)}
    if show:
        print(
            *[f"{'spacing' if squeezed(line) in loose else 'missed'}: {line}" for line in wanted if line not in exact],
            sep="\n",
        )
        print(*[f"extra: {line}" for line in fenced if squeezed(line) not in known], sep="\n")
    shares = {
        "exact": [line in exact for line in wanted],
        "fenced": [squeezed(line) in loose for line in wanted],
        "of the fenced, in <pre>": [squeezed(line) in known for line in fenced],
    }
    print(pdf.name, len(wanted), "lines:", *[f"{name} {sum(own) / len(own):.3f};" for name, own in shares.items()])


def key_of(title):
    return re.sub(r"\W", "", NUMBERS.sub("", squeezed(title).casefold()))


def bookmarks_in(items, depth=1):
    for item in items:
        yield Found("heading", item.title, depth)
        yield from bookmarks_in(item.children, depth + 1)


def parents_of(headings):
    return [(key_of(heading.text), key_of(path[-1].text) if path else "") for heading, path in with_parents(headings)]


def rights_of(bookmarks, found, show):
    """Checks each heading's parent.

    A section may stand under the title, which is the highest heading before all that are bookmarked.
    """
    printed, written = key_of("".join(block.text for block in found)), of_kind(found, "heading")
    true = [(key, parent) for key, parent in parents_of(bookmarks) if len(key) > 1 and key in printed]
    front = list(itertools.takewhile(lambda heading: key_of(heading.text) not in dict(true), written))
    titles = {key_of(min(reversed(front), key=lambda heading: heading.depth).text)} if front else set()
    titles |= {key_of(bookmarks[0].text)} if [each.depth for each in bookmarks].count(1) == 1 else set()
    written = parents_of(written)
    pairs = {(key, "" if parent in titles else parent) for key, parent in written}
    for key, parent in true:
        is_right = (key, "" if parent in titles else parent) in pairs
        if show and not is_right:
            print(f"  {key} is under {[own for each, own in written if each == key]}, not {parent!r}")
        yield is_right


def headings(pdfs, show):
    shares = {"with bookmarks": [], "with them hidden": []}
    for path in pdfs:
        with pikepdf.open(path) as pdf:
            bookmarks, bare = list(bookmarks_in(pdf.open_outline().root)), io.BytesIO()
            if len(bookmarks) < FEWEST_BOOKMARKS:
                continue
            del pdf.Root.Outlines
            pdf.save(bare)
        for name, source in zip(shares, (path, bare.getvalue()), strict=True):
            if rights := list(rights_of(bookmarks, found_in(source), show)):
                shares[name].append(sum(rights) / len(rights))
                if show:
                    print(f"{path.name} {name}: {sum(rights)}/{len(rights)}")
    print(
        *[f"{name}: {sum(own) / len(own):.3f}, the mean of {len(own)} documents" for name, own in shares.items()],
        sep="\n",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["code", "headings"])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--show", action="store_true", help="print each failure")
    arguments = parser.parse_args()
    if arguments.measure == "code":
        code(arguments.files[0], arguments.files[1:], arguments.show)
    else:
        headings(arguments.files, arguments.show)
