"""Every change that may be made to control.json. No I/O: each takes the old value and returns the new."""

from collections.abc import Collection

from msgspec.structs import replace

from pdffleet.engines.aws.protocol import BOOT_SECONDS, Claim, Control
from pdffleet.errors import RunError


class Superseded(Exception):
    """This manager is not, or is no longer, the one in charge."""


def join(control: Control, job: str, claim: Claim, terminate: bool) -> Control:
    """A live cluster accepts the job unless it is draining."""
    if job not in control.jobs and control.state != "running":
        return control
    return replace(control, jobs=control.jobs | {job: claim}, state="draining" if terminate else control.state)


def start(control: Control, template: Control, job: str, claim: Claim, terminate: bool, now: float) -> Control:
    """Whoever gets this written launches the manager. Jobs that a dead cluster left go on."""
    draining = terminate or (control.state == "draining" and job in control.jobs)
    return replace(
        template,
        epoch=control.epoch + 1,
        term=control.term,
        state="draining" if draining else "running",
        launched_at=now,
        lease_until=now + BOOT_SECONDS,
        jobs=control.jobs | {job: claim},
    )


def require_code(control: Control, code: str, cluster: str) -> None:
    if control.code != code:
        raise RunError(
            f"The cluster {cluster!r} is running a different version of pdffleet (code {control.code[:8]}; yours is "
            f"{code[:8]}), which is incompatible. Install that version, pass another --cluster, wait until it "
            "stops, or end it with `pdffleet aws down`."
        )


def without(control: Control, jobs: Collection[str]) -> Control:
    return replace(control, jobs={job: claim for job, claim in control.jobs.items() if job not in jobs})


def drain(control: Control) -> Control:
    return replace(control, state="draining") if control.state == "running" else control


def stop(control: Control, epoch: int) -> Control:
    return replace(control, state="stopped", workers=0, note=None) if control.epoch == epoch else control


def take_charge(control: Control, epoch: int, owner: str, now: float) -> Control:
    """Of two managers launched for one epoch the first wins. It may take charge again after a restart."""
    if control.epoch != epoch or control.state == "stopped" or control.owner not in (None, owner):
        raise Superseded
    return replace(control, owner=owner, term=control.term + 1, lease_until=now + control.lease)


def carry_on(
    control: Control,
    held: Control,
    finished: Collection[str],
    idle_for: float,
    workers: int,
    note: str | None,
    now: float,
) -> Control:
    """The manager's regular turn, given the value under which it took charge. Unchanged where no write is due."""
    if (control.epoch, control.term) != (held.epoch, held.term) or control.state == "stopped":
        raise Superseded
    changed = replace(without(control, finished), workers=workers, note=note)
    if not control.jobs and idle_for >= control.idle_timeout:
        changed = drain(changed)
    if changed != control or control.lease_until - now < control.lease * 0.75:
        return replace(changed, lease_until=now + control.lease)
    return control
