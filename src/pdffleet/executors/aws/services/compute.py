"""A wrapper for EC2: a cluster's instances, and their image, network and security group."""

import re
import secrets
import time
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from botocore.exceptions import ClientError, WaiterError

from pdffleet.errors import RunError
from pdffleet.executors.aws.protocol import Fleet, Role
from pdffleet.executors.aws.services.remedies import code_of, has_code, ignoring, retrying

CLUSTER_TAG, ROLE_TAG, EPOCH_TAG = "pdffleet:cluster", "pdffleet:role", "pdffleet:epoch"
BUCKET_TAG = "pdffleet:bucket"
DISK_GB = 16
IMAGES = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-"
_TAG_LAG_SECONDS = 15  # for this long, an IAM policy may not see the tags of an instance that EC2 already lists


class Instance(NamedTuple):
    id: str
    role: str
    epoch: int
    state: str
    type: str
    launched_at: float
    cluster: str
    bucket: str | None  # None if an earlier release launched the instance

    @property
    def alive(self) -> bool:
        return self.state in ("pending", "running")

    @property
    def billing(self) -> bool:
        """Whether the instance is still billed. A stopped instance is, for its disk."""
        return self.state not in ("shutting-down", "terminated")


def profile_is_new(error: BaseException) -> bool:
    """Returns whether EC2 does not know the instance profile, as happens for two minutes after it is created."""
    return code_of(error) == "InvalidParameterValue" and "instanceprofile" in str(error).lower().replace(" ", "")


