"""Builds what an instance boots from: a zip of this package, and the user-data script that installs it."""

import functools
import hashlib
import io
import re
import shlex
import zipfile
from pathlib import Path

import msgspec

import pdffleet
from pdffleet.executors.aws import protocol
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import Role

# PDFium uses the Japanese font for Simplified Chinese and Korean too, but not for Traditional Chinese.
_FONTS = "google-noto-sans-cjk-jp-fonts google-noto-sans-cjk-tc-fonts"
_JUNK_FILES = re.compile(r"(?:^|/)(?:\.|__pycache__/)|(?:\.pyc|~)$")  # left by Python, editors and file managers


@functools.cache
def code() -> tuple[bytes, str]:
    """Returns the package's zip and its SHA-256, which are the same on any system and for any kind of installation."""
    root, data = Path(pdffleet.__file__).parent, io.BytesIO()
    files = {
        path.relative_to(root.parent).as_posix(): path
        for path in root.rglob("*")
        if path.is_file() and not _JUNK_FILES.search(path.relative_to(root).as_posix())
    }
    with zipfile.ZipFile(data, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            archive.writestr(entry, _with_unix_line_ends(files[name].read_bytes()))
    return data.getvalue(), hashlib.sha256(data.getvalue()).hexdigest()


def _with_unix_line_ends(content: bytes) -> bytes:
    is_binary = b"\0" in content  # the test that Git uses
    return content if is_binary else content.replace(b"\r\n", b"\n")


def user_data(cluster: Cluster, role: Role, epoch: int, digest: str) -> str:
    site, bucket = cluster.site, cluster.bucket
    values = {
        "role": role,
        "epoch": str(epoch),
        "digest": digest,
        "site": msgspec.json.encode(site).decode(),
        "region": site.region,
        "endpoint": site.endpoint_url or "",
        "code": bucket.address(protocol.code_key(digest)),
        "log": bucket.address(protocol.log_prefix(epoch, role)),
        "fonts": _FONTS if role == "worker" else "",
    }
    template = Path(__file__).with_name("user_data.sh").read_text(encoding="utf-8")
    return re.sub(r"@(\w+)@", lambda found: shlex.quote(values[found[1]]), template)
