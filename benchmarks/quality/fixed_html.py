"""Measures how closely `--html-layout fixed` matches the first page of each PDF in a folder, in Chromium.

python benchmarks/quality/fixed_html.py FOLDER_OF_PDFS [--pictures FOLDER]

Likeness compares a screenshot with ToImage. Since a picture would match trivially, the text is checked too, at a
phone's width, against poppler's `pdftotext -bbox`, which shares no code with pdffleet.
"""

import argparse
import html
import io
import re
import shutil
import statistics
import subprocess
import tempfile
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy
from PIL import Image, ImageFilter
from playwright.sync_api import sync_playwright

import pdffleet

DPI = 192
PHONE = {"width": 360, "height": 740}
CHROMIUM_OPTIONS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--blink-settings=minimumFontSize=12",
]
VISIBLE_DIFFERENCE = 32  # levels of 255, after a blur of one pixel that forgives rounding
INK = 200  # levels of 255: anything darker
WORST_SHOWN = 8

WORD_BOXES = """() => {
    const sheet = document.querySelector('.sheet').getBoundingClientRect();
    return [...document.querySelectorAll('tspan')].map(word => {
        const box = word.getBoundingClientRect();
        return [word.textContent, (box.left - sheet.left) / sheet.width, (box.top - sheet.top) / sheet.height,
                (box.right - sheet.left) / sheet.width, (box.bottom - sheet.top) / sheet.height];
    });
}"""
POPPLER_WORD = re.compile(r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>')


class Score(NamedTuple):
    name: str
    likeness: float  # the share of inked pixels that look the same
    words: int  # that poppler finds
    in_place: float | None  # the share of them whose middle lies under the same letters in the browser
    overlap: float | None  # along the line: the mean intersection over union, of words that both cut alike
    kilobytes: float
    image_kilobytes: float


def likeness(screenshot, image):
    ours, theirs = (
        numpy.asarray(each.convert("RGB").resize(image.size).filter(ImageFilter.BoxBlur(1)), dtype=int)
        for each in (screenshot, image)
    )
    inked = (numpy.minimum(ours, theirs).min(axis=2) < INK).sum()
    different = (abs(ours - theirs).max(axis=2) > VISIBLE_DIFFERENCE).sum()
    return max(0.0, 1 - different / max(inked, 1))


def letters(text):
    """Returns a word's letters as a set, since poppler gives right-to-left words backwards."""
    return {letter for letter in unicodedata.normalize("NFKD", text) if letter.isalnum()}


def poppler_words(path, is_landscape):
    """Returns each word's text, and its box as shares of the page, according to poppler."""
    command = ["pdftotext", "-bbox", "-cropbox", "-l", "1", path, "-"]
    markup = subprocess.run(command, capture_output=True).stdout.decode(errors="replace")
    if not (size := re.search(r'<page width="(.*?)" height="(.*?)"', markup)):
        return []
    width, height = sorted(map(float, size.groups()), reverse=is_landscape)  # it gives them without /Rotate
    words = [
        (html.unescape(text), float(left) / width, float(top) / height, float(right) / width, float(bottom) / height)
        for left, top, right, bottom, text in POPPLER_WORD.findall(markup)
    ]
    return [word for word in words if letters(word[0])]


def placement(expected, found):
    """Returns the values for `Score.in_place` and `Score.overlap`."""
    boxes = numpy.array([box for _, *box in found]).reshape(-1, 4)
    hits, overlaps = 0, []
    for text, *box in expected:
        start, end = numpy.array(box[:2]), numpy.array(box[2:])
        middle, along = (start + end) / 2, (end - start).argmax()
        for index in numpy.flatnonzero(((boxes[:, :2] <= middle) & (middle <= boxes[:, 2:])).all(axis=1)):
            ours, theirs = letters(found[index][0]), letters(text)
            if ours and (ours <= theirs or theirs <= ours):
                hits += 1
                if found[index][0] == text:
                    edges = sorted([start[along], end[along], boxes[index, along], boxes[index, along + 2]])
                    overlaps.append((edges[2] - edges[1]) / (edges[3] - edges[0]))
                break
    return hits / len(expected) if expected else None, statistics.mean(overlaps) if overlaps else None


def score(tab, folder, name, outputs, pictures):
    image = Image.open(outputs["ToImage"])
    tab.goto(outputs["ToHTML"].as_uri())
    full_width = tab.locator(".sheet").evaluate("sheet => parseInt(sheet.style.width)")
    tab.set_viewport_size(PHONE | {"width": full_width})
    alike = likeness(Image.open(io.BytesIO(tab.locator(".sheet").screenshot())), image)
    if pictures:
        shown = "tspan { fill: #f00a } img { opacity: .4 }"
        tab.locator(".sheet").screenshot(path=pictures / f"{Path(name).stem}.png", style=shown, scale="css")
    tab.set_viewport_size(PHONE)
    expected = poppler_words(folder / name, image.width > image.height)
    sizes = [outputs[operation].stat().st_size / 1000 for operation in ("ToHTML", "ToImage")]
    return Score(name, alike, len(expected), *placement(expected, tab.evaluate(WORD_BOXES)), *sizes)


def report(scores):
    print(f"{len(scores)} pages, {sum(each.words for each in scores)} words")
    for measure in ("likeness", "in_place", "overlap", "kilobytes", "image_kilobytes"):
        values = [(value, each) for each in scores if (value := getattr(each, measure)) is not None]
        values.sort(reverse=measure.endswith("kilobytes"))
        numbers = [value for value, _ in values]
        print(f"\n{measure}: median {statistics.median(numbers):.3f}, mean {statistics.mean(numbers):.3f}")
        for value, each in values[:WORST_SHOWN]:
            print(f"{value:10.3f}  {each.name} ({each.words} words)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", type=Path, help="save screenshots here, with the text made visible")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        made = {}
        operations = ["ToImage", "ToHTML"]
        for row in pdffleet.run(
            arguments.folder, f"{scratch}/out", op=operations, pages=1, html_layout="fixed", dpi=DPI
        ):
            if row["error"]:
                print(f"{row['url']}: {row['operation']} failed with {row['error']}")
            else:
                made.setdefault(row["url"], {})[row["operation"]] = Path(scratch, row["outputs"][0])
        with playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_OPTIONS) as browser:
            tab = browser.new_page(device_scale_factor=DPI / 96)
            complete = {name: outputs for name, outputs in made.items() if len(outputs) == len(operations)}
            report([score(tab, arguments.folder, *each, arguments.pictures) for each in complete.items()])


if __name__ == "__main__":
    main()
