import os
import subprocess
import sys
from pathlib import Path

import httpx
import ray

from benchmarks.traffic import free_port
from gatit.cluster.embedded import ray_session


def test_the_service_outlives_the_script_and_keeps_its_address(model_folder):
    def deploy(port):
        command = [sys.executable, "serve/deploy.py", model_folder, "--port", str(port)]
        joined = {"RAY_ADDRESS": ray.get_runtime_context().gcs_address, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        checkout = Path(__file__).parents[2]
        return subprocess.run(command, cwd=checkout, env=os.environ | joined, capture_output=True, text=True)

    with ray_session():
        port = free_port()
        first = deploy(port)
        assert first.returncode == 0, first.stderr
        assert "running with another address" in deploy(free_port()).stderr
        answer = httpx.post(f"http://127.0.0.1:{port}/v1/diagnose", json={"records": ["Wheezing."]}, timeout=60)
        assert answer.json()["results"][0]["diagnoses"][0]["label"] == "J45"
