"""The objects and messages that the client, the manager and the workers exchange.

Objects in the bucket, with their writers:
- control.json (clients, manager): the cluster's state and its jobs. See `Control` and `leader_lease`.
- code/SHA256.zip (client): this package, with its hash-pinned requirements.
- jobs/ID/spec.json, tasks.sqlite and in/ (client): the options; the tasks; and fonts, language files and the PDFs that
  workers cannot reach.
- jobs/ID/out/ (workers): outputs, in bundles or as objects of their own.
- jobs/ID/work/ (workers, manager): interrupted downloads, long PDFs and their pages, a marker for each batch that was
  taken, and messages that are too large for SQS.
- jobs/ID/journal/ (manager): outcomes, in entries that are numbered from 0 and never overwritten, and checkpoints. A
  later entry overrules a provisional failure. An empty entry is the last.
- jobs/ID/summary.json (manager, or a client that cancels): the job's `Ending`.
- logs/EPOCH-ROLE-ID.log (instances): named .failed.log after a failure.

Each task is recorded once, although SQS may repeat or delay messages and any instance may die:
- Each submission of a task has a ticket, and no two terms share one. An event counts only if its ticket is in flight,
  so repeated and late events change nothing. A task whose event is long overdue is sent again.
- A worker marks a batch as taken with a conditional PUT, so a batch that is delivered twice runs once. It keeps the
  message hidden while it works, stores the outputs, reports, and only then deletes the message.
- A taken batch that is redelivered has lost its worker, and its unfinished tasks are sent again. After two losses they
  go eight at a time to an empty worker, and after three alone. The fourth loss is a `convert_crash`.
- Workers drop the messages of earlier terms, since a new manager sends every unfinished task again.
"""

from typing import Literal

from msgspec import Struct

from pdffleet.model.activity import Activity
from pdffleet.model.outcome import TaskEvent
from pdffleet.model.task import Task

Role = Literal["manager", "worker"]

CONTROL = "control.json"
CODE = "code/"
JOBS = "jobs/"
LOGS = "logs/"
FAILED_LOG = ".failed.log"
CANCELLED = "The job was cancelled."
REMOVED = "The job has been removed from AWS, by `aws down` or by a copy of its folder."
BOOT_SECONDS = 900  # the time allowed from a manager's launch until it takes charge
PROFILE_SECONDS = 180  # the time allowed for EC2 to learn of a new instance profile
LARGEST_BATCH = 100  # tasks
DOWNLOADS_PER_CORE = 48
HEARTBEATS_PER_LEASE = 12  # anything that is not urgent is read, written and sent at this rate


class JobKeys(Struct, dict=True):
    """The S3 keys of one job's objects. Only the id is serialised."""

    id: str

    def __post_init__(self) -> None:
        self.spec = self("spec.json")
        self.tasks = self("tasks.sqlite")
        self.ending = self("summary.json")
        self.outputs = self("out/")
        self.files = self("out/files/")  # the outputs that are objects of their own
        self.bundles = self("out/bundles/")  # objects that each hold many outputs
        self.fonts = self("in/fonts.zip")
        self.languages = self("in/languages.zip")

    def __call__(self, name: str = "") -> str:
        return f"{JOBS}{self.id}/{name}"

    def journal(self, number: int) -> str:
        return self(f"journal/{number:09}.json")

    def checkpoint(self, first_entry: int) -> str:
        return self(f"journal/checkpoint-{first_entry:09}")

    def message(self, name: str) -> str:
        """Returns the key for a message that is too large for SQS."""
        return self(f"work/messages/{name}")

    def taken(self, first_ticket: int) -> str:
        """Returns the key of a batch's marker. The worker that writes the marker first runs the batch."""
        return self(f"work/taken/{first_ticket}")


def max_tasks_per_worker(cores: int) -> int:
    """Returns the most tasks that a worker holds: at least two batches, and no more threads than a process can run."""
    return LARGEST_BATCH * min(max(cores, 2), 10)


def first_ticket(term: int) -> int:
    """Returns the first ticket of a term, so that no two managers issue the same ticket."""
    return term * 10**12


def code_key(digest: str) -> str:
    return f"{CODE}{digest}.zip"


