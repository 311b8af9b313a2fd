import os

import pytest
from hypothesis import settings

from gatit.synthetic import write_cohort

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Tests never touch the user's own store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATIT_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    write_cohort(folder)
    return folder


@pytest.fixture(scope="session")
def model_folder(cohort, tmp_path_factory):
    from tests.training import tiny_settings, train_locally

    return train_locally(tiny_settings(cohort, training__epochs=3), tmp_path_factory.mktemp("trained"))