class Compute:
    def __init__(self, client: Any, cluster: str, bucket: str) -> None:
        self._client = client
        self._cluster = cluster
        self._bucket = bucket
        self._ours = {"Name": f"tag:{CLUSTER_TAG}", "Values": [cluster]}
        self._refused_since: dict[str, float] = {}  # when EC2 first refused to terminate each listed instance

    def instances(self, of_any_cluster: bool = False) -> list[Instance]:
        filters = [{"Name": f"tag:{ROLE_TAG}", "Values": ["manager", "worker"]}]
        filters += [] if of_any_cluster else [self._ours]
        found = []
        pages = self._client.get_paginator("describe_instances").paginate(Filters=filters)
        for entry in pages.search("Reservations[].Instances[]"):
            tags = {tag["Key"]: tag["Value"] for tag in entry["Tags"]}
            epoch = int(tags.get(EPOCH_TAG, 0))
            facts = entry["State"]["Name"], entry["InstanceType"], entry["LaunchTime"].timestamp()
            owner = tags.get(CLUSTER_TAG, ""), tags.get(BUCKET_TAG)
            found.append(Instance(entry["InstanceId"], tags[ROLE_TAG], epoch, *facts, *owner))
        return found

    def other_bucket(self, listed: Iterable[Instance]) -> str | None:
        """Returns the bucket that the cluster's running instances use, if it is not this client's bucket."""
        buckets = (each.bucket for each in listed if each.alive and each.cluster == self._cluster)
        return next((bucket for bucket in buckets if bucket not in (None, self._bucket)), None)

    def launch(self, fleet: Fleet, role: Role, epoch: int, user_data: str, count: int) -> list[str]:
        """Launches up to `count` instances, and returns their ids."""
        tags = {
            CLUSTER_TAG: self._cluster,
            BUCKET_TAG: self._bucket,
            ROLE_TAG: role,
            EPOCH_TAG: str(epoch),
            "Name": f"pdffleet-{self._cluster}-{role}",
        }
        profile = fleet.profiles[role]
        disk = {"VolumeSize": DISK_GB, "VolumeType": "gp3", "Encrypted": True, "DeleteOnTermination": True}
        options: dict[str, Any] = {"SecurityGroupIds": [fleet.security_group]}
        if fleet.subnet:
            interface = {"DeviceIndex": 0, "SubnetId": fleet.subnet, "Groups": [fleet.security_group]}
            options = {"NetworkInterfaces": [interface | {"AssociatePublicIpAddress": True}]}
        if fleet.spot and role == "worker":
            spot = {"SpotInstanceType": "one-time", "InstanceInterruptionBehavior": "terminate"}
            options["InstanceMarketOptions"] = {"MarketType": "spot", "SpotOptions": spot}
        if re.match(r"t\d", fleet.instance_type):  # in T2's default mode, a busy core is throttled
            options["CreditSpecification"] = {"CpuCredits": "unlimited"}
        reply = self._client.run_instances(
            ClientToken=secrets.token_hex(16),  # boto3's retries repeat it, so a lost reply launches nothing twice
            ImageId=fleet.image,
            InstanceType=fleet.instance_type,
            MinCount=1,
            MaxCount=count,
            UserData=user_data,
            IamInstanceProfile={"Arn" if profile.startswith("arn:") else "Name": profile},
            InstanceInitiatedShutdownBehavior="terminate",
            MetadataOptions={"HttpTokens": "required", "HttpPutResponseHopLimit": 1},
            BlockDeviceMappings=[{"DeviceName": fleet.root_device, "Ebs": disk}],
            TagSpecifications=_tagging("instance", tags),
            **options,
        )
        return [entry["InstanceId"] for entry in reply["Instances"]]

    def terminate(self, ids: Collection[str]) -> list[str]:
        """Terminates all that it can, and returns those that EC2 may not know yet, which the caller must try again.

        A policy with a condition on tags refuses such an instance too. So a permission counts as missing, and raises,
        only once a listed instance has been refused for a while.
        """
        if refusals := self._try_to_terminate(list(ids)):
            now, listed = time.monotonic(), {instance.id for instance in self.instances()}
            for id, error in refusals.items():
                is_denied = id in listed and code_of(error) == "UnauthorizedOperation"
                if is_denied and now - self._refused_since.setdefault(id, now) > _TAG_LAG_SECONDS:
                    raise error
        return list(refusals)

    def _try_to_terminate(self, ids: list[str]) -> dict[str, ClientError]:
        """Returns the error for each refused instance. One refusal fails the whole call, so it is retried in halves."""
        try:
            if ids:
                self._client.terminate_instances(InstanceIds=ids)
        except ClientError as error:
            if code_of(error) not in ("InvalidInstanceID.NotFound", "UnauthorizedOperation"):
                raise
            if half := len(ids) // 2:
                return self._try_to_terminate(ids[:half]) | self._try_to_terminate(ids[half:])
            return {ids[0]: error}
        return {}

    def console(self, id: str) -> str:
        with ignoring("InvalidInstanceID.NotFound", "UnauthorizedOperation"):
            return str(self._client.get_console_output(InstanceId=id).get("Output", ""))
        return ""

    def describe_type(self, name: str) -> tuple[int, str]:
        """Returns the instance type's number of cores and its architecture."""
        types = self._client.describe_instance_types(InstanceTypes=[name])["InstanceTypes"]
        if not types or types[0]["MemoryInfo"]["SizeInMiB"] < 1024:
            raise RunError(f"--instance-type {name} is unknown, or has under 1 GB of memory. Try t3.micro.")
        architectures = types[0]["ProcessorInfo"]["SupportedArchitectures"]
        return types[0]["VCpuInfo"]["DefaultVCpus"], "arm64" if "arm64" in architectures else "x86_64"

    def root_device(self, image: str) -> str:
        if not (images := self._client.describe_images(ImageIds=[image])["Images"]):
            raise RunError(f"There is no image {image} in this region. Check --ami and --region.")
        return str(images[0]["RootDeviceName"])

    def network(self, subnet: str | None) -> str:
        if subnet:
            return str(self._client.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["VpcId"])
        if not (networks := self._client.describe_vpcs(Filters=[{"Name": "is-default", "Values": ["true"]}])["Vpcs"]):
            raise RunError("This region has no default VPC. Pass --subnet, or run `aws ec2 create-default-vpc`.")
        return str(networks[0]["VpcId"])

    def ensure_security_group(self, name: str, network: str) -> str:
        """Returns the id of the cluster's security group, creating it if missing. It allows no inbound traffic."""
        filters = [self._ours, {"Name": "group-name", "Values": [name]}, {"Name": "vpc-id", "Values": [network]}]
        if groups := self._client.describe_security_groups(Filters=filters)["SecurityGroups"]:
            return str(groups[0]["GroupId"])
        with ignoring("InvalidGroup.Duplicate"):  # another client was quicker
            self._client.create_security_group(
                GroupName=name,
                Description="pdffleet: no inbound traffic",
                VpcId=network,
                TagSpecifications=_tagging("security-group", {CLUSTER_TAG: self._cluster}),
            )
        try:
            waiter = self._client.get_waiter("security_group_exists")
            waiter.wait(Filters=filters, WaiterConfig={"Delay": 1, "MaxAttempts": 15})
        except WaiterError:
            message = f"A security group named {name} exists, and is not pdffleet's. Pass another --cluster."
            raise RunError(message) from None
        return self.ensure_security_group(name, network)

    def remove_security_groups(self, name: str) -> list[str]:
        filters = [self._ours, {"Name": "group-name", "Values": [name]}]
        ids = [group["GroupId"] for group in self._client.describe_security_groups(Filters=filters)["SecurityGroups"]]
        for id in ids:  # an instance's network interface outlives it for a moment
            retrying(has_code("DependencyViolation"), 120)(self._client.delete_security_group, GroupId=id)
        return ids


def _tagging(kind: str, tags: dict[str, str]) -> list[dict[str, Any]]:
    return [{"ResourceType": kind, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}]
