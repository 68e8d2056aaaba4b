"""The routes for monitoring. No metric names a person, a job or a link."""

import functools

from litestar import HttpMethod, Response, get, route
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from pdffleet.service.manager import Manager
from pdffleet.service.web.context import Request

_MEDIA_TYPE = "text/plain; version=0.0.4"


class Metrics:
    def __init__(self, service: Manager) -> None:
        own, jobs = CollectorRegistry(), service.jobs
        self.registry = own
        self._requests = Counter("pdffleet_requests", "Requests answered", ["route", "status"], registry=own)
        self._seconds = Histogram("pdffleet_request_seconds", "Time until the answer began", ["route"], registry=own)
        ProcessCollector(registry=own)
        Gauge("pdffleet_jobs_running", "Jobs that are running", registry=own).set_function(lambda: len(jobs.running()))
        lines = Gauge("pdffleet_lines", "Lines of all jobs that are kept", ["status"], registry=own)
        for status in ("ok", "failed", "waiting"):
            lines.labels(status).set_function(functools.partial(_lines, service, status))

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, int(status)).inc()
        self._seconds.labels(route).observe(seconds)


def _lines(service: Manager, status: str) -> float:
    return float(sum(getattr(job.record.lines, status) for job in service.jobs))


@get("/metrics", media_type="text/plain")
async def metrics(request: Request) -> Response[str]:
    """Returns the metrics in Prometheus's text format."""
    return Response(generate_latest(request.app.state["metrics"].registry).decode(), media_type=_MEDIA_TYPE)


@route("/healthz", http_method=[HttpMethod.GET, HttpMethod.HEAD], media_type="text/plain")
async def healthz() -> str:
    """Answers 200 while the service takes requests. It needs no token."""
    return "ok\n"
