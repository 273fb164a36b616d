"""PyTorch's side of each workload, in the fastest form that we know."""

import csv
import random
import time
from collections.abc import Callable
from pathlib import Path

import soundfile
import torch
import torchaudio
from torch import Tensor, nn
from torch.nn import functional

Step = Callable[[], object]
RATE = 16000


def autocast(bf16: bool) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=bf16)


def ctc(batch: int, frames: int, labels: int, classes: int) -> Step:
    logits = torch.empty(frames, batch, classes).uniform_(-2, 2).requires_grad_()
    targets = torch.randint(classes - 1, (batch, labels))
    lengths = torch.full((batch,), frames), torch.full((batch,), labels)

    def step() -> object:
        loss = functional.ctc_loss(
            logits.log_softmax(2), targets, *lengths, blank=classes - 1, reduction="sum"
        )
        return torch.autograd.grad(loss, logits)

    return step


def lstm(batch: int, inputs: int, hidden: int, *, bidirectional: bool, bf16: bool) -> Step:
    layer = nn.LSTM(inputs, hidden, bidirectional=bidirectional)
    x = torch.randn(100, batch, inputs, requires_grad=True)
    dy = torch.randn(
        100, batch, hidden * (1 + bidirectional), dtype=torch.bfloat16 if bf16 else torch.float32
    )

    def step() -> object:
        with autocast(bf16):
            y, _ = layer(x)
        return torch.autograd.grad(y, [x, *layer.parameters()], dy)

    return step


def mel_spectrogram() -> nn.Module:
    module: nn.Module = torchaudio.transforms.MelSpectrogram(
        RATE, n_fft=512, win_length=400, hop_length=160, f_min=20, n_mels=80, center=False
    )
    return module


def logmel() -> Step:
    audio = torch.empty(60 * RATE).uniform_(-1, 1)
    mel = mel_spectrogram()
    return lambda: mel(audio).add_(1e-6).log_()


def kernels(bf16: bool) -> dict[str, Callable[[], Step]]:
    """Under the names and shapes of asr-bench."""
    return {
        "ctc-chars": lambda: ctc(64, 150, 40, 28),
        "ctc-long": lambda: ctc(16, 800, 200, 29),
        "ctc-wide": lambda: ctc(64, 150, 20, 5000),
        "lstm-small": lambda: lstm(16, 512, 256, bidirectional=True, bf16=bf16),
        "lstm-deepspeech": lambda: lstm(8, 2048, 2048, bidirectional=False, bf16=bf16),
        "logmel": logmel,
    }


def mean_seconds(step: Step, at_least: float) -> float:
    """As Google Benchmark times ours: the mean of warm runs."""
    step()
    start = time.perf_counter()
    runs = 0
    while runs == 0 or time.perf_counter() - start < at_least:
        step()
        runs += 1
    return (time.perf_counter() - start) / runs


class Ds2Small(nn.Module):
    """The LSTMs run over the padding: that is not exact, but much faster than packed sequences."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(inputs, 256, 5, 2, 2) for inputs in (80, 256))
        self.lstms = nn.ModuleList(nn.LSTM(inputs, 256, bidirectional=True) for inputs in (256, 512, 512))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for width in (256, 256, 512, 512, 512))
        self.output = nn.Linear(512, classes)

    def forward(self, x: Tensor) -> Tensor:
        """From [batch, time, bands] to [time / 4, batch, classes]."""
        for i, convolution in enumerate(self.convolutions):
            x = functional.dropout(self.norms[i](convolution(x.mT).mT).relu(), 0.2)
        x = x.transpose(0, 1)
        for i, layer in enumerate(self.lstms):
            y = functional.dropout(self.norms[2 + i](layer(x)[0]), 0.2)
            x = x + y if i > 0 else y
        logits: Tensor = self.output(x)
        return logits


def prepared_batches(manifest: Path) -> tuple[list[tuple[Tensor, ...]], int]:
    """Padded features, labels and both lengths, 16 similar lengths a batch; and the number of classes."""
    with manifest.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    alphabet = sorted({character for row in rows for character in row["transcript"]})
    mel = mel_spectrogram()
    speeds = [torchaudio.transforms.Speed(RATE, factor) for factor in (0.9, 1.0, 1.1)]
    draw = random.Random(1)
    examples = []
    for row in rows:
        audio, rate = soundfile.read(manifest.parent / row["wav_filename"], dtype="float32")
        samples = torchaudio.functional.resample(torch.from_numpy(audio), rate, RATE)
        bands = (mel(draw.choice(speeds)(samples)[0]) + 1e-6).log().T
        labels = torch.tensor([alphabet.index(character) for character in row["transcript"]])
        examples.append(((bands - bands.mean(0)) / (bands.std(0) + 1e-5), labels))
    examples.sort(key=lambda example: len(example[0]))

    batches: list[tuple[Tensor, ...]] = []
    for first in range(0, len(examples), 16):
        features, targets = zip(*examples[first : first + 16], strict=True)
        batches.append(
            (
                nn.utils.rnn.pad_sequence(list(features), batch_first=True),
                torch.cat(targets),
                torch.tensor([(len(each) + 3) // 4 for each in features]),
                torch.tensor([len(each) for each in targets]),
            )
        )
    return batches, len(alphabet) + 1


def epoch(manifest: Path, bf16: bool) -> Step:
    """Features are ready beforehand and unmasked, and shapes repeat, so every cache of PyTorch's is warm."""
    batches, classes = prepared_batches(manifest)
    model = Ds2Small(classes)
    optimizer = torch.optim.AdamW(model.parameters(), 5e-4, weight_decay=0.01, fused=True)

    def step() -> object:
        random.shuffle(batches)
        for features, labels, frames, counts in batches:
            with autocast(bf16):
                logits = model(features)
            log_probabilities = logits.float().log_softmax(2)
            loss = functional.ctc_loss(log_probabilities, labels, frames, counts, classes - 1, "sum", True)
            optimizer.zero_grad()
            torch.autograd.backward(loss / len(frames))
            nn.utils.clip_grad_norm_(model.parameters(), 5, foreach=True)
            optimizer.step()
        return None

    return step
