"""Times one of asr-bench's whole workloads in PyTorch, with random weights, and prints a line of JSON.

A training step starts from features that are already on the device. Decoding starts from samples on the host,
and ends with labels there.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ParamSpec, TypeVar

import peer_joint
import peer_networks
import peer_parakeet
import peer_whisper
import torch
from allocator import keep_freed_memory
from peer_search import TransducerHead
from pytorch_peer import RATE, Device, Step, fastest_ctc_loss
from torch import Tensor, nn
from torch.nn import functional

CLASSES = 29
LABELS_A_SECOND = 15
WARM_UP_STEPS = 2

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass
class Setting:
    device: Device
    compiled: bool
    small: bool

    @property
    def seconds(self) -> int:
        return 1 if self.small else 12

    def noise(self, full_batch: int) -> Tensor:
        """One clip, repeated as in asr-bench."""
        samples = (
            torch.empty(self.seconds * RATE).uniform_(-0.5, 0.5).repeat(2 if self.small else full_batch, 1)
        )
        return samples.pin_memory() if self.device.is_gpu else samples

    def prepare(
        self, function: Callable[Arguments, Result], *, dynamic: bool = False
    ) -> Callable[Arguments, Result]:
        return torch.compile(function, dynamic=dynamic) if self.compiled else function


@dataclass
class Workload:
    step: Step
    network: nn.Module


def training_step(setting: Setting, network: nn.Module, inputs: Tensor) -> Workload:
    device = setting.device
    network, inputs = network.to(device.torch), inputs.to(device.torch)
    with torch.no_grad():
        frames = network(inputs[:1]).shape[1]
    ctc = fastest_ctc_loss(device, len(inputs), frames, LABELS_A_SECOND * setting.seconds, CLASSES)
    forward = setting.prepare(network)

    def loss() -> Tensor:
        with device.autocast():
            logits = forward(inputs)
        return ctc(logits.transpose(0, 1).float()) / len(inputs)

    return descend(network, loss)


def descend(network: nn.Module, compute_loss: Callable[[], Tensor]) -> Workload:
    trained = [each for each in network.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(trained, 1e-4, weight_decay=0.01, fused=True)

    def step() -> object:
        loss = compute_loss()
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(trained, 5, foreach=True)
        optimizer.step()
        return loss

    return Workload(step, network)


def step_on_features(make_network: Callable[[int], nn.Module], setting: Setting) -> Workload:
    return training_step(setting, make_network(CLASSES), peer_networks.LogMel()(setting.noise(50)))


def wav2vec2_step(setting: Setting) -> Workload:
    return training_step(setting, peer_networks.Wav2Vec2(CLASSES), setting.noise(16))


def rnnt_loss(setting: Setting) -> Workload:
    width, classes, device = 512, 500, setting.device
    rises = [i * (i + 58) for i in range(4 if setting.small else 30)]
    frames = [31 + 649 * rise // (29 * 87) for rise in rises]
    labels = [2 + 149 * rise // (29 * 87) for rise in rises]
    positions = [count + 1 for count in labels]
    encoded, predicted = (
        torch.empty(sum(counts), width, device=device.torch).uniform_(-1, 1).requires_grad_()
        for counts in (frames, positions)
    )
    arcs = torch.randint(classes - 1, (sum(positions), 2), device=device.torch)
    arcs[:, 1] = classes - 1
    output = nn.Linear(width, classes).to(device.torch)
    lengths = [torch.tensor(counts, dtype=torch.int32, device=device.torch) for counts in (frames, labels)]
    joint = setting.prepare(peer_joint.arc_scores, dynamic=True)
    use_torchaudio = peer_joint.has_torchaudio_loss()
    lattice_loss = peer_joint.torchaudio_lattice_loss if use_torchaudio else peer_joint.plain_lattice_loss

    def step() -> object:
        inputs = [encoded, predicted, output.weight, output.bias]
        heard, said, weight, bias = (each.to(device.products) for each in inputs)
        utterances = zip(heard.split(frames), said.split(positions), arcs.split(positions), strict=True)
        scores = peer_joint.pad_lattices([joint(*utterance, weight, bias) for utterance in utterances])
        return torch.autograd.grad(lattice_loss(scores, *lengths), inputs)

    return Workload(step, output)


def for_decoding(network: nn.Module, device: Device) -> nn.Module:
    """Converts the weights to the matmul type, which saves autocast's conversions at every call."""
    return network.to(device.torch, device.products).eval().requires_grad_(False)


def wav2vec2_decode(setting: Setting) -> Workload:
    device, samples = setting.device, setting.noise(50)
    network = peer_networks.Wav2Vec2(CLASSES)
    nn.utils.parametrize.remove_parametrizations(network.positions, "weight")
    forward = setting.prepare(for_decoding(network, device))

    def step() -> object:
        clips = functional.layer_norm(samples.to(device.torch, non_blocking=True), samples.shape[1:])
        paths = forward(clips.to(device.products)).argmax(2).cpu()
        merged = (path.unique_consecutive() for path in paths)
        return [labels[labels != CLASSES - 1].tolist() for labels in merged]

    return Workload(step, network)


