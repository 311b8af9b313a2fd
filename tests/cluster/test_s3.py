"""Every path on a real S3 server, and a real MLflow server that is down when the model is ready."""

import io
import re
from types import SimpleNamespace

import boto3
import pyarrow.parquet as pq
import pytest

from gatit import GatitError, load
from gatit.storage import paths, s3
from gatit.storage.store import mlflow_client
from tests.cluster.support import ENCODER, free_port, gatit, server, write_data


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    (folder / "aws").write_text("[profile clinic]\naws_access_key_id = a\naws_secret_access_key = b\n")
    with server("moto.server", port=free_port()) as endpoint, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATIT_HOME", str(folder / "home"))
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_CONFIG_FILE", str(folder / "aws"))
        patch.setenv("AWS_PROFILE", "clinic")
        patch.setenv("GATIT_STORAGE", "s3://clinic/shared")
        patch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
        boto3.Session().client("s3").create_bucket(Bucket="clinic")
        paths.copy(write_data(folder / "data"), "s3://clinic/data")
        yield folder
    s3._configuration.cache_clear()


@pytest.fixture(scope="module")
def outage(bucket):
    port = free_port()
    settings = (
        f"{{records: 's3://clinic/data/valid.csv', graph: 's3://clinic/data/graph', model: {{encoder: {ENCODER}}}}}"
    )
    paths.write_bytes("s3://clinic/train.yaml", settings.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        with pytest.raises(SystemExit) as stopped:
            gatit("train", "--config", "s3://clinic/train.yaml", "--epochs", 1, "--out", "s3://clinic/model")
        kept = re.search(r"The model is safe in (\S+),", str(stopped.value))[1]
        answer = load(kept).predict("Wheezing and cough.")
        store = ["--backend-store-uri", f"sqlite:///{bucket}/server.db", "--workers", "1"]
        artifacts = ["--artifacts-destination", "s3://clinic/mlflow"]
        with server("mlflow", "server", *store, *artifacts, port=port):
            yield SimpleNamespace(answer=answer, resumed=gatit("train", "--resume", kept.rpartition("/")[2]))


def test_an_outage_loses_no_model_and_resuming_registers_it(outage):
    assert "now models:/gatit@champion" in outage.resumed
    assert load("models:/gatit@champion").predict("Wheezing and cough.") == outage.answer
    assert load("s3://clinic/model").predict("Wheezing and cough.") == outage.answer
    assert any(file.endswith("weights.safetensors") for file in paths.list_files("s3://clinic/mlflow", recursive=True))


def test_records_that_were_split_off_for_testing_are_scored(outage):
    assert re.search(r"On the \d+ test records", outage.resumed)
    with mlflow_client() as client:
        run = client.get_run(client.get_model_version("gatit", "1").run_id)
    assert {"score", "test/micro_f1"} <= run.data.metrics.keys()


def test_predictions_go_from_s3_to_s3(outage):
    gatit("predict", "s3://clinic/model", "s3://clinic/data/valid.csv", "--out", "s3://clinic/results.parquet")
    assert pq.read_table(io.BytesIO(paths.read_bytes("s3://clinic/results.parquet"))).num_rows == 101


def test_clean_deletes_the_shards_and_nothing_of_the_users(outage):
    paths.write_bytes("s3://clinic/shared/shards/mine.txt", b"mine")
    assert any(file.endswith(".parquet") for file in paths.list_files("s3://clinic/shared", recursive=True))
    gatit("clean")
    assert paths.list_files("s3://clinic/shared", recursive=True) == ["s3://clinic/shared/shards/mine.txt"]
    assert load("models:/gatit@champion").version == "1"


def test_a_copy_of_a_folder_is_fetched_again_when_it_changes(bucket):
    for content in (b"one", b"three"):
        paths.write_bytes("s3://clinic/changing/inner/file", content)
        assert (paths.local_folder("s3://clinic/changing") / "inner" / "file").read_bytes() == content


@pytest.mark.parametrize("path", ["s3://clinic/absent.yaml", "s3://absent/train.yaml"])
def test_a_missing_object_is_named(bucket, path):
    with pytest.raises(GatitError, match=f"Cannot read {path}"):
        paths.read_text(path)
