"""Inserts stray blocks, by their position, among blocks that are already in reading order."""

import bisect
import itertools
from operator import attrgetter

from pdffleet.convert.layout.drafts import Block
from pdffleet.convert.marks import Box
from pdffleet.convert.spatial_index import SpatialIndex

# Points by which a block's top may be on the wrong side of another's and still count as beneath or above it.
_STILL_BENEATH, _STILL_ABOVE = 2, 5

_top = attrgetter("box.top")


def with_strays(blocks: list[Block], strays: list[Block]) -> list[Block]:
    """Returns the blocks with the strays inserted. Strays that go to the same place keep their order.

    A stray goes before what lies on it or beneath it in its column, or else after the last block that starts above it.
    """
    if not strays:
        return blocks
    places = {block: at for at, block in enumerate(blocks)}
    index, by_top = SpatialIndex(blocks, attrgetter("box")), sorted(blocks, key=_top)
    highest_from_here = list(itertools.accumulate(map(_top, reversed(blocks)), min))[::-1]

    def place_for(box: Box) -> int:
        if on_it := [places[block] for block in index.meeting(box) if box.holds(block.box)]:
            return min(on_it)
        start = bisect.bisect_left(by_top, box.top - _STILL_BENEATH, key=_top)
        lower = map(by_top.__getitem__, range(start, len(by_top)))
        beneath = next((places[each] for each in lower if each.box.x0 < box.x1 and box.x0 < each.box.x1), len(blocks))
        return min(beneath, bisect.bisect_left(highest_from_here, box.top + _STILL_ABOVE))

    places |= {stray: place_for(stray.box) for stray in strays}
    return sorted([*strays, *blocks], key=places.__getitem__)