def transducer_decode(setting: Setting) -> Workload:
    device, samples = setting.device, setting.noise(50)
    front_end = peer_networks.LogMel().to(device.torch)
    encoder, head = peer_networks.small_conformer_encoder(), TransducerHead(144, CLASSES)
    network = for_decoding(nn.ModuleList([encoder, head]), device)

    def features() -> Tensor:
        bands: Tensor = front_end(samples.to(device.torch, non_blocking=True))
        return bands.to(device.products)

    head.pace(encoder(features()), LABELS_A_SECOND * setting.seconds)
    encode, advance = setting.prepare(encoder), setting.prepare(head.advance)
    return Workload(lambda: head.search(encode(features()), advance), network)


def parakeet_parts(setting: Setting) -> tuple[nn.Sequential, peer_parakeet.TdtHead]:
    with setting.device.torch:
        encoder, head = peer_parakeet.encoder(), peer_parakeet.TdtHead()
    # The 24 blocks then share one compilation, where the whole encoder's would take many minutes.
    for part in encoder if setting.compiled else []:
        part.compile()
    return encoder, head


def parakeet_step(setting: Setting) -> Workload:
    device = setting.device
    features = peer_networks.LogMel(peer_parakeet.BANDS)(setting.noise(16)).to(device.torch)
    labels = torch.randint(peer_parakeet.BLANK, (len(features), 5 * setting.seconds), device=device.torch)
    encoder, head = parakeet_parts(setting)
    joint, advance = setting.prepare(head.arc_scores), setting.prepare(peer_parakeet.next_column)

    def loss() -> Tensor:
        predicted = head.predict(labels)  # autocast would turn an LSTM to half precision
        with device.autocast():
            scores = joint(encoder(features), predicted, labels)
        return peer_parakeet.lattice_loss(scores, advance) / len(features)

    return descend(nn.ModuleList([encoder, head]), loss)


def parakeet_decode(setting: Setting) -> Workload:
    device, samples = setting.device, setting.noise(50)
    front_end = peer_networks.LogMel(peer_parakeet.BANDS).to(device.torch)
    encoder, head = parakeet_parts(setting)
    network = for_decoding(nn.ModuleList([encoder, head]), device)
    advance = setting.prepare(head.advance)

    def step() -> object:
        features = front_end(samples.to(device.torch, non_blocking=True))
        return head.search(encoder(features.to(device.products)), advance)

    return Workload(step, network)


def whisper_decode(setting: Setting) -> Workload:
    device, samples = setting.device, setting.noise(40)
    front_end = peer_networks.LogMel().to(device.torch)
    with device.torch:
        network = peer_whisper.Whisper()
    for_decoding(network, device)
    for block in [*network.encoder, *network.decoder] if setting.compiled else []:
        block.compile()

    def step() -> object:
        clips = samples.to(device.torch, non_blocking=True)
        features = front_end(functional.pad(clips, (0, peer_whisper.WINDOW_SAMPLES - clips.shape[1])))
        return network.search(features.to(device.products), 4 if setting.small else 96)

    return Workload(step, network)


WORKLOADS: dict[str, Callable[[Setting], Workload]] = {
    "wav2vec2-step": wav2vec2_step,
    "conformer-step": partial(step_on_features, peer_networks.conformer),
    "ds2-step": partial(step_on_features, peer_networks.DeepSpeech2),
    "rnnt-loss": rnnt_loss,
    "wav2vec2-decode": wav2vec2_decode,
    "transducer-decode": transducer_decode,
    "parakeet-step": parakeet_step,
    "parakeet-decode": parakeet_decode,
    "whisper-decode": whisper_decode,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, required=True)
    parser.add_argument("--device", default="cpu", help="cpu or cuda[:N]")
    parser.add_argument("--precision", choices=["f32", "tf32", "bf16"], default="f32")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--small", action="store_true", help="use two one-second clips")
    args = parser.parse_args()

    keep_freed_memory()
    torch.manual_seed(1)
    device = Device(args.device, args.precision)
    workload = WORKLOADS[args.workload](Setting(device, args.compile, args.small))
    for _ in range(WARM_UP_STEPS):
        workload.step()
    figures = {
        "name": args.workload,
        "ms": round(1000 * device.mean_seconds(workload.step, 1), 3),
        "parameters": sum(each.numel() for each in workload.network.parameters()),
        "torch": torch.__version__,
    }
    if args.workload == "rnnt-loss":
        figures["note"] = (
            f"the lattice is {'torchaudio' if peer_joint.has_torchaudio_loss() else 'plain PyTorch'}"
        )
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
