"""Finds Tesseract and its language files on this machine."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pdffleet.errors import UsageError

_ENDING = ".traineddata"
_USUAL_FOLDERS = (
    f"{sys.prefix}/share/tessdata",  # conda
    "/usr/share/tesseract-ocr/5/tessdata",  # Debian and Ubuntu
    "/usr/share/tesseract-ocr/4.00/tessdata",
    "/usr/share/tesseract/tessdata",  # Fedora
    "/usr/share/tessdata",  # Arch and Alpine
    "/usr/local/share/tessdata",
    "/opt/homebrew/share/tessdata",
    "C:/Program Files/Tesseract-OCR/tessdata",
)
_DOWNLOADS = "https://github.com/tesseract-ocr/tessdata_fast/raw/main"

_given_folder: str | None = None


def use(folder: str | None) -> None:
    """Uses the language files in `folder` instead of this machine's, until the next call."""
    global _given_folder
    _given_folder = folder


def given_folder() -> str | None:
    return _given_folder


@functools.cache
def has_library() -> bool:
    return importlib.util.find_spec("tesserocr") is not None


def data_folder() -> Path | None:
    """Returns this machine's folder of language files, which the prebuilt tesserocr library cannot find by itself."""
    if chosen := os.environ.get("TESSDATA_PREFIX"):
        return Path(chosen)
    if shutil.which("tesseract"):
        listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True).stdout
        if named := re.search(rb'"(.+)"', listing):
            return Path(os.fsdecode(named[1]))
    return next((folder for folder in map(Path, _USUAL_FOLDERS) if any(folder.glob(f"*{_ENDING}"))), None)


def require(languages: str) -> None:
    """Raises `UsageError` unless Tesseract and these languages, joined by plus signs, are installed."""
    if not (has_library() or shutil.which("tesseract")):
        raise UsageError(
            "--ocr needs Tesseract, as does ToSearchablePDF, but it is not installed. Install the extra "
            'pdffleet[ocr] (pip install ".[ocr]" in a clone), or put the tesseract command on the PATH.'
        )
    language_files(languages)


def language_files(languages: str) -> dict[str, Path]:
    """Returns the paths of the languages' files, by file name. Raises `UsageError` if a language is missing."""
    folder, files = data_folder(), {}
    for language in languages.split("+"):
        if not (folder and (folder / f"{language}{_ENDING}").is_file()):
            has = f"{folder} has {', '.join(installed_languages()) or 'none'}" if folder else "it has none"
            remedy = "Its language codes have three letters, such as eng and deu."
            if len(language) > 2:
                remedy = f"Change --ocr-language, or {_how_to_install(language, folder)}"
            raise UsageError(f"Tesseract has no language {language!r}; {has}. {remedy}")
        for name in (f"{language}{_ENDING}", f"{language}_vert{_ENDING}"):  # Tesseract loads both
            if (folder / name).is_file():
                files[name] = folder / name
    return files


def installed_languages() -> list[str]:
    folder = data_folder()
    return sorted(path.stem for path in folder.glob(f"*{_ENDING}") if path.stem != "osd") if folder else []


def _how_to_install(language: str, folder: Path | None) -> str:
    file = f"{language}{_ENDING}"
    where = f"in {folder}" if folder else "in a folder, and set TESSDATA_PREFIX to that folder"
    by_hand = f"save {_DOWNLOADS}/{file} {where}."
    if "TESSDATA_PREFIX" in os.environ:  # a package would put it somewhere else
        return f"{by_hand} Or unset TESSDATA_PREFIX and install it with {_command_for(language)}"
    return f"install it with {_command_for(language)}, or {by_hand}"


def _command_for(language: str) -> str:
    if sys.platform == "darwin":
        return "`brew install tesseract-lang`"
    if sys.platform == "win32":
        return "Tesseract's installer"
    if shutil.which("dnf"):
        return f"`sudo dnf install tesseract-langpack-{language}`"
    return f"`sudo apt install tesseract-ocr-{re.sub('[_/]', '-', language.lower())}`"
