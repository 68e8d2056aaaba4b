"""Certificates with chosen flaws, and loopback servers that present them."""

import hashlib
import hmac
import itertools
import secrets
import select
import socket
import ssl
import threading
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from support.documents import pdfs


class Cert:
    """An authority, or with `host` a server's certificate. Without `issuer` it signs itself."""

    def __init__(
        self, name, issuer=None, urls=(), host=None, expired=False, path_length=None, key=None, revocation_list=None
    ):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        issuer, now = issuer or self, datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer.name,
            self.name,
            self.key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=2),
            now + timedelta(days=-1 if expired else 1),
        ).add_extension(x509.BasicConstraints(not host, path_length), critical=True)
        if host:
            address = x509.IPAddress(ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
            builder = builder.add_extension(x509.SubjectAlternativeName([address]), critical=False)
        if urls:
            method = x509.AuthorityInformationAccessOID.CA_ISSUERS
            access = [x509.AccessDescription(method, x509.UniformResourceIdentifier(url)) for url in urls]
            builder = builder.add_extension(x509.AuthorityInformationAccess(access), critical=False)
        if revocation_list:
            point = x509.DistributionPoint([x509.UniformResourceIdentifier(revocation_list)], None, None, None)
            builder = builder.add_extension(x509.CRLDistributionPoints([point]), critical=False)
        self.certificate = builder.sign(issuer.key, hashes.SHA256())
        self.der, self.pem = (self.certificate.public_bytes(form) for form in (Encoding.DER, Encoding.PEM))
        self.key_pem = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def leaf(issuer, *urls, host="127.0.0.1", **options):
    return Cert("Server", issuer, urls, host, **options)


class Presenting(ssl.SSLContext):
    """A context for `Site(tls=...)` that sends only the given certificates, and counts connections."""

    def __new__(cls, *_):
        return super().__new__(cls, ssl.PROTOCOL_TLS_SERVER)

    def __init__(self, *chain):
        self.hellos = []
        self.sni_callback = lambda *_: self.hellos.append(1)
        self.present(*chain)

    def present(self, *chain):
        path = Path(f"{secrets.token_hex(4)}.pem")
        path.write_bytes(chain[0].key_pem + b"".join(link.pem for link in chain))
        self.load_cert_chain(path)


class LegacySite(ThreadingTCPServer):
    """A TLS 1.2 server from before RFC 5746. It serves a PDF, but for /sets_cookie/NEXT and /wants_cookie."""

    daemon_threads = True

    def __init__(self, *chain):
        super().__init__(("127.0.0.1", 0), _LegacyHandler)
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        self.chain = chain
        self.connections, self.requests = [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass


def _sized(data, width):
    return len(data).to_bytes(width) + data


def _prf(secret, seed, length):
    output, chained = b"", seed
    while len(output) < length:
        chained = hmac.digest(secret, chained, "sha256")
        output += hmac.digest(secret, chained + seed, "sha256")
    return output[:length]


class _LegacyHandler(StreamRequestHandler):
    """A hand-written TLS server.

    Just enough of TLS 1.2, with ECDHE-ECDSA-AES128-GCM. No library will leave renegotiation_info out.
    """

    def handle(self):
        site, self.transcript, self.keys = self.server, b"", {}
        site.connections.append(self.client_address)
        self.shake_hands(site.chain)
        while (request := self.read()).startswith(b"GET"):
            site.requests.append(request)
            path, head, body = request.split()[1], b"200 OK", pdfs.saying("Legacy")
            if path.startswith(b"/sets_cookie/"):
                onward = path.removeprefix(b"/sets_cookie/")
                onward = onward if b"://" in onward else b"/" + onward
                head = b"302 Found\r\nSet-Cookie: seen=1; Path=/\r\nLocation: " + onward
            elif path == b"/wants_cookie" and b"Cookie: seen=1" not in request:
                head = b"403 Forbidden"
            self.write(23, b"HTTP/1.1 %b\r\nContent-Length: %d\r\n\r\n%b" % (head, len(body), body))

    def shake_hands(self, chain):
        ours, theirs, share = secrets.token_bytes(32), self.read()[6:38], X25519PrivateKey.generate()
        self.say(2, b"\3\3" + ours + b"\0\xc0\x2b\0")
        self.say(11, _sized(b"".join(_sized(link.der, 3) for link in chain), 3))
        curve = b"\3\0\x1d" + _sized(share.public_key().public_bytes_raw(), 1)
        self.say(12, curve + b"\4\3" + _sized(chain[0].key.sign(theirs + ours + curve, ec.ECDSA(hashes.SHA256())), 2))
        self.say(14, b"")
        shared = share.exchange(X25519PublicKey.from_public_bytes(self.read()[5:]))
        master = _prf(shared, b"master secret" + theirs + ours, 48)
        block = _prf(master, b"key expansion" + ours + theirs, 40)
        self.read()
        self.keys["in"] = (AESGCM(block[:16]), block[32:36], itertools.count())
        self.read()
        self.write(20, b"\1")
        self.keys["out"] = (AESGCM(block[16:32]), block[36:], itertools.count())
        self.say(20, _prf(master, b"server finished" + hashlib.sha256(self.transcript).digest(), 12))

    def read(self):
        header = self.rfile.read(5)
        data = self.rfile.read(int.from_bytes(header[3:]))
        if "in" in self.keys:
            cipher, salt, numbers = self.keys["in"]
            signed = next(numbers).to_bytes(8) + header[:3] + (len(data) - 24).to_bytes(2)
            data = cipher.decrypt(salt + data[:8], data[8:], signed)
        self.transcript += data if header[0] == 22 else b""
        return data

    def say(self, kind, body):
        message = bytes([kind]) + _sized(body, 3)
        self.transcript += message
        self.write(22, message)

    def write(self, kind, data):
        header = bytes([kind, 3, 3])
        if "out" in self.keys:
            cipher, salt, numbers = self.keys["out"]
            number = next(numbers).to_bytes(8)
            data = number + cipher.encrypt(salt + number, data, number + header + len(data).to_bytes(2))
        self.wfile.write(header + _sized(data, 2))


def tunnel_to(site):
    """Returns a `do_CONNECT` for the web server's handler, which leads to `site` whatever is asked for."""

    def do_CONNECT(handler):
        handler.close_connection = True
        with socket.create_connection(site.server_address) as upstream:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: handler.connection, handler.connection: upstream}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    return do_CONNECT
