"""Zip, tar and WARC files, from pairs of a name and its bytes."""

import gzip
import io
import re
import sys
import tarfile
import uuid
import warnings
import zipfile
import zlib

import brotli

if sys.version_info >= (3, 14):
    import zipfile as zstd_zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile as zstd_zipfile

CODINGS = {
    "gzip": gzip.compress,
    "deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
}


class _Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


def zipped(files, method=zipfile.ZIP_DEFLATED, piped=False, module=zipfile):
    buffer = _Pipe() if piped else io.BytesIO()
    with warnings.catch_warnings(action="ignore"), module.ZipFile(buffer, "w", method) as archive:  # of namesakes
        for name, data in files:
            archive.writestr(module.ZipInfo(name), data, method)
    return buffer.getvalue()


def tarred(files, format=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for name, data in files:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def record(target, block, kind="response", fields=""):
    head = f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:uuid:{uuid.uuid4()}>\r\n"
    head += f"WARC-Target-URI: {target}\r\n{fields}Content-Length: {len(block)}\r\n\r\n"
    return head.encode() + block + b"\r\n\r\n"


def response(target, payload, headers="", status=200, fields=""):
    return record(target, f"HTTP/1.1 {status} Fine\r\n{headers}\r\n".encode() + payload, fields=fields)


def with_length(record, length):
    """Gives a record another Content-Length, or with "" none."""
    return re.sub(
        rb"Content-Length: \d+\r\n", f"Content-Length: {length}\r\n".encode() if length != "" else b"", record, count=1
    )


def crawled(files):
    """Returns a WARC request and response for each file."""
    pairs = ((record(name, b"GET / HTTP/1.1\r\n\r\n", "request"), response(name, data)) for name, data in files)
    return [each for pair in pairs for each in pair]


def chunked(data, size=100):
    parts = [*(data[at : at + size] for at in range(0, len(data), size)), b""]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)


KINDS = {
    "a.zip": zipped,
    "stored.zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "piped.zip": lambda files: zipped(files, piped=True),
    "bzip2.zip": lambda files: zipped(files, zipfile.ZIP_BZIP2),
    "lzma.zip": lambda files: zipped(files, zipfile.ZIP_LZMA),
    "zstd.zip": lambda files: zipped(files, 93, module=zstd_zipfile),
    "a.tar": tarred,
    "a.tar.gz": lambda files: gzip.compress(tarred(files), 1),
    "a.warc": lambda files: b"".join(crawled(files)),
    "a.warc.gz": lambda files: b"".join(map(gzip.compress, crawled(files))),
    "solid.warc.gz": lambda files: gzip.compress(b"".join(crawled(files)), 1),
}
