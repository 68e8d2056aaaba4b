"""The names of a cluster's AWS resources."""

from dataclasses import dataclass

from pdffleet.executors.aws.protocol import Role
from pdffleet.executors.aws.services.compute import CLUSTER_TAG

ROLES: tuple[Role, Role] = ("manager", "worker")


@dataclass(frozen=True)
class Names:
    cluster: str
    partition: str
    region: str
    account: str
    given_bucket: str | None

    @property
    def bucket(self) -> str:
        return self.given_bucket or f"pdffleet-{self.cluster}-{self.account}-{self.region}"

    @property
    def prefix(self) -> str:
        return f"pdffleet/{self.cluster}/" if self.given_bucket else ""

    @property
    def security_group(self) -> str:
        return f"pdffleet-{self.cluster}"

    @property
    def tags(self) -> dict[str, str]:
        return {CLUSTER_TAG: self.cluster}

    @property
    def queues(self) -> tuple[str, str]:
        return f"pdffleet-{self.cluster}-tasks", f"pdffleet-{self.cluster}-results"

    @property
    def ec2_principals(self) -> list[str]:
        """EC2's service principals: the same one in every partition, and a second one in China."""
        return ["ec2.amazonaws.com", *(["ec2.amazonaws.com.cn"] if self.partition == "aws-cn" else [])]

    def role(self, role: Role) -> str:
        return f"pdffleet-{self.cluster}-{self.region}-{role}"  # IAM names are global, so the region is included
