import json
import subprocess
import sys

from benchmarks import load


def test_scales_swaps_recovers_and_sheds_load(model_folder):
    run = subprocess.run([sys.executable, load.__file__, model_folder], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr  # it fails unless replicas go from 1 to 2 and back, and a killed one returns
    figures = json.loads(run.stdout[run.stdout.index("{\n") :])  # Ray may print its own notices first
    assert set(figures["scaling"]["statuses"]) == set(figures["swap"]["statuses"]) == {"200"}
    assert set(figures["killed_replica"]["statuses"]) <= {"200", "503"}
    overload = figures["overload"]
    assert set(overload["statuses"]) == {"200", "429"}
    assert overload["statuses"]["429"] > 3 * overload["statuses"]["200"]
    assert overload["megabytes"][-1] < 1.1 * overload["megabytes"][0]
