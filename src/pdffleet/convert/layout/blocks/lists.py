"""Decides which paragraphs are list items, and how the lists nest."""

from msgspec import Struct

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import runs_after
from pdffleet.convert.layout.drafts import Block, Item, Listing, Paragraph
from pdffleet.convert.marks import Box
from pdffleet.model.content.page import Run

# In ems, from the label of the previous item.
_ALIGNED = 0.6  # right-aligned labels may start this far apart
_DEEPEST_TEXT = 5  # a paragraph that is indented further is not part of the item
_DEEPEST_LABEL = 7.2  # a label that is indented further is in the next column, not in a nested list

_FARTHEST_SIBLING = 20  # labels to look back over, since a nested list may come between two items
_FIRST_LABELS = ("1", "a", "i", "A", "I", "-", "–", "*", "∗")


class _OpenList(Struct):
    listing: Listing
    indent: float  # that of the list's latest item


def gather_lists(blocks: list[Block]) -> list[Block]:
    """Returns the blocks with list items gathered into lists, nested by the indent of their labels."""
    item_indexes = _confirmed_items(blocks)
    if not item_indexes:
        return blocks
    gathered: list[Block] = []
    open_lists: list[_OpenList] = []  # outermost first

    def add(block: Block) -> None:
        (open_lists[-1].listing.items[-1].blocks if open_lists else gathered).append(block)

    for index, block in enumerate(blocks):
        if not isinstance(block, Paragraph) or index not in item_indexes:
            while open_lists and not _continues_item(block, open_lists[-1]):
                open_lists.pop()
            add(block)
            continue
        label = take_label(block)
        depth = _depth_for(label, block, open_lists)
        previous = open_lists[depth].listing.items[-1].label if depth < len(open_lists) else None
        if previous is not None and (label == previous or list_labels.follows(previous, label)):
            del open_lists[depth + 1 :]
            open_lists[depth].indent = block.start
        else:
            del open_lists[depth:]
            listing = Listing([], block.box)
            add(listing)
            open_lists.append(_OpenList(listing, block.start))
        open_lists[-1].listing.items.append(Item(label, [block]))
        outermost = open_lists[0].listing
        outermost.box = Box(outermost.box.x0, outermost.box.top, max(outermost.box.x1, block.box.x1), block.box.bottom)
    return gathered


def take_label(paragraph: Paragraph) -> str:
    """Removes the list label that the paragraph starts with, if any, and returns it."""
    label, paragraph.lines[0] = without_label(paragraph.lines[0])
    return label


def without_label(line: list[Run]) -> tuple[str, list[Run]]:
    label, length = list_labels.opening("".join([run.text for run in line])) or ("", 0)
    return list_labels.as_listed(label), runs_after(line, length)


def _continues_item(block: Block, open_list: _OpenList) -> bool:
    if not isinstance(block, Paragraph) or block.heading or block.purpose == "footnote":
        return False
    start = block.start if block.printed[0].right_to_left else block.box.x0  # ignores a first-line indent
    return _ALIGNED * block.size < start - open_list.indent < _DEEPEST_TEXT * block.size


def _depth_for(label: str, item: Paragraph, open_lists: list[_OpenList]) -> int:
    slack = _ALIGNED * item.size
    for depth, open_list in reversed(list(enumerate(open_lists))):
        edge = open_list.indent
        if list_labels.numbering([label]) and list_labels.follows(open_list.listing.items[-1].label, label):
            return depth  # even if the list continues in the next column
        if item.start > edge + slack:
            return depth + 1 if item.start - edge < _DEEPEST_LABEL * item.size else depth
        if item.start > edge - slack:
            return depth
    return 0


def _confirmed_items(blocks: list[Block]) -> set[int]:
    """Returns the indexes of the blocks that are list items.

    A number or a dash counts only with a sibling item nearby, or as the first item of a nested list.
    """
    labelled = [
        (index, opening[0], block)
        for index, block in enumerate(blocks)
        if isinstance(block, Paragraph)
        and not block.heading
        and block.purpose not in ("code", "footnote")
        and (opening := list_labels.opening("".join([run.text for run in block.lines[0][:3]])))
    ]
    confirmed = {index for index, label, _ in labelled if list_labels.is_bullet(label)}
    for position, (index, label, block) in enumerate(labelled):
        nearby = labelled[max(0, position - _FARTHEST_SIBLING) : position]
        for earlier_index, earlier_label, earlier in reversed(nearby):
            indented_under = earlier_index == index - 1 and block.start > earlier.start + block.size
            if (indented_under and label.strip("().") in _FIRST_LABELS) or list_labels.follows(earlier_label, label):
                confirmed |= {earlier_index, index}
                break
    return confirmed
