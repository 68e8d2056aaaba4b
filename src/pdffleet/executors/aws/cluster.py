"""Access to a cluster's bucket, queues and instances, shared by the client, the manager and the workers."""

import contextlib
import random
import secrets
import time
from collections.abc import Callable
from functools import cached_property

import msgspec

from pdffleet import s3
from pdffleet.errors import RunError
from pdffleet.executors.aws import protocol
from pdffleet.executors.aws.protocol import Control, Ending, JobKeys, Role, Site, WakeUp
from pdffleet.executors.aws.services.bucket import Bucket
from pdffleet.executors.aws.services.compute import Compute
from pdffleet.executors.aws.services.queues import Queue
from pdffleet.executors.aws.services.remedies import AwsError
from pdffleet.model.outcome import Outcome
from pdffleet.options import catalogue
from pdffleet.options.parts import AwsOptions, Options
from pdffleet.store.ledger import migrations, schema

_TRIES = 60
_NONCES_KEPT = 32
_LOG_LINES_SHOWN = 25


class Cluster:
    def __init__(self, site: Site, profile: str | None = None) -> None:
        self.site = site
        self._access = AwsOptions(region=site.region, endpoint_url=site.endpoint_url, profile=profile)
        self.bucket = Bucket(s3.client("s3", self._access), site.bucket, site.prefix)
        self.tasks = Queue(s3.client("sqs", self._access), site.tasks_url, self.bucket)
        self.results = Queue(s3.client("sqs", self._access), site.results_url, self.bucket)

    @cached_property
    def compute(self) -> Compute:
        return Compute(s3.client("ec2", self._access), self.site.cluster, self.site.bucket)

    def control(self) -> Control:
        return self._read_control()[0]

    def update(self, change: Callable[[Control], Control]) -> tuple[Control, bool]:
        """Applies `change` to control.json exactly once, and returns the new value and whether it was written.

        The write is a conditional PUT, which is repeated on the latest value after a conflict. Each write leaves a
        nonce, so that a writer recognises its own write after a lost reply.
        """
        written: dict[str, Control] = {}
        for attempt in range(_TRIES):
            control, etag = self._read_control()
            if ours := written.keys() & control.nonces:
                return written[ours.pop()], True
            if (changed := change(control)) == control:
                return control, False
            nonce = secrets.token_hex(6)
            written[nonce] = msgspec.structs.replace(changed, nonces=(nonce, *control.nonces[:_NONCES_KEPT]))
            if self.bucket.write_if(protocol.CONTROL, msgspec.json.encode(written[nonce]), etag):
                return written[nonce], True
            time.sleep(random.uniform(0, min(1.0, 0.05 * attempt)))
        raise RunError("Too many clients are changing the cluster's state at once. Run the command again.")

    def wake_manager(self, control: Control) -> None:
        """Tells the manager to read control.json now. Errors are ignored, since it would at its next heartbeat."""
        if control.owner and control.state != "stopped":
            with contextlib.suppress(*AwsError):
                self.results.send([WakeUp(control.term)])

    def journal(self, job: JobKeys, number: int) -> list[Outcome] | None:
        data = self.bucket.read(job.journal(number))
        return None if data is None else msgspec.json.decode(data, type=list[Outcome])

    def append(self, job: JobKeys, number: int, outcomes: list[Outcome]) -> int:
        """Adds a journal entry, and returns the next free number. Not even a superseded manager overwrites one."""
        data = msgspec.json.encode(outcomes)
        while not self.bucket.write_first(job.journal(number), data):
            number += 1
        return number + 1

    def end(self, job: JobKeys, ending: Ending) -> None:
        """Writes the job's ending. Call it before the job leaves control.json, or its client would add it again."""
        self.bucket.write(job.ending, msgspec.json.encode(ending))

    def ending(self, job: JobKeys) -> Ending | None:
        data = self.bucket.read(job.ending)
        return None if data is None else msgspec.json.decode(data, type=Ending)

    def has_job(self, job: JobKeys) -> bool:
        """Returns whether the job exists. Like `has_ended`, it decodes nothing, so it works for any version's jobs."""
        return self.bucket.read(job.spec) is not None

    def has_ended(self, job: JobKeys) -> bool:
        return self.bucket.read(job.ending) is not None

    def spec(self, job: JobKeys) -> Options | None:
        data = self.bucket.read(job.spec)
        return None if data is None else catalogue.assembled(migrations.migrate_spec(msgspec.json.decode(data)))

    def write_spec(self, job: JobKeys, options: Options) -> None:
        only_ours = ("profile", "ca_bundle")
        values = {name: value for name, value in catalogue.flattened(options).items() if name not in only_ours}
        self.bucket.write(job.spec, msgspec.json.encode(values | {"format": schema.FORMAT}))

    def failure_logs(self, epoch: int, role: Role) -> list[str]:
        return [key for key in self.bucket.keys(protocol.log_prefix(epoch, role)) if key.endswith(protocol.FAILED_LOG)]

    def log_tail(self, key: str, lines: int = _LOG_LINES_SHOWN) -> str:
        return "\n".join((self.bucket.read(key) or b"").decode(errors="replace").splitlines()[-lines:])

    def _read_control(self) -> tuple[Control, str | None]:
        data, etag = self.bucket.read_versioned(protocol.CONTROL)
        try:
            return Control() if data is None else msgspec.json.decode(data, type=Control), etag
        except msgspec.DecodeError:
            raise RunError(
                f"The cluster {self.site.cluster!r} belongs to an incompatible version of pdffleet. "
                "Pass another --cluster, or remove it with `pdffleet aws down`."
            ) from None
