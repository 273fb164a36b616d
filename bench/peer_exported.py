"""Transcribes recordings with a folder that `asr convert --to transformers` wrote, and prints a JSON list."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from long_recordings import RATE, read


def with_transformers(args: argparse.Namespace) -> list[str]:
    import transformers

    kind = transformers.AutoConfig.from_pretrained(args.folder).architectures[0]
    model, report = getattr(transformers, kind).from_pretrained(args.folder, output_loading_info=True)
    if any(report.values()):
        raise SystemExit(f"{args.folder}: transformers does not load it cleanly: {report}")
    processor = transformers.AutoProcessor.from_pretrained(args.folder)
    texts = []
    for path in args.recordings:
        inputs = processor(read(path).astype(np.float32), sampling_rate=RATE, return_tensors="pt")
        if "Whisper" in kind:
            tokens = model.generate(**inputs, language=args.language)
        elif "Parakeet" in kind:
            tokens = model.generate(**inputs, max_new_tokens=500, return_dict_in_generate=True).sequences
        else:
            tokens = model(**inputs).logits.argmax(-1)
        texts.append(processor.batch_decode(tokens, skip_special_tokens="Wav2Vec2" not in kind)[0].strip())
    return texts


def with_faster_whisper(args: argparse.Namespace) -> list[str]:
    """A recording of over 30 s needs the model's timestamp tokens, which tell where each window ends."""
    import ctranslate2
    import faster_whisper

    with tempfile.TemporaryDirectory() as folder:
        copied = ["tokenizer.json", "preprocessor_config.json"]
        converter = ctranslate2.converters.TransformersConverter(str(args.folder), copy_files=copied)
        model = faster_whisper.WhisperModel(converter.convert(folder, force=True), compute_type="float32")
    texts = []
    for path in args.recordings:
        samples = read(path).astype(np.float32)
        greedy = {"beam_size": 1, "temperature": 0, "without_timestamps": True}
        options = greedy if len(samples) <= 30 * RATE else {"condition_on_previous_text": False}
        segments, _ = model.transcribe(samples, language=args.language, **options)
        texts.append("".join(segment.text for segment in segments).strip())
    return texts


def main() -> None:
    engines = {"transformers": with_transformers, "faster-whisper": with_faster_whisper}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=engines)
    parser.add_argument("folder", type=Path)
    parser.add_argument("language")
    parser.add_argument("recordings", nargs="+", type=Path)
    args = parser.parse_args()
    print(json.dumps(engines[args.engine](args)))


if __name__ == "__main__":
    main()
