import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY
from urllib.parse import urlsplit

import pytest

import segcrf
from segcrf import SegcrfError
from segcrf.service.limits import Limits
from tests.manual import deployment_example
from tests.service.clients import DEADLINE, finish

TEXTS = ["Mira Voss flew to Lisbon.", "", " ", "🙂🙂 Mira ran", 'In "Kyoto",\nTomas met Mira.\u2028', "\ud83d Mira ran"]
BODY = b'{"texts": ["Mira ran"]}'


def test_a_record_has_the_librarys_spans(start, tagger):
    (span,) = tagger.tag("🙂 Mira Voss ran")
    assert start().tag("🙂 Mira Voss ran").json["results"] == [
        {
            "text": "🙂 Mira Voss ran",
            "tokens": ["🙂", "Mira", "Voss", "ran"],
            "spans": [
                {
                    "start": 2,
                    "end": 11,
                    "token_span": [1, 3],
                    "label": "PER",
                    "text": "Mira Voss",
                    "probability": span.probability,
                }
            ],
        }
    ]


@pytest.mark.parametrize("options", [{}, {"threshold": 0.01}, {"n_best": 3}, {"threshold": 1, "n_best": 1}])
def test_records_are_those_of_the_tag_command(start, cli, tiny_model, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    lines = cli("tag", tiny_model, *flags, stdin="".join(json.dumps({"text": text}) + "\n" for text in TEXTS)).out
    answer = start().tag(*TEXTS, **options).json
    assert [record["text"] for record in answer["results"]] == TEXTS
    assert answer["results"] == [json.loads(line) for line in lines.splitlines()]


def test_the_manuals_request_gets_the_manuals_answer(start):
    _, url, _, body = shlex.split(deployment_example("curl"))
    expected = json.loads(deployment_example('"results"'), parse_float=lambda _: ANY)
    assert start(local_only=True).request("POST", urlsplit(url).path, body).json == expected


@pytest.mark.parametrize("path", ["/health", "/"])
def test_a_monitor_may_ask_for_the_head_alone(start, path):
    assert start(token="secret").request("HEAD", path).status == 200


def test_a_whole_number_may_have_a_decimal_point(start):
    assert len(start().tag("Mira ran", n_best=2.0).json["results"][0]["alternatives"]) == 2


def test_no_texts_give_no_results(start):
    assert start().tag().json == {"results": []}


def test_clients_side_by_side_each_get_their_own_answer(start):
    client = start(threads=2)
    texts = [f"{'so ' * index}Mira ran" for index in range(64)]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(client.tag, texts))
    assert answers[5].json["results"][0]["spans"][0]["start"] == 15
    assert [answer.json for answer in answers] == [client.tag(text).json for text in texts]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_curl_sends_a_saved_file(start, encoding):
    body = '{"texts": ["Zoë Marin ran"]}\r\n'.encode(encoding)
    answer = start().request("POST", "/tag", body, {"Content-Type": "application/x-www-form-urlencoded"})
    assert answer.json["results"][0]["spans"][0]["text"] == "Zoë Marin"


def test_a_bad_body_is_refused_with_its_cause(start):
    client = start()
    for body, cause in [
        (b"", "not valid JSON"),
        (b"Mira ran", "not valid JSON"),
        (b'{"texts": ["Zo\xeb"]}', "UTF-8"),
        (b"[" * 100_000, "not valid JSON"),
        (b'["Mira"]', 'such as {"texts"'),
        (b'{"text": "Mira"}', "'texts': Field required"),
        (b'{"texts": "Mira"}', "'texts': Input should be a valid list"),
        (b'{"texts": ["Mira", null]}', "'texts.1': Input should be a valid string"),
        (b'{"texts": [], "treshold": 0.5}', "'treshold': Extra inputs"),
        (b'{"texts": [], "\\ud800": 1}', "Send an object"),
        (b'{"texts": [], "threshold": 0}', "greater than or equal to 0.01"),
        (b'{"texts": [], "threshold": NaN}', "'threshold'"),
        (b'{"texts": [], "n_best": 101}', "less than or equal to 100"),
        (b'{"texts": [], "n_best": 1.5}', "valid integer"),
        (b'{"texts": [], "n_best": true}', "valid integer"),
    ]:
        answer = client.request("POST", "/tag", body)
        assert answer.status == 422, body
        assert cause in answer.json["detail"]


def test_limits_let_through_exactly_what_they_state(start):
    client = start(Limits(body_bytes=100, texts=2))
    assert [client.request("POST", "/tag", BODY.ljust(size)).status for size in (100, 101)] == [200, 413]
    assert [client.tag(*"a" * count).status for count in (2, 3)] == [200, 422]
    assert [client.tag("Mira ran. ", n_best=count).status for count in (10, 11)] == [200, 422]


