"""Works out what one request's result shows about its host and about our own network."""

from pdffleet.model.outcome import Contact
from pdffleet.model.task import is_site
from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.hosts.active import Host
from pdffleet.scheduling.retries.network_watch import NetworkWatch


def weigh(attempt: Attempt, contact: Contact, host: Host, network: NetworkWatch, latest: int, now: float) -> None:
    """Updates the host and the network watch, and puts the outages that may be to blame into `attempt.blamed`.

    `latest` is the number of the latest request that has started.
    """
    was_silent = host.policy.open_outage is not None
    attempt.blamed, attempt.retry_after, attempt.paused_its_host = [], contact.retry_after, 0
    attempt.others_on_host = max(attempt.others_on_host, host.throttle.in_flight)
    host.throttle.learn(contact, now)
    _for_the_host(attempt, contact, host, latest, now)
    if contact.sign and is_site(host.name):
        _for_the_network(attempt, contact, host, network, was_silent, latest, now)

    probed, attempt.probe_of = attempt.probe_of, None
    if probed and probed is network.outage:
        network.probe_ended(probed, now)
    elif probed:
        probed.schedule_probe(now, host.policy.options.patience)


def _for_the_host(attempt: Attempt, contact: Contact, host: Host, latest: int, now: float) -> None:
    policy = host.policy
    if contact.sign == "answered":
        policy.record_answer(attempt, contact.url, latest)
    elif contact.sign == "throttled":
        policy.record_sign_of_life(attempt, latest)
        pause = policy.refused(attempt, host.queue.has_untried(), now)
        attempt.paused_its_host = max(0, now + pause - max(now, host.throttle.paused_until))
        host.throttle.slow_down(now + pause, attempt.others_on_host)
    elif contact.sign and not attempt.interrupted and (outage := policy.record_failure(attempt, contact.sign, now)):
        attempt.blamed.append(outage)


def _for_the_network(
    attempt: Attempt, contact: Contact, host: Host, network: NetworkWatch, was_silent: bool, latest: int, now: float
) -> None:
    if contact.sign not in ("silent", "unreachable"):
        network.record_answer(attempt, contact.url if contact.sign == "answered" else None, latest)
    elif not attempt.interrupted:
        silence = host.policy.open_outage
        if outage := network.record_failure(attempt, bool(silence) and not was_silent, host.policy.answered, now):
            attempt.blamed.append(outage)
        if silence and network.outage and network.outage.confirmed and not network.outage.over:
            silence.since = min(silence.since, network.outage.since)  # both outages share one --patience