def log_prefix(epoch: int, role: Role) -> str:
    return f"{LOGS}{epoch:06}-{role}-"


class Site(Struct, frozen=True):
    """The location of a cluster's bucket and queues."""

    cluster: str
    region: str
    endpoint_url: str | None
    bucket: str
    prefix: str
    tasks_url: str
    results_url: str


class Fleet(Struct, frozen=True):
    """The settings with which a cluster's instances are launched."""

    instance_type: str
    cores: int
    image: str
    root_device: str
    subnet: str | None
    security_group: str
    profiles: dict[Role, str]
    spot: bool


class JobRequest(Struct, frozen=True):
    """A job's entry in control.json: its size, and the workers that it asks for (one per `n` tasks)."""

    tasks: int
    n: int
    max_workers: int
    cancelled: bool = False  # the manager starts no more tasks, journals the running ones, and ends the job


class Usage(Struct, frozen=True):
    """The billed time of instances."""

    instance_seconds: float = 0
    converter_seconds: float = 0  # busy time of single cores, which burstable types bill too

    def __add__(self, more: "Usage") -> "Usage":
        return Usage(self.instance_seconds + more.instance_seconds, self.converter_seconds + more.converter_seconds)


class Progress(Struct, frozen=True):
    """The progress of a job that the manager has loaded."""

    remaining: int  # tasks
    usage: Usage  # the job's share of the cluster's usage


class Control(Struct, frozen=True):
    """The content of control.json, the cluster's shared state. It is only ever written by conditional PUT."""

    epoch: int = 0  # raised by the one client that may launch a manager
    term: int = 0  # raised each time a manager process takes charge
    state: Literal["running", "draining", "stopped"] = "stopped"
    owner: str | None = None  # the manager's instance
    launched_at: float = 0
    lease_until: float = 0
    code: str = ""  # the SHA-256 of the code that the cluster runs
    lease: float = 60
    idle_timeout: float = 600
    fleet: Fleet | None = None
    jobs: dict[str, JobRequest] = {}
    workers: int = 0
    note: str | None = None  # why there are fewer or more workers than wanted
    activities: dict[str, Activity] = {}  # by job
    progress: dict[str, Progress] = {}  # by job
    started_at: float = 0  # this field and the next survive a change of manager
    usage: Usage = Usage()
    counted_to: float = 0  # the time up to which `usage` has been counted
    idle_since: float | None = None
    nonces: tuple[str, ...] = ()  # mark the latest writes, so that a writer recognises its own after a lost reply

    def is_alive(self, now: float) -> bool:
        return self.state != "stopped" and now < self.lease_until


class Run(Struct, array_like=True):
    """Tasks to start in order, with at most `slots` downloading at once, and `delay` seconds apart."""

    tasks: list[tuple[int, Task]]  # with their tickets
    slots: int = 1
    delay: float = 0
    is_awaited: bool = False  # workers may be idle until the manager hears that this run's slots are free


class Batch(Struct, tag=True):
    """A message on the tasks queue: tasks of one job, which one worker takes together."""

    term: int
    job: str
    runs: list[Run]
    is_exclusive: bool = False  # nothing else may run on its worker meanwhile

    @property
    def tickets(self) -> list[int]:
        return [ticket for run in self.runs for ticket, _ in run.tasks]


class Retire(Struct, tag=True):
    """A message on the tasks queue: the worker that takes it finishes its tasks and shuts down."""

    term: int


class TaskEvents(Struct, tag="News"):
    """A message on the results queue: a worker's updates on one job's tasks. Its tag on the wire is "News"."""

    term: int  # the latest term that the worker knows of
    job: str
    events: list[tuple[int, TaskEvent]]  # each with its task's ticket


class JobFailed(Struct, tag=True):
    """A message on the results queue: a worker cannot serve the job, and no other worker could either."""

    term: int
    job: str
    problem: str


class WakeUp(Struct, tag=True):
    """A message on the results queue: a client has changed control.json, so the manager should read it now."""

    term: int


class Ending(Struct):
    """The content of summary.json, which says that nothing more will be added to the job's journal."""

    problem: str | None = None
    usage: Usage = Usage()
