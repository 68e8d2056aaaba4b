"""Copies one PDF out of an archive, reading only its own bytes."""

import contextlib
import itertools
import zlib
from collections.abc import Iterable, Iterator

from pdffleet.errors import Failure
from pdffleet.fetch import decoding, diagnose, sniff
from pdffleet.fetch.archives import encodings, integrity, solid, zip
from pdffleet.fetch.archives.byte_ranges import RangedFile
from pdffleet.fetch.archives.gunzip import Gunzip
from pdffleet.fetch.archives.stream import Stream
from pdffleet.fetch.http.body import Body, UnwantedBody
from pdffleet.model.member import BY_STRUCTURE, Member

_USUAL_ZIP_HEADER, _LONGEST_ZIP_HEADER = 1024, 30 + 2 * 0xFFFF
_LIST_AGAIN = "run the job's own command again, which rereads a changed archive"


def check(member: Member, limit: int) -> None:
    """Raises a `Failure` if the listing already shows that the member is unreadable or larger than `limit`."""
    if member.problem:
        raise Failure(*member.problem)
    size = member.size if member.unzipped_size is None else member.unzipped_size
    if size > limit and not member.chunked:
        raise diagnose.too_large(limit)


def extract(archive: RangedFile, member: Member, path: str, limit: int) -> None:
    """Decodes the member and writes it to `path`, at most `limit` bytes of it."""
    body = Body(path, limit)
    body.decoder.hint = member.compression if member.unzipped_size is None else "none"
    try:
        with _opened(archive, member) as stream, contextlib.closing(body):
            for chunk in _contents(stream, member):
                body.write(chunk)
        if body.cut_short:
            raise EOFError
    except UnwantedBody:
        raise sniff.not_a_pdf(body.head) from None
    except EOFError:
        raise Failure("truncated", "The archive holds only a part of this file: its encoded data ends early.") from None
    except decoding.Undecodable:
        raise _damaged() from None
    if sniff.pdf_start(body.head) is None:
        raise sniff.not_a_pdf(body.head)
    if member.proof == BY_STRUCTURE and not body.packed:
        integrity.check_structure(path)


@contextlib.contextmanager
def _opened(archive: RangedFile, member: Member) -> Iterator[Stream]:
    """Opens the archive at the member's header."""
    if member.solid:
        with solid.opened_at(archive, member.solid_start, member.offset) as stream:
            yield stream
    elif member.gzip_size is not None:
        yield Stream(Gunzip(Stream(archive.chunks(member.offset, member.gzip_size)), salvage=False))
    elif member.unzipped_size is not None:
        size = _USUAL_ZIP_HEADER + member.size
        only_if_needed = archive.chunks(member.offset + size, _LONGEST_ZIP_HEADER)
        yield Stream(itertools.chain(archive.chunks(member.offset, size), only_if_needed))
    else:
        yield Stream(archive.chunks(member.offset, member.header + member.size))


def _contents(stream: Stream, member: Member) -> Iterator[bytes]:
    if member.unzipped_size is not None:
        if not zip.local_header(stream):
            raise _moved()
        chunks = encodings.decompress(_exactly(stream, member.size), member.compression)
        return _verified(chunks, member.unzipped_size, member.checksum)
    if member.checksum not in (None, zlib.crc32(stream.read(member.header))):
        raise _moved()
    chunks = _exactly(stream, member.size)
    if member.proof and member.proof != BY_STRUCTURE:
        chunks = integrity.with_digest(chunks, member.proof)
    if member.chunked:
        # The bytes after the last chunk are read too, because the digest covers them.
        return itertools.chain(encodings.dechunk(chunks), (b"" for _ in chunks))
    return chunks


def _exactly(stream: Stream, size: int) -> Iterator[bytes]:
    end = stream.position + size
    yield from stream.take(size)
    if stream.position < end:
        raise _damaged()


def _verified(chunks: Iterable[bytes], size: int, checksum: int | None) -> Iterator[bytes]:
    """Yields at most the `size` that the zip file declares. Raises if the data is shorter or fails its checksum."""
    found = 0
    with contextlib.suppress(EOFError):
        for chunk in chunks:
            chunk = chunk[:size]
            size, found = size - len(chunk), zlib.crc32(chunk, found)
            yield chunk
            if not size:
                break
    if size or found != checksum:
        raise _damaged()


def _moved() -> Failure:
    message = f"The member is not where it was listed, so the archive has changed or is damaged; {_LIST_AGAIN}."
    return Failure("not_found", message)


def _damaged() -> Failure:
    message = f"The member's data is damaged, or the archive has changed; get an intact copy, and {_LIST_AGAIN}."
    return Failure("corrupt_pdf", message)
