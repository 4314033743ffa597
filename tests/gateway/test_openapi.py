"""Generated requests, valid and not, to every route that the OpenAPI description lists."""

import contextlib

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from pkb.common.ids import generate_id
from testkit.learner import Learner
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from testkit.server import Server

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLE_COUNT = 8


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Not the shared server, since an admin's generated requests affect every user."""
    with Server(tmp_path_factory.mktemp("openapi")) as instance:
        yield instance


def create_resources(server):
    """Create one resource for each path parameter, so that not every response is a 404."""
    admin = server.admin

    def create_resource(path, **body):
        return admin.http.post(f"/api/v1/{path}", json=body).raise_for_status().json()["data"]

    book = create_resource(
        "books", requestId=generate_id(), title="Bees", text=f"Bees dance. {generate_id()}"
    )
    job = f"/api/v1/jobs/{book['jobId']}"
    wait_until(lambda: admin.http.get(job).json()["data"]["status"] == "ready")
    file_id = admin.add_file("bees.pdf", create_text_pdf([[f"Bees dance. {generate_id()}"]]))
    return {
        "file_id": file_id,
        "card_id": Learner(admin).create_card(file_id, "Bees dance.")["id"],
        "collection_id": admin.id,
        "account_id": server.create_member().id,
        "token_id": create_resource("tokens", name=generate_id())["id"],
        "book_id": book["bookId"],
        "chapter_id": book["chapterId"],
        "job_id": book["jobId"],
        "term_id": create_resource("terms", text="dance")["id"],
        "space_id": admin.http.get("/api/v1/space").json()["data"]["id"],
    }


def collect_statuses(operation, mode, url, token, resource_ids):
    statuses = set()

    @settings(
        max_examples=EXAMPLE_COUNT, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    @given(operation.as_strategy(mode), st.integers(0, 3))
    def check_response(case, chance):
        if chance < 3:
            path_parameters = case.path_parameters or {}
            path_parameters.update(
                {name: resource_ids[name] for name in resource_ids.keys() & path_parameters.keys()}
            )
        headers = {"Authorization": f"Bearer {token}"}
        response = case.call(url, session=http, headers=headers, timeout=120)
        case.validate_response(response, checks=CHECKS)
        statuses.add(response.status_code)

    # A route without parameters has no invalid request.
    with requests.Session() as http, contextlib.suppress(Unsatisfiable):
        http.trust_env = False
        check_response()
    return statuses


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("mode", "expected_statuses", "min_route_count"),
    [
        (GenerationMode.POSITIVE, {200, 201, 202, 204}, 45),
        (GenerationMode.NEGATIVE, {400, 422}, 20),
    ],
    ids=["valid", "invalid"],
)
def test_every_response_conforms_to_the_openapi_schema_and_is_not_a_500(
    server, mode, expected_statuses, min_route_count
):
    resource_ids = create_resources(server)
    schema = schemathesis.openapi.from_dict(server.admin.http.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    route_count = 0
    for operation in sorted(operations, key=lambda each: each.method.lower() == "delete"):
        caller = server.create_member() if "logout" in operation.path else server.admin
        statuses = collect_statuses(operation, mode, server.url, caller.token, resource_ids)
        route_count += bool(expected_statuses & statuses)
    assert route_count >= min_route_count, (
        "too many requests were rejected before reaching their handler"
    )
