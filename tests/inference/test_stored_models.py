"""A model folder of each released format gives the answers that it gave then.

They were trained on the synthetic cohort, with a random encoder of one layer. Never write them again.
"""

import json
from pathlib import Path

import pytest

import gatit
from gatit.inference.folder import FORMAT
from tests.training import probabilities

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("auto", 0.02)])
def test_a_released_model_answers_as_it_did(version, precision, tolerance):
    then = json.loads((STORED / f"model-{version}.json").read_text())
    now = probabilities(gatit.load(STORED / f"model-{version}", precision=precision), then["record"])
    assert now == pytest.approx(then["probabilities"], abs=tolerance)
