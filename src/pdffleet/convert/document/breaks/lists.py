"""Appends the items that follow a page or column break to their list, each at the right depth."""

from msgspec.structs import replace

from pdffleet.convert.document.breaks.columns import Margins, record_places
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.lists import without_label
from pdffleet.model.content.page import Block, Item, Listing, Paragraph, Place, box_around, places_of

_ALIGNED, _DEEPEST = 0.6, 7  # ems of indent from an item's label: the range in which a block is inside the item


def open_lists(block: Block) -> list[Listing]:
    """Returns the block if it is a list, followed by the nested lists that it ends with, outermost first."""
    lists = []
    while isinstance(block, Listing) and block.items and block.items[-1].blocks:
        lists.append(block)
        block = block.items[-1].blocks[-1]
    return lists


def as_listing(block: Block) -> Listing | None:
    """Returns the block as a list, or None. Layout takes a lone item for a paragraph, which gets a new list here."""
    if isinstance(block, Listing):
        return block if open_lists(block) else None
    if not isinstance(block, Paragraph) or block.kind != "paragraph" or not list_labels.opening(block.text):
        return None
    label, line = without_label(block.lines[0])
    kind, numbers = list_labels.numbering([label]) or (None, [0])
    item = Item(label, [replace(block, lines=[line, *block.lines[1:]])], numbers[0])
    return Listing(block.box, [item], kind, places=block.places)


def extend(listing: Listing, first_page: int, blocks: list[Block], start: int, page: int, margins: Margins) -> bool:
    """Moves the blocks from `start` on into the list while they belong to it. Returns whether any were moved."""

    def indents(block: Block) -> list[float]:
        """Returns the block's indent from the last label of each open list, in ems."""
        place, size = places_of(block, page)[0], block.size if isinstance(block, Paragraph) else 0
        labels = [places_of(each.items[-1].blocks[0], first_page)[0] for each in open_lists(listing)]
        return [margins.offset(label, place) / (size or 1) for label in labels]

    def moved(inner: list[Block], depth: int) -> list[Block]:
        record_places(inner, page)
        add_places(open_lists(listing)[:depth], first_page, [place for block in inner for place in block.places])
        return inner

    def add_item(item: Item, source: Listing, is_lone: bool) -> bool:
        lists = open_lists(listing)
        depth, is_sibling = _depth_of(item.label, [each.items[-1].label for each in lists], indents(item.blocks[0]))
        if is_sibling:
            moved(item.blocks, depth + 1)
            item.number = lists[depth].items[-1].number + 1 if lists[depth].numbering else 0
            lists[depth].items.append(item)
        elif depth and not (is_lone and item.number > 1):
            nested = Listing(box_around([block.box for block in item.blocks]), [item], source.numbering)
            lists[depth - 1].items[-1].blocks += moved([nested], depth)
        else:
            return False
        return True

    def take(blocks: list[Block], at: int, is_in_item: bool) -> bool:
        count, has_taken = len(blocks), False
        while at < len(blocks):
            block = blocks[at]
            if source := as_listing(block):
                items = source.items
                if not items[0].label and (listing.items[-1].label or isinstance(items[0].blocks[0], Listing)):
                    has_taken |= take(items[0].blocks, 0, True)
                while items and (not items[0].blocks or add_item(items[0], source, source is not block)):
                    has_taken = bool(items.pop(0))
                if items:
                    break
            else:
                is_amid_items = any(isinstance(each, Listing) for each in blocks[at + 1 : at + 2])
                depth = len([indent for indent in indents(block) if _ALIGNED < indent < _DEEPEST])
                if not is_in_item and not (depth and block.kind in ("paragraph", "code") and is_amid_items):
                    break
                open_lists(listing)[max(depth, 1) - 1].items[-1].blocks += moved([block], max(depth, 1))
            del blocks[at]
        return has_taken or len(blocks) < count

    return take(blocks, start, False)


def add_places(lists: list[Listing], first_page: int, places: list[Place]) -> None:
    """Adds the places to each list, merging those in the same column into one."""
    for listing in lists:
        listing.places = own = places_of(listing, first_page)
        for place in places:
            if place.page == own[-1].page and place.box.top >= own[-1].box.top and place.box.left < own[-1].box.right:
                own[-1] = Place(place.page, box_around([own[-1].box, place.box]))
            else:
                own.append(place)


def _depth_of(label: str, last_labels: list[str], indents: list[float]) -> tuple[int, bool]:
    """Returns an item's depth, and whether it continues the open list at that depth rather than starting one."""
    siblings = [depth for depth, last in enumerate(last_labels) if list_labels.follows(last, label)]
    nearest = min(siblings, key=lambda depth: abs(indents[depth]), default=None)
    depth = len([indent for indent in indents if indent > _ALIGNED])
    if nearest is not None and (list_labels.numbering([label]) or nearest == depth):
        return nearest, True
    return (depth if indents[-1] < _DEEPEST else 0), False
