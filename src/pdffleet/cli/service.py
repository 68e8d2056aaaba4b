"""The `pdffleet serve` and `pdffleet token` commands."""

import importlib.util
import os
import sys

from pdffleet.errors import UsageError
from pdffleet.options import loading
from pdffleet.plurals import counted
from pdffleet.service.home import Home
from pdffleet.service.people import People

_SHORTEST_SAFE_TOKEN = 20  # characters


def serve(folder: str, options: dict[str, object]) -> int:
    if not all(map(importlib.util.find_spec, ("litestar", "multipart", "prometheus_client", "uvicorn"))):
        raise UsageError('The service needs more packages. Where pdffleet is installed: pip install "pdffleet[serve]"')
    from pdffleet.service import server

    scripts_token = os.environ.pop("PDFFLEET_TOKEN", "").strip()  # so that no converter inherits it
    if 0 < len(scripts_token) < _SHORTEST_SAFE_TOKEN:
        print(
            f"PDFFLEET_TOKEN could be guessed. Use {_SHORTEST_SAFE_TOKEN} random characters or more.", file=sys.stderr
        )
    server.serve(folder, loading.load(options), scripts_token or None, print)
    os._exit(0)  # without waiting for the threads of abandoned downloads


def token(folder: str, name: str, revoke: bool) -> int:
    if not Home.is_at(folder):
        if revoke:
            raise UsageError(f"{folder} is not the folder of a service.")
        print(f"No service has used {folder} yet. The token is for `pdffleet serve` on that folder.", file=sys.stderr)
    people = People(Home(folder).tokens)
    if not revoke:
        print(people.new_token(name))
    elif count := people.revoke(name):
        print(f"Revoked {counted(count, 'token')} of {name}. The jobs are kept, and a new token gives access.")
    else:
        raise UsageError(f"Nobody named {name} has a token in {folder}.")
    return 0
