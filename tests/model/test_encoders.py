"""Any Hugging Face encoder: the unpadded pass gives what the library's own does."""

from types import SimpleNamespace

import pytest
import torch
import transformers
from torch.testing import assert_close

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


def test_the_cnn_ignores_padding():
    (tokens, mask, is_chief), encoder = inputs(), MultiFilterCNN(SIZES)
    alone = encoder(*(part[1:2, :3] for part in (tokens, mask, is_chief)))
    assert_close(encoder(tokens, mask, is_chief)[1:2, :3], alone)
