import pytest

from gatit.config import Settings, parse_assignments, parse_settings
from gatit.errors import GatitError
from gatit.features.encoder import CHINESE_ENCODER, DEFAULT_ENCODER, choose_encoder, default_encoder
from gatit.records.record import Record


def test_assignments_override_the_file():
    settings = parse_settings("model: {dropout: 0.3, gat_layers: 3}")
    changed = settings.updated(
        parse_assignments(["model.dropout=0.2", "training.rate=1e-3", "seed=7", "model.match=no"])
    )
    assert (changed.model.dropout, changed.model.gat_layers, changed.training.rate) == (0.2, 3, 0.001)
    assert (changed.seed, changed.model.match) == (7, False)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("model.dropuot=0.2", "no setting 'model.dropuot'"),
        ("seed.x=1", "no setting 'seed.x'"),
        ("model.dropout=2", "'model.dropout' is not valid"),
        ("model.kind=bert", "'gatit', 'dkec'"),
        ("epochs", "KEY=VALUE"),
        ("data.numbers=[a,", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(GatitError, match=message):
        Settings().updated(parse_assignments([assignment]))


def test_the_encoder_follows_the_language_of_the_notes():
    assert default_encoder([Record("1", "咳嗽3天，CT未见异常")]) == CHINESE_ENCODER
    assert default_encoder([Record("1", "Cough for three days (咳嗽)")]) == DEFAULT_ENCODER


def test_a_folder_that_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(GatitError, match="--encoder"):
        choose_encoder(Settings().updated({"model.encoder": str(tmp_path)}), [])
