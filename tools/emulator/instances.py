"""Boots each requested EC2 instance as a process group, from its real user-data."""

import base64
import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from botocore.exceptions import ClientError

from emulator.memory import MemoryLimit
from emulator.request import Reply

_STAND_INS = Path(__file__).with_name("bin")
_LARGEST_USER_DATA = 16 * 1024


@dataclass
class Instance:
    id: str
    role: str
    cluster: str
    region: str
    root: Path
    policies: list
    cores: int
    memory: MemoryLimit
    launch: dict  # the request's parameters
    process: subprocess.Popen
    started: float
    ended: float | None = None

    def is_down(self):
        """Returns whether the instance has shut itself down, or its process group was killed from outside."""
        with contextlib.suppress(OSError, ValueError):
            if time.time() >= int((self.root / "shutdown-at").read_text()):
                return True
        return self.process.poll() is not None


class Instances:
    def __init__(self, root, moto, faults):
        self._root = root
        self._moto = moto
        self._faults = faults
        self._all = {}
        self._replies_by_token = {}
        self._sizes = {}
        self._stopping = False
        threading.Thread(target=self._watch_shutdowns, daemon=True).start()

    def by_key(self, access_key):
        return self._all.get(access_key)  # an instance signs with its id

    def describe(self):
        shown = ("id", "role", "cluster", "launch", "started", "ended")
        return [
            {name: getattr(instance, name) for name in shown}
            | {"group": instance.process.pid, "memory": instance.memory.bytes, "oom_kills": instance.memory.kills()}
            for instance in list(self._all.values())
        ]

    def roles_of(self, request):
        name = "".join(request.listed(r"IamInstanceProfile\.\w+")).rpartition("/")[2]
        with contextlib.suppress(ClientError):
            profile = self._moto("iam", request.region, "get_instance_profile", InstanceProfileName=name or "-")
            return [role["RoleName"] for role in profile["InstanceProfile"]["Roles"]]
        return []

    def serve(self, request, forward):
        if request.operation == "RunInstances":
            return self._run(request, forward)
        if unknown := self.unknown().intersection(request.listed(r"InstanceId(\.\d+)?")):
            return request.error(400, "InvalidInstanceID.NotFound", f"The instance IDs {sorted(unknown)} do not exist")
        reply = forward(request)
        if request.operation in ("TerminateInstances", "StopInstances") and reply.status == 200:
            for name in request.listed(r"InstanceId\.\d+"):
                self._kill(self._all.get(name))
        if request.operation == "DescribeInstances" and self._faults.draw(request, "listing_lag"):
            return _without(reply, self.unknown())
        return reply

    def unknown(self):
        """Returns the ids of the new instances that a `listing_lag` fault still hides."""
        return {
            instance.id
            for rule in self._faults.rules
            if rule["fault"] == "listing_lag"
            for instance in list(self._all.values())
            if time.time() - instance.started < rule["seconds"] and rule.get("role") in (None, instance.role)
        }

    def stop_all(self):
        self._stopping = True
        running = [instance for instance in list(self._all.values()) if not instance.ended]
        for instance in running:
            self._kill(instance)
        deadline = time.monotonic() + 3  # converter processes exit a moment after their parent
        for instance in list(self._all.values()):
            while not instance.memory.remove() and time.monotonic() < deadline:
                time.sleep(0.05)
        if running:
            print(f"emulate-aws: stopped {len(running)} instances that were still running.", file=sys.stderr)

    def _run(self, request, forward):
        values = request.values
        token, script = values.get("ClientToken"), base64.b64decode(values.get("UserData", ""))
        if token in self._replies_by_token:
            return self._replies_by_token[token]
        if len(script) > _LARGEST_USER_DATA or len(token or "") > 64:
            return request.error(400, "InvalidParameterValue", "User data or ClientToken is too long")
        if (profile := values.get("IamInstanceProfile.Name")) and not self._has_profile(profile, request.region):
            return request.error(400, "InvalidParameterValue", f"Invalid IAM Instance Profile name {profile}")
        if self._is_over_quota(request):
            return request.error(400, "VcpuLimitExceeded", "You have requested more vCPU capacity than your limit")
        count = 1 if self._faults.draw(request, "partial") else values["MaxCount"]
        reply = forward(request.changed(MinCount=count))  # moto launches MinCount
        if reply.status == 200 and not self._stopping:
            if token:
                self._replies_by_token[token] = reply
            for name in dict.fromkeys(re.findall(r"<instanceId>(.*?)</instanceId>", reply.body.decode())):
                self._boot(name, request, script)
        return reply

    def _is_over_quota(self, request):
        """Returns whether MaxCount would exceed the vCPU quota, in which case EC2 launches nothing."""
        if not (rule := self._faults.draw(request, "vcpu_quota")):
            return False
        cluster = request.tags().get("pdffleet:cluster")
        in_use = sum(each.cores for each in self._all.values() if each.cluster == cluster and not each.ended)
        return in_use + int(request.values["MaxCount"]) * self._size(request)[0] > rule["vcpus"]

    def _size(self, request):
        """Returns the instance type's number of cores, and its memory in MiB."""
        if (name := request.values.get("InstanceType", "t3.micro")) not in self._sizes:
            kind = self._moto("ec2", request.region, "describe_instance_types", InstanceTypes=[name])["InstanceTypes"]
            self._sizes[name] = kind[0]["VCpuInfo"]["DefaultVCpus"], kind[0]["MemoryInfo"]["SizeInMiB"]
        return self._sizes[name]

    def _has_profile(self, name, region):
        profiles = self._moto("iam", region, "list_instance_profiles")["InstanceProfiles"]
        return any(profile["InstanceProfileName"] == name for profile in profiles)

    def _boot(self, name, request, script):
        root, region, tags = self._root / name, request.region, request.tags()
        root.mkdir()
        (root / "user-data").write_bytes(script or b"#!/bin/sh\n")
        (root / "user-data").chmod(0o700)
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("PDFFLEET_", "PYTHON"))}
        environment.update(
            PATH=f"{_STAND_INS}:{os.defpath}",
            TMPDIR=str(root),
            AWS_ACCESS_KEY_ID=name,
            INSTANCE_ROOT=str(root),
            INSTANCE_PYTHON="false" if self._faults.draw(request, "broken_boot") else sys.executable,
            EMULATOR_PYTHON=sys.executable,
        )
        policies = [
            self._moto("iam", region, "get_role_policy", RoleName=role, PolicyName=policy)["PolicyDocument"]
            for role in self.roles_of(request)
            for policy in self._moto("iam", region, "list_role_policies", RoleName=role)["PolicyNames"]
        ]
        cores, mebibytes = self._size(request)
        memory = MemoryLimit(name, mebibytes)
        with open(root / "console", "w") as console:
            process = subprocess.Popen(
                ["sh", "-c", memory.entering + "./user-data; exec sleep infinity"],  # stays up after its script
                cwd=root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                start_new_session=True,
            )
        role, cluster = tags.get("pdffleet:role", "instance"), tags.get("pdffleet:cluster", "")
        self._all[name] = Instance(
            name, role, cluster, region, root, policies, cores, memory, request.values, process, time.time()
        )

    def _kill(self, instance):
        if instance and not instance.ended:
            instance.ended = time.time()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(instance.process.pid, signal.SIGKILL)
            instance.process.wait()

    def _watch_shutdowns(self):
        while True:
            time.sleep(0.1)
            for instance in [instance for instance in list(self._all.values()) if not instance.ended]:
                if instance.is_down() and not instance.ended:
                    terminates = instance.launch.get("InstanceInitiatedShutdownBehavior") == "terminate"
                    self._kill(instance)
                    operation = "terminate_instances" if terminates else "stop_instances"
                    self._moto("ec2", instance.region, operation, InstanceIds=[instance.id])


def _without(reply, instances):
    tree = ElementTree.fromstring(reply.body)
    for members in tree.findall(".//{*}instancesSet"):
        members[:] = [item for item in members if item.findtext("{*}instanceId") not in instances]
    return Reply(reply.status, ElementTree.tostring(tree), reply.headers)
