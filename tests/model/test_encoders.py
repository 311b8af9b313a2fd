"""Any Hugging Face encoder: the unpadded pass gives what the library's own does."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from gatit.model.byte_matrices import Avx2Matrix, VnniMatrix
from gatit.model.text import MultiFilterCNN, Transformer

SIZES = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
LENGTHS = torch.tensor([30, 3, 30, 17, 1])


def inputs():
    torch.manual_seed(0)
    mask = torch.arange(30) < LENGTHS[:, None]
    return torch.randint(3, 50, mask.shape), mask, torch.zeros_like(mask)


@pytest.mark.parametrize("model_type", ["bert", "roberta", "xlm-roberta", "distilbert", "mpnet"])
def test_states_are_the_librarys_whatever_the_padding(model_type):
    tokens, mask, is_chief = inputs()
    reference = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(model_type, **SIZES)).eval()
    encoder = Transformer(SimpleNamespace(encoder_config=reference.config.to_dict()), "fp32").eval()
    assert not encoder.model.load_state_dict(reference.state_dict(), strict=False).missing_keys
    states = encoder(tokens, mask, is_chief)
    for row, length in enumerate(LENGTHS):
        assert_close(states[row, :length], reference(tokens[row : row + 1, :length])[0][0], atol=1e-5, rtol=1e-4)


def library_and_ours(precision, model_type="bert"):
    torch.manual_seed(1)
    config = transformers.AutoConfig.for_model(model_type, **SIZES, intermediate_size=80, initializer_range=0.1)
    reference = transformers.AutoModel.from_config(config, add_pooling_layer=False).eval()
    encoder = Transformer(SimpleNamespace(encoder_config=config.to_dict()), precision).eval().requires_grad_(False)
    encoder.model.load_state_dict(reference.state_dict())
    return reference, encoder


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
def test_the_pass_for_a_gpu_is_the_librarys(model_type):
    (tokens, mask, _), (reference, encoder) = inputs(), library_and_ours("fp32", model_type)
    states = encoder.model(encoder.model.get_input_embeddings()(tokens), mask)
    assert_close(states[mask], reference(tokens, mask)[0][mask], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
def test_weights_come_in_the_librarys_order_which_checkpoints_go_by(model_type):
    reference, encoder = library_and_ours("fp32", model_type)
    assert list(dict(encoder.model.named_parameters())) == list(dict(reference.named_parameters()))


@pytest.fixture(scope="module", params=[True, False], ids=["VNNI and bf16", "AVX2 and fp32"])
def int8_encoder(request):
    reference, encoder = library_and_ours("auto")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gatit.model.text.uses_int8", lambda *_: True)
        patch.setattr("gatit.model.int8.uses_bf16", lambda *_: request.param)
        patch.setattr("gatit.model.byte_matrices.has_vnni", lambda: request.param)
        encoder.freeze_for_inference()
    return reference, encoder


@settings(max_examples=15)
@given(st.lists(st.integers(1, 200), min_size=1, max_size=6))
def test_int8_is_near_the_library_and_the_same_in_any_batch(int8_encoder, lengths):
    (reference, encoder), generator = int8_encoder, torch.Generator().manual_seed(sum(lengths))
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    tokens = torch.randint(3, 50, mask.shape, generator=generator)
    states, exact = encoder(tokens, mask, mask & False), reference(tokens, mask)[0]
    assert 0 < (states - exact)[mask].norm() < 0.03 * exact[mask].norm()
    first = slice(1), slice(lengths[0])
    assert_close(encoder(tokens[first], mask[first], mask[first] & False), states[first], atol=1e-6, rtol=0)


@pytest.mark.parametrize("lengths", [[500], [130, 131, 2, 129], [500, 400, 3]])
def test_int8_is_the_same_on_any_number_of_cores(int8_encoder, lengths):
    mask, cores, states = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None], torch.get_num_threads(), []
    tokens = torch.randint(3, 50, mask.shape, generator=torch.Generator().manual_seed(0))
    try:
        for threads in (1, 2, 7):  # the last are more than a window's heads
            torch.set_num_threads(threads)
            states.append(int8_encoder[1](tokens, mask, mask & False))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(cores)
    assert_close(states[1:], states[:1] * 2, atol=1e-6, rtol=0)


@pytest.mark.parametrize("kind", [VnniMatrix, Avx2Matrix])
@settings(max_examples=15)
@given(rows=st.integers(1, 40), inputs=st.integers(2, 400), lean=st.sampled_from([-5, 0, 5]))
def test_byte_products_never_overflow(kind, rows, inputs, lean):
    weight = torch.randn(24, inputs, generator=torch.Generator().manual_seed(inputs)) + lean
    matrix, highest = kind(weight), np.iinfo(kind.input_type).max
    codes = torch.from_numpy(np.full((rows, inputs), highest, kind.input_type))
    products = matrix.times(codes, torch.empty(rows, 24, dtype=torch.int32))
    assert_close(products * matrix.steps, (highest * matrix.sums).expand(rows, -1), atol=1e-3, rtol=1e-5)
    assert ((matrix.sums - weight.sum(1)).abs() <= inputs * matrix.steps / 2).all()


def test_the_cnn_ignores_padding():
    (tokens, mask, is_chief), encoder = inputs(), MultiFilterCNN(SIZES)
    alone = encoder(*(part[1:2, :3] for part in (tokens, mask, is_chief)))
    assert_close(encoder(tokens, mask, is_chief)[1:2, :3], alone)
