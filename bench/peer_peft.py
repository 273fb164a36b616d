"""Times LoRA steps in transformers with PEFT, and prints the seconds of a step.

The frozen weights are in bf16. The adapters have rank 16, and are on the attention and feed-forward layers of
every block. There is no dropout or augmentation, and the features are computed beforehand.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
import peft
import torch
import transformers
from allocator import keep_freed_memory
from long_recordings import RATE, read

ADAPTED = r".*layers\.\d+\..*(q_proj|k_proj|v_proj|o_proj|out_proj|fc1|fc2|linear1|linear2)"


def batch_of(args: argparse.Namespace) -> transformers.BatchFeature:
    with args.manifest.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    processor = transformers.AutoProcessor.from_pretrained(args.model)
    clips = [read(args.manifest.parent / row["wav_filename"]).astype(np.float32) for row in rows]
    texts = [row["transcript"] for row in rows]
    if "whisper" not in args.model:
        return processor(clips, text=texts, sampling_rate=RATE, return_tensors="pt")
    batch = processor(clips, sampling_rate=RATE, return_tensors="pt")
    tokens = processor.tokenizer(texts, padding=True, return_tensors="pt")
    batch["labels"] = tokens.input_ids.masked_fill(tokens.attention_mask == 0, -100)[:, 1:]
    return batch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("manifest", type=Path, help="the batch: a CSV with wav_filename and transcript")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(args.threads)
    batch = batch_of(args)
    kind = transformers.AutoModelForSpeechSeq2Seq if "whisper" in args.model else transformers.AutoModelForTDT
    base = kind.from_pretrained(args.model, dtype=torch.bfloat16)
    settings = peft.LoraConfig(r=16, lora_alpha=16, target_modules=ADAPTED)
    model = peft.get_peft_model(base, settings).eval()  # eval: no dropout, and frozen batch norms
    trained = [each for each in model.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=1e-4, fused=True)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 5)
        optimizer.step()
        optimizer.zero_grad()

    seconds = []
    for number in range(1, 4):
        start = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - start)
        print("step", number)
    print(np.mean(seconds[1:]))


if __name__ == "__main__":
    main()
