"""What an instance boots from: this very package, zipped, and the script that installs it."""

import functools
import hashlib
import io
import re
import shlex
import zipfile
from pathlib import Path

import msgspec

import pdffleet
from pdffleet.engines.aws import protocol
from pdffleet.engines.aws.cluster import Cluster
from pdffleet.engines.aws.protocol import Role

_FONTS = "google-noto-sans-cjk-jp-fonts"  # one face that covers Chinese and Korean too


@functools.cache
def code() -> tuple[bytes, str]:
    """The zip and its SHA-256: the same bytes for the same source, on any system and however it was installed."""
    root, data = Path(pdffleet.__file__).parent, io.BytesIO()
    files = {
        path.relative_to(root.parent).as_posix(): path
        for kind in ("py", "sh", "txt")
        for path in root.rglob(f"*.{kind}")
    }
    with zipfile.ZipFile(data, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            archive.writestr(entry, files[name].read_bytes().replace(b"\r\n", b"\n"))
    return data.getvalue(), hashlib.sha256(data.getvalue()).hexdigest()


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
