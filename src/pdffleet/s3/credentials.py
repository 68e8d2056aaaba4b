"""Recognises errors that are caused by the caller's AWS credentials, which every later request would meet too."""

from typing import Any

_RENEW = "Renew your AWS credentials (`aws login`, `aws sso login`, or from your lab), and run the command again."
RESTART_THE_LAB = "Start the lab again, copy its new credentials, and run the command again."
_DENIED = "explicit deny in an identity-based policy"
_EXPIRED = "ExpiredToken ExpiredTokenException RequestExpired TokenRefreshRequired".split()
_INVALID = (
    "InvalidAccessKeyId InvalidClientTokenId InvalidToken SignatureDoesNotMatch AuthFailure UnrecognizedClientException"
).split()


def problem_with_credentials(error: Exception, s3: Any = None) -> str | None:
    """Returns the cause and the remedy of a credentials error, or None for any other error.

    AWS's own message is left out, since it may quote a key. If the client `s3` is given, a denial by the caller's own
    policy is checked with one more request.
    """
    from botocore import exceptions

    not_renewed = (
        exceptions.CredentialRetrievalError,
        exceptions.TokenRetrievalError,
        exceptions.SSOError,
        exceptions.LoginError,
        exceptions.RefreshWithMFAUnsupportedError,
    )
    if isinstance(error, not_renewed):
        return f"{str(error).strip().rstrip('.')}. {_RENEW}"
    if not isinstance(error, exceptions.ClientError):
        return None
    code, detail = error.response["Error"].get("Code"), error.response["Error"].get("Message") or ""
    if code in _EXPIRED:
        return f"The credentials have expired ({code}). {_RENEW}"
    if code in _INVALID:
        return f"The credentials are not valid ({code}). {_RENEW}"
    if code == "RequestTimeTooSkewed":
        return "This machine's clock is too inaccurate to sign requests. Correct it, and run the command again."
    if "voc-cancel-cred" in detail:  # the policy with which a Learner Lab denies everything
        return f"Your Learner Lab session has ended. {RESTART_THE_LAB}"
    if code == "400" and error.operation_name.startswith("Head"):
        return f"S3 answered 400 and gave no cause, as it does to credentials that have expired. {_RENEW}"
    return _problem_if_all_is_denied(s3) if s3 and _DENIED in detail else None


def _problem_if_all_is_denied(s3: Any) -> str | None:
    """Returns a message if a policy denies everything, as in a revoked session. A narrower denial fails only lines."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        s3.list_buckets(MaxBuckets=1)
    except (BotoCoreError, ClientError) as error:
        if _DENIED in str(error):
            return f"A policy denies everything, as when a session is revoked or a Learner Lab has ended. {_RENEW}"
    return None
