"""The errors for a file that cannot be opened."""

from pdffleet.errors import Failure


def damaged() -> Failure:
    return Failure("corrupt_pdf", "The file starts like a PDF but is damaged or incomplete; get a fresh copy.")


def incomplete() -> Failure:
    return Failure("corrupt_pdf", "The PDF is incomplete: part of its content is missing; get a fresh copy.")


def without_pages() -> Failure:
    return Failure("corrupt_pdf", "The PDF has no pages that can be read; it is damaged or empty.")


def key_lost() -> Failure:
    message = "The PDF's pages are scrambled, or it is encrypted and cut off before its key; get a fresh copy."
    return Failure("corrupt_pdf", message)


def locked(password: str | None) -> Failure:
    advice = "the --password given does not open it" if password else "pass --password to open it"
    return Failure("password_required", f"The PDF is locked; {advice}.")


def protected() -> Failure:
    return Failure("password_required", "The PDF is locked by a certificate or DRM, which cannot be opened.")
