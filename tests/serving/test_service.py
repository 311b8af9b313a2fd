"""`gatit serve` as a user runs it: a real Ray, MLflow store, key and certificate. The tests share it, in order."""

import json
import os
import shutil
import signal
import socket
import ssl
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest
import trustme

import gatit
from benchmarks.traffic import free_port
from gatit.serving.schema import DiagnoseAnswer
from gatit.storage import registry
from gatit.storage.home import gatit_home
from gatit.storage.tracking import TrackedRun

KEY = "a-key-of-enough-characters"
MARKER = "Zyxquandorf"
CHAMPION = "models:/served@champion"
NOTE = {"id": "7", "text": "Reports wheezing and cough. Denies fever. HR 104.", "numbers": {"spo2": 93}}


@dataclass
class Service:
    process: psutil.Popen
    client: httpx.Client
    folder: Path

    def ask(self, records=(NOTE,), **options):
        return self.client.post("/v1/diagnose", json={"records": list(records), **options})

    def wait_for_output(self, text):
        deadline = time.monotonic() + 200
        while text not in (output := (self.folder / "output").read_text()):
            assert self.process.poll() is None and time.monotonic() < deadline, output
            time.sleep(0.2)


def register(folder, run):
    registry.register(folder, "served", TrackedRun("served", run, {}, {}).send(), score=0.5, validation_data="same")


@pytest.fixture(scope="module")
def service(model_folder, tmp_path_factory):
    folder, port, authority = tmp_path_factory.mktemp("service"), free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    register(model_folder, "first")
    changes = ["tls_certificate=server.pem", "tls_key=server.pem", "follow_seconds=0.5", "max_replicas=1"]
    command = [sys.executable, "-m", "gatit", "serve", CHAMPION, "--port", str(port)]
    command += [f"--set=serve.{change}" for change in changes]
    with (folder / "output").open("w") as output:
        environment = os.environ | {"GATIT_API_KEY": KEY}
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=output, env=environment, process_group=0)
    trust = ssl.create_default_context(cafile=folder / "authority.pem")
    headers = {"Authorization": f"Bearer {KEY}"}
    with httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trust, headers=headers, timeout=60) as client:
        try:
            service = Service(process, client, folder)
            service.wait_for_output("Serving models:/served/1 at https://")
            yield service
        finally:
            if process.poll() is None:
                process.terminate()
                process.wait(60)


def test_gives_the_predictors_answers(service, model_folder):
    records = [NOTE, {"text": " "}, {"chief_complaint": "headache", "numbers": {"plse": 3}}, "Dysuria.", {"text": []}]
    answer = service.ask(records, top_k=3, evidence=True).json()
    DiagnoseAnswer.model_validate(answer)
    assert answer["model"] == {"name": "served", "version": "1"}
    assert answer["results"][0]["diagnoses"][0]["evidence"]

    expected = gatit.load(model_folder).predict(records, top_k=3)
    for served, direct in zip(service.ask(records, top_k=3).json()["results"], expected, strict=True):
        chances = [[each.pop("probability") for each in result.get("diagnoses", [])] for result in (served, direct)]
        assert served == direct
        assert chances[0] == pytest.approx(chances[1], abs=1e-3)


def test_the_key_guards_all_but_the_page_and_health(service):
    def status(route):
        return service.client.get(route, headers={"Authorization": "Bearer wrong"}).status_code

    assert [status(route) for route in ("/v1/model", "/metrics", "/v1/diagnose")] == [401] * 3
    assert [status(route) for route in ("/", "/healthz", "/readyz", "/openapi.json")] == [200] * 4


def test_listens_on_loopback_only(service):
    children = service.process.children(recursive=True)
    listening = {link.laddr.ip for child in children for link in child.net_connections() if link.status == "LISTEN"}
    assert listening and listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_only_the_bad_request_fails(service):
    good = json.dumps({"records": [NOTE]})
    bodies = [good, "{", good, '{"records": [{"text": "\\ud800"}]}', good, json.dumps({"records": [NOTE] * 257})] * 4
    with ThreadPoolExecutor(len(bodies)) as pool:
        answers = list(pool.map(lambda body: service.client.post("/v1/diagnose", content=body), bodies))
    assert [answer.status_code for answer in answers] == [200, 422] * 12
    assert all(answer.json()["results"][0]["diagnoses"] for answer in answers[::2])


