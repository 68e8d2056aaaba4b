"""Which paragraphs are headings, and which are the items of lists."""

import itertools
from collections import Counter

from pdffleet.convert.content import Block, Item, Listing, Paragraph, Run, paragraphs_in
from pdffleet.convert.layout import markers
from pdffleet.convert.marks import Box

_COVER_LETTERS = 150
_LARGEST_BODY = 15.0


def mark_headings(blocks: list[Block]) -> None:
    """Larger than the body, or bold and standing alone above text that is not."""
    body = _body_size(blocks)
    found: list[tuple[float, Paragraph]] = []
    for block, following in itertools.zip_longest(blocks, blocks[1:]):
        if not isinstance(block, Paragraph) or block.printed_lines > 4 or not _reads_as_heading(text := block.text):
            continue
        ratio, bold = block.size / body, _is_bold(block)
        if ratio >= 1.3 or (bold and ratio >= 1.12):
            found.append((round(ratio, 1), block))
        elif bold and ratio > 0.95 and block.printed_lines <= 2 and len(text) <= 120 and not text.endswith("."):
            if following and not (
                isinstance(following, Paragraph) and _is_bold(following) and following.size <= block.size
            ):
                found.append((1, block))
    ranks = sorted({ratio for ratio, _ in found}, reverse=True)
    for ratio, paragraph in found:
        paragraph.heading = min(6, max(ranks.index(ratio) + 1, 2 if ratio == 1 else 1))


def _body_size(blocks: list[Block]) -> float:
    """Tables are set smaller than the text around them, and a cover has no body text at all."""
    prose: list[Block] = [block for block in blocks if isinstance(block, Paragraph) and block.printed_lines > 1]
    for sample in (prose, blocks):
        sizes: Counter[float] = Counter()
        for paragraph in paragraphs_in(sample):
            sizes[round(paragraph.size * 2) / 2] += sum([len(run.text) for line in paragraph.lines for run in line])
        if sizes.total() > _COVER_LETTERS:
            return max(sizes.most_common(1)[0][0], 0.5)
    usual = max(sizes.most_common(1)[0][0], 0.5) if sizes else _LARGEST_BODY
    return min(usual, _LARGEST_BODY) if len(sizes) > 1 else usual


def _reads_as_heading(text: str) -> bool:
    opening = markers.opening(text)
    if len(text) > 200 or text.endswith((",", ";")) or (opening and markers.is_sure(opening[0])):
        return False
    return sum(map(str.isalpha, text)) >= 2 and "\t" not in text[8:]


def _is_bold(paragraph: Paragraph) -> bool:
    return all(run.style.bold for line in paragraph.lines for run in line)


def gather_lists(blocks: list[Block]) -> list[Block]:
    """Nest items by how far in their markers stand."""
    openings = _believable_markers(blocks)
    if not openings:
        return blocks
    gathered: list[Block] = []
    open_lists: list[tuple[float, Listing]] = []
    for index, block in enumerate(blocks):
        if not isinstance(block, Paragraph):
            open_lists.clear()
            gathered.append(block)
            continue
        indent, slack = block.start, block.size * 0.6
        if index not in openings:
            while open_lists and (block.heading or not slack < indent - open_lists[-1][0] < 5 * block.size):
                open_lists.pop()
            (open_lists[-1][1].items[-1].blocks if open_lists else gathered).append(block)
            continue
        marker = take_marker(block)
        depth = _depth_for(marker, indent, slack, open_lists)
        joins = depth < len(open_lists) and _same_kind(open_lists[depth][1].items[-1].marker, marker)
        del open_lists[depth + joins :]
        if not joins:
            listing = Listing([], block.box)
            (open_lists[-1][1].items[-1].blocks if open_lists else gathered).append(listing)
            open_lists.append((indent, listing))
        open_lists[-1] = (indent, open_lists[-1][1])
        open_lists[-1][1].items.append(Item(marker, [block]))
        outermost = open_lists[0][1]
        outermost.box = Box(outermost.box.x0, outermost.box.top, max(outermost.box.x1, block.box.x1), block.box.bottom)
    return gathered


def take_marker(paragraph: Paragraph) -> str:
    """Remove the marker that the paragraph opens with, if any, and return it."""
    line = paragraph.lines[0]
    marker, length = markers.opening("".join([run.text for run in line])) or ("", 0)
    while length and len(line[0].text) <= length:
        length -= len(line.pop(0).text)
    line[0] = Run(line[0].text[length:], line[0].style)
    return markers.BULLET if marker and markers.is_sure(marker) else marker


def _depth_for(marker: str, indent: float, slack: float, open_lists: list[tuple[float, Listing]]) -> int:
    for depth, (edge, listing) in reversed(list(enumerate(open_lists))):
        previous = listing.items[-1].marker
        if markers.numbering([marker]) and markers.follows(previous, marker) and not indent < edge - 2 * slack:
            return depth  # also where the list goes on in the next column
        if indent > edge + slack:
            return depth + 1 if indent - edge < 12 * slack else depth
        if indent > edge - slack:
            return depth
    return 0


def _same_kind(previous: str, marker: str) -> bool:
    return markers.follows(previous, marker) or previous == marker


def _believable_markers(blocks: list[Block]) -> set[int]:
    """A number or a dash counts only with a fellow nearby, or as the first item under another."""
    openings = [
        (index, opening[0], block)
        for index, block in enumerate(blocks)
        if isinstance(block, Paragraph)
        and not block.heading
        and (opening := markers.opening("".join([run.text for run in block.lines[0][:3]])))
    ]
    believed = {index for index, marker, _ in openings if markers.is_sure(marker)}
    for position, (index, marker, block) in enumerate(openings):
        for earlier, previous, above in reversed(openings[max(0, position - 20) : position]):
            first_below = earlier == index - 1 and block.start > above.start + block.size
            opens = marker.strip("().") in ("1", "a", "i", "A", "I", "-", "–")
            if markers.follows(previous, marker) or (
                first_below and opens and (earlier in believed or previous != marker)
            ):
                believed |= {earlier, index}
                break
    return believed
