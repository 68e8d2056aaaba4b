"""The measures of scores.py. Each runs from 0 to 1.

For a page they follow opendataloader-bench: the likeness of its text (NID), of its tables as trees (TEDS), and of its
headings with the text under each (MHS). For a document's tables, they are the precision and recall of pairs of
neighbouring cells.
"""

import html
import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple
from xml.etree import ElementTree

import html5lib
from apted import APTED, Config
from markdown_it import MarkdownIt
from rapidfuzz.distance import Indel, Levenshtein

MARKDOWN = MarkdownIt("commonmark").enable("table")
HEADING = re.compile(r"#{1,6}[ \t]+(.*)")


class Cell(NamedTuple):
    text: str
    columns: int
    rows: int


class Tree:
    def __init__(self, label, text="", children=()):
        self.label, self.text, self.children = label, text, list(children)

    def __len__(self):
        return 1 + sum(map(len, self.children))


class EditCosts(Config):
    def rename(self, one, other):
        return 1 if one.label != other.label else Levenshtein.normalized_distance(one.text, other.text)


def of_page(labels, markdown):
    """Scores one page. Tables and headings count only where the labels have some."""
    made = as_labelled(markdown)
    scores = {"text": Indel.normalized_similarity(one_line(labels), one_line(made))}
    if tables_in(labels):
        scores["tables"] = tree_likeness(tables_tree(labels), tables_tree(made), root_counts=False)
    if any(map(HEADING.match, labels.splitlines())):
        has_headings = any(map(HEADING.match, made.splitlines()))
        scores["headings"] = tree_likeness(headings_tree(labels), headings_tree(made)) if has_headings else 0
    return scores


def of_tables(labels_path, markdown):
    wanted, found = Counter(), Counter()
    for table in ElementTree.parse(labels_path).iter("table"):
        wanted += neighbouring_cells(labelled_places(table))
    for table in tables_in(MARKDOWN.render(markdown)):
        found += neighbouring_cells(places_of(table))
    right = (wanted & found).total()
    return right / max(1, found.total()), right / wanted.total()


def one_line(text):
    return " ".join(text.split())


def parsed(markup):
    return html5lib.parseFragment(markup.replace("<br", " <br"), namespaceHTMLElements=False)


def words_of(element):
    for comment in element.iter(ElementTree.Comment):
        comment.text = ""
    return one_line("".join(element.itertext()))


def as_labelled(markdown):
    """Reduces Markdown to the labels' form: marks for headings and items, HTML tables, and no styles or links."""
    return "\n".join(line for block in parsed(MARKDOWN.render(markdown)) for line in lines_of(block))


def lines_of(block):
    if block.tag == "table":
        yield "<table>" + "".join(f"<tr>{''.join(map(cell_markup, row))}</tr>" for row in rows_of(block)) + "</table>"
    elif block.tag in ("ul", "ol"):
        for number, item in enumerate(block.findall("li"), int(block.get("start", 1))):
            nested = [child for child in item if child.tag in ("ul", "ol", "table")]
            for child in nested:
                item.remove(child)
            yield f"{'-' if block.tag == 'ul' else f'{number}.'} {words_of(item)}"
            yield from itertools.chain(*map(lines_of, nested))
    elif re.fullmatch(r"h\d", str(block.tag)):
        yield f"{'#' * int(block.tag[1])} {words_of(block)}"
    else:
        yield " " + words_of(block)  # the space keeps a paragraph's own "#" from reading as a heading


def cell_markup(cell):
    spans = "".join(f' {name}="{n}"' for name, n in (("colspan", cell.columns), ("rowspan", cell.rows)) if n > 1)
    return f"<td{spans}>{html.escape(cell.text, quote=False)}</td>"


def rows_of(table):
    def cell(element):
        return Cell(words_of(element), int(element.get("colspan", 1)), int(element.get("rowspan", 1)))

    return [[cell(element) for element in row] for row in table.iter("tr")]


def tables_in(markup):
    return [rows_of(table) for table in parsed(markup).iter("table")]


def tables_tree(markup):
    def table_tree(rows):
        return Tree("table", "", [Tree("row", "", [Tree(cell[1:], cell.text) for cell in row]) for row in rows])

    return Tree("page", "", map(table_tree, tables_in(markup)))


def headings_tree(text):
    """Returns the headings as a tree, without their levels."""
    page = parent = Tree("page")
    for is_heading, lines in itertools.groupby(text.splitlines(), lambda line: bool(HEADING.match(line))):
        if is_heading:
            page.children += [Tree("heading", one_line(HEADING.match(line)[1])) for line in lines]
            parent = page.children[-1]
        elif words := one_line(" ".join(lines)):
            parent.children.append(Tree("text", words))
    return page


def tree_likeness(wanted, made, root_counts=True):
    if not made.children:
        return 0
    size = max(len(wanted), len(made)) - (0 if root_counts else 1)
    return max(0, 1 - APTED(wanted, made, EditCosts()).compute_edit_distance() / size)


def labelled_places(table):
    """Returns the identity and the text of the cell in each row and column."""
    places = {}
    for region in table.iter("region"):
        for cell in region.iter("cell"):
            rows, columns = (labelled_range(cell, region, axis) for axis in ("row", "col"))
            for place in itertools.product(rows, columns):
                places[place] = (id(cell), cell.findtext("content", ""))
    return places


def labelled_range(cell, region, axis):
    first, offset = int(cell.get(f"start-{axis}")), int(region.get(f"{axis}-increment", 0))
    return range(first + offset, int(cell.get(f"end-{axis}", first)) + offset + 1)


def places_of(rows):
    places = {}
    for top, row in enumerate(rows):
        for cell in row:
            left = next(column for column in itertools.count() if (top, column) not in places)
            for place in itertools.product(range(top, top + cell.rows), range(left, left + cell.columns)):
                places[place] = ((top, left), cell.text)
    return places


def neighbouring_cells(places):
    """Returns the pairs of filled cells that are adjacent in a row or a column. Only letters and digits count."""
    lines = defaultdict(list)
    for (row, column), (key, text) in sorted(places.items()):
        if letters := "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).lower():
            lines["across", row].append((key, letters))
            lines["down", column].append((key, letters))
    pairs = {(way, *pair) for (way, _), cells in lines.items() for pair in itertools.pairwise(dict.fromkeys(cells))}
    return Counter((way, one[1], other[1]) for way, one, other in pairs)
