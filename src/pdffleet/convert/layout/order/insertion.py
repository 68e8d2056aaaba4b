"""Puts stray blocks among those whose order is settled, by where they stand."""

import bisect
from operator import attrgetter

from pdffleet.convert.layout.drafts import Block
from pdffleet.convert.marks import Box
from pdffleet.convert.spatial_index import SpatialIndex

# Points by which two tops may differ, and yet each block count as beneath the other, or above it.
_STILL_BENEATH, _STILL_ABOVE = 2, 5

_top = attrgetter("box.top")


def with_strays(blocks: list[Block], strays: list[Block]) -> list[Block]:
    """Each goes before what lies on it or beneath it in its column, or else after the last block that starts above."""
    if not strays:
        return blocks
    order = _Order(blocks)
    for stray in strays:
        order.insert(order.place_for(stray.box), stray)
    return order.blocks


class _Order:
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = list(blocks)
        self._ranks = self._whole_ranks()
        self._index = SpatialIndex(blocks, attrgetter("box"))
        self._by_top = sorted(blocks, key=_top)
        self._above_all_later: list[Block] = []  # so these are in the order of their tops, too
        for block in blocks:
            self._note_if_above_all_later(block)

    def place_for(self, box: Box) -> int:
        if on_it := [block for block in self._index.meeting(box) if box.holds(block.box)]:
            return self._position(min(on_it, key=self._rank))
        above = bisect.bisect_left(self._above_all_later, box.top + _STILL_ABOVE, key=_top)
        after_above = self._position(self._above_all_later[above - 1]) + 1 if above else 0
        return min([after_above, *map(self._position, self._nearest_beneath(box))])

    def insert(self, at: int, block: Block) -> None:
        self.blocks.insert(at, block)
        before = self._rank(self.blocks[at - 1]) if at else -1
        after = self._rank(self.blocks[at + 1]) if at + 1 < len(self.blocks) else before + 2
        self._ranks[block] = between = (before + after) / 2
        if not before < between < after:  # no room is left between the two
            self._ranks = self._whole_ranks()
        self._index.add(block)
        bisect.insort(self._by_top, block, key=_top)
        self._note_if_above_all_later(block)

    def _nearest_beneath(self, box: Box) -> list[Block]:
        nearest: list[Block] = []
        for at in range(bisect.bisect_left(self._by_top, box.top - _STILL_BENEATH, key=_top), len(self._by_top)):
            block = self._by_top[at]
            if nearest and block.box.top > nearest[0].box.top:
                break
            if block.box.x0 < box.x1 and box.x0 < block.box.x1:
                nearest.append(block)
        return nearest

    def _note_if_above_all_later(self, block: Block) -> None:
        known = self._above_all_later
        at = bisect.bisect(known, self._rank(block), key=self._rank)
        if at == len(known) or block.box.top < known[at].box.top:
            known[bisect.bisect_left(known, block.box.top, hi=at, key=_top) : at] = [block]

    def _whole_ranks(self) -> dict[Block, float]:
        """Unlike positions, ranks stay as they are when a block is inserted."""
        return {block: at for at, block in enumerate(self.blocks)}

    def _rank(self, block: Block) -> float:
        return self._ranks[block]

    def _position(self, block: Block) -> int:
        return bisect.bisect_left(self.blocks, self._rank(block), key=self._rank)
