"""What every kind of model, and every variant of GATiT, must do."""

import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch

import gatit
from gatit.config import parse_settings
from gatit.inference.folder import write_model_folder
from gatit.learning.batches import Collator
from gatit.learning.step import TrainingStep, loss_sum
from gatit.model.inputs import Knowledge
from gatit.model.kinds import build_network
from tests.training import fit_locally, prepare_locally, probabilities, tiny_settings

SHORT = {"text": "Wheezing and chest tightness. Denies fever.", "numbers": {"pulse": 80}}
LONG = "Arrived by car and takes daily walks. " * 150 + "Reports diarrhea."
FEW_CANDIDATES = {"features.candidates": 8}  # fewer than the labels, so that the match term's background is in use
ABLATIONS = ["mhsa", "no_gcn", "no_attention", "no_diseases", "no_context", "no_extras"]


@pytest.fixture(scope="module", params=["gatit", "dkec", "dkec-cnn", "text"])
def trained(request, cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    changes = {"model.kind": request.param, "training.epochs": 3, "training.encoder_rate": 1e-3} | FEW_CANDIDATES
    settings = prepare_locally(tiny_settings(cohort, **changes), folder)
    write_model_folder(folder / "features", fit_locally(settings, folder)[-1].checkpoint, folder / "model")
    return settings, folder, gatit.load(folder / "model")


@pytest.fixture(scope="module")
def prepared(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    return prepare_locally(tiny_settings(cohort, **FEW_CANDIDATES), folder), folder


def without_gradient(settings, folder):
    """Output weights start at zero, so it takes a step before anything below them can learn."""
    knowledge = Knowledge.load(folder / "features")
    network = build_network(settings, knowledge, folder / "features").train()
    step = TrainingStep(network, settings, single_label=False, total_steps=10)
    batch = Collator(settings, knowledge)(pq.read_table(folder / "train.parquet").slice(0, 8))
    step.backward(batch, 1)
    step.update(1)
    step.backward(batch, 1)
    learning = [(name, weights.grad) for name, weights in network.named_parameters() if weights.requires_grad]
    return [name for name, gradient in learning if gradient is None or not gradient.abs().sum() > 0]


def test_it_learns(trained):
    assert trained[2].validation["micro_f1"] > 0.5
    assert trained[2].predict([SHORT])[0]["diagnoses"][0]["label"] == "J45"


def test_every_parameter_gets_a_gradient(trained):
    assert without_gradient(*trained[:2]) == []


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_every_parameter_of_an_ablation_gets_a_gradient(prepared, ablation):
    assert without_gradient(prepared[0].updated({"model.ablation": ablation}), prepared[1]) == []


def test_the_papers_settings_train_with_its_relevance_scores(cohort, tmp_path):
    paper = parse_settings((Path(__file__).parents[2] / "pipelines/configs/paper.yaml").read_text())
    ours = tiny_settings(cohort)
    changes = {"records": ours.records, "graph": ours.graph, "model.encoder": ours.model.encoder}
    settings = prepare_locally(paper.updated(changes | {"features.relevance": "encoder"}), tmp_path)
    assert "candidates" not in pq.read_schema(tmp_path / "train.parquet").names
    assert without_gradient(settings, tmp_path) == []


def test_a_note_is_the_same_alone_and_beside_a_long_one(trained):
    predictor = trained[2]
    beside = predictor.predict([LONG, SHORT, "zzz"], top_k=99)[1]
    assert {d["label"]: d["probability"] for d in beside["diagnoses"]} == pytest.approx(
        probabilities(predictor, SHORT), abs=1e-4
    )


def test_the_fast_number_formats_are_near_fp32(trained):
    exact = gatit.load(trained[1] / "model", precision="fp32")
    assert probabilities(trained[2], SHORT) == pytest.approx(probabilities(exact, SHORT), abs=0.03)


def test_results_are_the_same_on_one_core_and_on_several(trained):
    notes, threads, results = [LONG, SHORT, LONG[40:], LONG[80:], "cough"], torch.get_num_threads(), []
    for cores in (1, 2):
        torch.set_num_threads(cores)
        results.append([[d["probability"] for d in result["diagnoses"]] for result in trained[2].predict(notes)])
        assert torch.get_num_threads() == cores
    torch.set_num_threads(threads)
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)


def test_a_training_step_reads_no_value_back_from_its_device(trained):
    """A tensor on the meta device has no values, so whatever would wait for a GPU fails there."""
    (settings, folder, _), meta = trained, torch.device("meta")
    knowledge = Knowledge.load(folder / "features")
    network = build_network(settings, knowledge).to(meta).train()
    batch = Collator(settings, knowledge)(pq.read_table(folder / "train.parquet").slice(0, 8)).to(meta)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
        loss_sum(network(batch), batch.truth, knowledge.trained, single_label=False).backward()
    assert network.bias.grad.is_meta


def test_a_number_changes_the_prediction(trained):
    calm, racing = (probabilities(trained[2], SHORT | {"numbers": {"pulse": pulse}}) for pulse in (60, 130))
    assert calm != pytest.approx(racing, rel=1e-3)


def test_the_chief_complaint_changes_the_prediction(trained):
    plain, with_complaint = (probabilities(trained[2], SHORT | {"chief_complaint": c}) for c in ("", "dysuria"))
    assert with_complaint["N30"] > plain["N30"]


def test_the_end_of_a_long_note_is_read(trained):
    filler = "Arrived by car and takes daily walks. " * 380  # over 3,000 tokens
    assert probabilities(trained[2], filler + "Reports fever.") != probabilities(trained[2], filler + "Reports pain.")


def test_the_networks_and_the_step_import_no_platform_library():
    code = "import sys, gatit.model.kinds, gatit.learning.step; print({'ray', 'mlflow', 'dgl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
