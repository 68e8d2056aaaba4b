"""EC2: a cluster's instances, and what they are launched with."""

import secrets
import time
from collections.abc import Collection
from typing import Any, NamedTuple

from pdffleet.engines.aws.protocol import Fleet, Role
from pdffleet.engines.aws.services.problems import code_of, ignoring
from pdffleet.errors import RunError

CLUSTER_TAG, ROLE_TAG, EPOCH_TAG = "pdffleet:cluster", "pdffleet:role", "pdffleet:epoch"
DISK_GB = 16
IMAGES = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-"


class Instance(NamedTuple):
    id: str
    role: str
    epoch: int
    state: str
    type: str

    @property
    def alive(self) -> bool:
        return self.state in ("pending", "running")

    @property
    def billing(self) -> bool:
        """A stopped instance still pays for its disk."""
        return self.state not in ("shutting-down", "terminated")


def profile_is_new(error: BaseException) -> bool:
    """EC2 does not know a new instance profile for up to two minutes."""
    return code_of(error) == "InvalidParameterValue" and "instanceprofile" in str(error).lower().replace(" ", "")


class Compute:
    def __init__(self, client: Any, cluster: str) -> None:
        self._client = client
        self._cluster = cluster
        self._ours = {"Name": f"tag:{CLUSTER_TAG}", "Values": [cluster]}

    def instances(self) -> list[Instance]:
        filters = [self._ours, {"Name": f"tag:{ROLE_TAG}", "Values": ["manager", "worker"]}]
        found = []
        for entry in (
            self._client.get_paginator("describe_instances")
            .paginate(Filters=filters)
            .search("Reservations[].Instances[]")
        ):
            tags = {tag["Key"]: tag["Value"] for tag in entry["Tags"]}
            epoch = int(tags.get(EPOCH_TAG, 0))
            found.append(
                Instance(entry["InstanceId"], tags[ROLE_TAG], epoch, entry["State"]["Name"], entry["InstanceType"])
            )
        return found

    def launch(self, fleet: Fleet, role: Role, epoch: int, user_data: str, count: int) -> list[str]:
        """May launch fewer than `count`."""
        tags = {
            CLUSTER_TAG: self._cluster,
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
        reply = self._client.run_instances(
            ClientToken=secrets.token_hex(
                16
            ),  # boto3 sends it again when it retries, so a lost reply launches no twins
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

    def terminate(self, ids: Collection[str]) -> None:
        for id in ids:  # one by one, since one that EC2 does not know yet would fail the whole call
            with ignoring("InvalidInstanceID.NotFound"):
                self._client.terminate_instances(InstanceIds=[id])

    def console(self, id: str) -> str:
        with ignoring("InvalidInstanceID.NotFound", "UnauthorizedOperation"):
            return str(self._client.get_console_output(InstanceId=id).get("Output", ""))
        return ""

    def describe_type(self, name: str) -> tuple[int, str]:
        """Its cores and its architecture."""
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
        """A new group lets nothing in, and we add no rule."""
        filters = [self._ours, {"Name": "group-name", "Values": [name]}, {"Name": "vpc-id", "Values": [network]}]
        for pause in (0, 1, 2, 4, 8):
            time.sleep(pause)
            if groups := self._client.describe_security_groups(Filters=filters)["SecurityGroups"]:
                return str(groups[0]["GroupId"])
            with ignoring("InvalidGroup.Duplicate"):
                self._client.create_security_group(
                    GroupName=name,
                    Description="pdffleet: no inbound traffic",
                    VpcId=network,
                    TagSpecifications=_tagging("security-group", {CLUSTER_TAG: self._cluster}),
                )
        raise RunError(f"A security group named {name} exists, and is not pdffleet's. Pass another --cluster.")

    def remove_security_groups(self, name: str) -> list[str]:
        filters = [self._ours, {"Name": "group-name", "Values": [name]}]
        ids = [group["GroupId"] for group in self._client.describe_security_groups(Filters=filters)["SecurityGroups"]]
        for id in ids:
            for _ in range(30):  # an instance's network interface outlives it for a moment
                with ignoring("DependencyViolation"):
                    self._client.delete_security_group(GroupId=id)
                    break
                time.sleep(4)
            else:
                raise RunError(f"The security group {id} is still in use. Run `pdffleet aws down` again in a minute.")
        return ids


def current_image(ssm: Any, architecture: str) -> str:
    return str(ssm.get_parameter(Name=IMAGES + architecture)["Parameter"]["Value"])


def _tagging(kind: str, tags: dict[str, str]) -> list[dict[str, Any]]:
    return [{"ResourceType": kind, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}]
