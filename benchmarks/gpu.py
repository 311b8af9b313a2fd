"""Time the default GATiT's training step and forward pass on a GPU, beside the tuned `Trainer`.

    python benchmarks/gpu.py [--encoder base|minilm] [--batch 32] [--device cuda]

Weights, graph and 512-token notes are random, so it needs no Ray, DGL, data or download.
"""

import argparse

import numpy as np
import peers
import pyarrow as pa
import torch
import transformers
from timing import Timed, encoder_operations, inference_format, markdown, matrix_rates, seconds_of, training_format

from gatit.config import Settings
from gatit.learning.batches import Collator
from gatit.learning.loop import accumulate
from gatit.learning.step import TrainingStep
from gatit.model.inputs import STATUSES, Knowledge
from gatit.model.kinds import build_network

ENCODERS = {"base": {}, "minilm": {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}}
TOKENS, LABELS, ENTITIES, RELATIONS, TERMS, MATCH_FEATURES = 512, 2000, 60_000, 4, 50_000, 46
NODES, EDGES, NOTE_TERMS, CANDIDATES = 49, 100, 400, 256


def random_knowledge(config: transformers.BertConfig) -> Knowledge:
    return Knowledge(
        encoder_config=config.to_dict(),
        records=torch.tensor([10_000]),
        label_counts=torch.randint(1, 100, [LABELS]),
        single_label=torch.tensor([False]),
        bin_edges=torch.arange(17.0).repeat(8, 1),
        opening=torch.tensor([101]),
        closing=torch.tensor([102]),
        terms=torch.tensor([TERMS]),
        match_features=torch.tensor([MATCH_FEATURES]),
        relations=torch.tensor([RELATIONS]),
        names=torch.randn(ENTITIES, config.hidden_size).half() * config.hidden_size**-0.5,
        node_types=torch.zeros(ENTITIES, dtype=torch.int32),
        label_nodes=torch.arange(LABELS),
        parents=torch.randint(ENTITIES, [ENTITIES]),
        neighbours=torch.randint(ENTITIES, [LABELS, 16]),
        neighbour_relations=torch.randint(RELATIONS, [LABELS, 16]),
        transr=torch.randn(ENTITIES, 64).half() / 8,
    )


def random_rows(records: int, rng: np.random.Generator) -> pa.Table:
    """As a shard holds them."""
    columns = {
        "tokens": rng.integers(1000, 30_000, (records, TOKENS - 2)),
        "chief": np.tile([0, 8], (records, 1)),
        "numbers": rng.uniform(0, 16, (records, 8)).astype(np.float32),
        "labels": rng.integers(LABELS, size=(records, 8)),
        "nodes": rng.integers(ENTITIES, size=(records, NODES)),
        "statuses": rng.integers(STATUSES, size=(records, NODES)),
        "edges": rng.integers([NODES, RELATIONS, NODES], size=(records, EDGES, 3)).reshape(records, -1),
        "terms": rng.integers(TERMS, size=(records, NOTE_TERMS)),
        "term_weights": rng.random((records, NOTE_TERMS), np.float32) / 20,
        "candidates": np.stack([rng.permutation(LABELS)[:CANDIDATES] for _ in range(records)]),
        "matches": rng.random((records, CANDIDATES * MATCH_FEATURES), np.float32),
    }
    return pa.table({name: list(values) for name, values in columns.items()})


def time_gatit(config: transformers.BertConfig, batches: list[pa.Table], device: torch.device) -> tuple[Timed, Timed]:
    """Training and inference, with the host's work of making batches."""
    settings, knowledge = Settings(), random_knowledge(config)
    network, collate = build_network(settings, knowledge), Collator(settings, knowledge)
    network.text.encoder.model.load_state_dict(transformers.BertModel(config, add_pooling_layer=False).state_dict())
    step = TrainingStep(network.to(device), settings, single_label=False, total_steps=1000)
    lengths = np.concatenate([collate(rows).windows.mask.sum(1) for rows in batches])
    work, records = encoder_operations(config.to_dict(), lengths), sum(map(len, batches))

    def train() -> None:
        for done, rows in enumerate(batches):
            accumulate(step, collate, rows, device)
            step.update(done)

    @torch.inference_mode()
    def infer() -> None:
        for rows in batches:
            network(collate(rows).to(device)).to(torch.device("cpu"))

    training = Timed(seconds_of(train, 4)[1:], records, 3 * work, training_format(device))
    network.freeze_for_inference()
    return training, Timed(seconds_of(infer, 4)[1:], records, work, inference_format(device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--encoder", choices=ENCODERS, default="base")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=20, help="in each repeat")
    parser.add_argument("--device", default="cuda", help="`cpu` checks the script")
    arguments = parser.parse_args()
    if arguments.device != "cpu" and not torch.cuda.is_available():
        parser.error("there is no GPU")
    torch.manual_seed(0)
    config, rng = transformers.BertConfig(num_labels=LABELS, **ENCODERS[arguments.encoder]), np.random.default_rng(0)
    batches = [random_rows(arguments.batch, rng) for _ in range(arguments.steps)]
    training, inference = time_gatit(config, batches, torch.device(arguments.device))
    notes = [[101, *tokens, 102] for rows in batches for tokens in rows["tokens"].to_pylist()]
    model = transformers.BertForSequenceClassification(config)
    peer = peers.run_trainer(model, notes, arguments.batch, True, arguments.device)
    rates = matrix_rates(arguments.device, 2048 if arguments.device == "cpu" else 8192)
    rows = {"Training, gatit": training, "Training, tuned `Trainer`": peer, "Inference, gatit": inference}
    print(
        markdown([["Work", "Records/s (share of the matrix rate)"], *([k, row.cell(rates)] for k, row in rows.items())])
    )


if __name__ == "__main__":
    main()
