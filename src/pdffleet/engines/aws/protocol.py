"""What the client, the manager and the workers store and send to each other."""

from typing import Literal

from msgspec import Struct

from pdffleet.model import Outcome, Task

Role = Literal["manager", "worker"]

CONTROL = "control.json"
LOGS = "logs/"
FAILED_LOG = ".failed.log"
BOOT_SECONDS = 900  # from a launch to the first sign of life
PROFILE_SECONDS = 180  # for EC2 to learn of a new instance profile
SLOTS_A_CORE = 12  # tasks that a worker has in hand


class JobKeys(Struct, frozen=True):
    """Where one job's objects are."""

    id: str

    def __call__(self, name: str = "") -> str:
        return f"jobs/{self.id}/{name}"

    @property
    def spec(self) -> str:
        return self("spec.json")

    @property
    def tasks(self) -> str:
        return self("tasks.sqlite")

    @property
    def ending(self) -> str:
        return self("summary.json")

    @property
    def outputs(self) -> str:
        return self("out/")

    def input(self, task: int) -> str:
        return self(f"in/{task}")

    def journal(self, number: int) -> str:
        return self(f"journal/{number:09}.json")


def code_key(digest: str) -> str:
    return f"code/{digest}.zip"


def log_prefix(epoch: int, role: Role) -> str:
    return f"{LOGS}{epoch:06}-{role}-"


class Site(Struct, frozen=True):
    """Where a cluster's bucket and queues are."""

    cluster: str
    region: str
    endpoint_url: str | None
    bucket: str
    prefix: str
    tasks_url: str
    results_url: str


class Fleet(Struct, frozen=True):
    """How a cluster's instances are launched."""

    instance_type: str
    cores: int
    image: str
    root_device: str
    subnet: str | None
    security_group: str
    profiles: dict[Role, str]
    spot: bool


class Claim(Struct, frozen=True):
    """A job's claim on the fleet."""

    tasks: int
    n: int
    max_workers: int


class Control(Struct, frozen=True):
    """control.json, which is only ever written by conditional PUT."""

    epoch: int = 0  # raised by the one client that may launch a manager
    term: int = 0  # raised each time a manager process takes charge
    state: Literal["running", "draining", "stopped"] = "stopped"
    owner: str | None = None
    launched_at: float = 0
    lease_until: float = 0
    code: str = ""
    lease: float = 60
    idle_timeout: float = 600
    fleet: Fleet | None = None
    jobs: dict[str, Claim] = {}
    workers: int = 0
    note: str | None = None  # why there are fewer workers than wanted
    nonces: tuple[str, ...] = ()  # of the latest writes, so that a writer knows its own after a lost reply

    def is_alive(self, now: float) -> bool:
        return self.state != "stopped" and now < self.lease_until


class Order(Struct, tag=True):
    """On the tasks queue."""

    term: int
    job: str
    task: Task
    strikes: int = 0  # deliveries that came to nothing under earlier messages


class Retire(Struct, tag=True):
    """On the tasks queue: whichever worker takes it finishes its tasks and leaves."""

    term: int


class Report(Struct):
    """On the results queue."""

    term: int
    job: str
    attempt: int
    outcome: Outcome


class Ending(Struct):
    """summary.json: nothing more will be added to the job's journal."""

    problem: str | None = None
