"""A document whose structure is known. Producers print it, and the scorer holds the conversion against it."""

import json
import re
from dataclasses import asdict, dataclass, field

MARKUP = re.compile(
    r"\[\^(?P<note>\d+)\]|\*\*(?P<bold>.+?)\*\*|\*(?P<italic>.+?)\*|`(?P<code>.+?)`|\$(?P<maths>.+?)\$"
    r"|(?P<plain>[^[*`$]+)"
)


@dataclass
class Block:
    kind: str  # heading, paragraph, list, code, table, figure, formula or references
    text: str = ""  # a heading, a paragraph (with MARKUP), the code, a caption, or LaTeX
    level: int = 0  # of a heading, from 1
    language: str = ""  # of code
    items: list = field(default_factory=list)  # (depth from 1, text) of a list; the entries of references
    numbered: bool = False  # of a list or a formula
    is_simple: bool = False  # of a formula: it has only scripts, fractions and roots
    rows: list = field(default_factory=list)  # of a table, the header first
    long: bool = False  # of a table that is meant to run over pages
    bars: list = field(default_factory=list)  # (label, height from 0 to 1) of a figure


@dataclass
class Document:
    title: str
    byline: str
    abstract: str
    running_head: str
    blocks: list[Block]
    notes: dict[str, str]
    style: dict = field(default_factory=dict)  # how it was printed

    def of_kind(self, kind):
        return [block for block in self.blocks if block.kind == kind]

    def save(self, path):
        path.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    @classmethod
    def load(cls, path):
        fields = json.loads(path.read_text(encoding="utf-8"))
        return cls(**fields | {"blocks": [Block(**block) for block in fields["blocks"]]})


def runs_of(text):
    """Returns (kind, text) for each run of a paragraph. A note's text is its label."""
    return [(found.lastgroup, found[found.lastgroup]) for found in MARKUP.finditer(text)]


def nested(items):
    """Returns the items of a list as a tree of (text, children)."""
    open_lists = [[]]
    for depth, text in items:
        children = []
        open_lists[depth - 1].append((text, children))
        open_lists[depth:] = [children]
    return open_lists[0]


def markdown_of(document):
    """Returns what a faultless conversion would write."""
    parts = [f"# {document.title}", document.byline, document.abstract]
    for block in document.blocks:
        match block.kind:
            case "heading":
                parts.append(f"{'#' * (block.level + 1)} {block.text}")
            case "list":
                label = "1." if block.numbered else "-"
                parts.append("\n".join(f"{'    ' * (depth - 1)}{label} {text}" for depth, text in block.items))
            case "code":
                parts.append(f"```\n{block.text}\n```")
            case "formula":
                parts.append(f"$$\n{block.text}\n$$")
            case "table":
                rows = [block.rows[0], ["---"] * len(block.rows[0]), *block.rows[1:]]
                parts += [block.text, "\n".join(f"| {' | '.join(row)} |" for row in rows)]
            case "references":
                parts += ["## References", *block.items]
            case _:
                parts.append(block.text)
    parts += [f"[^{label}]: {text}" for label, text in document.notes.items()]
    return "\n\n".join(part for part in parts if part) + "\n"
