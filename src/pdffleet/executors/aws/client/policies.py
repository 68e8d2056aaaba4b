"""The least-privilege IAM policies of a worker, the manager and a user."""

from typing import Any

from pdffleet.executors.aws.client.names import ROLES, Names
from pdffleet.executors.aws.protocol import Role
from pdffleet.executors.aws.services.compute import CLUSTER_TAG, IMAGES

Statement = dict[str, Any]

_WRITE = "s3:PutObject s3:AbortMultipartUpload"


def trust(names: Names) -> dict[str, Any]:
    """Returns the trust policy that lets EC2 assume a role."""
    return _policy({"Effect": "Allow", "Principal": {"Service": names.ec2_principals}, "Action": "sts:AssumeRole"})


def for_role(role: Role, names: Names) -> dict[str, Any]:
    arns = _Arns(names)
    tasks, results = arns.queues
    listing = _allow("s3:ListBucket", [arns.bucket])  # without it, a missing key is a 403
    if role == "worker":
        return _policy(
            listing,
            _allow(
                "s3:GetObject",
                arns.objects("control.json", "code/*", "jobs/*/spec.json", "jobs/*/in/*", "jobs/*/work/*"),
            ),
            _allow(_WRITE, arns.objects("jobs/*/out/*", "jobs/*/work/*", "logs/*")),
            _allow("sqs:ReceiveMessage sqs:DeleteMessage sqs:ChangeMessageVisibility", [tasks]),
            _allow("sqs:SendMessage", [results]),
        )
    return _policy(
        listing,
        _allow("s3:GetObject", arns.objects("control.json", "code/*", "jobs/*", "logs/*")),
        _allow(_WRITE, arns.objects("control.json", "logs/*")),
        _allow(_WRITE, arns.objects("jobs/*/journal/*", "jobs/*/summary.json", "jobs/*/work/messages/*")),
        _allow("sqs:SendMessage", [tasks]),
        _allow("sqs:ReceiveMessage sqs:DeleteMessage", [results]),
        *_running_instances(arns, [arns.role("worker")]),
        _allow("iam:CreateServiceLinkedRole", ["*"], {"iam:AWSServiceName": "spot.amazonaws.com"}),
    )


def for_user(names: Names, instance_profile: str | None = None) -> dict[str, Any]:
    """Returns the policy that a user needs. It is too long for an inline policy, so it must be a managed one."""
    arns = _Arns(names)
    roles = [arns.role(role) for role in ROLES]
    profiles = [role.replace(":role/", ":instance-profile/") for role in roles]
    ours = {f"aws:ResourceTag/{CLUSTER_TAG}": names.cluster}
    return _policy(
        _allow(
            "s3:CreateBucket s3:DeleteBucket s3:ListBucket s3:GetBucketTagging s3:PutBucketTagging "
            "s3:PutBucketPublicAccessBlock s3:PutEncryptionConfiguration s3:PutLifecycleConfiguration "
            "s3:GetLifecycleConfiguration s3:ListBucketMultipartUploads",
            [arns.bucket],
        ),
        _allow(f"s3:GetObject {_WRITE} s3:DeleteObject", arns.objects("*")),
        _allow("sqs:CreateQueue sqs:DeleteQueue sqs:GetQueueUrl sqs:TagQueue sqs:ListQueueTags", arns.queues),
        _allow("sqs:SendMessage", arns.queues[1:]),
        _allow(
            "iam:ListRolePolicies iam:ListAttachedRolePolicies "
            "iam:CreateRole iam:DeleteRole iam:GetRole iam:TagRole iam:PutRolePolicy iam:DeleteRolePolicy "
            "iam:CreateInstanceProfile iam:DeleteInstanceProfile iam:TagInstanceProfile "
            "iam:AddRoleToInstanceProfile iam:RemoveRoleFromInstanceProfile",
            roles + profiles,
        ),
        _allow("ssm:GetParameter", [f"arn:{arns.partition}:ssm:{names.region}::parameter{IMAGES}*"]),
        _allow(
            "ec2:DescribeInstanceTypes ec2:DescribeImages ec2:DescribeVpcs ec2:DescribeSubnets "
            "ec2:DescribeSecurityGroups ec2:CreateSecurityGroup",
            ["*"],
        ),
        _allow("ec2:DeleteSecurityGroup ec2:GetConsoleOutput", ["*"], ours),
        _allow("ec2:CreateTags", ["*"], {"ec2:CreateAction": "CreateSecurityGroup"}),
        *_running_instances(arns, roles),
        *([_passing_to_ec2(arns)] if instance_profile else []),
    )


class _Arns:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.partition = names.partition
        self.bucket = f"arn:{self.partition}:s3:::{names.bucket}"
        self.queues = [f"arn:{self.partition}:sqs:{names.region}:{names.account}:{queue}" for queue in names.queues]

    def objects(self, *patterns: str) -> list[str]:
        return [f"{self.bucket}/{self.names.prefix}{pattern}" for pattern in patterns]

    def role(self, role: Role) -> str:
        return f"arn:{self.partition}:iam::{self.names.account}:role/{self.names.role(role)}"

    def ec2(self, *kinds: str) -> list[str]:
        return [f"arn:{self.partition}:ec2:{self.names.region}:*:{kind}/*" for kind in kinds]


def _running_instances(arns: _Arns, roles: list[str]) -> list[Statement]:
    """Returns the statements that allow launching and terminating instances with this cluster's tag, and no others."""
    cluster = arns.names.cluster
    parts = ("image", "snapshot", "volume", "subnet", "security-group", "network-interface", "spot-instances-request")
    return [
        _allow("ec2:DescribeInstances", ["*"]),
        _allow("ec2:RunInstances", arns.ec2("instance"), {f"aws:RequestTag/{CLUSTER_TAG}": cluster}),
        _allow("ec2:RunInstances", arns.ec2(*parts)),
        _allow("ec2:CreateTags", arns.ec2("instance"), {"ec2:CreateAction": "RunInstances"}),
        _allow("ec2:TerminateInstances", arns.ec2("instance"), {f"aws:ResourceTag/{CLUSTER_TAG}": cluster}),
        _allow("iam:PassRole", roles),
    ]


def _passing_to_ec2(arns: _Arns) -> Statement:
    """Returns a statement that allows passing any role to EC2, since a profile's name does not reveal its role."""
    any_role = f"arn:{arns.partition}:iam::{arns.names.account}:role/*"
    return _allow("iam:PassRole", [any_role], {"iam:PassedToService": arns.names.ec2_principals})


def _allow(actions: str, resources: list[str], when: dict[str, Any] | None = None) -> Statement:
    condition = {"Condition": {"StringEquals": when}} if when else {}
    return {"Effect": "Allow", "Action": actions.split(), "Resource": resources, **condition}


def _policy(*statements: Statement) -> dict[str, Any]:
    return {"Version": "2012-10-17", "Statement": list(statements)}
