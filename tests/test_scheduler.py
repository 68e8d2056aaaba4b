"""The real scheduler, against made-up hosts on a made-up clock."""

import random

import pytest

from pdffleet.model.task import Task
from pdffleet.scheduling.scheduler import Scheduler
from pdffleet.scheduling.single_backlog import SingleBacklog
from pdffleet.store.ledger.backlog import Backlog
from support.simulation import FOR_EVER, Fault, Link, Web

SYMPTOMS = ["refuses", "hangs", "resets", 503]


def links(host, count, **details):
    return [Link(host, **details) for _ in range(count)]


def spread(hosts, each, name="site", **details):
    return [link for number in range(hosts) for link in links(f"{name}{number:04}", each, **details)]


def random_web(chance):
    def span():
        start = chance.choice([0, chance.uniform(0, 20), chance.uniform(0, 400)])
        return start, start + chance.choice([2, 6, 30, 200, 1000, 10**6])

    hosts = [f"h{number}" for number in range(chance.choice([1, 2, 5, 30]))]
    hanging = chance.choice([0, 0, 0.02, 0.1])
    all_links = []
    for host in hosts:
        for _ in range(chance.choice([1, 3, 20, 150] if len(hosts) < 30 else [1, 3, 20])):
            own, target = ("resolver", host) if chance.random() < 0.3 else (host, None)
            hangs = chance.choice([FOR_EVER, span()]) if chance.random() < hanging else (0, 0)
            all_links.append(Link(own, target, chance.choice([10_000, 10_000, 3_000_000]), hangs))
    faults = [Fault(None, chance.choice(SYMPTOMS[:3]), span()) for _ in range(chance.choice([0, 0, 1, 2]))]
    for host in [*hosts, "resolver"]:
        if chance.random() < 0.4:
            symptom = chance.choice([*SYMPTOMS, 429])
            faults.append(Fault(host, symptom, span(), chance.choice([None, 1, 30]) if symptom == 429 else None))
    return Web(all_links, faults, bytes_a_second=chance.choice([10**9, 10**7, 300_000]))


@pytest.mark.parametrize("first_seed", range(0, 80, 20))
def test_every_link_that_is_healthy_for_the_last_patience_is_converted_within_its_hosts_limits(first_seed):
    for seed in range(first_seed, first_seed + 20):
        chance = random.Random(seed)
        patience = chance.choice([60, 300])
        web = random_web(chance).run(
            patience=patience,
            per_host=chance.choice([1, 6, 6, 20]),
            rate=chance.choice([None, None, 2]),
            retries=chance.choice([0, 2, 2]),
            timeout=60,
        )
        for id, link in enumerate(web.links, 1):
            assert not web.outcomes[id].results[0].error or not web.was_healthy(link, web.time - patience), (seed, id)


@pytest.mark.parametrize("retries", [0, 2])
@pytest.mark.parametrize("seconds", [6, 30, 280])
@pytest.mark.parametrize("symptom", SYMPTOMS)
def test_a_host_that_has_answered_is_waited_for_with_one_request_at_a_time(symptom, seconds, retries):
    web = Web(links("site", 3000), [Fault("site", symptom, (5, 5 + seconds))]).run(retries=retries)
    during = [start for start in web.starts["site"] if 5 <= start < 5 + seconds]
    assert web.errors() == {None: 3000}
    assert len(during) <= 20 + seconds / 8 and web.time < 50 + seconds + 30


@pytest.mark.parametrize("symptom", SYMPTOMS)
def test_a_host_that_stays_down_is_given_up_when_the_patience_ends(symptom):
    web = Web(links("site", 3000), [Fault("site", symptom, (5, 10**6))]).run()
    assert 305 <= web.time < 400 and "site to answer again" in web.activities and len(web.starts["site"]) < 400


