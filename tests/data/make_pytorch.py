"""Writes pytorch.json: small inputs with PyTorch's outputs and gradients. Needs bench/requirements.txt."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
import torchaudio
from torch import Tensor, nn
from torch.nn import functional

Record = dict[str, object]


def stored(tensor: Tensor) -> Record:
    return {
        "shape": list(tensor.shape),
        "values": [float(f"{value:.7g}") for value in tensor.flatten().tolist()],
    }


def draw(*shape: int) -> Tensor:
    """Two decimals keep the file small."""
    return torch.empty(shape).uniform_(-1, 1).round(decimals=2).requires_grad_()


def differentiate(lengths: list[int], inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Record:
    upstream = [draw(*output.shape) for output in outputs]
    gradients = torch.autograd.grad(list(outputs), list(inputs), upstream)
    tensors = {"inputs": inputs, "outputs": outputs, "upstream": upstream, "gradients": gradients}
    return {"lengths": lengths} | {name: [stored(each) for each in group] for name, group in tensors.items()}


def lstm() -> Record:
    """Bidirectional and projected, with an initial state and true lengths."""
    lengths = [3, 5, 1]
    x, bias, hidden, cell = draw(3, 5, 2), draw(2, 16), draw(2, 3, 3), draw(2, 3, 4)
    weights = {"weight_ih": draw(2, 16, 2), "weight_hh": draw(2, 16, 3), "weight_hr": draw(2, 3, 4)}
    named = weights | {"bias_ih": bias, "bias_hh": torch.zeros(2, 16)}
    parameters = {
        f"{name}_l0{side}": both[d] for name, both in named.items() for d, side in enumerate(["", "_reverse"])
    }
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    layer = nn.LSTM(2, 4, bidirectional=True, proj_size=3)
    y, last = torch.func.functional_call(layer, parameters, (packed, (hidden, cell)))
    padded, _ = nn.utils.rnn.pad_packed_sequence(y, batch_first=True)
    inputs = [x, weights["weight_ih"], weights["weight_hh"], bias, weights["weight_hr"], hidden, cell]
    return differentiate(lengths, inputs, [padded, *last])


def conv1d() -> Record:
    """Kernel 5, stride 2, padding 2, two groups."""
    x, weight, bias = draw(2, 7, 4), draw(6, 5, 1, 2), draw(6)
    y = functional.conv1d(x.mT, weight[:, :, 0].mT, bias, stride=2, padding=2, groups=2).mT
    return differentiate([7, 7], [x, weight, bias], [y])


def conv2d() -> Record:
    """Kernel 3 x 2 and stride 1 x 2; causal in time, and padded by one band on each side."""
    x, weight, bias = draw(2, 4, 5 * 2), draw(3, 3, 2, 2), draw(3)
    image = functional.pad(x.view(2, 4, 5, 2).permute(0, 3, 1, 2), (1, 1, 2, 0))
    y = functional.conv2d(image, weight.permute(0, 3, 1, 2), bias, stride=(1, 2))
    return differentiate([4, 4], [x, weight, bias], [y.permute(0, 2, 3, 1).flatten(2)])


def ctc() -> Record:
    lengths, labels = [8, 5, 3], [[0, 2, 2, 1], [3, 3, 3], []]
    logits = (4 * draw(3, 8, 5)).detach().requires_grad_()
    targets = torch.tensor([label for row in labels for label in row])
    counts = torch.tensor([len(row) for row in labels])
    losses = functional.ctc_loss(
        logits.log_softmax(2).transpose(0, 1), targets, torch.tensor(lengths), counts, 4, "none"
    )
    return differentiate(lengths, [logits], [losses]) | {"labels": labels}


def transducer() -> Record:
    """With one frame, no labels, and more labels than frames."""
    lengths, labels = [5, 1, 3, 2], [[0, 2, 2], [1], [], [2, 0, 1, 1]]
    encoded, predicted, weight, bias = draw(4, 5, 3), draw(4, 5, 3), draw(4, 3), draw(4)
    logits = functional.linear((encoded[:, :, None] + predicted[:, None]).tanh(), weight, bias)
    targets = torch.tensor([row + [0] * (4 - len(row)) for row in labels])
    counts = torch.tensor([len(row) for row in labels])
    losses = torchaudio.functional.rnnt_loss(
        logits, targets.int(), torch.tensor(lengths).int(), counts.int(), reduction="none"
    )
    return differentiate(lengths, [encoded, predicted, weight, bias], [losses]) | {"labels": labels}


def log_mel() -> Record:
    audio = draw(800).detach() * torch.linspace(0, 1, 800).round(decimals=1)
    mel = torchaudio.transforms.MelSpectrogram(16000, 512, 400, 160, f_min=20, n_mels=80, center=False)
    # torchaudio centres the 400-sample window in a 512-sample frame.
    return {"audio": stored(audio), "features": stored((mel(functional.pad(audio, (56, 56))) + 1e-6).log().T)}


def optimizer(name: str) -> Record:
    """Five steps at a rate of 0.1, a decay of 0.05 and a clipping norm of 2."""
    weights = draw(19)
    record: Record = {"initial": stored(weights)}
    if name == "adamw":
        update: torch.optim.Optimizer = torch.optim.AdamW([weights], 0.1, weight_decay=0.05)
    else:
        update = torch.optim.SGD([weights], 0.1, momentum=0.9, weight_decay=0.05)
    gradients = [scale * draw(19).detach() for scale in (3, 0.1, 1, 0.5, 2)]
    for gradient in gradients:
        weights.grad = gradient.clone()
        nn.utils.clip_grad_norm_(weights, 2)
        update.step()
    return record | {"gradients": [stored(each) for each in gradients], "final": stored(weights)}


def main() -> None:
    torch.manual_seed(0)
    results: Record = {"torch": torch.__version__}
    results |= {make.__name__: make() for make in (lstm, conv1d, conv2d, ctc, log_mel)}
    results |= {name: optimizer(name) for name in ("adamw", "sgd")}
    results["transducer"] = transducer()
    lines = ",\n".join(
        f"{json.dumps(name)}:{json.dumps(each, separators=(',', ':'))}" for name, each in results.items()
    )
    Path(__file__).with_name("pytorch.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
