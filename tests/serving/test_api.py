import json
import socket
from pathlib import Path

import httpx
import pytest

import gatit
from gatit.cli import main
from gatit.cluster.resources import Node
from gatit.config import parse_settings
from gatit.serving.deployment import replica_resources
from gatit.settings.serve import ServeSettings


@pytest.fixture(scope="module")
def predictor(model_folder):
    return gatit.load(model_folder)


@pytest.fixture
def client(serve_without_ray, predictor):
    limits = {"max_body_bytes": 3000, "max_records": 3, "max_characters": 100, "timeout_seconds": 0.3}
    with httpx.Client(base_url=serve_without_ray(predictor, **limits)) as client:
        yield client


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (json.dumps({"records": [{"text": "咳" * 100}] * 3}), 200, "diagnoses"),
        ('\ufeff{"records": []}', 200, '"results":[]'),
        ('{"records": [{"text": "cough", "numbers": {"pulse": NaN}}]}', 200, '"numbers":{}'),
        (json.dumps({"records": [{"text": "a" * 50, "chief_complaint": "b" * 51}]}), 422, "Record 1 has more than 100"),
        (json.dumps({"records": ["a"] * 4}), 422, "at most 3 records"),
        ('{"records": [], "topk": 3}', 422, "'top_k'"),
        ('{"text": "cough"}', 422, "records"),
        ('{"records": [], "top_k": 0}', 422, "top_k"),
        ('{"records": ' + "[" * 900 + "]" * 900 + "}", 422, "recursion limit"),
        (b"\xff", 422, "Invalid JSON"),
        (json.dumps({"records": [{"numbers": dict.fromkeys(range(210), 1)}]}), 422, "fields"),
        ("x" * 3001, 413, "3000 bytes"),
        ([b"x" * 1600] * 2, 413, "3000 bytes"),
    ],
    ids=range(13),
)
def test_limits_and_malformed_bodies(client, body, status, words):
    answer = client.post("/v1/diagnose", content=body)
    assert (answer.status_code, words in answer.text) == (status, True), answer.text


def test_a_bad_record_fails_alone_and_in_its_place(client):
    results = client.post("/v1/diagnose", json={"records": [None, {"text": "cough"}, {"id": "x"}]}).json()["results"]
    assert [(result["id"], "error" in result) for result in results] == [("1", True), ("2", False), ("x", True)]


def test_a_body_that_never_comes_times_out(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=10) as link:
        link.sendall(b"POST /v1/diagnose HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert link.recv(100).startswith(b"HTTP/1.1 408")


def test_describes_the_model(client, predictor):
    model = client.get("/v1/model").json()
    assert {"label": "J45", "name": "Asthma"} in model["labels"]
    assert {"name": "temperature_c", "unit": "°C"} in model["measurements"]
    assert model["validation"] == predictor.validation
    assert model["limits"]["max_records"] == 3


def test_metrics_count_answers_and_refusals(client):
    for body in ('{"records": ["cough"]}', "{", "{"):
        client.post("/v1/diagnose", content=body)
    metrics = client.get("/metrics").text
    assert 'gatit_requests_total{model="gatit",route="/v1/diagnose",status="200"} 1.0' in metrics
    assert 'gatit_request_seconds_count{route="/v1/diagnose",status="422"} 2.0' in metrics


def test_without_a_key_only_loopback_names_are_answered(client):
    hosts = ["localhost:1", "[::1]:8000", "127.0.0.1", "rebound.example", "localhost.example:8000"]
    assert [client.get("/v1/model", headers={"Host": host}).status_code for host in hosts] == [200] * 3 + [403] * 2


@pytest.mark.parametrize(
    ("options", "key", "words"),
    [
        (["--host", "0.0.0.0"], "", "needs an API key"),
        ([], "short", "at least 16"),
        (["--set", "serve.tls_key=missing.pem"], "", "needs both"),
        (["--set", "serve.tls_key=a", "--set", "serve.tls_certificate=b"], "", "not a PEM certificate"),
        (["--set", "serve.min_replicas=9"], "", "max_replicas"),
        (["--set", "serve.prot=1"], "", "no setting"),
        (["--port", "70000"], "", "serve.port"),
        ([], "", "already in use"),
    ],
)
def test_refuses_before_starting_ray(model_folder, monkeypatch, options, key, words):
    monkeypatch.setenv("GATIT_API_KEY", key)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match=words):
        main(["serve", str(model_folder), "--port", str(taken.getsockname()[1]), *options])


def test_the_shipped_config_takes_a_share_of_a_gpu_where_there_is_one():
    settings = parse_settings((Path(__file__).parents[2] / "serve" / "config.yaml").read_text()).serve
    assert settings.model == "models:/gatit@champion"
    assert replica_resources(settings, [Node(8), Node(8, 1)])["num_gpus"] == 0.25
    assert replica_resources(settings, [Node(2)])["num_gpus"] == 0
    with pytest.raises(gatit.GatitError, match="room for 1 replica"):
        replica_resources(ServeSettings(replica_gpus=0.6), [Node(8, 1)])
