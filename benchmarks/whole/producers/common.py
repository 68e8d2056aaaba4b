"""Functions that several producers share."""

import functools
import io
import json
import re
import subprocess
import zipfile
from collections import Counter

from PIL import Image, ImageDraw
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, String

from ..generator import WRAPPED_COLUMN

TOKEN_COLOURS = {Keyword: "0000C0", Comment: "408040", String: "A02020"}


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=300)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")


@functools.cache
def translated(latex, language, is_displayed=False):
    """Returns a formula as pandoc writes it in `typst`, in `html` (MathML) or in `docx`."""
    source = f"$${latex}$$" if is_displayed else f"${latex}$"
    command = ["pandoc", "--from=latex", f"--to={language}", "--mathml", "--wrap=none", "--output=-"]
    written = subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout
    if language == "docx":
        written = zipfile.ZipFile(io.BytesIO(written)).read("word/document.xml")
    found = re.search(r"(?s)\$.*\$|<math.*</math>|<m:oMath>.*</m:oMath>", written.decode())
    return re.sub(r"(?s)<annotation.*</annotation>", "", found[0])


def profile_for(source):
    """Returns LibreOffice's profile, which lies beside the document's folder so that a build makes it only once."""
    return f"-env:UserInstallation={(source.parent.parent / 'profile').as_uri()}"


def print_with_libreoffice(source, style):
    wanted = {"UseTaggedPDF": style.tagged, "ExportBookmarks": style.bookmarks}
    options = json.dumps({name: {"type": "boolean", "value": str(on).lower()} for name, on in wanted.items()})
    target = f"pdf:{'impress' if style.slides else 'writer'}_pdf_Export:{options}"
    run(["soffice", profile_for(source), "--headless", "--convert-to", target, source.name], source.parent)


def coloured_lines(block, style):
    """Returns (colour, text) for the tokens of each line of code, after its number if lines have one."""
    lines = [[]]
    for token, text in get_lexer_by_name(block.language, ensurenl=False).get_tokens(block.text):
        colours = [colour for kind, colour in TOKEN_COLOURS.items() if style.highlighted and token in kind]
        for index, part in enumerate(text.split("\n")):
            if index:
                lines.append([])
            if part:
                lines[-1].append((colours[0] if colours else "000000", part))
    if style.code_numbers:
        return [[("808080", f"{number:2}  "), *line] for number, line in enumerate(lines, 1)]
    return lines


def with_labels(document, style):
    """Yields each block with the label that is printed before its text, like "2.1 " or "Table 1: "."""
    counts, section = Counter(), []
    for block in document.blocks:
        counts[block.kind] += 1
        if block.kind == "heading" and style.numbered:
            section = [*section, 0][: block.level]
            section[-1] += 1
            yield block, ".".join(map(str, section)) + " "
        elif block.kind == "formula":
            yield block, f"({counts[block.kind]})" if block.numbered else ""
        else:
            yield block, f"{block.kind.title()} {counts[block.kind]}: " if block.kind in ("table", "figure") else ""


def right_aligned(table):
    """Returns whether each column holds numbers."""
    return [cell[0].isdigit() for cell in table.rows[1]]


def column_widths(table, style):
    """Returns each column's width in centimetres."""
    wraps = table.rows[0][-1] == WRAPPED_COLUMN
    if style.columns > 1:
        return [1.9, 1.9, 3.4] if wraps else [2.0] * len(table.rows[0])
    return [5.0 if name == WRAPPED_COLUMN else 2.5 for name in table.rows[0]]


def chart_svg(figure):
    parts = ['<path d="M10 0V100H200" fill="none" stroke="black"/>']
    for index, (label, height) in enumerate(figure.bars):
        left, top = 20 + 45 * index, 100 - 95 * height
        parts.append(f'<rect x="{left}" y="{top}" width="30" height="{100 - top}" fill="#4878a8"/>')
        parts.append(f'<text x="{left}" y="112" font-size="8" font-family="Liberation Sans">{label}</text>')
    size = 'width="200pt" height="118pt" viewBox="0 0 200 118"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(parts)}</svg>'


def chart_png(figure):
    picture, file = Image.new("RGB", (600, 360), "white"), io.BytesIO()
    draw = ImageDraw.Draw(picture)
    draw.line([(30, 0), (30, 310), (600, 310)], "black", 2)
    for index, (label, height) in enumerate(figure.bars):
        draw.rectangle([60 + 135 * index, 310 - 300 * height, 150 + 135 * index, 310], "#4878a8")
        draw.text((60 + 135 * index, 320), label, "black", font_size=24)
    picture.save(file, "PNG")
    return file.getvalue()
