"""A wrapper for IAM: a role and its instance profile, which share one name, and the role's policy."""

import json
from typing import Any

from pdffleet.errors import RunError
from pdffleet.executors.aws.services.remedies import ignoring

_POLICY = "pdffleet"


def ensure(client: Any, name: str, trust: dict[str, Any], policy: dict[str, Any], tags: dict[str, str]) -> None:
    """Creates the role, its policy and its instance profile if missing. Several clients may call it at once."""
    tagging = [{"Key": key, "Value": value} for key, value in tags.items()]
    if _is_ours(client, name, tags) is False:
        raise RunError(f"An IAM role named {name} exists, and is not pdffleet's. Pass another --cluster.")
    with ignoring("EntityAlreadyExists"):
        client.create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(trust), Tags=tagging)
    with ignoring("ConcurrentModification"):
        client.put_role_policy(RoleName=name, PolicyName=_POLICY, PolicyDocument=json.dumps(policy))
    with ignoring("EntityAlreadyExists"):
        client.create_instance_profile(InstanceProfileName=name, Tags=tagging)
    with ignoring("LimitExceeded", "EntityAlreadyExists"):  # the profile already holds the role
        client.add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)


def has_further_policies(client: Any, name: str) -> bool:
    """Returns whether a user has added a policy to the role, say to read a bucket. False if IAM refuses to tell."""
    with ignoring("NoSuchEntity", "AccessDenied"):
        inline = set(client.list_role_policies(RoleName=name)["PolicyNames"]) - {_POLICY}
        return bool(inline or client.list_attached_role_policies(RoleName=name)["AttachedPolicies"])
    return False


def remove(client: Any, name: str, tags: dict[str, str]) -> bool:
    if not _is_ours(client, name, tags):
        return False
    with ignoring("NoSuchEntity"):
        client.remove_role_from_instance_profile(InstanceProfileName=name, RoleName=name)
    with ignoring("NoSuchEntity"):
        client.delete_instance_profile(InstanceProfileName=name)
    with ignoring("NoSuchEntity"):
        client.delete_role_policy(RoleName=name, PolicyName=_POLICY)
    client.delete_role(RoleName=name)
    return True


def _is_ours(client: Any, name: str, tags: dict[str, str]) -> bool | None:
    """Returns whether the role has our tags, or None if there is no such role."""
    with ignoring("NoSuchEntity"):
        found = client.get_role(RoleName=name)["Role"].get("Tags", ())
        return tags.items() <= {tag["Key"]: tag["Value"] for tag in found}.items()
    return None
