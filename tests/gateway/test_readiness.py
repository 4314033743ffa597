import pytest

from pkb_gateway.readiness import describe_not_ready_reason


@pytest.mark.parametrize(
    ("service", "reason", "expected_code"),
    [
        ("ingest", "starting", "service_starting"),
        ("ingest", "stopping", "service_stopping"),
        ("ingest", "recovering the index", "service_recovering"),
        ("index", "Loading the embedding model.", "service_starting"),
    ],
)
def test_not_ready_reason_has_a_code_and_keeps_its_text(service, reason, expected_code):
    message = describe_not_ready_reason(service, reason)
    assert (message.code, message.text, message.params_json) == (expected_code, reason, "{}")


def test_ready_service_has_no_reason():
    assert describe_not_ready_reason("ingest", "") is None