def test_a_cancelled_burst_leaves_no_work_behind(service):
    def median_seconds():
        return statistics.median(service.ask().elapsed.total_seconds() for _ in range(9))

    def abandon(_):
        with pytest.raises(httpx.TimeoutException):
            service.client.post("/v1/diagnose", json=minutes_of_work, timeout=httpx.Timeout(30, read=1))

    before = median_seconds()
    minutes_of_work = {"records": [{"text": NOTE["text"] * 10}] * 256, "evidence": True}
    with ThreadPoolExecutor(40) as pool:
        list(pool.map(abandon, range(40)))
    assert median_seconds() < 3 * before + 0.02
    (replica,) = [child for child in service.process.children(True) if "ServeReplica" in " ".join(child.cmdline())]
    assert replica.cpu_percent(interval=1) < 20
    assert "gatit_requests_in_flight 0.0" in service.client.get("/metrics").text


def test_schemathesis_finds_no_server_error(service):
    checks = "not_a_server_error,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.client.base_url}/openapi.json"]
    command += ["--checks", checks, "--max-examples", "40", "--seed", "0", "--tls-verify", "authority.pem"]
    run = subprocess.run([*command, "-H", f"Authorization: Bearer {KEY}"], cwd=service.folder, capture_output=True)
    assert run.returncode == 0, run.stdout.decode()


def test_no_log_holds_what_a_client_sent(service):
    headers = {"x-request-id": MARKER, "serve_multiplexed_model_id": MARKER, "user-agent": MARKER.encode() + b"\xff"}
    record = {"id": MARKER, "text": f"Mr {MARKER} has a cough.", "numbers": {MARKER: 1, "pulse": MARKER}}
    requests = [
        ({"records": [record], "evidence": True}, 200),
        ({"records": [{"text": {MARKER: MARKER}}]}, 200),
        ({"records": MARKER}, 422),
        ({"records": [], MARKER: MARKER}, 422),
        ({"records": [], "top_k": MARKER}, 422),
        ({"records": [{"text": MARKER * 10_000}]}, 422),
        ({"records": [{"text": MARKER * 400_000}]}, 413),
    ]
    for body, status in requests:
        answer = service.client.post(f"/v1/diagnose?{MARKER}", json=body, headers=headers)
        assert answer.status_code == status
        assert status == 200 or MARKER not in answer.text
    assert service.client.post("/v1/diagnose", content=f'{{"records": [{MARKER}').status_code == 422
    assert service.client.get(f"/{MARKER}").status_code == 404
    assert MARKER not in service.client.get("/metrics").text

    arguments = (argument for child in service.process.children(True) for argument in child.cmdline())
    logs = Path(next(each for each in arguments if each.startswith("--log_dir=")).partition("=")[2])
    files = [file for root in (logs, gatit_home(), service.folder) for file in root.rglob("*") if file.is_file()]
    assert any("replica" in file.name for file in files) and any(file.suffix == ".db" for file in files)
    assert [file for file in files if MARKER.encode() in file.read_bytes() or KEY.encode() in file.read_bytes()] == []


def test_follows_the_champion_and_outlives_a_broken_one(service, model_folder, tmp_path):
    broken = shutil.copytree(model_folder, tmp_path / "broken")
    (broken / "weights.safetensors").write_bytes(bytes((broken / "weights.safetensors").stat().st_size))
    register(broken, "broken")
    register(model_folder, "third")

    def promote():
        registry.promote("models:/served/2")
        service.wait_for_output("models:/served/2 cannot be served, so the former model stays")
        registry.promote("models:/served/3")
        service.wait_for_output("Serving models:/served/3")

    with ThreadPoolExecutor(1) as pool:
        promoting, answers = pool.submit(promote), []
        while not promoting.done():
            answers.append(service.ask())
            time.sleep(0.05)
        promoting.result()
    answers.append(service.ask())
    assert {answer.status_code for answer in answers} == {200}
    assert list(dict.fromkeys(answer.json()["model"]["version"] for answer in answers)) == ["1", "3"]


def test_ctrl_c_leaves_nothing_running(service):
    children = service.process.children(recursive=True)
    os.killpg(service.process.pid, signal.SIGINT)  # as a terminal does
    assert service.process.wait(60) == 130
    survivors = []
    for child in psutil.wait_procs(children, timeout=10)[1]:
        with suppress(psutil.NoSuchProcess):
            survivors += [child.cmdline()] if child.status() != psutil.STATUS_ZOMBIE else []
    assert survivors == []
    assert "Traceback" not in (service.folder / "output").read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", service.client.base_url.port))