@pytest.mark.parametrize("retries", [0, 2])
@pytest.mark.parametrize("each", [1, 40])
@pytest.mark.parametrize("symptom", SYMPTOMS[:3])
@pytest.mark.slow
def test_an_outage_of_our_own_network_pauses_the_job(symptom, each, retries):
    web = Web(spread(8000 // each, each), [Fault(None, symptom, (1, 201))]).run(retries=retries)
    assert web.errors() == {None: 8000} and "the network to come back" in web.activities and web.time < 240


def test_a_network_that_stays_down_is_waited_for_once():
    web = Web(spread(2000, 3), [Fault(None, "refuses", (1, 10**6))]).run()
    assert 300 < web.time < 330


def test_a_run_of_dead_hosts_is_no_outage_and_costs_the_living_little():
    dead = [Fault(f"gone{number:04}", "refuses") for number in range(3000)]
    web = Web(spread(5, 3, "alive") + spread(3000, 1, "gone"), dead).run()
    assert web.errors() == {None: 15, "connection": 3000} and web.activities == {None}
    assert web.time < 6 and web.health_probes <= 3


def test_a_dead_host_costs_a_dozen_time_outs_however_many_lines_it_has():
    web = Web(links("dead", 20_000), [Fault("dead", "hangs")]).run()
    assert web.errors() == {"timeout": 20_000} and len(web.starts["dead"]) <= 24 and web.time <= 46


def test_hanging_hosts_do_not_starve_a_healthy_one_at_the_end_of_a_sorted_list():
    faults = [Fault(f"hangs{number:04}", "hangs") for number in range(100)]
    web = Web(spread(100, 500, "hangs") + links("well", 600), faults).run()
    assert web.errors("well") == {None: 600} and web.ended("well") < 14


@pytest.mark.parametrize("comes_up", [True, False])
def test_a_host_that_never_answered_is_probed_once_more_before_a_long_job_ends(comes_up):
    web = Web(
        links("late", 500) + links("long", 3000), [Fault("late", "refuses", (0, 20 if comes_up else 10**6))]
    ).run()
    assert web.errors("late") == {None if comes_up else "connection": 500}
    assert comes_up or sum(start > 20 for start in web.starts["late"]) == 1


@pytest.mark.parametrize("bad", [1, 5, 40])
@pytest.mark.parametrize("place", ["first", "last"])
def test_links_that_hang_neither_hide_the_good_ones_nor_start_a_wait(bad, place):
    hanging, good = links("site", bad, hangs=FOR_EVER), links("site", 500)
    web = Web(hanging + good if place == "first" else good + hanging).run(stall_timeout=1)
    assert web.errors() == {None: 500, "timeout": bad} and web.activities == {None} and web.time < 15 + bad
    assert web.health_probes <= (3 if bad == 40 else 0)


def test_a_quarter_of_links_that_hang_do_not_condemn_their_host():
    web = Web([Link("site", hangs=FOR_EVER if number % 4 == 0 else (0, 0)) for number in range(400)]).run()
    assert web.errors() == {None: 300, "timeout": 100} and web.activities == {None}


@pytest.mark.parametrize("symptom", [429, "hangs", "refuses"])
def test_behind_a_resolver_a_bad_site_costs_only_its_own_links(symptom):
    web = Web(links("doi", 300, target="bad") + links("doi", 1000, target="good"), [Fault("bad", symptom)]).run()
    assert web.errors("good") == {None: 1000} and web.ended("good") < 30
    assert len(web.starts["bad"]) <= 30 or web.starts["bad"][-2] < 3.5  # refusals are quick; the last is a look
    assert {outcome.host for outcome in web.outcomes.values()} == {"bad", "good"}


def test_a_resolver_does_not_run_far_ahead_of_a_slow_target():
    web = Web(links("doi", 1000, target="slow"), bytes_a_connection=5000).run()
    assert max(arrival - start for start, arrival in zip(web.starts["doi"], web.starts["slow"], strict=True)) < 60


@pytest.mark.parametrize(("asked", "pause"), [(200, 200), (86_400, 300)])
def test_a_retry_after_is_honoured_up_to_the_patience_and_holds_only_its_own_host(asked, pause):
    web = Web(links("strict", 20) + links("other", 50), [Fault("strict", 429, (0, 1), asked)]).run()
    assert web.errors() == {None: 70} and web.ended("other") < 1
    assert web.starts["strict"][6] == pytest.approx(0.1 + pause) and "strict, which asked for a pause" in web.activities


def test_a_storm_of_refusals_from_a_host_that_has_answered_costs_no_link():
    assert Web(links("site", 1000), [Fault("site", 429, (2, 120), 1)]).run().errors() == {None: 1000}


def test_a_rate_limit_that_names_no_wait_is_found_and_every_line_converts():
    assert Web(links("site", 200), requests_in_ten_seconds=20).run().errors() == {None: 200}


def test_a_host_that_only_ever_refuses_is_given_up():
    web = Web(links("site", 5000), [Fault("site", 429)]).run()
    assert web.errors() == {"http_error": 5000} and len(web.starts["site"]) < 30 and web.time < 7 * 60


@pytest.mark.parametrize("retries", [0, 2])
@pytest.mark.parametrize("hosts", [1, 64])
def test_downloads_are_fitted_to_a_slow_line(hosts, retries):
    web = Web(spread(hosts, 256 // hosts, size=60_000_000), bytes_a_second=2_500_000).run(retries=retries)
    assert web.errors() == {None: 256} and web.time < 1.15 * 256 * 60 / 2.5


def test_a_file_does_not_wait_for_room_on_a_slow_line():
    web = Web(spread(8, 4, size=60_000_000), bytes_a_second=2_500_000).run()
    orders = []
    downloads, file = Backlog.at(":memory:"), Task(1, "/a.pdf", "", ("ToText",))
    downloads.add(Task(id, f"http://{link.host}/{id}", link.host, ("ToText",)) for id, link in enumerate(web.links, 1))
    scheduler = Scheduler(web, web)
    scheduler.add("downloads", downloads, web.options)
    while not scheduler._traffic.window.is_full:
        scheduler.step(1)
    web.submit = orders.append
    scheduler.add("call", SingleBacklog(file), web.options)
    scheduler.step(0)
    assert [order.job for order in orders] == ["call"]


def test_slow_servers_are_not_taken_for_a_slow_line():
    web = Web(spread(20, 6, size=2_000_000), bytes_a_connection=10_000).run(patience=0)
    assert web.errors() == {"timeout": 120} and web.time < 7 * 120  # three rounds, and three to find out


def test_with_no_patience_nothing_is_waited_for():
    web = Web(links("site", 3000), [Fault("site", "refuses", (5, 30))]).run(patience=0)
    assert web.errors()["connection"] > 2000 and web.time < 10


@pytest.mark.parametrize("retry_after", [None, 100, 86_400])
def test_a_link_that_is_always_refused_does_not_condemn_its_host(retry_after):
    web = Web([*links("site", 15), Link("site", refused=[retry_after]), *links("site", 84)]).run()
    assert web.errors() == {None: 99, "http_error": 1} and web.time < 30 + 6 * min(retry_after or 0, 200)


@pytest.mark.parametrize("target", [None, "late"], ids=["direct", "redirected"])
@pytest.mark.parametrize("symptom", ["refuses", 503])
def test_a_host_that_began_badly_gets_its_final_retry_however_it_is_reached(symptom, target):
    web = Web(links("doi" if target else "late", 100, target=target) + links("long", 3000))
    web.faults = [Fault("late", symptom, (0, 25))]
    assert web.run().errors() == {None: 3100}


def test_a_final_retry_adds_little_to_a_list_of_many_dead_hosts():
    dead = [Fault(f"gone{number:04}", "hangs") for number in range(100)]
    seconds = [Web(spread(100, 5, "gone"), dead).run(stall_timeout=2, patience=wait).time for wait in (0, 300)]
    assert seconds[1] < 1.2 * seconds[0]
