"""Finds horizontal runs of ink in a scan, such as its rules and the solid parts of its panels."""

from collections import deque

from PIL import Image

from pdffleet.convert.marks import Box


def runs_in(image: Image.Image, darker_than: float, shortest: float, widest_break: float) -> list[Box]:
    """Returns the boxes of the dark runs, merging those that overlap in neighbouring rows. Lengths are in pixels."""
    least = b"\1" * max(1, round(shortest))
    rows = image.point(lambda level: level < darker_than).tobytes()
    done: list[Box] = []
    above: deque[Box] = deque()
    for y in range(image.height):
        start, end = y * image.width, (y + 1) * image.width
        here: deque[Box] = deque()
        last = start
        while (first := rows.find(least, last, end)) >= 0:  # `find` skips ahead, unlike a regular expression
            last = end if (gap := rows.find(0, first, end)) < 0 else gap
            box = Box(first - start, y, last - start, y + 1)
            while above and above[0].x0 <= box.x1:
                if (other := above.popleft()).x1 < box.x0:
                    done.append(other)
                else:
                    box = Box.around([box, other])
            if here and here[-1].x1 + widest_break >= box.x0:
                box = Box.around([box, here.pop()])
            here.append(box)
        done += above
        above = here
    return [*done, *above]


def pixels_of(box: Box) -> tuple[int, int, int, int]:
    return round(box.x0), round(box.top), round(box.x1), round(box.bottom)
