"""Checks each request against its caller's IAM policy.

moto's own enforcement cannot see ministack's services, and denies batch calls that AWS allows. This module implements
only what pdffleet's policies use: Allow statements, wildcards and StringEquals.
"""

import re
from fnmatch import fnmatchcase
from urllib.parse import unquote

from emulator.request import ACCOUNT


class Iam:
    def __init__(self, moto, instances, has_tags):
        self.user_policies = {}
        self.denied = []
        self._moto = moto
        self._has_tags = has_tags
        self._instances = instances

    def refusal(self, request):
        instance = self._instances.by_key(request.key)
        policies = instance.policies if instance else [p for key, p in self.user_policies.items() if key == request.key]
        if not policies or request.service == "sts":  # callers with no known policy are unrestricted
            return None
        for action, resource, context in self._needs(request):
            if not any(_allows(s, action, resource, context) for policy in policies for s in policy["Statement"]):
                self.denied.append(f"{action} on {resource}")
                code = "UnauthorizedOperation" if request.service == "ec2" else "AccessDenied"
                return request.error(403, code, f"not authorized to perform {action} on {resource}")
        return None

    def _needs(self, request):
        values, action = request.values, f"{request.service}:{request.operation.removesuffix('Batch')}"
        if request.service == "s3":
            path = unquote(request.path.partition("?")[0]).strip("/")
            keys = re.findall(rb"<Key>(.*?)</Key>", request.body) if request.method == "POST" else []
            for name in [f"{path}/{key.decode()}" for key in keys] or [path]:
                yield action, request.arn(f"s3:::{name}"), {}
            if source := unquote(request.headers.get("x-amz-copy-source", "")).lstrip("/"):
                yield "s3:GetObject", request.arn(f"s3:::{source}"), {}
                if request.headers.get("x-amz-tagging-directive") != "REPLACE" and self._has_tags(source):
                    yield "s3:PutObjectTagging", request.arn(f"s3:::{path}"), {}
        elif request.service == "sqs":
            name = values.get("QueueName") or values.get("QueueUrl", "").rpartition("/")[2]
            for needed in [action, *["sqs:TagQueue"] * ("tags" in values)]:
                yield needed, request.arn(f"sqs:{request.region}:{ACCOUNT}:{name}"), {}
        elif request.service == "iam":
            profile = values.get("InstanceProfileName")
            name = f"instance-profile/{profile}" if profile else f"role/{values.get('RoleName')}"
            arn = request.arn(f"iam::{ACCOUNT}:{name}")
            for needed in [action, *[action.replace("Create", "Tag")] * ("Tags.member.1.Key" in values)]:
                yield needed, arn, {}
        elif request.service == "ssm":
            yield action, request.arn(f"ssm:{request.region}::parameter{values.get('Name')}"), {}
        else:
            yield from self._ec2_needs(request, action)

    def _ec2_needs(self, request, action):
        def arn(kind, name="new"):
            return request.arn(f"ec2:{request.region}:{ACCOUNT}:{kind}/{name}")

        requested = {f"aws:RequestTag/{key}": value for key, value in request.tags().items()}
        for kind in request.listed(r"TagSpecification.*ResourceType"):
            yield "ec2:CreateTags", arn(kind), {"ec2:CreateAction": request.operation}
        if request.operation == "RunInstances":
            yield action, arn("instance"), requested
            yield action, request.arn(f"ec2:{request.region}::image/{request.values['ImageId']}"), {}
            for kind in ("volume", "subnet", "security-group", "network-interface"):
                yield action, arn(kind), {}
            for role in self._instances.roles_of(request):
                service = "ec2.amazonaws.com" + ".cn" * request.region.startswith("cn-")
                yield "iam:PassRole", request.arn(f"iam::{ACCOUNT}:role/{role}"), {"iam:PassedToService": service}
        elif names := request.listed(r"InstanceId(\.\d+)?|GroupId"):
            for name in names:
                filters = [{"Name": "resource-id", "Values": [name]}]
                tags = self._moto("ec2", request.region, "describe_tags", Filters=filters)["Tags"]
                if name in self._instances.unknown():
                    tags = []
                kind = "instance" if name.startswith("i-") else "security-group"
                yield action, arn(kind, name), {f"aws:ResourceTag/{tag['Key']}": tag["Value"] for tag in tags}
        else:
            yield action, "*", requested


def _allows(statement, action, resource, context):
    def matches(value, patterns):
        return any(fnmatchcase(value, pattern) for pattern in ([patterns] if isinstance(patterns, str) else patterns))

    conditions = statement.get("Condition", {}).get("StringEquals", {})
    return (
        statement["Effect"] == "Allow"
        and matches(action, statement["Action"])
        and matches(resource, statement["Resource"])
        and all(key in context and matches(context[key], values) for key, values in conditions.items())
    )
