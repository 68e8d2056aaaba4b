"""A formula as a syntax tree, which each writer renders in its own notation."""

import functools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

# A leaf has text. A name is an upright word such as log, and a space's text is its width: THIN, SPACE or QUAD.
Leaf = Literal[
    "letter", "number", "name", "text", "space", "sign", "binary", "relation", "large", "open", "close", "punctuation",
    "unknown",
]  # fmt: skip
# The parts and the text of each kind of branch:
#   row                 its members
#   fraction            the numerator and the denominator
#   root                the radicand and the index
#   scripts, limits     the base, what is lower and what is upper
#   over, under         the base. The text is the accent, line or brace
#   fenced              the inside. The text is the two brackets, with NO_BRACKET for one that is absent
#   table               rows, whose members are cells. The text is "matrix", "cases", "aligned", "gathered" or "stack"
#   numbered            the formula. The text is its number as printed
Branch = Literal["row", "fraction", "root", "scripts", "limits", "over", "under", "fenced", "table", "numbered"]
# MathML's names. A letter with none is set as usual: a Latin or small Greek one is italic.
Alphabet = Literal["", "normal", "bold", "bold-italic", "double-struck", "script", "fraktur", "sans-serif", "monospace"]

NO_BRACKET = "."
THIN, SPACE, QUAD = "\u2009", " ", "\u2003"
PRIME = "′"
OPERATORS = ("binary", "relation")


class Node(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    kind: Leaf | Branch
    text: str = ""
    parts: tuple["Node", ...] = ()
    alphabet: Alphabet = ""


EMPTY = Node("row")


def row(members: Sequence[Node]) -> Node:
    """Returns a row of the members. Nested rows are flattened, and a single member is returned as it is."""
    if len(members) == 1:
        return members[0]
    parts = tuple([part for member in members for part in members_of(member)])
    return parts[0] if len(parts) == 1 else Node("row", "", parts)


def members_of(node: Node) -> tuple[Node, ...]:
    return node.parts if node.kind == "row" else (node,)


def table(kind: str, rows: Sequence[Sequence[Node]]) -> Node:
    return Node("table", kind, tuple([Node("row", "", tuple(cells)) for cells in rows]))


def leaves_of(node: Node) -> Iterator[Node]:
    if node.parts or node.kind == "row":
        for part in node.parts:
            yield from leaves_of(part)
    else:
        yield node


def core_of(node: Node) -> Node:
    """Returns the base under a node's scripts and limits, which decides the spacing around the node."""
    while node.kind in ("scripts", "limits"):
        node = node.parts[0]
    return node


def is_infix(members: Sequence[Node], at: int) -> bool:
    """Returns whether a member of a row is a relation, or an operator between two terms, unlike the minus of -1."""
    kind = core_of(members[at]).kind
    if kind != "binary" or not at:
        return kind == "relation"
    return core_of(members[at - 1]).kind not in ("binary", "relation", "open", "punctuation", "large")


def is_unfinished(node: Node) -> bool:
    """Returns whether the formula ends in an operator, as it does where its line wraps."""
    last = members_of(node)[-1:]
    return bool(last) and core_of(last[0]).kind in OPERATORS


def primes_in(script: Node) -> int:
    """Returns the number of primes in a superscript, or 0 if it holds anything else."""
    members = members_of(script)
    return len(members) if all(member.text == PRIME for member in members) else 0


@functools.lru_cache(1024)
def in_alphabet(character: str, alphabet: Alphabet) -> str:
    """Returns Unicode's own character for a letter or a digit in that alphabet, if there is one."""
    name = unicodedata.name(character, "").removeprefix("LATIN ").removeprefix("GREEK ").replace("LETTER ", "")
    style = alphabet.upper().replace("BOLD-", "BOLD ")
    for prefix in (f"MATHEMATICAL {style}", style.replace("FRAKTUR", "BLACK-LETTER")) if alphabet else ():
        try:
            return unicodedata.lookup(f"{prefix} {name}")
        except KeyError:  # a few letters were encoded before the full alphabets, under other names
            continue
    return character
