"""The features, the network and its training."""

from typing import Literal

from pydantic import Field

from gatit.settings.section import Section


class FeatureSettings(Section):
    """Whatever changes the shards."""

    window: int = Field(256, ge=16)
    """Tokens that the encoder reads at once, capped by its own limit. Longer notes take several windows."""
    max_tokens: int = Field(4096, ge=16, le=65536)
    """Tokens read from one record. A longer one is flagged in its result."""
    max_nodes: int = Field(50, ge=2, le=500)
    """Nodes in a text subgraph, the context node included."""
    transr_width: int = Field(64, ge=4)
    """Width of the TransR vectors."""
    transr_epochs: int = Field(5, ge=1)
    """Passes over the triples when TransR is trained."""
    relevance: Literal["names", "encoder"] = "names"
    """Score a node's relevance from its stored name vector, or with an encoder pass per node as in the paper."""
    candidates: int = Field(256, ge=1, le=2000)
    """Most diagnoses that the match term scores for one record."""
    unseen_labels: bool = True
    """Let the match term propose diagnoses that are in the graph but not in the training records."""


class ModelSettings(Section):
    kind: Literal["gatit", "dkec", "dkec-cnn", "text"] = "gatit"
    """The network. `text` is the control, with no graph."""
    encoder: str | None = None
    """A Hugging Face encoder, by name or folder. By default chosen by the language of the notes."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Dropout in the layers above the encoder."""
    graph_width: int = Field(64, ge=8, multiple_of=8)
    """Width D of the graph layers."""
    gat_layers: int = Field(2, ge=1, le=8)
    """Depth of the modified GAT."""
    omega1: float = Field(0.5, ge=0, le=1)
    """Light attention's weight on the attended vector (eq. 35)."""
    omega2: float = Field(0.5, ge=0, le=1)
    """Light attention's weight on the mean vector (eq. 35)."""
    ablation: Literal["mhsa", "no_gcn", "no_attention", "no_diseases", "no_context", "no_extras"] | None = None
    """One of the GATiT paper's six ablations."""
    match: bool = True
    """Add the match term, whose weights all labels share, to GATiT."""
    label_vectors: bool = True
    """Add label-wise attention, with label vectors from the graph, to GATiT."""
    words: bool = True
    """Add a linear score over hashed words to GATiT."""


class TrainingSettings(Section):
    epochs: int | None = Field(None, ge=1)
    """Most passes over the training records. By default fewer for more records."""
    batch_size: int | None = Field(None, ge=1)
    """Records in one step, over all workers. By default larger for more records."""
    encoder_rate: float | None = Field(None, ge=0)
    """Peak learning rate of the encoder; 0 freezes it. By default lower for a wider encoder."""
    rate: float = Field(2e-3, gt=0)
    """Peak learning rate of the new layers."""
    patience: int = Field(3, ge=1)
    """Epochs without a better validation score before training stops."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` trains in bf16 and predicts in int8 or bf16, each where the hardware computes it natively."""
    target_recall: float | None = Field(None, gt=0, lt=1)
    """Select diagnoses to reach this recall, by split conformal prediction, in place of the best F1."""
