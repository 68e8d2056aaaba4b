"""From layout's drafts to the page model."""

from pdffleet.convert.layout import drafts
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.links import with_links
from pdffleet.convert.layout.placement import Placement
from pdffleet.model import page as model


def publish(blocks: list[drafts.Block], places: Placement, has_links: bool) -> list[model.Block]:
    place = places.box_of

    def published(block: drafts.Block, role: model.Role) -> model.Block:
        if isinstance(block, drafts.Paragraph):
            lines = with_links(block) if has_links else block.lines
            box, words = place(block), places.words_of(block)
            return model.Paragraph(box, lines, block.heading, role, block.size, block.is_caption, block.open_end, words)
        if isinstance(block, drafts.Listing):
            items = [model.Item(item.label, [published(inner, role) for inner in item.blocks]) for item in block.items]
            return _listing(items, role)
        if isinstance(block, drafts.Table):
            return model.Table(place(block), [[cell_of(cell, role) for cell in row] for row in block.rows], role)
        labels = [label for each in block.labels if isinstance(label := published(each, role), model.Paragraph)]
        return model.Picture(place(block), block.index, block.angle, block.width, block.alt, labels)

    def cell_of(cell: drafts.Cell, role: model.Role) -> model.Cell:
        return model.Cell([published(block, role) for block in cell.blocks], cell.columns, cell.rows, cell.header)

    return [published(block, block.role) for block in blocks]


def _listing(items: list[model.Item], role: model.Role) -> model.Listing:
    listing = model.Listing(model.box_around([block.box for item in items for block in item.blocks]), items, role=role)
    if counted := list_labels.numbering([item.label for item in items]):
        listing.numbering, numbers = counted
        for item, number in zip(items, numbers, strict=True):
            item.number = number
    return listing
