"""The real dispatcher, against made-up hosts on a made-up clock."""

import heapq
from collections import Counter, defaultdict

from pdffleet.engines import manners
from pdffleet.engines.backlog import Backlog
from pdffleet.engines.dispatch import Dispatcher
from pdffleet.errors import Failure
from pdffleet.model import Outcome, Result, Task
from pdffleet.settings import Settings

SILENT = Failure("timeout", "No answer.", may_pass=True, sign="silent")


def too_many(wait=None):
    return Failure("http_error", "429", may_pass=True, sign="throttled", retry_after=wait)


def play(sizes, answer, capacity=128, **options):
    """`answer(task, now)` gives the seconds that an attempt takes, and its failure if it has one."""
    backlog = Backlog.at(":memory:")
    hosts = [host for host, size in sizes.items() for _ in range(size)]
    backlog.add(Task(id, "", host, ("ToText",)) for id, host in enumerate(hosts, 1))
    dispatcher, flying, now = Dispatcher(backlog, Settings(**options)), [], 0.0
    starts, errors, ended = defaultdict(list), defaultdict(Counter), {}
    while not dispatcher.done:
        while len(flying) < capacity and (task := dispatcher.take(now, capacity)):
            seconds, failure = answer(task, now)
            starts[task.host].append(now)
            outcome = Outcome.failed(task, failure) if failure else Outcome(task.id, [Result("ToText")])
            heapq.heappush(flying, (now + seconds, task.id, outcome))
        wake = now + dispatcher.idle_for(now) if len(flying) < capacity else float("inf")
        now = min([wake, *(entry[0] for entry in flying[:1])])
        assert now < float("inf"), "it hangs"
        if flying and flying[0][0] <= now:
            dispatcher.finish(heapq.heappop(flying)[2], now)
        for outcome in dispatcher.settled():
            errors[hosts[outcome.task - 1]][outcome.results[0].error] += 1
            ended[hosts[outcome.task - 1]] = now
    assert {host: counts.total() for host, counts in errors.items()} == sizes
    return starts, errors, ended


def test_hanging_hosts_do_not_starve_a_healthy_one_at_the_end_of_a_sorted_list():
    sizes = {f"hangs{number}": 500 for number in range(100)} | {"well": 600}
    _, errors, ended = play(sizes, lambda task, _: (0.1, None) if task.host == "well" else (15, SILENT))
    assert errors["well"] == {None: 600} and ended["well"] < 14


def test_a_dead_host_costs_a_dozen_time_outs_however_many_lines_it_has():
    starts, errors, ended = play({"dead": 20_000}, lambda *_: (15, SILENT))
    assert errors["dead"] == {"timeout": 20_000} and len(starts["dead"]) <= 24 and ended["dead"] <= 45


def test_a_server_that_restarts_loses_nothing():
    _, errors, _ = play({"site": 3000}, lambda _, now: (0.001, SILENT) if 2 < now < 4 else (0.01, None))
    assert errors["site"] == {None: 3000}


def test_some_links_that_hang_do_not_condemn_their_host():
    _, errors, _ = play({"site": 400}, lambda task, _: (15, SILENT) if task.id % 4 == 0 else (0.1, None))
    assert errors["site"] == {None: 300, "timeout": 100}


def test_a_pause_is_capped_and_holds_only_its_own_host():
    def answer(task, now):
        return 0.1, too_many(86_400) if task.host == "strict" and now < 1 else None

    starts, errors, ended = play({"strict": 20, "other": 50}, answer)
    assert errors["strict"] == {None: 20} and ended["other"] < 1
    assert starts["strict"][6] == 0.1 + manners.LONGEST_PAUSE


def test_a_rate_limit_that_names_no_wait_is_found_and_every_line_converts():
    served = Counter()

    def answer(_, now):
        served[now // 10] += 1
        return 0.05, too_many() if served[now // 10] > 20 else None

    assert play({"site": 200}, answer)[1]["site"] == {None: 200}


def test_a_host_that_only_ever_refuses_is_given_up():
    starts, errors, ended = play({"site": 5000}, lambda *_: (0.1, too_many()))
    assert errors["site"] == {"http_error": 5000} and len(starts["site"]) < 30 and ended["site"] < 20 * 60


def test_thousands_of_dead_names_back_off_side_by_side():
    _, _, ended = play({f"gone{number}": 1 for number in range(5000)}, lambda *_: (0.01, SILENT))
    assert max(ended.values()) < 60
