"""PyTorch's side of each workload, in the fastest form that we know.

The audio packages are imported where they are used, because a GPU machine often has torch alone.
"""

import csv
import random
import time
import wave
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

Step = Callable[[], object]
RATE = 16000


class Device:
    """Where the workloads run, and at what precision."""

    def __init__(self, name: str, precision: str) -> None:
        self.torch = torch.device(name)
        self.is_gpu = self.torch.type == "cuda"
        self.products = torch.bfloat16 if precision == "bf16" else torch.float32
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision != "f32"
        torch.backends.cudnn.benchmark = True
        # Without this, a bf16 LSTM repacks its weights at each call.
        torch.backends.cudnn.CUDNN_TENSOR_DTYPES.add(torch.bfloat16)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.torch.type, torch.bfloat16, enabled=self.products == torch.bfloat16)

    def mean_seconds(self, step: Step, at_least: float) -> float:
        """The mean time of warm runs, synchronising a GPU after every ten, as asr-bench does."""

        def run(count: int) -> int:
            for _ in range(count):
                step()
            if self.is_gpu:
                torch.cuda.synchronize(self.torch)
            return count

        run(1)
        start = time.perf_counter()
        runs = 0
        while runs == 0 or time.perf_counter() - start < at_least:
            runs += run(10 if self.is_gpu else 1)
        return (time.perf_counter() - start) / runs


def fastest_ctc_loss(
    device: Device, batch: int, frames: int, labels: int, classes: int
) -> Callable[[Tensor], Tensor]:
    """The fastest function from logits [frames, batch, classes] to a summed CTC loss on random labels."""
    targets = torch.randint(1, classes, (batch, labels))
    lengths = torch.full((batch,), frames), torch.full((batch,), labels)

    def loss(targets: Tensor, frame_counts: Tensor, label_counts: Tensor, logits: Tensor) -> Tensor:
        return functional.ctc_loss(
            logits.log_softmax(2), targets, frame_counts, label_counts, reduction="sum"
        )

    native = partial(loss, targets.to(device.torch), *lengths)
    if not device.is_gpu:
        return native
    # PyTorch uses cuDNN's CTC when the labels are a flat int32 tensor on the host.
    through_cudnn = partial(loss, targets.flatten().int(), *(each.int() for each in lengths))
    trial = torch.randn(frames, batch, classes, device=device.torch, requires_grad=True)

    def seconds_of(form: Callable[[Tensor], Tensor]) -> float:
        return device.mean_seconds(lambda: torch.autograd.grad(form(trial), trial), 0.1)

    return min(native, through_cudnn, key=seconds_of)


def ctc(device: Device, batch: int, frames: int, labels: int, classes: int) -> Step:
    logits = torch.empty(frames, batch, classes, device=device.torch).uniform_(-2, 2).requires_grad_()
    loss = fastest_ctc_loss(device, batch, frames, labels, classes)
    return lambda: torch.autograd.grad(loss(logits), logits)


def lstm(device: Device, batch: int, inputs: int, hidden: int, *, bidirectional: bool) -> Step:
    # On a GPU, autocast would turn an LSTM to half precision, so the layer itself is made bf16.
    stored = device.products if device.is_gpu else torch.float32
    layer = nn.LSTM(inputs, hidden, bidirectional=bidirectional).to(device.torch, stored)
    x = torch.randn(100, batch, inputs, device=device.torch, dtype=stored, requires_grad=True)
    dy = torch.randn(100, batch, hidden * (1 + bidirectional), device=device.torch, dtype=device.products)

    def step() -> object:
        with nullcontext() if device.is_gpu else device.autocast():
            y, _ = layer(x)
        return torch.autograd.grad(y, [x, *layer.parameters()], dy)

    return step


def transducer_loss(
    device: Device, batch: int, frames: int, labels: int, classes: int
) -> Callable[[Tensor], Tensor]:
    """On a CPU, torchaudio is several times faster when it is given only each node's two arcs."""
    from torchaudio.functional import rnnt_loss

    targets = torch.randint(classes - 1, (batch, labels), dtype=torch.int32, device=device.torch)
    lengths = [
        torch.full((batch,), each, dtype=torch.int32, device=device.torch) for each in (frames, labels)
    ]
    arcs = torch.full((batch, 1, labels + 1, 2), classes - 1, device=device.torch)
    arcs[:, 0, :-1, 0] = targets
    given = targets if device.is_gpu else torch.zeros_like(targets)

    def loss(logits: Tensor) -> Tensor:
        if not device.is_gpu:
            logits = logits.log_softmax(3).gather(3, arcs.expand(-1, frames, -1, -1))
        total: Tensor = rnnt_loss(
            logits.float(), given, *lengths, reduction="sum", fused_log_softmax=device.is_gpu
        )
        return total

    return loss


def rnnt_chars(device: Device) -> Step:
    logits = torch.empty(16, 150, 41, 28, device=device.torch).uniform_(-2, 2).requires_grad_()
    loss = transducer_loss(device, 16, 150, 40, 28)
    return lambda: torch.autograd.grad(loss(logits), logits)


def joint_step(device: Device, outputs: int, loss: Callable[[Tensor], Tensor]) -> Step:
    """A joint network and its loss. The joint runs in the matmul type."""
    encoded, predicted = (
        torch.empty(shape, device=device.torch).uniform_(-1, 1).requires_grad_()
        for shape in ((8, 300, 1, 512), (8, 1, 81, 512))
    )
    output = nn.Linear(512, outputs).to(device.torch)

    def step() -> object:
        with device.autocast():
            logits = output((encoded.to(device.products) + predicted.to(device.products)).tanh_())
        return torch.autograd.grad(loss(logits), [encoded, predicted, *output.parameters()])

    return step


