"""A small data set, and ways to run commands and servers."""

import csv
import io
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import httpx

from gatit.cli import main
from gatit.synthetic import write_cohort

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
SURNAME = "Quillfeather"


def write_data(folder):
    """120 training and 101 validation records. One note has a surname, and one label is on a single row of each."""
    write_cohort(folder, records=221)
    with (folder / "records.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    (folder / "records.csv").unlink()
    rows[3]["text"] += f" Seen with Mrs {SURNAME}, who drove."
    rows[5]["labels"] = rows[-1]["labels"] = "Z99"
    for name, part in (("train", rows[:120]), ("valid", rows[120:])):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(part)
    return folder


def gatit(*arguments):
    """Run a command in this process. Returns all that it printed."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        main([str(argument) for argument in arguments])
    return output.getvalue()


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def server(module, *arguments, port):
    command = [sys.executable, "-m", module, *arguments, "--host", "127.0.0.1", "--port", str(port)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)

    def answers():
        assert process.poll() is None
        try:
            return httpx.get(f"http://127.0.0.1:{port}/version", trust_env=False)
        except httpx.TransportError:
            return None

    try:
        wait_for(answers)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
