import socket

import pytest


@pytest.fixture
def resolver(monkeypatch):
    """Stands in for DNS. A name has the addresses that the test gives it, and else loopback if it is under .test."""
    answers = {}

    def look_up(name, port, *_, **__):
        answer = answers.get(name, "127.0.0.1" if name.endswith(".test") else socket.gaierror(socket.EAI_NONAME, "no"))
        answer = answer() if callable(answer) else answer
        if isinstance(answer, Exception):
            raise answer
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port or 0)) for address in answer.split()]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers
