import pytest
import schemathesis
from hypothesis import given, strategies
from schemathesis import GenerationMode

from segcrf.service.app import open_app
from segcrf.service.limits import Limits


@pytest.fixture(scope="module")
def api(tagger):
    with open_app(tagger, Limits(texts=8)) as app:
        yield schemathesis.openapi.from_asgi("/openapi.json", app)


@pytest.mark.parametrize(
    ("path", "method", "mode"),
    [
        ("/tag", "POST", GenerationMode.POSITIVE),
        ("/tag", "POST", GenerationMode.NEGATIVE),
        ("/health", "GET", GenerationMode.POSITIVE),
    ],
)
@given(data=strategies.data())
def test_answers_fit_the_openapi_document(api, path, method, mode, data):
    """All of schemathesis's checks: no server error, valid requests accepted, others refused, answers as described."""
    case = data.draw(api[path][method].as_strategy(generation_mode=mode))
    assert case.call_and_validate().status_code == (200 if mode is GenerationMode.POSITIVE else 422)


def test_the_document_states_this_services_limits_and_token(start):
    document = start(Limits(body_bytes=1234, texts=7), token="secret").get("/openapi.json").json
    operation = document["paths"]["/tag"]["post"]
    assert operation["requestBody"]["content"]["application/json"]["schema"]["properties"]["texts"]["maxItems"] == 7
    assert "1,234 bytes" in operation["responses"]["413"]["description"]
    assert operation["security"] == [{"HTTPBearer": []}]
    assert "security" not in start().get("/openapi.json").json["paths"]["/tag"]["post"]