def rnnt_joint(device: Device) -> Step:
    return joint_step(device, 500, transducer_loss(device, 8, 300, 80, 500))


def tdt_joint(device: Device) -> Step:
    """The loss is transformers', as its Parakeet models call it."""
    from transformers.loss.loss_tdt import tdt_loss

    durations = [0, 1, 2, 3, 4]
    targets = torch.randint(499, (8, 80), device=device.torch)
    lengths = [torch.full((8,), each, device=device.torch) for each in (300, 80)]

    def loss(logits: Tensor) -> Tensor:
        split = logits[..., :500], logits[..., 500:]
        total: Tensor = tdt_loss(*split, targets, *lengths, 499, durations, reduction="sum")
        return total

    return joint_step(device, 500 + len(durations), loss)


def mel_spectrogram() -> nn.Module:
    import torchaudio

    module: nn.Module = torchaudio.transforms.MelSpectrogram(
        RATE, n_fft=512, win_length=400, hop_length=160, f_min=20, n_mels=80, center=False
    )
    return module


def logmel() -> Step:
    audio = torch.empty(60 * RATE).uniform_(-1, 1)
    mel = mel_spectrogram()
    return lambda: mel(audio).add_(1e-6).log_()


# The PyTorch equivalents of asr-bench's kernels, with the same names and shapes. Features are always computed
# on the CPU.
KERNELS: dict[str, Callable[[Device], Step]] = {
    "ctc-chars": lambda device: ctc(device, 64, 150, 40, 28),
    "ctc-long": lambda device: ctc(device, 16, 800, 200, 29),
    "ctc-wide": lambda device: ctc(device, 64, 150, 20, 5000),
    "lstm-small": lambda device: lstm(device, 16, 512, 256, bidirectional=True),
    "lstm-deepspeech": lambda device: lstm(device, 8, 2048, 2048, bidirectional=False),
    "rnnt-chars": rnnt_chars,
    "rnnt-joint": rnnt_joint,
    "rnnt-pruned": rnnt_joint,  # PyTorch has no pruned RNN-T loss, only the exact one
    "tdt-joint": tdt_joint,
    "logmel": lambda _: logmel(),
}
WITH_PRODUCTS = {"epoch", "lstm-small", "lstm-deepspeech", "rnnt-joint", "rnnt-pruned", "tdt-joint"}


def working_megabytes(name: str, device_name: str, precision: str) -> float:
    """What one run adds to the peak memory of a fresh process."""
    device = Device(device_name, precision)
    step = KERNELS[name](device)

    def peak() -> float:
        if device.is_gpu:
            return float(torch.cuda.max_memory_allocated(device.torch)) / 1e6
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    before = peak()
    step()
    return peak() - before


class Ds2Small(nn.Module):
    """The LSTMs run over the padding: that is not exact, but much faster than packed sequences."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(inputs, 256, 5, 2, 2) for inputs in (80, 256))
        self.lstms = nn.ModuleList(nn.LSTM(inputs, 256, bidirectional=True) for inputs in (256, 512, 512))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for width in (256, 256, 512, 512, 512))
        self.output = nn.Linear(512, classes)

    def flops_a_frame(self) -> int:
        """Training FLOPs per output frame. The first layer runs on two frames, with no input gradient."""
        first, *others = (int(each.numel()) for each in self.parameters() if each.dim() > 1)
        return 2 * 4 * first + 6 * sum(others)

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


def read_audio(path: Path) -> tuple[Tensor, int]:
    """Mono samples and their rate. 16-bit WAV files need no package."""
    with suppress(wave.Error), wave.open(str(path)) as file:
        if (file.getnchannels(), file.getsampwidth()) == (1, 2):
            data = bytearray(file.readframes(file.getnframes()))
            return torch.frombuffer(data, dtype=torch.int16) / 32768, file.getframerate()
    import soundfile

    audio, rate = soundfile.read(path, dtype="float32")
    return torch.from_numpy(audio), rate


def prepared_batches(manifest: Path) -> tuple[list[tuple[Tensor, ...]], int]:
    """Returns padded batches of 16 utterances of similar lengths, and the number of classes."""
    import torchaudio

    with manifest.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    alphabet = sorted({character for row in rows for character in row["transcript"]})
    mel = mel_spectrogram()
    speeds = [torchaudio.transforms.Speed(RATE, factor) for factor in (0.9, 1.0, 1.1)]
    draw = random.Random(1)
    examples = []
    for row in rows:
        samples = torchaudio.functional.resample(*read_audio(manifest.parent / row["wav_filename"]), RATE)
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


def epoch(device: Device, manifest: Path) -> tuple[Step, float]:
    """One training epoch, and the FLOPs of the matrix multiplications on its unpadded frames.

    Features are ready beforehand and unmasked, and shapes repeat, so every cache of PyTorch's is warm.
    """
    batches, classes = prepared_batches(manifest)
    batches = [(x.to(device.torch), y.to(device.torch), *lengths) for x, y, *lengths in batches]
    model = Ds2Small(classes).to(device.torch)
    optimizer = torch.optim.AdamW(model.parameters(), 5e-4, weight_decay=0.01, fused=True)

    def step() -> object:
        random.shuffle(batches)
        for features, labels, frames, counts in batches:
            with device.autocast():
                logits = model(features)
            log_probabilities = logits.float().log_softmax(2)
            loss = functional.ctc_loss(log_probabilities, labels, frames, counts, classes - 1, "sum", True)
            optimizer.zero_grad()
            torch.autograd.backward(loss / len(frames))
            nn.utils.clip_grad_norm_(model.parameters(), 5, foreach=True)
            optimizer.step()
        return None

    return step, model.flops_a_frame() * sum(int(frames.sum()) for _, _, frames, _ in batches)
