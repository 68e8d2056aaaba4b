"""Tokens and browser sessions. Each is a file named by its hash, so a change takes effect at once."""

import contextlib
import hashlib
import re
import secrets
import time
import unicodedata
from pathlib import Path

from pdffleet import filesystem
from pdffleet.errors import UsageError
from pdffleet.service.home import save

OWNER, SCRIPTS = "owner", "scripts"
SESSION_SECONDS = 30 * 24 * 3600


class People:
    def __init__(self, folder: Path, scripts_token: str | None = None) -> None:
        self._folder = folder
        self._scripts_hash = scripts_token and _hash(scripts_token)

    def first_token(self) -> str | None:
        """Returns a new token for the owner on the first call for this folder, and None after that."""
        if (mark := self._folder / ".owner-greeted").exists():
            return None
        token = self.new_token(OWNER)
        mark.touch()
        return token

    def new_token(self, name: str) -> str:
        token = "pdffleet_" + secrets.token_urlsafe(32)
        save(self._folder / f"{_hash(token)}.token", _checked(name).encode())
        return token

    def revoke(self, name: str) -> int:
        """Revokes the person's tokens, and with them their sessions. Returns the number of tokens."""
        files = [file for file in self._folder.glob("*.token") if _text_of(file) == _checked(name)]
        for file in files:
            filesystem.remove(file)
        return len(files)

    def of_token(self, token: str) -> str | None:
        return self._of_hash(_hash(token))

    def sign_in(self, token: str) -> str | None:
        """Returns a new session, which a browser holds in place of the token, or None if the token is not valid."""
        if not self.of_token(token):
            return None
        for expired in filter(_has_expired, self._folder.glob("*.session")):
            filesystem.discard(expired)
        session = secrets.token_urlsafe(32)
        save(self._file_of(session), _hash(token).encode())
        return session

    def sign_out(self, session: str) -> None:
        filesystem.discard(self._file_of(session))

    def of_session(self, session: str) -> str | None:
        file = self._file_of(session)
        return None if _has_expired(file) else self._of_hash(_text_of(file) or "")

    def _file_of(self, session: str) -> Path:
        return self._folder / f"{_hash(session)}.session"

    def _of_hash(self, digest: str) -> str | None:
        return SCRIPTS if digest and digest == self._scripts_hash else _text_of(self._folder / f"{digest}.token")


def _hash(secret: str) -> str:
    """Returns the secret's SHA-256. A fast hash is enough, since 256 random bits cannot be guessed."""
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def _checked(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if not (re.fullmatch(r"\S(.{0,98}\S)?", name) and name.isprintable()):
        raise UsageError("NAME takes up to 100 printable characters, such as ada or ada@example.org.")
    return name


def _text_of(file: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError):
        return file.read_bytes().decode()
    return None


def _has_expired(file: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return time.time() - file.stat().st_mtime > SESSION_SECONDS
    return True
