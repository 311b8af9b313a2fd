"""Records into Parquet shards of features, made once for the same records, graph, settings and code."""

from __future__ import annotations

import json
import operator
import os
import uuid
from collections.abc import Callable, Iterable
from functools import lru_cache, partial, reduce
from typing import TYPE_CHECKING

from tqdm import tqdm

from gatit.cluster.chunks import Result, map_chunks, read_chunk, staging, write_chunks, write_parquet
from gatit.cluster.inputs import Inputs, code_fingerprint, encoder_folder, fingerprint, with_local_encoder
from gatit.cluster.shards import Shards
from gatit.config import Settings
from gatit.storage import paths
from gatit.storage.home import WORK, private_folder
from gatit.storage.work import scratch_folder, work_folder

if TYPE_CHECKING:
    from gatit.features.counts import Counts
    from gatit.features.featurizer import Featurizer

_CHUNKS_PER_PROCESS = 3  # starting a process costs about as much as this many chunks


def shards_key(inputs: Inputs, settings: Settings) -> str:
    from gatit.features.fitting import shard_settings

    data = {name: value for name, value in inputs.fingerprints.items() if name != "code"}
    encoder = paths.stamps(folder) if (folder := encoder_folder(settings)) else None
    return fingerprint([data, shard_settings(settings), encoder, code_fingerprint("records", "knowledge", "features")])


def preprocess(inputs: Inputs, settings: Settings) -> Shards:
    work = work_folder(settings.cluster.storage)
    home = paths.join(work, "shards", shards_key(inputs, settings))
    manifest = paths.join(home, "shards.json")
    if paths.exists(manifest):
        print(f"Reusing the shards in {home}.", flush=True)
    else:
        print(f"Making shards in {home}.", flush=True)
        # S3 cannot rename, so each attempt has a folder, and the manifest, written last, names the one that counts.
        attempt = paths.join(home, uuid.uuid4().hex[:8])
        try:
            with staging(work) as staged:
                _build(inputs, settings, staged, attempt)
        except BaseException:
            paths.remove(attempt)
            raise
        paths.write_bytes(manifest, json.dumps(os.path.basename(attempt)).encode())
    folder = paths.join(home, json.loads(paths.read_text(manifest)))
    train, valid = (paths.list_files(paths.join(folder, part)) for part in ("train", "valid"))
    return Shards(paths.join(folder, "features"), _complete(train), _complete(valid))


def _build(inputs: Inputs, settings: Settings, staged: str, folder: str) -> None:
    from gatit.features.fitting import draft_featurizer, finish_featurizer

    dataset, draft, features = inputs.dataset, paths.join(staged, "draft"), paths.join(folder, "features")
    train, valid = (write_chunks(dataset.records(part), paths.join(staged, part)) for part in ("train", "valid"))
    with scratch_folder() as local:
        records = (record for file in train for record in read_chunk(file))
        cache = private_folder(WORK, "vectors")
        draft_featurizer(with_local_encoder(settings), records, inputs.graph, dataset.measurements, local, cache)
        paths.copy(local, draft)
        finish_featurizer(local, reduce(operator.add, _map("Counting", partial(_count, draft), train)))
        paths.copy(local, features)
    for _ in _map("Featurizing", partial(_write_shard, features, folder), train + valid):
        pass


def _map(what: str, function: Callable[[str], Result], files: list[str]) -> Iterable[Result]:
    results = map_chunks(function, files, processes=max(1, len(files) // _CHUNKS_PER_PROCESS))
    return tqdm(results, what, len(files), leave=False, unit="shard", disable=None)


def _count(features: str, chunk: str) -> Counts:
    return _featurizer(features).count(read_chunk(chunk))


def _write_shard(features: str, folder: str, chunk: str) -> None:
    part, name = os.path.basename(chunk).split("-")
    table = _featurizer(features).featurize(read_chunk(chunk), training=part == "train")
    write_parquet(table, paths.join(folder, part, name))


@lru_cache(maxsize=1)
def _featurizer(features: str) -> Featurizer:
    from gatit.features.featurizer import Featurizer

    return Featurizer(paths.local_folder(features))


def _complete(files: list[str]) -> list[str]:
    """A task that was killed may have left a draft."""
    return [file for file in files if file.endswith(".parquet")]
