"""Classifies AWS errors, and turns them into messages that name a remedy."""

import contextlib
from collections.abc import Callable, Iterator

from botocore import exceptions
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from pdffleet import s3
from pdffleet.errors import RunError
from pdffleet.s3.clients import forget_credentials
from pdffleet.s3.credentials import RESTART_THE_LAB, problem_with_credentials

AwsError = (exceptions.BotoCoreError, exceptions.ClientError)
_UNREACHABLE = (exceptions.ConnectionError, exceptions.HTTPClientError)

_ALLOW = "`pdffleet aws policy` prints the permissions needed. Where roles can't be made, pass --instance-profile."
_QUOTA = "Raise the EC2 quota in Service Quotas, end other instances, or pick a smaller --instance-type."
_REMEDIES = {
    "AccessDenied AccessDeniedException UnauthorizedOperation 403": _ALLOW,
    "VcpuLimitExceeded InstanceLimitExceeded": _QUOTA,
    "MaxSpotInstanceCountExceeded SpotMaxPriceTooLow": "Raise the Spot quota, or leave out --spot.",
    "InsufficientInstanceCapacity Unsupported InvalidInstanceType InvalidParameterCombination": (
        "Try another --instance-type, --subnet or --region."
    ),
    "VPCIdNotSpecified InvalidSubnetID.NotFound InvalidSubnetId.Malformed": "Pass the id of a --subnet in this region.",
    "InvalidAMIID.NotFound InvalidAMIID.Malformed ParameterNotFound": "Pass the id of an --ami in this region.",
    "DependencyViolation": "The security group is still in use. Run `pdffleet aws down` again in a minute.",
    "QueueDeletedRecently AWS.SimpleQueueService.QueueDeletedRecently": "Wait a minute, or pass another --cluster.",
    "NoSuchBucket QueueDoesNotExist AWS.SimpleQueueService.NonExistentQueue": (
        "The cluster may have been removed with `pdffleet aws down`; run the command again to start anew."
    ),
}


def code_of(error: BaseException) -> str:
    return str(error.response["Error"].get("Code")) if isinstance(error, exceptions.ClientError) else ""


@contextlib.contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        if code_of(error) not in codes:
            raise


def retrying(
    is_temporary: Callable[[BaseException], bool], seconds: float, on_wait: Callable[[], None] = lambda: None
) -> Retrying:
    """Returns a retrier for AWS's eventual consistency, where boto3 neither retries nor has a waiter."""
    return Retrying(
        retry=retry_if_exception(is_temporary),
        stop=stop_after_delay(seconds),
        wait=wait_exponential(0.5, max=3),
        before_sleep=lambda _: on_wait(),
        reraise=True,
    )


def is_outage(error: BaseException) -> bool:
    if isinstance(error, exceptions.ClientError):
        return s3.status_of(error) >= 500
    return isinstance(error, _UNREACHABLE)


def has_code(*codes: str) -> Callable[[BaseException], bool]:
    return lambda error: any(code_of(error).endswith(code) for code in codes)


def explain(error: Exception) -> str:
    if problem := problem_with_credentials(error):
        return problem
    if isinstance(error, exceptions.ClientError):
        code, detail = code_of(error), error.response["Error"].get("Message") or ""
        remedy = next((text for codes, text in _REMEDIES.items() if code in codes.split()), "Run the command again.")
        if "explicit deny" in detail:
            remedy = f"A policy forbids it. In a Learner Lab, --region is wrong or the session over. {RESTART_THE_LAB}"
        if "Free Tier" in detail:
            remedy = "Pass an --instance-type that a free account may use, such as t3.micro or c7i-flex.large."
        detail = detail.partition(" Encoded authorization")[0].rstrip(".")
        return f"AWS refused {error.operation_name} ({code}{': ' + detail if detail else ''}). {remedy}"
    if isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
        return "No AWS credentials were found. Run `aws login`, `aws sso login` or `aws configure`, or pass --profile."
    if isinstance(error, _UNREACHABLE):
        return f"AWS cannot be reached ({error}). Check the network, --region and --endpoint-url."
    return f"{str(error).rstrip('.')}. Check the AWS options."


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except AwsError as error:
        forget_credentials()
        raise RunError(explain(error)) from error
