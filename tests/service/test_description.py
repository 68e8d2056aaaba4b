"""The API keeps to its own description, whatever it is sent."""

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from support.documents import pdfs

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.mark.slow
def test_schemathesis_finds_no_fault(serve, site):
    # Whatever link is made up goes to this proxy, and no name is looked up.
    service = serve("--allow-private", "--proxy", site.url, "--retries", 0, "--patience", 0, "--max-jobs", 1000)
    ada = service.person()
    schema = schemathesis.openapi.from_dict(ada.get("/openapi.json").json())
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) >= 19
    for operation in operations:
        (row,) = ada.finished(job := ada.submit(pdfs.saying("Described"), op="text"))
        known = {"id": job.rpartition("/")[2], "path": row["outputs"][0]}

        @hypothesis.settings(
            max_examples=25,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(case=operation.as_strategy(), is_real_job=hypothesis.strategies.booleans())
        def send(known, case, is_real_job):
            if is_real_job and case.path_parameters:
                case.path_parameters = {name: known[name] for name in case.path_parameters}
            case.call_and_validate(
                base_url=service.url, headers={"Authorization": f"Bearer {ada.token}"}, checks=CHECKS
            )

        send(known)
