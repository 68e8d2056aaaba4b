"""Runs Tesseract: in this process where its library is installed, and as a command otherwise.

The library, tesserocr, loads each language only once, and its wheels need no system package.
"""

import functools
import io
import os
import subprocess
from enum import IntEnum
from typing import Any

from PIL.Image import Image

from pdffleet.convert.ocr import hocr, installation
from pdffleet.errors import Failure

os.environ["OMP_THREAD_LIMIT"] = "1"  # each core already has its converter
# These turn off work that pdffleet does itself: clearing dark panels, and finding fixed pitch, tables and paragraphs.
_VARIABLES = {
    "tessedit_do_invert": "0",
    "textord_all_prop": "1",
    "textord_tabfind_find_tables": "0",
    "paragraph_text_based": "0",
}


class Segmentation(IntEnum):
    """Tesseract's page segmentation modes."""

    PAGE = 3
    BLOCK = 6
    LINE = 7


def recognise(images: list[Image], dpi: float, language: str, segmentation: Segmentation) -> list[list[hocr.Line]]:
    """Runs Tesseract, and returns the lines of each grey image."""
    run = _in_process if installation.has_library() else _as_command
    return hocr.pages_of(run(images, round(dpi), language, segmentation)) if images else []


def is_vertical_language(language: str) -> bool:
    """Returns whether the language is for vertical writing, such as jpn_vert."""
    return "_vert" in language


def _in_process(images: list[Image], dpi: int, language: str, segmentation: Segmentation) -> str:
    engine, pages = _engine(language, installation.given_folder()), []
    engine.SetPageSegMode(segmentation)
    for image in images:
        engine.SetImageBytes(image.tobytes(), image.width, image.height, 1, image.width)
        engine.SetSourceResolution(dpi)
        if not engine.Recognize():
            raise Failure("convert_crash", "Tesseract could not read a page; it may need more --convert-memory.")
        pages.append(engine.GetHOCRText(0))
    engine.Clear()
    return f"<html><body>{''.join(pages)}</body></html>"


@functools.lru_cache(maxsize=1)  # loading a language takes as long as reading a few lines
def _engine(language: str, given_folder: str | None) -> Any:
    import tesserocr

    folder = given_folder or installation.data_folder()
    try:
        # The older engine learns from each page, so a result would depend on the pages before it.
        return tesserocr.PyTessBaseAPI(str(folder), language, oem=tesserocr.OEM.LSTM_ONLY, variables=_VARIABLES)
    except RuntimeError:
        raise Failure("convert_crash", f"Tesseract could not load {language} from {folder}; reinstall it.") from None


def _as_command(images: list[Image], dpi: int, language: str, segmentation: Segmentation) -> str:
    file = io.BytesIO()
    images[0].save(file, "tiff", save_all=True, append_images=images[1:])
    settings = ["-l", language, "--dpi", str(dpi), "--oem", "1", "--psm", str(segmentation)]
    settings += ["--tessdata-dir", folder] if (folder := installation.given_folder()) else []
    command = ["tesseract", "stdin", "stdout", *settings, "-c", "tessedit_create_hocr=1"]
    command += [word for name, value in _VARIABLES.items() for word in ("-c", f"{name}={value}")]
    run = subprocess.run(command, input=file.getvalue(), capture_output=True)
    if run.returncode:
        cause = run.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Failure("convert_crash", f"Tesseract failed with status {run.returncode}: {cause}")
    return run.stdout.decode(errors="replace")