def test_a_large_body_is_refused_before_its_end(start):
    client = start(Limits(body_bytes=100))
    declared = finish(client.begin({"Content-Length": 10**10}))
    chunked = finish(client.begin({"Transfer-Encoding": "chunked"}, b"65\r\n" + b" " * 0x65 + b"\r\n"))
    assert declared.status == chunked.status == 413
    assert "100 bytes" in declared.json["detail"]


def test_a_client_that_writes_everything_first_still_sees_the_refusal(start):
    assert start().request("POST", "/tag", b" " * 20_000_000, {"Connection": "close"}).status == 413


def test_a_full_queue_refuses_at_once_but_health_answers(start, held):
    client = start(Limits(waiting=1), held)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.tag, "hold")
        assert held.entered.acquire(timeout=DEADLINE)
        second = client.admit(len(BODY))
        third = finish(client.begin({"Content-Length": len(BODY)}))
        assert (third.status, third.headers["Retry-After"]) == (503, "1")
        assert client.get("/health")[:2] == (200, {"status": "ok"})
        assert not first.done()
        held.release.set()
    assert [first.result().status, finish(second, BODY).status, client.tag("Mira").status] == [200, 200, 200]


def test_a_second_worker_answers_while_the_first_is_busy(start, held):
    client = start(Limits(waiting=0), held, threads=2)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.tag, "hold")
        assert held.entered.acquire(timeout=DEADLINE)
        assert client.tag("Mira ran").status == 200
        assert not first.done()
        held.release.set()


def test_a_stalled_client_gives_up_its_place(start):
    client = start(Limits(waiting=0, body_seconds=0.5))
    assert finish(client.admit(len(BODY))).status == 408
    assert client.tag("Mira").status == 200


def test_a_token_guards_tagging_but_not_health(start):
    client = start(token="secret")
    for header in ("", "secret", "Bearer", "Bearer secre", "Bearer secrets", "Basic secret", "Bearer sécret"):
        answer = finish(client.begin({"Content-Length": len(BODY), "Authorization": header}))
        assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert client.tag("Mira", headers={"Authorization": "bearer secret"}).status == 200
    assert client.get("/health").status == 200


def test_a_local_service_answers_only_to_local_names(start):
    client = start(local_only=True)
    hosts = {"localhost:80": 200, "127.0.0.1": 200, "[::1]:80": 200, "site.invalid": 403, "localhost.invalid": 403}
    assert {host: client.tag("Mira", headers={"Host": host}).status for host in hosts} == hosts


def test_a_fault_is_logged_without_the_text(start, held, monkeypatch, caplog):
    monkeypatch.setattr(held, "tag_many", lambda documents, threshold: [{"raw text": []}[documents[0].text]])
    client = start(Limits(waiting=0), held)
    assert client.tag("confidential").status == 500
    assert "KeyError" in caplog.text
    assert "confidential" not in caplog.text
    assert client.tag("raw text").status == 200


def test_a_text_past_the_librarys_limit_is_the_clients_mistake(start, monkeypatch):
    monkeypatch.setattr("segcrf.document.offsets.MAX_CHARACTERS", 10)
    answer = start().tag("Mira Voss ran")
    assert (answer.status, "Split it" in answer.json["detail"]) == (422, True)


def test_a_model_that_needs_token_features_is_refused_at_the_start(start):
    documents = [segcrf.Document(["Mira", "ran"], [(0, 1, "PER")], features=[{"pos": "NNP"}, {"pos": "VBD"}])] * 4
    tagger = segcrf.train(documents, dev="none", preset="fast", epochs=1, threads=1)
    with pytest.raises(SegcrfError, match="token features: pos"):
        start(tagger=tagger)


def test_redact_sends_back_only_what_the_library_leaves(start, tagger):
    client = start()
    body = json.dumps({"texts": TEXTS, "labels": ["PER"], "with": "numbered"})
    expected = [{"text": tagger.redact(text, "PER", with_="numbered")} for text in TEXTS]
    assert expected[0] == {"text": "[PER 1] flew to Lisbon."}
    assert client.request("POST", "/redact", body).json == {"results": expected, "recall": None}
    for faulty in {"labels": ["ORG"]}, {"with": "stars"}, {"threshold": 0.5}, {"texts": [["Mira"]]}, {"Mira": 1}:
        answer = client.request("POST", "/redact", json.dumps({"texts": ["Mira ran"]} | faulty))
        assert answer.status == 422
        assert "Mira" not in answer.json["detail"]


def test_redact_has_the_guards_and_limits_of_tag(start):
    assert start(token="secret").request("POST", "/redact", BODY).status == 401
    assert start(Limits(body_bytes=10)).request("POST", "/redact", BODY).status == 413
