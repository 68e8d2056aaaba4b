"""A real `pdffleet serve` on loopback, and people who use it."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import requests

from pdffleet.service.home import Home
from pdffleet.service.people import People
from support.running import COMMAND, until


class Service:
    def __init__(self, *words, folder="served", port=0, **environment):
        self.folder = Path(folder).absolute()
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [*COMMAND, "serve", self.folder, "--listen", f"127.0.0.1:{port}", *map(str, words)]
        self.process = subprocess.Popen(command, stdout=self._log, stderr=self._log, env=os.environ | environment)
        until(lambda: "pdffleet token" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        self.url = re.search(r"at (http://\S+)/\n", self.output)[1]

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def token(self, name="ada"):
        return People(Home(self.folder).tokens).new_token(name)

    def person(self, name="ada"):
        return Person(self.url, self.token(name))

    def close(self):
        self.process.kill()
        self.process.wait()
        if not self._log.closed:
            with self._log:
                assert "Traceback" not in self.output, self.output


class Person:
    def __init__(self, url, token):
        self.url, self.token = url, token

    def ask(self, method, path, data=None, expect=200, files=None, headers=(), **query):
        headers = {"Authorization": f"Bearer {self.token}", **dict(headers)}
        reply = requests.request(
            method, self.url + path, params=query, data=data, files=files, headers=headers, timeout=300
        )
        assert expect in (reply.status_code, None), (reply.status_code, reply.text[:1000])
        return reply

    def get(self, path, **options):
        return self.ask("GET", path, **options)

    def post(self, path, data=None, **options):
        return self.ask("POST", path, data, **options)

    def submit(self, lines=None, **options):
        """Returns the new job's path."""
        data = "\n".join(lines).encode() if isinstance(lines, list) else lines
        return "/v1/jobs/" + self.post("/v1/jobs", data, expect=201, **options).json()["id"]

    def status(self, job):
        return self.get(job).json()

    def ended(self, job):
        """Waits until the job no longer runs, and returns its status."""
        return until(lambda: (status := self.status(job))["state"] != "running" and status)

    def rows(self, job):
        return [json.loads(line) for line in self.get(f"{job}/rows").content.splitlines()]

    def finished(self, job):
        assert (status := self.ended(job))["state"] == "finished", status
        return self.rows(job)

    def output(self, job, row):
        return self.get(f"{job}/files/{row['outputs'][0]}").content
