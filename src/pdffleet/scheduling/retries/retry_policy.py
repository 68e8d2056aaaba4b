"""Decides which failures do not count against --retries, and when a failed link gets its final retry."""

from pdffleet.model.outcome import Contact, Outcome
from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.hosts.policy import HostPolicy

MOST_CROWDING_NOT_COUNTED = 5
_MOST_REFUSALS_WHEN_CROWDING = 8
_MOST_REFUSALS_WHEN_ALONE = 2

# An interrupted download uses no retry if it gained this share of its file, or this many bytes.
_USEFUL_SHARE = 0.05
_USEFUL_BYTES_BEFORE_A_CUT = 16 * 1024
_USEFUL_BYTES_IN_A_TIMEOUT = 1024 * 1024

_REDIRECT_FRESH_SECONDS = 2  # a redirect that waited longer for its slot may have expired
_MOST_RENEWALS = 3
_SIGNS_OF_EXPIRY = ("http_error", "not_pdf", "too_many_redirects")

_FAILED_LINKS_FOR_AN_EARLY_RETRY = 3
_SOONEST_RETRY_SECONDS = 3
_WAIT_TO_ATTEMPT_RATIO = 5  # a final retry waits five times the attempt's length, so it adds about a fifth


def got_further(attempt: Attempt, contact: Contact) -> bool:
    """Returns whether an interrupted download gained enough bytes to use no retry."""
    if not contact.cut:
        return False
    gain = contact.cut.received - attempt.most_received
    timed_out = contact.transfer and contact.transfer.timed_out
    enough = _USEFUL_BYTES_IN_A_TIMEOUT if timed_out else _USEFUL_BYTES_BEFORE_A_CUT
    return gain >= min(_USEFUL_SHARE * contact.cut.size, enough)


def refusal_is_not_counted(attempt: Attempt, host: HostPolicy) -> bool:
    """Returns whether a 429 uses no retry: we had other requests in flight, or the host has served other links."""
    if not host.options.retries or attempt.always_refused:
        return False
    if attempt.others_on_host:
        return attempt.refusals_not_counted < _MOST_REFUSALS_WHEN_CROWDING
    return host.answered and attempt.refusals_not_counted < _MOST_REFUSALS_WHEN_ALONE


def is_worth_retrying(attempt: Attempt, host: HostPolicy) -> bool:
    """Returns whether a link has retries left, and is not one that keeps pausing its host for all of --patience."""
    stalls_its_host = attempt.always_refused and (attempt.retry_after or 0) >= host.options.patience > 0
    return attempt.own_failures <= host.options.retries and not stalls_its_host


def redirect_may_have_expired(attempt: Attempt, outcome: Outcome) -> bool:
    """Returns whether the failure may come from an expired redirect, so that the line's link should be asked again.

    A signed address is valid for a limited time or for one request, and sites report its expiry in many ways.
    """
    hop = attempt.task.hop
    if not hop or not hop.redirects or outcome.retryable or attempt.renewals >= _MOST_RENEWALS:
        return False
    used_or_old = attempt.redirect_used or attempt.asked_at - attempt.redirected_at > _REDIRECT_FRESH_SECONDS
    return used_or_old and any(result.error in _SIGNS_OF_EXPIRY for result in outcome.results)


def final_retry_at(attempt: Attempt, host: HostPolicy, is_final_retry: bool, now: float) -> float | None:
    """Returns when a temporary failure is due for its final retry: at the latest, when it is --patience old."""
    patience = host.options.patience
    if not patience or not attempt.host:
        return None
    latest = attempt.asked_at + patience
    if is_final_retry or host.verdict or (host.answered and host.is_hopeless(now)):
        return latest
    if host.answered and host.refusals and not attempt.always_refused:
        return now + min(patience, attempt.retry_after or 0)
    never_heard_from = not host.answered and host.open_outage
    if never_heard_from or host.links_failed_in_a_row >= _FAILED_LINKS_FOR_AN_EARLY_RETRY:
        return min(latest, now + max(_SOONEST_RETRY_SECONDS, _WAIT_TO_ATTEMPT_RATIO * attempt.seconds))
    return latest
