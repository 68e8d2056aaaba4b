"""The endpoint that boto3 calls. It counts and authorises each request, injects faults, and forwards it.

GET /_emulator returns its state. POST /_emulator takes {"faults": [...], "policies": {access key: policy}}.
"""

import http.client
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import boto3

from emulator.buckets import Buckets
from emulator.faults import Faults
from emulator.iam import Iam
from emulator.instances import Instances
from emulator.request import Reply, Request

_HOP_HEADERS = ("connection", "content-length", "expect", "transfer-encoding")


class Gateway(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, root, ministack_port, moto_port, s3_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self._ports = {"ministack": ministack_port, "moto": moto_port, "s3": s3_port}
        self._connections = threading.local()
        self._moto_lock = threading.RLock()
        self._clients = {}
        self._counts = Counter()
        self._buckets = Buckets()
        self.faults = Faults()
        self.instances = Instances(root, self.moto, self.faults)
        self.iam = Iam(self.moto, self.instances, self._has_tags)

    def handle_error(self, request, client_address):
        pass  # a killed instance drops its connections

    def moto(self, service, region, operation, **arguments):
        with self._moto_lock:
            if (service, region) not in self._clients:
                address = f"http://127.0.0.1:{self._ports['moto']}"
                self._clients[service, region] = boto3.client(service, region, endpoint_url=address)
            return getattr(self._clients[service, region], operation)(**arguments)

    def answer(self, request):
        """Returns the reply to a request, or None to drop the connection."""
        if request.path == "/_emulator":
            return self._control(json.loads(request.body or "{}"))
        instance = self.instances.by_key(request.key)
        call = "CopyObject" if "x-amz-copy-source" in request.headers else request.operation
        self._counts[f"{instance.role if instance else 'client'} {request.service}:{call}"] += 1
        return self.iam.refusal(request) or self.faults.apply(request, self._serve)

    def _control(self, changes):
        if "faults" in changes:
            self.faults.replace(changes["faults"])
            self._counts.clear()
            self.iam.denied.clear()
        self.iam.user_policies.update(changes.get("policies", {}))
        state = {
            "requests": dict(self._counts),
            "faults": self.faults.rules,
            "denied": self.iam.denied,
            "instances": self.instances.describe(),
        }
        return Reply(200, json.dumps(state).encode())

    def _has_tags(self, path):
        return b"<Tag>" in self._forward(Request("GET", f"/{quote(path)}?tagging", {}, b""), "s3").body

    def _serve(self, request):
        if request.service == "s3":
            return self._buckets.serve(request, lambda request: self._forward(request, "s3"))
        if request.service == "sqs":
            return self._forward(request, "ministack")
        with self._moto_lock:
            if request.service == "ec2":
                return self.instances.serve(request, lambda request: self._forward(request, "moto"))
            return self._forward(request, "moto")

    def _forward(self, request, name):
        connection = vars(self._connections).setdefault(
            name, http.client.HTTPConnection("127.0.0.1", self._ports[name])
        )
        headers = {name: value for name, value in request.headers.items() if name not in _HOP_HEADERS}
        try:
            connection.request(request.method, request.path, request.body, headers)
            reply = connection.getresponse()
        except (OSError, http.client.HTTPException):  # the server closed an idle connection
            connection.close()
            connection.request(request.method, request.path, request.body, headers)
            reply = connection.getresponse()
        return Reply(reply.status, reply.read(), {name.lower(): value for name, value in reply.getheaders()})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.command, self.path, headers, body)) if len(body) == size else None
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            if name not in _HOP_HEADERS:
                self.send_header(name, value)
        is_head = self.command == "HEAD"
        self.send_header("Content-Length", reply.headers.get("content-length", 0) if is_head else len(reply.body))
        self.end_headers()
        if not is_head:
            self.wfile.write(reply.body)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay
