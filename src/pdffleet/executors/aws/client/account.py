"""Creates, finds and removes a cluster's resources in an AWS account."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

from pdffleet import s3
from pdffleet.errors import RunError
from pdffleet.executors.aws import protocol
from pdffleet.executors.aws.client import policies
from pdffleet.executors.aws.client.names import ROLES, Names
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import Control, Fleet, Site
from pdffleet.executors.aws.services import compute, queues, roles
from pdffleet.executors.aws.services.bucket import Bucket
from pdffleet.executors.aws.services.remedies import AwsError, explain, has_code, ignoring, retrying
from pdffleet.options import catalogue
from pdffleet.options.parts import AwsOptions, FleetOptions, Options
from pdffleet.quoting import as_word

_QUEUE_NAME_BLOCKED_SECONDS = 90
_TERMINATION_SECONDS = 600
_LISTING_SECONDS = 60


def names_offline(options: AwsOptions, account: str) -> Names:
    place = s3.client("s3", options).meta  # botocore puts an unknown region in the partition "aws"
    return Names(options.cluster, place.partition, place.region_name, account, options.bucket)


class Account:
    def __init__(self, options: AwsOptions, notice: Callable[[str], None]) -> None:
        self._options = options
        self._notice = notice
        self.names = names_offline(options, self._client("sts").get_caller_identity()["Account"])
        self.bucket = Bucket(self._client("s3"), self.names.bucket, self.names.prefix)
        self.compute = compute.Compute(self._client("ec2"), options.cluster, self.names.bucket)

    @property
    def flags(self) -> str:
        """The flags that select this cluster, for a `pdffleet aws` command that is shown in a message."""
        given = catalogue.flattened(Options(aws=self._options)).items()
        leading_here = ("cluster", "region", "profile", "endpoint_url", "bucket")
        return "".join(
            f" {catalogue.OPTIONS[name].flag} {as_word(value)}" for name, value in given if name in leading_here
        )

    def find_cluster(self) -> Cluster | None:
        urls = [queues.find(self._client("sqs"), name) or "" for name in self.names.queues]
        return self._cluster(urls) if self.bucket.exists() else None

    def ensure_cluster(self) -> Cluster:
        """Returns the cluster, creating its bucket and queues if missing. They cost nothing while they are empty."""
        names = self.names
        # First: SQS's errors are clearer.
        urls = {name: queues.find(self._client("sqs"), name) for name in names.queues}
        if names.given_bucket:
            if not self.bucket.exists():
                raise RunError(f"--bucket {names.bucket} does not exist. Leave the option out to have one made.")
        # Naming the owner rejects a stranger's bucket of this name, from which the instances would load their code.
        elif self.bucket.exists(owner=names.account) and (tags := self._own_bucket_tags()):
            try:
                self.bucket.ensure_abort_rule(tags)
            except AwsError as error:  # the job works without the rule
                self._notice(
                    f"The bucket {names.bucket} may lack a rule to expire unfinished uploads. {explain(error)}"
                )
        else:
            self._notice(f"Making the bucket {names.bucket}")
            self.bucket.create(names.tags)
        return self._cluster([url or self._make_queue(name) for name, url in urls.items()])

    def ensure_fleet(self, fleet: FleetOptions) -> Fleet:
        """Returns the launch settings, creating the roles and the security group if missing. It launches nothing."""
        options, names = self._options, self.names
        network = self.compute.network(options.subnet)
        cores, architecture = self.compute.describe_type(fleet.instance_type)
        image = fleet.ami or self._client("ssm").get_parameter(Name=compute.IMAGES + architecture)["Parameter"]["Value"]
        root_device = self.compute.root_device(image)
        if not options.instance_profile:
            for role in ROLES:
                policy = policies.for_role(role, names)
                roles.ensure(self._client("iam"), names.role(role), policies.trust(names), policy, names.tags)
        group = self.compute.ensure_security_group(names.security_group, network)
        profiles = {role: options.instance_profile or names.role(role) for role in ROLES}
        return Fleet(fleet.instance_type, cores, image, root_device, options.subnet, group, profiles, fleet.spot)

    def workers_may_read_s3(self, running: Fleet | None) -> bool:
        """Returns whether workers should try to read s3:// sources. The role as pdffleet creates it cannot."""
        ours = self.names.role("worker")
        profile = running.profiles["worker"] if running else self._options.instance_profile or ours
        return profile != ours or roles.has_further_policies(self._client("iam"), ours)

    def terminate_all(self, last: Control) -> Iterator[str]:
        """Terminates the cluster's instances and waits for their end, yielding a line to print for each.

        EC2's list lags, so this waits a while for as many instances as `last`, the cluster's last state, has running.
        """
        started, empty_listings, ended = time.monotonic(), 0, set[str]()
        expected, seen = 1 + last.workers if last.is_alive(self.bucket.now()) else 0, set[str]()
        while empty_listings < 2:  # check twice, since a manager may have been launching just now
            listed = sorted(self.compute.instances(), key=lambda instance: instance.role)
            left = [instance for instance in listed if instance.state != "terminated"]
            seen.update(instance.id for instance in listed if instance.billing or instance.epoch == last.epoch)
            is_lagging = len(seen) < expected and time.monotonic() < started + _LISTING_SECONDS
            empty_listings = 0 if left or is_lagging else empty_listings + 1
            refused = self.compute.terminate([instance.id for instance in left if instance.billing])
            for instance in left:
                if instance.id not in ended and instance.id not in refused:
                    ended.add(instance.id)
                    yield f"Terminating {instance.role} {instance.id}"
            if time.monotonic() > started + _TERMINATION_SECONDS:
                raise RunError(f"{len(left)} instances have not terminated yet. Run `pdffleet aws down` again.")
            time.sleep(2 if empty_listings < 2 else 0)

    def remove_resources(self) -> Iterator[str]:
        """Removes the resources with the cluster's tag, and in a --bucket only our own keys. Yields lines to print."""
        names = self.names
        for name in names.queues:
            if queues.remove(self._client("sqs"), name, names.tags):
                yield f"Removed the queue {name}"
        if self._own_bucket_tags() or (names.given_bucket and self.bucket.exists()):
            ours = (protocol.CONTROL, protocol.JOBS, protocol.CODE, protocol.LOGS)
            self.bucket.delete(key for prefix in ours for key in self.bucket.keys(prefix))
            if not all(map(self.bucket.abort_uploads, ours)) and names.given_bucket:
                yield "S3 refused to abort unfinished uploads, which are still billed. See `pdffleet aws policy`."
            if names.given_bucket or any(self.bucket.keys()):
                yield f"Removed pdffleet's objects from {self.bucket.address('')}, and left the bucket"
            else:
                self.bucket.remove()
                yield f"Removed the bucket {names.bucket}"
        for group in self.compute.remove_security_groups(names.security_group):
            yield f"Removed the security group {group}"
        for name in map(names.role, ROLES):
            with ignoring("AccessDenied"):  # where IAM is denied, as in a Learner Lab, we created no role
                if roles.has_further_policies(self._client("iam"), name):
                    yield f"Left the role {name}, since it has a policy that is not pdffleet's"
                elif roles.remove(self._client("iam"), name, names.tags):
                    yield f"Removed the role {name}"
                continue
            yield f"You have no access to IAM, so the role {name} was not removed, if it exists"

    def _own_bucket_tags(self) -> dict[str, str]:
        """Returns the bucket's tags if pdffleet created it, and otherwise an empty dict."""
        tags = {} if self.names.given_bucket else self.bucket.tags()
        return tags if self.names.tags.items() <= tags.items() else {}

    def _make_queue(self, name: str) -> str:
        client, notice_once = self._client("sqs"), functools.cache(self._notice)
        blocked = f"The queue {name} was deleted a moment ago; SQS frees its name within a minute."
        patiently = retrying(
            has_code("QueueDeletedRecently"), _QUEUE_NAME_BLOCKED_SECONDS, lambda: notice_once(blocked)
        )
        return patiently(queues.create, client, name, self.names.tags)

    def _cluster(self, urls: list[str]) -> Cluster:
        names, options = self.names, self._options
        site = Site(names.cluster, names.region, options.endpoint_url, names.bucket, names.prefix, urls[0], urls[1])
        return Cluster(site, options.profile)

    def _client(self, service: str) -> Any:
        return s3.client(service, self._options)
