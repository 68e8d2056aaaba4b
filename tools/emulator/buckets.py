"""Adds the S3 checks that ministack lacks: anonymous access, requester-pays buckets, and copies out of Glacier."""

from urllib.parse import unquote

from emulator.request import Reply, Request


class Buckets:
    def __init__(self):
        self._public = set()  # buckets created with the ACL public-read
        self._requester_pays = set()

    def serve(self, request, forward):
        path, _, query = request.path.partition("?")
        bucket = _bucket_of(path)
        if not request.key and (bucket not in self._public or request.method not in ("GET", "HEAD")):
            return request.error(403, "AccessDenied", "Access Denied")
        source = request.headers.get("x-amz-copy-source")
        if _bucket_of(source or path) in self._requester_pays and "x-amz-request-payer" not in request.headers:
            return request.error(403, "AccessDenied", "Access Denied")
        if source:
            first_byte = forward(Request("GET", f"/{source.lstrip('/')}", {"range": "bytes=0-0"}, b""))
            if b"InvalidObjectState" in first_byte.body:
                return first_byte
        if query == "requestPayment":
            self._requester_pays.add(bucket)
            return Reply(200, b"")
        if request.operation == "CreateBucket" and request.headers.get("x-amz-acl") == "public-read":
            self._public.add(bucket)
        return forward(request)


def _bucket_of(path):
    return unquote(path).lstrip("/").partition("/")[0]
