"""What AWS said, as a message with its remedy."""

import contextlib
from collections.abc import Iterator

from botocore import exceptions

from pdffleet.errors import RunError

AwsError = (exceptions.BotoCoreError, exceptions.ClientError)

_RENEW = "Renew your AWS credentials (`aws sso login`, or copy them again from your lab), and run the command again."
_ALLOW = "`pdffleet aws policy` prints the permissions needed. Where roles can't be made, pass --instance-profile."
_QUOTA = "Raise the EC2 quota in Service Quotas, end other instances, or pick a smaller --instance-type."
_REMEDIES = {
    "ExpiredToken ExpiredTokenException RequestExpired InvalidClientTokenId InvalidAccessKeyId InvalidToken "
    "SignatureDoesNotMatch AuthFailure UnrecognizedClientException TokenRefreshRequired": _RENEW,
    "AccessDenied AccessDeniedException UnauthorizedOperation 403": _ALLOW,
    "VcpuLimitExceeded InstanceLimitExceeded": _QUOTA,
    "MaxSpotInstanceCountExceeded SpotMaxPriceTooLow": "Raise the Spot quota, or leave out --spot.",
    "InsufficientInstanceCapacity Unsupported InvalidInstanceType InvalidParameterCombination": (
        "Try another --instance-type, --subnet or --region."
    ),
    "VPCIdNotSpecified InvalidSubnetID.NotFound InvalidSubnetId.Malformed": "Pass the id of a --subnet in this region.",
    "InvalidAMIID.NotFound InvalidAMIID.Malformed ParameterNotFound": "Pass the id of an --ami in this region.",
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


def explain(error: Exception) -> str:
    if isinstance(error, exceptions.ClientError):
        code, detail = code_of(error), error.response["Error"].get("Message") or ""
        remedy = next((text for codes, text in _REMEDIES.items() if code in codes.split()), "Run the command again.")
        detail = (
            "" if remedy == _RENEW else detail.partition(" Encoded authorization")[0].rstrip(".")
        )  # may quote a key
        return f"AWS refused {error.operation_name} ({code}{': ' + detail if detail else ''}). {remedy}"
    if isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
        return "No AWS credentials were found. Run `aws configure` or `aws sso login`, or pass --profile."
    if isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError):
        return f"AWS cannot be reached ({error}). Check the network, --region and --endpoint-url."
    return f"{str(error).rstrip('.')}. {_RENEW if 'token' in str(error).lower() else 'Check the AWS options.'}"


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except AwsError as error:
        raise RunError(explain(error)) from error
