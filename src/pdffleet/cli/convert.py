"""The `pdffleet convert` command, which converts one PDF to a file or to standard output without a job."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from pdffleet import filesystem
from pdffleet.api.conversion import Pdf, convert_to_files, operation_for
from pdffleet.errors import ConversionError, RunError, UsageError
from pdffleet.model import attachments
from pdffleet.model.formats import FORMATS, MEDIA_TYPES, ORIGINAL, SEARCHABLE, Operation
from pdffleet.model.warnings import WARNING_ADVICE, code_of
from pdffleet.options import loading
from pdffleet.reports.export.file_names import numbered
from pdffleet.sandbox import usable_cores

_EXTENSION_ALIASES = {".markdown": ".md", ".htm": ".html", ".jpeg": ".jpg", ".text": ".txt"}
_DEFAULT_OPERATION = "ToMarkdown"
_MOST_PAGES_LISTED = 10


def convert(source: str, target: str | None, options: dict[str, object]) -> int:
    is_quiet, given = loading.is_quiet(options), {name: value for name, value in options.items() if name != "quiet"}

    def notify(text: str) -> None:
        if not is_quiet:
            print(f"pdffleet: {text}", file=sys.stderr)

    path = None if target in (None, "-") else Path(os.path.expanduser(target or ""))
    operation = _operation(given, path, notify)
    _check_target(source, path, operation, given)
    pdf: Pdf = sys.stdin.buffer if source == "-" else source
    try:
        files, result, _ = convert_to_files(pdf, operation, given, usable_cores())
    except ConversionError as error:
        raise RunError(f"{error.code}: {''.join(filter(str.isprintable, error.message))}") from None
    for case in result.warnings:
        pages = ", ".join(map(str, (numbers := result.warning_pages.get(case, []))[:_MOST_PAGES_LISTED]))
        where = (
            f", page{'s' * (len(numbers) > 1)} {pages}{', ...' * (len(numbers) > _MOST_PAGES_LISTED)}" if pages else ""
        )
        notify(
            f"{code_of(case)}{where}: {WARNING_ADVICE[case].partition(', then run `pdffleet retry')[0].rstrip('.')}."
        )
    if not files:
        notify("The PDF has no table, so nothing was written.")
    elif not path:
        _print(list(files.values()), operation)
    else:
        _save(_by_path(files, path), notify)
    return 0


def _operation(given: dict[str, object], path: Path | None, notify: Callable[[str], None]) -> Operation:
    """Returns the operation. Removes --op from `given`, and adds the image format that the extension implies."""
    ending = path.suffix.lower() if path else ""
    ending = _EXTENSION_ALIASES.get(ending, ending)
    if MEDIA_TYPES.get(ending, "").startswith("image/"):
        given.setdefault("image_format", ending[1:])
    if isinstance(names := given.pop("op", None), list):
        if len(names) > 1 or "," in names[0]:
            raise UsageError("`pdffleet convert` takes one --op. For several, run a job: pdffleet SOURCE out.html")
        return operation_for(names[0])
    if ending == ORIGINAL.ending:
        if given.get("ocr", "off") != "off" or "ocr_language" in given:
            return SEARCHABLE.name
        notify("This keeps the PDF as it is. To make a scan searchable, add --op searchablepdf.")
    if ending and ending not in MEDIA_TYPES:
        notify(f"No format has the extension {ending}, so the output is Markdown. Choose a format with --op.")
    return next((name for name, row in FORMATS.items() if ending in row.media_types), _DEFAULT_OPERATION)


def _check_target(source: str, path: Path | None, operation: Operation, given: dict[str, object]) -> None:
    if source == "-" and sys.stdin.isatty():
        raise UsageError("SOURCE is -, but no PDF is piped in.")
    if not path:
        if not FORMATS[operation].is_text and sys.stdout.isatty():
            raise UsageError(f"The output of {operation} is binary. Name a TARGET, or redirect the output.")
        if given.get("figures") and "figures" in FORMATS[operation].needs:
            raise UsageError("--figures writes files beside TARGET. Name one, such as paper.md.")
    elif path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"{path} cannot be written: its folder does not exist, or it is a folder itself.")
    elif path.exists() and os.path.exists(own := os.path.expanduser(source)) and path.samefile(own):
        raise UsageError("TARGET is the PDF itself, which would be overwritten. Choose another name.")


def _print(files: list[bytes], operation: Operation) -> None:
    if len(files) > 1 and FORMATS[operation].is_image:
        raise UsageError(f"Standard output takes one image, and --pages gives {len(files)}. Name a TARGET.")
    sys.stdout.buffer.write(attachments.joined(files) if FORMATS[operation].is_text else files[0])
    sys.stdout.buffer.flush()


def _by_path(files: dict[str, bytes], target: Path) -> dict[Path, bytes]:
    """Returns the files by the paths to write. Pages, tables and figures get numbered names, as in an export."""
    paths = [target.with_name(numbered(target.stem, 1, name)) for name in files]
    first, *others = files.values()
    if attachments.has_figures(files):
        first, paths[0] = attachments.relinked(first, [path.name for path in paths[1:]]), target
    return dict(zip(paths, [first, *others], strict=True)) if others else {target: first}


def _save(files: dict[Path, bytes], notify: Callable[[str], None]) -> None:
    for path, data in files.items():
        try:
            _replace(path, data, notify)
        except OSError as error:
            raise RunError(f"{path} cannot be written: {error.strerror}.") from None
    if len(files) > 1:
        first, *_, last = files
        notify(f"Wrote {len(files):,} files, from {first} to {last}.")


def _replace(path: Path, data: bytes, notify: Callable[[str], None]) -> None:
    """Writes a file atomically. A different PDF at the path is renamed first, since it may be the only copy."""
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_bytes(data)
        return
    real = Path(os.path.realpath(path))
    with filesystem.temporary_folder(real.parent) as folder:
        (draft := Path(folder, "draft")).write_bytes(data)
        if path.suffix.lower() == ORIGINAL.ending and real.exists() and real.read_bytes() != data:
            notify(f"{path} already existed, and was renamed to {filesystem.set_aside(real).name}.")
        filesystem.replace(draft, real)
