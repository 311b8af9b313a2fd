import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from gatit.features.counts import Associations, Counts
from gatit.features.featurizer import Featurizer
from gatit.features.terms import shared_terms
from gatit.records.record import Record

PIECES = ["cough", "No fever.", "asthma", "kidney", "stone", "咳嗽", "😷", "ﬁ", "½", ";", "\n", "[SEP]", "Mother had"]


@pytest.fixture(scope="module")
def featurizer(model_folder):
    return Featurizer(model_folder)


def counts_of(terms, labels):
    together = sparse.csr_array(terms.T.astype(int) @ labels)
    return Counts(np.array([len(terms)]), terms.sum(0), labels.sum(0), labels.sum(0), together)


@pytest.mark.parametrize("seed", range(5))
def test_a_training_record_looks_as_if_it_had_never_been_counted(seed):
    rng = np.random.default_rng(seed)
    terms, labels = rng.random((40, 12)) < 0.3, rng.random((40, 6)) < np.linspace(0.03, 0.5, 6)
    counted = Associations(counts_of(terms, labels), labels.sum(0))
    for row in range(10):
        others = counts_of(np.delete(terms, row, 0), np.delete(labels, row, 0))
        others.records += 1
        own_terms = sparse.csr_array(terms[row : row + 1].astype(float))
        left_out = Associations(others, others.with_name)(own_terms, None)
        np.testing.assert_allclose(counted(own_terms, labels[row : row + 1]), left_out, atol=1e-6)


def test_a_term_of_one_patient_is_not_kept_however_often_it_occurs():
    patients, hashes = np.array([1, 1, 1, 1, 1, 2, 3]), np.array([7, 7, 7, 7, 9, 9, 9])
    assert shared_terms(patients, hashes).tolist() == [9]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map(" ".join), min_size=1, max_size=4))
def test_a_records_features_are_finite_and_do_not_depend_on_its_batch(featurizer, texts):
    records = [Record("1", text) for text in texts]
    together = featurizer.featurize(records).drop_columns("numbers").to_pylist()
    assert together == [featurizer.featurize([record]).drop_columns("numbers").to_pylist()[0] for record in records]
    assert all(np.isfinite(row["matches"]).all() for row in together)


def test_labels_do_not_reach_the_features_of_a_record_that_was_not_counted(featurizer):
    plain, labelled = (featurizer.featurize([Record("1", "cough", labels=labels)]) for labels in ([], ["J45"]))
    assert plain["matches"] == labelled["matches"]


def test_the_chief_complaint_is_marked_whether_a_field_or_a_line(featurizer):
    records = [Record("1", "No rash.", "chest pain"), Record("2", "CC: chest pain\nNo rash.")]
    for row in featurizer.featurize(records).to_pylist():
        assert row["tokens"][slice(*row["chief"])] == featurizer.tokenizer.encode(["chest pain"])[0]
