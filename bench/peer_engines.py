"""Transcribes WAV files greedily with one peer engine, and prints the texts and the time as JSON.

Usage: peer_engines.py ENGINE MODEL CONVERTED_MODEL THREADS LANGUAGE FILE...

The time leaves out importing, loading the model and reading the audio. Each engine imports only what it
needs, since its memory and start-up time are measured too.
"""

import itertools
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
import soundfile
from allocator import keep_freed_memory
from numpy.typing import NDArray

RATE = 16000
BATCH = 8

Clips: TypeAlias = list[NDArray[np.float32]]
Transcriber: TypeAlias = Callable[[Clips], list[str]]


@dataclass
class Setting:
    model: str
    converted: str
    threads: int
    language: str


def with_faster_whisper(setting: Setting, *, batched: bool) -> Transcriber:
    import faster_whisper

    model = faster_whisper.WhisperModel(
        setting.converted, "cpu", compute_type="int8", cpu_threads=setting.threads
    )
    pipeline = faster_whisper.BatchedInferencePipeline(model)
    options = {"language": setting.language, "beam_size": 1, "best_of": 1, "without_timestamps": True}

    def one_by_one(clips: Clips) -> list[str]:
        return ["".join(segment.text for segment in model.transcribe(clip, **options)[0]) for clip in clips]

    def in_batches(clips: Clips) -> list[str]:
        """Its VAD cuts a long recording. Clips are sorted and joined, so that they too share batches."""
        if len(clips) == 1:
            return [
                "".join(each.text for each in pipeline.transcribe(clips[0], batch_size=BATCH, **options)[0])
            ]
        order = sorted(range(len(clips)), key=lambda row: len(clips[row]))
        edges = [0, *itertools.accumulate(len(clips[row]) / RATE for row in order)]
        spans = [{"start": start, "end": end} for start, end in itertools.pairwise(edges)]
        joined = np.concatenate([clips[row] for row in order])
        texts = [""] * len(clips)
        for each in pipeline.transcribe(joined, batch_size=BATCH, clip_timestamps=spans, **options)[0]:
            texts[order[np.searchsorted(edges, (each.start + each.end) / 2) - 1]] += each.text
        return texts

    return in_batches if batched else one_by_one


def with_onnx_runtime(setting: Setting) -> Transcriber:
    import onnxruntime
    import transformers

    processor = transformers.AutoProcessor.from_pretrained(setting.model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setting.threads
    session = onnxruntime.InferenceSession(setting.converted, options)

    def transcribe(clips: Clips) -> list[str]:
        extract = partial(processor.feature_extractor, sampling_rate=RATE, return_tensors="pt")
        inputs = [next(iter(extract(clip).values())).numpy() for clip in clips]
        paths = [session.run(None, {"input": each})[0].argmax(-1) for each in inputs]
        return [processor.batch_decode(path)[0] for path in paths]

    return transcribe


def with_transformers(setting: Setting) -> Transcriber:
    import torch
    from parakeet import Peer

    torch.set_num_threads(setting.threads)
    peer = Peer(setting.model)
    # Its weights are mapped, and the first pass reads them in.
    peer.transcribe([torch.randn(RATE)], 1)
    return lambda clips: peer.transcribe([torch.from_numpy(clip) for clip in clips], BATCH)


ENGINES: dict[str, Callable[[Setting], Transcriber]] = {
    "faster-whisper": partial(with_faster_whisper, batched=False),
    "faster-whisper-batched": partial(with_faster_whisper, batched=True),
    "onnxruntime": with_onnx_runtime,
    "transformers": with_transformers,
}


def main() -> None:
    engine, model, converted, threads, language, *paths = sys.argv[1:]
    keep_freed_memory()
    transcribe = ENGINES[engine](Setting(model, converted, int(threads), language))
    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    start = time.perf_counter()
    texts = transcribe(clips)
    print(json.dumps({"seconds": time.perf_counter() - start, "texts": texts}))


if __name__ == "__main__":
    main()
