"""Builds a request's options from the operator's options and the few that a caller may set."""

import logging
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec.structs import replace

from pdffleet import s3
from pdffleet.api.conversion import require_tesseract
from pdffleet.convert.ocr import installation
from pdffleet.errors import UsageError
from pdffleet.model.formats import SEARCHABLE, Operation
from pdffleet.options import loading
from pdffleet.options.catalogue import OPTIONS
from pdffleet.options.parts import JobOptions, Options, OutputOptions, credential_among

# A caller may set only these. Other options name the server's files, use its credentials, or lift protective limits.
CONVERSION_OPTIONS = tuple(
    name for name, option in OPTIONS.items() if (option.about.effect or name == "password") and name != "font_dir"
)
JOB_OPTIONS = (*(name for name, option in OPTIONS.items() if option.part == "list"), *CONVERSION_OPTIONS)

Given = dict[str, str | list[str]]


def given_in(pairs: Iterable[tuple[str, str]], allowed: Collection[str]) -> Given:
    """Parses a request's options, which are named like the command's flags. A switch with no value is on."""
    given: Given = {}
    for flag, value in pairs:
        if (name := flag.replace("-", "_")) not in allowed:
            flags = ", ".join(each.replace("_", "-") for each in allowed) or "none"
            raise UsageError(f"This request does not take the option {flag[:40]!r}. It takes: {flags}.")
        if OPTIONS[name].repeats:
            given[name] = [*given.get(name, ()), value]
        elif value or not OPTIONS[name].value:
            given[name] = value or "true"
    return given


class Policy:
    def __init__(self, options: Options, home: Path) -> None:
        if options.job.on == "aws":
            raise UsageError("The service runs on this machine or on Ray. A cluster on AWS has a manager of its own.")
        if options.output.store or options.output.pack:
            raise UsageError("The service keeps its outputs as files in FOLDER. Turn --store and --pack off for it.")
        if (name := credential_among(options.fetch.header)) and not options.fetch.header_host:
            raise UsageError(f"--header {name} would go to any host that a caller names. Add --header-host HOST.")
        self._options = replace(
            options, job=JobOptions(options.job.on, cores=options.job.cores), output=OutputOptions()
        )
        self._readable = [s3.SCHEME] if options.service.allow_s3 else []
        for folder in options.service.allow_paths:
            real = Path(os.path.realpath(folder))
            if not real.is_dir():
                raise UsageError(f"--allow-paths {folder} is not a folder.")
            if home.is_relative_to(real) or real.is_relative_to(home):
                raise UsageError(f"--allow-paths {folder} overlaps FOLDER, so people could read each other's jobs.")
            self._readable += [folder, str(real)]

    def options(self, given: Given, uploads: Path | None = None) -> Options:
        """Returns a request's options. Its lines may also name the PDFs that it has uploaded, in `uploads`."""
        readable = (*self._readable, str(uploads)) if uploads else tuple(self._readable)
        return loading.confined(loading.amended(self._options, given), readable)


def needs_tesseract_here(options: Options, operations: Collection[Operation]) -> bool:
    return options.job.on == "local" and (options.convert.needs_tesseract or SEARCHABLE.name in operations)


def preflight(options: Options, operations: Collection[Operation]) -> None:
    """Raises `UsageError` if the work needs Tesseract or a language that this machine lacks."""
    if not needs_tesseract_here(options, operations):
        return
    try:
        require_tesseract(wanted := options.convert.ocr_language)
    except UsageError as error:  # the advice and the paths in it are for the operator only
        logging.getLogger("pdffleet").warning("%s", error)
        has = f"It has {', '.join(installation.installed_languages()) or 'no language'}"
        raise UsageError(
            f"This server cannot read scans in {wanted!r}. {has}, and its log says how to add one."
        ) from None
