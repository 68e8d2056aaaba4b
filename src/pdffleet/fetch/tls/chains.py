"""Finds the intermediate certificates between a server's certificate and a trusted root.

This module only picks candidates. OpenSSL verifies the chain, including its dates, constraints and host name.
"""

import base64
import contextlib
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509 import Certificate
from cryptography.x509.oid import AuthorityInformationAccessOID

MOST_FETCHES = 5
_MOST_ISSUERS_TRIED = 12
_MOST_PER_FILE = 64

_PEM_BODY = re.compile(rb"-----BEGIN (?:CERTIFICATE|PKCS7)-----([A-Za-z0-9+/=\s]+)-----END")
# cryptography parses a field when it is first read, so these can come from any use of a certificate.
_MALFORMED = (
    ValueError,
    TypeError,
    KeyError,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)

# Silences warnings about flaws that a user cannot fix: some public roots have the serial number 0.
warnings.filterwarnings("ignore", module=re.escape(__name__))


def parse(data: bytes) -> list[Certificate]:
    """Returns the certificates in a DER, PEM or PKCS#7 file, or none if it is something else."""
    return [found for der in _pem_blocks(data) or [data] for found in _parse_der(der)][:_MOST_PER_FILE]


def complete(sent: bytes, trusted: bytes, fetch: Callable[[str], list[Certificate]]) -> bytes | None:
    """Returns the issuers of the first certificate in `sent`, ending in a root out of `trusted`. All three are PEM."""
    certificates, trusted_ders = parse(sent), _pem_blocks(trusted)
    known, fetched_urls, tried = certificates[1:], set[str](), set[Certificate]()

    def above(certificate: Certificate) -> list[Certificate] | None:
        name = certificate.issuer.public_bytes()
        namesakes = [found for der in trusted_ders if name in der for found in _parse_der(der)]
        for root in _signers(certificate, namesakes):
            if root.subject == root.issuer:
                return [root]
        for issuer in itertools.chain(_signers(certificate, namesakes + known), fetched_signers(certificate)):
            if issuer not in tried and len(tried) < _MOST_ISSUERS_TRIED and _is_intermediate(issuer):
                tried.add(issuer)
                if rest := above(issuer):
                    return [issuer, *rest]
        return None

    def fetched_signers(certificate: Certificate) -> Iterator[Certificate]:
        """Yields signers from the certificate's issuer URLs. It is lazy, so that known certificates are tried first."""
        for url in _issuer_urls(certificate):
            if url not in fetched_urls and len(fetched_urls) < MOST_FETCHES:
                fetched_urls.add(url)
                known.extend(fetched := fetch(url))
                yield from _signers(certificate, fetched)

    try:
        chain = above(certificates[0]) if certificates else None
    except _MALFORMED:
        return None
    return b"".join(link.public_bytes(Encoding.PEM) for link in chain) if chain else None


def _pem_blocks(data: bytes) -> list[bytes]:
    blocks = []
    for body in _PEM_BODY.findall(data):
        with contextlib.suppress(ValueError):
            blocks.append(base64.b64decode(body))
    return blocks


def _parse_der(der: bytes) -> list[Certificate]:
    with contextlib.suppress(*_MALFORMED):
        return [x509.load_der_x509_certificate(der)]
    with contextlib.suppress(*_MALFORMED):
        return pkcs7.load_der_pkcs7_certificates(der)
    return []


def _issuer_urls(certificate: Certificate) -> list[str]:
    try:
        access = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except x509.ExtensionNotFound:
        return []
    return [
        entry.access_location.value
        for entry in access
        if entry.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(entry.access_location, x509.UniformResourceIdentifier)
        and entry.access_location.value.lower().startswith(("http://", "https://"))
    ]


def _signers(certificate: Certificate, candidates: Iterable[Certificate]) -> list[Certificate]:
    """Returns the candidates that signed the certificate, unexpired ones first: authorities publish old ones too."""
    signers = []
    for candidate in candidates:
        with contextlib.suppress(InvalidSignature, *_MALFORMED):
            certificate.verify_directly_issued_by(candidate)
            signers.append(candidate)
    now = datetime.now(UTC)
    return sorted(signers, key=lambda signer: not signer.not_valid_before_utc <= now <= signer.not_valid_after_utc)


def _is_intermediate(certificate: Certificate) -> bool:
    try:
        is_authority = certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
        return is_authority and not _looks_self_signed(certificate)
    except (x509.ExtensionNotFound, *_MALFORMED):
        return False


def _looks_self_signed(certificate: Certificate) -> bool:
    """Returns whether subject and issuer are alike, which OpenSSL takes for a root. The test is looser than its own."""
    issuer = {spelling for part in certificate.issuer for spelling in _spellings(part.value)}
    same_length = len(certificate.subject) == len(certificate.issuer)
    return same_length and all(_spellings(part.value) & issuer for part in certificate.subject)


def _spellings(value: str | bytes) -> set[str]:
    # OpenSSL reads a T61String as Latin-1, and cryptography reads it as UTF-8.
    readings = [value.hex()] if isinstance(value, bytes) else [value, value.encode().decode("latin-1")]
    return {"".join(reading.split()).casefold() for reading in readings}
