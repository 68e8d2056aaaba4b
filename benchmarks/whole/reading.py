"""Reads Markdown into a flat list of blocks, as a reader's renderer would understand it."""

import re
import unicodedata
from dataclasses import dataclass, field

import lxml.html
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(footnote_plugin, move_to_end=False)
PARSER.use(dollarmath_plugin, allow_space=False)
MARK = re.compile("\U0010ff00(.*?)\U0010ff01")  # a footnote's label, between characters that no text has
PRINTED_FORMS = str.maketrans("‘’`´“”−∗‐", "''''\"\"-*-")


@dataclass
class Found:
    kind: str  # heading, paragraph, item, code, table, note, formula or inline_formula
    text: str = ""
    depth: int = 0  # a heading's level, or the number of lists around the block
    label: str = ""  # of a note
    rows: list = field(default_factory=list)
    has_header: bool = False


def plain(text):
    """Undoes what producers do to characters: ligatures, curled quotes and minus signs."""
    return unicodedata.normalize("NFKC", text.translate(PRINTED_FORMS))


def squeezed(text):
    return " ".join(plain(text).split())


def code_lines(text):
    return [line.rstrip() for line in plain(text).rstrip("\n").split("\n")]


def text_of(inline):
    parts = []
    for token in inline.children:
        if token.type == "footnote_ref":
            parts.append(f"\U0010ff00{token.meta['label']}\U0010ff01")
        elif token.type in ("softbreak", "hardbreak") or (token.type == "html_inline" and "<br" in token.content):
            parts.append(" ")
        elif token.type in ("text", "code_inline"):
            parts.append(token.content)
    return squeezed("".join(parts))


def html_blocks(source):
    root = lxml.html.fragment_fromstring(re.sub(r"<br\s*/?>", " ", source), create_parent=True)
    for table in root.findall(".//table"):
        rows = table.findall(".//tr")
        cells = [[squeezed(cell.text_content()) for cell in row] for row in rows]
        yield from [Found("paragraph", squeezed(caption.text_content())) for caption in table.findall("caption")]
        has_header = [all(cell.tag == "th" for cell in row) for row in rows[:2]] == [True, False]
        yield Found("table", " ".join(cell for row in cells for cell in row), rows=cells, has_header=has_header)
        table.drop_tree()
    if text := squeezed(root.text_content()):
        yield Found("paragraph", text)


def blocks_of(markdown):
    blocks, depth, label = [], 0, None
    tokens = PARSER.parse(markdown)
    for index, token in enumerate(tokens):
        match token.type:
            case "list_item_open" | "list_item_close":
                depth += token.nesting
            case "footnote_reference_open":
                label = token.meta["label"]
            case "footnote_reference_close":
                label = None
            case "fence":
                blocks.append(Found("code", token.content))
            case "math_block":
                blocks.append(Found("formula", token.content))
            case "code_block":
                blocks.append(Found("paragraph", squeezed(token.content)))
            case "html_block":
                blocks += html_blocks(token.content)
            case "table_open":
                blocks.append(Found("table", has_header=True))
            case "tr_open":
                blocks[-1].rows.append([])
            case "th_open" | "td_open":
                blocks[-1].rows[-1].append(text_of(tokens[index + 1]))
                blocks[-1].text += " " + blocks[-1].rows[-1][-1]
            case "heading_open":
                blocks.append(Found("heading", text_of(tokens[index + 1]), int(token.tag[1])))
            case "paragraph_open":
                opens_item = tokens[index - 1].type == "list_item_open"
                kind = "note" if label is not None else "item" if opens_item else "paragraph"
                blocks.append(Found(kind, text_of(tokens[index + 1]), depth, label or ""))
                inner = tokens[index + 1].children
                blocks += [Found("inline_formula", each.content) for each in inner if each.type == "math_inline"]
    return blocks


def with_parents(headings):
    """Yields each heading with those above it, from the top."""
    path = []
    for heading in headings:
        path = [above for above in path if above.depth < heading.depth]
        yield heading, path
        path = [*path, heading]
