"""Allows a connection to a server that lacks secure renegotiation (RFC 5746), as browsers do.

That needs an option on OpenSSL's context. libcurl has no setting for it, and pycurl does not expose libcurl's context
callback. But OpenSSL itself can report each new context, and libcurl makes one per connection, on the thread that calls
`perform`. Only OpenSSL's public functions are used, and certificates are still verified.
"""

import contextlib
import ctypes
import functools
import sys
import threading
from collections.abc import Iterator
from ctypes import c_int, c_long, c_uint64, c_void_p

import pycurl

_CRYPTO_EX_INDEX_SSL_CTX = 1
_SSL_OP_LEGACY_SERVER_CONNECT = 0x4
_KNOWN_VERSIONS = ("OpenSSL/3.", "OpenSSL/4.")  # older versions accept such servers by default
_CRYPTO_EX_new = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p, c_int, c_long, c_void_p)

_thread = threading.local()
_lock = threading.Lock()


def is_needed(error: pycurl.error) -> bool:
    code, detail = error.args
    return code == pycurl.E_SSL_CONNECT_ERROR and "unsafe legacy renegotiation" in detail


@contextlib.contextmanager
def allowed() -> Iterator[None]:
    """Allows legacy servers for connections that this thread opens in the block, if OpenSSL can be accessed."""
    with _lock:
        _watch_new_contexts()
    _thread.allowed = True
    try:
        yield
    finally:
        _thread.allowed = False


@functools.cache
def _watch_new_contexts() -> None:
    if not any(version in pycurl.version for version in _KNOWN_VERSIONS):
        return
    try:
        # Symbols looked up in pycurl's extension resolve to its own OpenSSL, which may not be Python's.
        library = ctypes.CDLL(sys.modules.get("pycurl._pycurl", pycurl).__file__)
        register, set_options = library.CRYPTO_get_ex_new_index, library.SSL_CTX_set_options
    except (OSError, AttributeError):
        return
    register.argtypes = [c_int, c_long, c_void_p, _CRYPTO_EX_new, c_void_p, c_void_p]
    set_options.argtypes, set_options.restype = [c_void_p, c_uint64], c_uint64

    def on_new_context(context: int, *_: object) -> None:
        if getattr(_thread, "allowed", False):
            set_options(context, _SSL_OP_LEGACY_SERVER_CONNECT)

    callback = _CRYPTO_EX_new(on_new_context)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))  # OpenSSL keeps the pointer forever
    register(_CRYPTO_EX_INDEX_SSL_CTX, 0, None, callback, None, None)
