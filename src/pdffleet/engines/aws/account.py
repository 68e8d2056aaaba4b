"""Makes, finds and removes what a cluster needs in an AWS account."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from pdffleet import s3
from pdffleet.engines.aws import policies, protocol
from pdffleet.engines.aws.cluster import Cluster
from pdffleet.engines.aws.names import ROLES, Names
from pdffleet.engines.aws.protocol import Fleet, Site
from pdffleet.engines.aws.services import compute, queues, roles
from pdffleet.engines.aws.services.bucket import Bucket
from pdffleet.engines.aws.services.problems import ignoring
from pdffleet.errors import RunError
from pdffleet.settings import Settings

_QUEUE_NAME_BLOCKED_SECONDS = 90
_TERMINATION_SECONDS = 600


def names_offline(settings: Settings, account: str) -> Names:
    return Names(settings.cluster, s3.client("s3", settings).meta.region_name, account, settings.bucket)


class Account:
    def __init__(self, settings: Settings, notice: Callable[[str], None]) -> None:
        self._settings = settings
        self._notice = notice
        self.names = names_offline(settings, self._client("sts").get_caller_identity()["Account"])
        self.bucket = Bucket(self._client("s3"), self.names.bucket, self.names.prefix)
        self.compute = compute.Compute(self._client("ec2"), settings.cluster)

    def find_cluster(self) -> Cluster | None:
        urls = [queues.find(self._client("sqs"), name) or "" for name in self.names.queues]
        return self._cluster(urls) if self.bucket.exists() else None

    def ensure_cluster(self) -> Cluster:
        """The bucket and the queues, which cost nothing while they are empty."""
        names = self.names
        if names.given_bucket:
            if not self.bucket.exists():
                raise RunError(f"--bucket {names.bucket} does not exist. Leave the option out to have one made.")
        # Naming the owner refuses a stranger's bucket of this name, from which instances would take their code.
        elif not self.bucket.exists(owner=names.account) or not self._made_bucket():
            self._notice(f"Making the bucket {names.bucket}")
            self.bucket.create(names.tags)
        return self._cluster([self._ensure_queue(name) for name in names.queues])

    def ensure_fleet(self) -> Fleet:
        """All that launching takes. It launches nothing."""
        settings, names = self._settings, self.names
        network = self.compute.network(settings.subnet)
        cores, architecture = self.compute.describe_type(settings.instance_type)
        image = settings.ami or compute.current_image(self._client("ssm"), architecture)
        root_device = self.compute.root_device(image)
        if not settings.instance_profile:
            for role in ROLES:
                roles.ensure(self._client("iam"), names.role(role), policies.for_role(role, names), names.tags)
        group = self.compute.ensure_security_group(names.security_group, network)
        profiles = {role: settings.instance_profile or names.role(role) for role in ROLES}
        return Fleet(settings.instance_type, cores, image, root_device, settings.subnet, group, profiles, settings.spot)

    def terminate_all(self) -> Iterator[str]:
        """Returns once EC2 lists none of the cluster's instances as anything but terminated."""
        deadline, quiet_looks, ended = time.monotonic() + _TERMINATION_SECONDS, 0, set[str]()
        while quiet_looks < 2:  # the list lags, and a manager may have been launching just now
            left = [instance for instance in self.compute.instances() if instance.state != "terminated"]
            quiet_looks = 0 if left else quiet_looks + 1
            for instance in sorted(left, key=lambda instance: instance.role):
                if instance.billing:
                    self.compute.terminate([instance.id])
                if instance.id not in ended:
                    ended.add(instance.id)
                    yield f"Terminating {instance.role} {instance.id}"
            if time.monotonic() > deadline:
                raise RunError(f"{len(left)} instances have not terminated yet. Run `pdffleet aws down` again.")
            time.sleep(2 if quiet_looks < 2 else 0)

    def remove_resources(self) -> Iterator[str]:
        """Only what carries the cluster's tag, and in a given bucket only our own keys."""
        names = self.names
        for name in names.queues:
            if queues.remove(self._client("sqs"), name, names.tags):
                yield f"Removed the queue {name}"
        if self._made_bucket() or (names.given_bucket and self.bucket.exists()):
            ours = (protocol.CONTROL, "jobs/", "code/", protocol.LOGS)
            self.bucket.delete(key for prefix in ours for key in self.bucket.keys(prefix))
            if names.given_bucket or any(self.bucket.keys()):
                yield f"Removed pdffleet's objects from {self.bucket.address('')}, and left the bucket"
            else:
                self.bucket.remove()
                yield f"Removed the bucket {names.bucket}"
        for group in self.compute.remove_security_groups(names.security_group):
            yield f"Removed the security group {group}"
        for name in map(names.role, ROLES):
            with ignoring("AccessDenied"):  # where roles can't be made, as in a Learner Lab, we made none
                if roles.remove(self._client("iam"), name, names.tags):
                    yield f"Removed the role {name}"
                continue
            yield f"IAM is closed to you, so the role {name} was left as it is, if it exists"

    def _made_bucket(self) -> bool:
        return not self.names.given_bucket and self.names.tags.items() <= self.bucket.tags().items()

    def _ensure_queue(self, name: str) -> str:
        client, waited = self._client("sqs"), 0
        while not (url := queues.find(client, name) or queues.create(client, name, self.names.tags)):
            if waited >= _QUEUE_NAME_BLOCKED_SECONDS:
                raise RunError(f"SQS still blocks the name {name}. Wait a minute, or pass another --cluster.")
            if not waited:
                self._notice(f"The queue {name} was deleted a moment ago; SQS frees its name within a minute.")
            time.sleep(3)
            waited += 3
        return url

    def _cluster(self, urls: list[str]) -> Cluster:
        names, settings = self.names, self._settings
        site = Site(names.cluster, names.region, settings.endpoint_url, names.bucket, names.prefix, urls[0], urls[1])
        return Cluster(site, settings.profile)

    def _client(self, service: str) -> Any:
        return s3.client(service, self._settings)
