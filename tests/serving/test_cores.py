import pytest

from gatit.serving import cores


@pytest.mark.parametrize(("taken", "most", "threads"), [(0.2, 8, 8), (3.1, 8, 5), (8, 8, 1), (3.1, 2, 2)])
def test_takes_the_cores_that_other_processes_leave(monkeypatch, taken, most, threads):
    looks = iter([cores._Look(-20, 100), cores._Look(-10, 100 + 10 * taken)])
    monkeypatch.setattr(cores, "_look", lambda: next(looks))
    monkeypatch.setattr(cores.psutil, "cpu_count", lambda: 8)
    assert cores.FreeCores(most).count() == threads
