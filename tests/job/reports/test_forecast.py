"""The forecast's model, on given measurements."""

import itertools
import random
from collections import Counter

import pytest

from pdffleet.model.cost import Cost, Visit
from pdffleet.model.observation import Observation
from pdffleet.model.outcome import StoredFile
from pdffleet.options import loading
from pdffleet.reports.forecast import model, repeats, wording
from pdffleet.reports.forecast.census import Census
from pdffleet.reports.forecast.duration import Machine

NAMES = itertools.count()
HOSTS = [f"host{number}" for number in range(50)]


def converted(host, download=0.01, converter=0.001, size=1000, name=None, target=None, cold=0, **visit):
    visits = [Visit(target or host, download, 1, True, **visit)] + [Visit(host, 0.001, 1, True)] * bool(target)
    files = (StoredFile(f"{next(NAMES) if name is None else name}.txt", size),)
    cost = Cost(tuple(visits), 5000, converter, cold)
    return Observation(host, products=(files,), page_count=3, cost=cost, operations=("ToText",))


def silent(host):
    return Observation(host, causes=(("timeout", 1),), retryable=True, attempts=3, cost=Cost((Visit(host, 45, 3),)))


def predict(observations, waiting, cores=2, **options):
    census = Census(each.host for each in observations)
    for host, sources in waiting.items():
        census.add(host, sources)
    evidence = model.Evidence(observations, census, census, census.total + len(observations), 0)
    return model.predict(evidence, loading.load(options), Machine(cores, 128, 0, 0.0001))


def near(value):
    return pytest.approx(value, rel=0.05)


@pytest.mark.parametrize(
    ("measured", "cores", "bottleneck", "seconds"),
    [
        ({"converter": 0.1}, 2, "converters", 5000),
        ({"converter": 0.1}, 20, "converters", 500),
        ({"download": 2}, 2, "downloads", 100_000 * 2 / 128),
        ({"download": 0.001}, 64, "coordinator", 10),
    ],
)
def test_the_narrowest_bottleneck_sets_the_time(measured, cores, bottleneck, seconds):
    here = predict([converted(host, **measured) for host in HOSTS * 4], dict.fromkeys(HOSTS, 2000), cores).here
    assert (here.bottleneck, here.seconds.value) == (bottleneck, near(seconds))
    assert here.seconds.low < seconds < here.seconds.high


@pytest.mark.parametrize(
    ("measured", "options", "limit", "seconds"),
    [
        ({"download": 0.6}, {}, "--per-host 6", 1000),
        ({"download": 0.6}, {"per_host": 2}, "--per-host 2", 3000),
        ({}, {"rate": 2}, "--rate 2", 5000),
        ({"crawl_delay": 3}, {"rate": 2}, "its Crawl-delay of 3 s", 30_000),
        ({"paused": 0.5, "slots": 1}, {}, "its 429 replies", 5100),
    ],
)
def test_one_host_can_set_the_time_by_its_exact_count(measured, options, limit, seconds):
    observations = [converted("large", **measured) for _ in range(20)] + [converted(host) for host in HOSTS]
    forecast = predict(observations, {"large": 10_000} | dict.fromkeys(HOSTS, 10), **options)
    assert (forecast.here.host, forecast.here.limit, forecast.here.seconds.value) == ("large", limit, near(seconds))
    assert forecast.aws.time.seconds.value > seconds
    assert f"not this machine: large, with {limit}." in " ".join(wording.as_text(forecast, loading.load({})).notes)


def test_redirects_to_one_host_add_up_also_from_hosts_that_the_sample_missed():
    observations = [converted(host, target="store") for host in HOSTS]
    here = predict(observations, {f"host{number}": 10 for number in range(1000)}, rate=1).here
    assert (here.host, here.seconds.value) == ("store", near(10_000))


def test_a_host_that_the_sample_missed_is_still_held_to_the_rate():
    here = predict([converted(host) for host in HOSTS], dict.fromkeys(HOSTS, 1) | {"missed": 100}, rate=0.1).here
    assert (here.host, here.seconds.value) == ("missed", near(1000))


def test_a_host_that_is_down_is_cut_off_however_many_links_it_has():
    observations = [silent("down") for _ in range(12)] + [converted("up") for _ in range(100)]
    few, many = (predict(observations, {"down": links, "up": 1000}) for links in (1000, 10**6))
    assert many.here.seconds.value < 150 and few.here.bottleneck == "hosts_down"
    assert (few.converted.value, many.causes["timeout"].value) == (near(0.5), near(1))


def test_a_host_that_only_says_429_costs_the_patience_once():
    refused = silent("busy")._replace(cost=Cost((Visit("busy", 0.03, 3, paused=7, slots=1),)))
    here = predict([refused] * 3 + [converted(host) for host in HOSTS], {"busy": 10_000}, patience=100).here
    assert (here.bottleneck, here.seconds.value) == ("hosts_down", near(100))


def test_two_stages_that_are_equally_slow_stall_each_other():
    observations = [converted(host, download=1.28, converter=0.02) for host in HOSTS * 4]
    assert predict(observations, dict.fromkeys(HOSTS, 2000)).here.seconds.value == near(1150)


