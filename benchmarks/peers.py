"""The text-only systems that gatit is timed beside: transformers' `Trainer` and `pipeline`, and ONNX Runtime."""

import os
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from timing import REPEATS, Timed, encoder_operations, seconds_of, typical
from transformers.trainer_pt_utils import get_length_grouped_indices

from gatit.hardware import uses_bf16

MOST_TOKENS = 512
BATCH = 16
DEFAULT_TRAINING_BATCH = 8
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def classifier(encoder: str, labels: int) -> Any:
    return transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, num_labels=labels, problem_type="multi_label_classification"
    )


def tokens_of(encoder: str, texts: list[str]) -> list[list[int]]:
    return transformers.AutoTokenizer.from_pretrained(encoder)(texts, truncation=True, max_length=MOST_TOKENS).input_ids


def operations(encoder: str, texts: list[str]) -> float:
    config = transformers.AutoConfig.from_pretrained(encoder).to_dict()
    return encoder_operations(config, [len(ids) for ids in tokens_of(encoder, texts)])


def time_trainer(encoder: str, labels: int, texts: list[str], records: int, tuned_batch: int | None) -> Timed:
    """`records` of `texts`, in batches typical of an epoch. With `tuned_batch`: bf16, and grouped by length."""
    torch.manual_seed(0)
    tokens, size = tokens_of(encoder, texts), tuned_batch or DEFAULT_TRAINING_BATCH
    lengths = np.array([len(ids) for ids in tokens])
    order = get_length_grouped_indices(lengths.tolist(), size) if tuned_batch else torch.randperm(len(tokens)).tolist()
    batches = np.reshape(order[: len(order) // size * size], (-1, size))
    chosen = np.concatenate(typical(list(batches), lengths[batches].max(1), records // size))
    return run_trainer(classifier(encoder, labels), [tokens[at] for at in chosen], size, bool(tuned_batch), "cpu")


def run_trainer(model: Any, tokens: list[list[int]], size: int, is_tuned: bool, device: str) -> Timed:
    """One step to warm up, and then the batches in order, once per repeat."""
    marks: list[float] = []
    bf16 = is_tuned and uses_bf16(torch.device(device))  # emulated, it would only slow the peer

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            if device != "cpu" and len(marks) % (len(tokens) // size) == 0:
                torch.cuda.synchronize()
            marks.append(time.perf_counter())

    def collate(rows: list[list[int]]) -> dict[str, torch.Tensor]:
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        truth = (torch.rand(len(rows), model.num_labels) < 2 / model.num_labels).float()
        return {"input_ids": ids, "attention_mask": (ids > 0).long(), "labels": truth}

    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            per_device_train_batch_size=size,
            num_train_epochs=1,
            bf16=bf16,
            optim="adamw_torch_fused",  # its default
            train_sampling_strategy="sequential",
            use_cpu=device == "cpu",
            save_strategy="no",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(model, arguments, collate, tokens[:size] + tokens * REPEATS, callbacks=[Clock()])
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
    work = 3 * encoder_operations(model.config.to_dict(), [len(ids) for ids in tokens])
    return Timed(np.diff(marks[:: len(tokens) // size]).tolist(), len(tokens), work, "bf16" if bf16 else "fp32")


def pipeline(encoder: str, labels: int) -> Any:
    tokenizer, options = transformers.AutoTokenizer.from_pretrained(encoder), {"max_length": MOST_TOKENS, "top_k": 10}
    model = classifier(encoder, labels)
    return transformers.pipeline("text-classification", model, tokenizer=tokenizer, truncation=True, **options)


def time_pipeline(encoder: str, labels: int, texts: list[str]) -> Timed:
    classify = pipeline(encoder, labels)
    classify(texts[:2])
    return Timed(seconds_of(lambda: classify(texts, batch_size=BATCH)), len(texts), operations(encoder, texts), "fp32")


def serve_pipeline(encoder: str, labels: int, port: int) -> None:
    import uvicorn
    from fastapi import FastAPI

    api, classify = FastAPI(), pipeline(encoder, labels)

    @api.post("/v1/diagnose")
    async def diagnose(body: dict) -> Any:  # one at a time, on all cores
        return classify([record["text"] for record in body["records"]])

    # By default, it would close connections whose requests have waited five seconds for their turn.
    uvicorn.run(api, host="127.0.0.1", port=port, log_level="error", timeout_keep_alive=600)


def time_onnx(encoder: str, texts: list[str], file: Path) -> Timed:
    """The bare encoder, with its notes sorted by length so that it pads little."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    if not file.exists():
        _export_int8(encoder, file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)

    def encode(texts: list[str], size: int) -> None:
        texts = sorted(texts, key=len)
        for start in range(0, len(texts), size):
            batch = tokenizer(texts[start : start + size], padding=True, truncation=True, max_length=MOST_TOKENS)
            session.run(None, {name: np.array(batch[name]) for name in ("input_ids", "attention_mask")})

    # Long notes go faster one by one, and short ones in batches: it gets the better of the two.
    seconds = min((seconds_of(lambda: encode(texts, size)) for size in (1, BATCH)), key=np.median)  # noqa: B023
    return Timed(seconds, len(texts), operations(encoder, texts), "int8")


def _export_int8(encoder: str, file: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    class Bare(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.AutoModel.from_pretrained(encoder, attn_implementation="eager")

        def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
            return self.model(input_ids=ids, attention_mask=mask)[0]

    names, example = ["input_ids", "attention_mask"], torch.tensor([[1, 1, 1], [1, 1, 0]])
    config = transformers.AutoConfig.from_pretrained(encoder)
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        wide = f"{scratch}/wide.onnx"
        torch.onnx.export(Bare().eval(), (example, example), wide, input_names=names, dynamic_axes=axes, dynamo=False)
        optimize_model(wide, "bert", config.num_attention_heads, config.hidden_size, opt_level=0).save_model_to_file(
            wide
        )
        quantize_dynamic(wide, file, extra_options={"DefaultTensorType": 1})
