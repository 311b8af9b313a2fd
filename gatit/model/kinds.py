"""The networks by the names that users give them."""

from pathlib import Path

from gatit.config import Settings
from gatit.model.dkec import DKEC
from gatit.model.gatit import GATiT
from gatit.model.inputs import PRETRAINED, Knowledge
from gatit.model.network import Network, TextOnly

_KINDS: dict[str, type[Network]] = {"gatit": GATiT, "dkec": DKEC, "dkec-cnn": DKEC, "text": TextOnly}


def build_network(settings: Settings, knowledge: Knowledge, features: Path | None = None) -> Network:
    """The encoder starts from the weights in `features`; without that, they are left for the caller to load."""
    network = _KINDS[settings.model.kind](settings, knowledge)
    if features:
        network.text.encoder.start_from(features / PRETRAINED)
    return network