def test_retries_and_a_converters_start_are_paid_once():
    observations = [converted(host, converter=0.02) for host in HOSTS * 2]
    observations += [converted(host, converter=1.02, cold=1) for host in HOSTS[:2]]
    observations += [converted(host, converter=0.02)._replace(attempts=3) for host in HOSTS[:10]]
    assert predict(observations, dict.fromkeys(HOSTS, 200)).here.seconds.value == pytest.approx(100 + 1 + 3, abs=0.5)


def test_a_paced_host_falls_behind_while_the_machine_is_busy():
    observations = [converted(host, converter=0.2) for host in ["large"] * 10 + HOSTS * 2]
    here = predict(observations, {"large": 1000} | dict.fromkeys(HOSTS, 200), rate=1).here
    assert here.seconds.value == near(1020 + 800)


def test_the_same_bytes_are_converted_and_stored_once_and_a_member_has_a_header():
    observations = [converted(host, converter=10, name=number % 5) for number, host in enumerate(HOSTS)]
    loose, packed = (predict(observations, dict.fromkeys(HOSTS, 100), pack=pack) for pack in (False, True))
    assert (loose.bytes_stored.value, packed.bytes_stored.value) == (5 * 1000, 5 * (512 + 1024))
    assert (loose.here.core_seconds.value, loose.aws.time.core_seconds.value) == (0, near(50_000))
    assert (loose.bytes_down.value, loose.pages.value) == (5050 * 5000, 5050 * 3)


@pytest.mark.parametrize(("unique", "popular"), [(1, 1), (0, 55), (0, 400), (0.9, 50), (0.5, 1), (0.3, 100)])
def test_distinct_contents_are_neither_scaled_linearly_nor_taken_to_be_all_seen(unique, popular):
    chance = random.Random(0)
    contents = [-number if chance.random() < unique else chance.randrange(popular) for number in range(1, 20_001)]
    errors = []
    for _ in range(21):
        counts, growth = list(Counter(chance.sample(contents, 400)).values()), 49
        foretold = len(counts) + counts.count(1) * growth * repeats.novelty(counts, growth).value
        errors.append(abs(foretold / len(set(contents)) - 1))
    assert sorted(errors)[10] < 0.15


def test_the_intervals_hold_the_truth_about_as_often_as_they_say():
    chance = random.Random(0)
    population = [
        converted(host, size=int(chance.lognormvariate(9, 1)))
        if chance.random() < 0.8
        else Observation(host, causes=(("not_pdf", 1),))
        for host in chance.choices(HOSTS, [1 / rank for rank in range(1, 51)], k=3000)
    ]
    size = sum(file.size for each in population for product in each.products for file in product)
    share, held = sum(not each.causes for each in population) / 3000, Counter()
    for _ in range(50):
        chance.shuffle(population)
        forecast = predict(population[:200], Counter(each.host for each in population[200:]))
        held["size"] += forecast.bytes_stored.low <= size <= forecast.bytes_stored.high
        held["share"] += forecast.converted.low <= share <= forecast.converted.high
    assert min(held.values()) >= 43


def test_an_instance_type_of_unknown_price_gets_hours_and_no_guess():
    observations, waiting = [converted(host, converter=1) for host in HOSTS], dict.fromkeys(HOSTS, 2000)
    known, unknown = (predict(observations, waiting, instance_type=name) for name in ("c7g.large", "c6i.4xlarge"))
    assert (known.aws.time.cores, unknown.aws.time.cores) == (14, 112)
    assert known.aws.time.seconds.value == near(240 + 100_000 / 14)
    traffic = 100_000 * (0.0000003 + 1000 * 0.09e-9)
    assert known.aws.dollars.value == near(known.aws.instance_hours.value * 0.0795 + traffic)
    assert unknown.aws.dollars.value == near(traffic)
    assert "whose price is not known" in dict(wording.as_text(unknown, loading.load({})).figures)["Cost on AWS"]


@pytest.mark.parametrize(
    ("pages", "of_three"), [("all", 3), ("1,3", 2), ("2-9", 2), ("1-2,2-3", 3), ("1-3,2", 3), ("5-", 0)]
)
def test_each_wanted_page_that_exists_counts_once(pages, of_three):
    forecast = predict([converted(host) for host in HOSTS], dict.fromkeys(HOSTS, 1), pages=pages)
    assert forecast.pages_converted.value == forecast.sources * of_three


@pytest.mark.parametrize(("operations", "of_three"), [("ToImage", 1), ("ToImage ToText", 3), ("ToImage ToPDF", 1)])
def test_by_default_the_pages_that_count_go_by_the_operations(operations, of_three):
    observations = [converted(host)._replace(operations=operations.split()) for host in HOSTS]
    forecast = predict(observations, dict.fromkeys(HOSTS, 1))
    assert forecast.pages_converted.value == forecast.sources * of_three


def test_a_sample_that_was_never_timed_foretells_no_time():
    forecast = predict([converted(host)._replace(cost=None) for host in HOSTS], dict.fromkeys(HOSTS, 9))
    assert (forecast.here, forecast.aws, forecast.bytes_stored.value) == (None, None, 500_000)
    assert "raise --sample" in wording.as_text(forecast, loading.load({})).notes[0]
