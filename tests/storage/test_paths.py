import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatit import GatitError
from gatit.storage import paths
from gatit.storage.home import gatit_home
from gatit.storage.models import check_vacant, fetch_model, save_model
from gatit.storage.work import claim, clean, work_folder


@given(name=st.text("a é病%#?[.", min_size=1, max_size=8), content=st.binary(max_size=64))
def test_what_is_written_is_listed_and_read_back(tmp_path_factory, name, content):
    folder = str(tmp_path_factory.mktemp("files"))
    file = paths.join(folder, f"{name}.gz")
    paths.write_bytes(file, content)
    assert paths.list_files(folder) == [file]
    assert paths.read_bytes(file) == content


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    paths.write_bytes(tmp_path / "file", b"old")
    with pytest.raises(ZeroDivisionError), paths.replacing(tmp_path / "file") as draft:
        draft.write_bytes(b"new")
        raise ZeroDivisionError
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("file", b"old")]


def test_a_replaced_file_stays_private(tmp_path):
    (tmp_path / "file").touch(0o600)
    paths.write_bytes(tmp_path / "file", b"new")
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("path", "cause"), [("absent.yaml", "no such file"), ("gs://b/x", "not gs://"), ("/", "Cannot")]
)
def test_a_bad_path_gets_one_sentence(path, cause):
    with pytest.raises(GatitError, match=cause):
        paths.read_text(path)


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(GatitError, match="neither a model folder"):
        fetch_model(str(tmp_path))


def test_a_model_is_saved_only_where_nothing_is(tmp_path):
    for name in ("old", "new"):
        paths.write_bytes(tmp_path / name / "model.json", name.encode())
    (tmp_path / "empty").mkdir()
    for target in (tmp_path / "empty", tmp_path / "a" / "b"):
        save_model(tmp_path / "old", str(target))
        with pytest.raises(GatitError, match="not an empty folder"):
            save_model(tmp_path / "new", str(target))
        assert (target / "model.json").read_bytes() == b"old"
    with pytest.raises(GatitError, match="Cannot"):
        check_vacant(str(tmp_path / "old" / "model.json" / "below"))


def test_clean_spares_the_users_files_and_waits_for_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("GATIT_HOME", str(tmp_path))
    paths.write_bytes(tmp_path / "shards" / "mine", b"mine")
    tmp_path.chmod(0o755)
    paths.write_bytes(paths.join(work_folder(), "shards", "ours"), b"12345")
    with claim("a-run"), pytest.raises(GatitError, match="a-run is still running"):
        clean()
    assert list(clean().values()) == [5]
    assert paths.list_files(tmp_path, recursive=True) == [str(tmp_path / "shards" / "mine")]
    assert gatit_home().stat().st_mode & 0o777 == 0o755
