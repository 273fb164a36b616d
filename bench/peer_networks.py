"""The networks of our presets, and wav2vec2-base, in plain PyTorch.

Each maps a batch to [batch, time, width]. The clips of a batch are equally long, so nothing is masked.
"""

import torch
from pytorch_peer import RATE
from torch import Tensor, nn
from torch.nn import functional

BANDS = 80
DROPOUT = 0.1


class LogMel(nn.Module):
    """Log-mel features with per-band CMVN, from [batch, samples] to [batch, time, bands]."""

    def __init__(self, bands: int = BANDS) -> None:
        super().__init__()
        bins = 1127 * torch.log1p(torch.linspace(0, RATE / 2, 257) / 700)
        # the filters' edges on the mel scale, from 20 Hz
        edges = torch.linspace(31.75, float(bins[-1]), bands + 2)
        triangles = 1 - (bins[:, None] - edges[1:-1]).abs() / (edges[1] - edges[0])
        self.triangles = nn.Parameter(triangles.clamp(min=0), requires_grad=False)
        self.window = nn.Parameter(torch.hann_window(400), requires_grad=False)

    def forward(self, samples: Tensor) -> Tensor:
        spectrum = torch.fft.rfft(samples.unfold(1, 400, 160) * self.window, 512)
        bands = (spectrum.abs().square() @ self.triangles + 0.03).log()
        normalized: Tensor = (bands - bands.mean(1, keepdim=True)) / (bands.std(1, keepdim=True) + 1e-5)
        return normalized


class Convolution1d(nn.Conv1d):
    """A 1-D convolution of [batch, time, channels]."""

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = super().forward(x.mT).mT
        return y


class Convolution2d(nn.Conv2d):
    """A 2-D convolution of [batch, time, bands * channels], which is channels-last and needs no copy."""

    def forward(self, x: Tensor) -> Tensor:
        image = x.unflatten(2, (-1, self.in_channels)).permute(0, 3, 1, 2)
        y: Tensor = super().forward(image).permute(0, 2, 3, 1).flatten(2)
        return y


class SelfAttention(nn.Module):
    """Multi-head self-attention. `rotary_frames` is the longest input for RoPE, or 0 for no RoPE."""

    def __init__(self, width: int, heads: int, dropout: float, rotary_frames: int = 0) -> None:
        super().__init__()
        self.heads, self.dropout, self.rotary = heads, dropout, rotary_frames > 0
        self.inputs = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        pairs = width // heads // 2
        angles = torch.outer(torch.arange(rotary_frames), 10_000 ** (-torch.arange(pairs) / pairs))
        self.cosines: Tensor
        self.sines: Tensor
        self.register_buffer("cosines", angles.cos().repeat(1, 2))
        self.register_buffer("sines", torch.cat([-angles.sin(), angles.sin()], 1))

    def rotate(self, x: Tensor) -> Tensor:
        cosines, sines = (each[: x.shape[2]].to(x.dtype) for each in (self.cosines, self.sines))
        return torch.addcmul(x * cosines, x.roll(x.shape[3] // 2, 3), sines)

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = self.inputs(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if self.rotary:
            queries, keys = self.rotate(queries), self.rotate(keys)
        dropout = self.dropout if self.training else 0
        mixed = functional.scaled_dot_product_attention(queries, keys, values, dropout_p=dropout)
        y: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return y


def feed_forward(width: int, inner: int, activation: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Linear(width, inner), activation, nn.Dropout(DROPOUT), nn.Linear(inner, width))


class Branch(nn.Module):
    """A residual branch: x + scale * dropout(layers(x))."""

    def __init__(self, *layers: nn.Module, scale: float = 1, dropout: float = DROPOUT) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers, nn.Dropout(dropout))
        self.scale = scale

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.layers(x), alpha=self.scale)


def conformer_block(width: int, kernel: int, attention_dropout: float) -> nn.Module:
    def half_step() -> nn.Module:
        return Branch(nn.LayerNorm(width), feed_forward(width, 4 * width, nn.SiLU()), scale=0.5)

    convolution = Branch(
        nn.LayerNorm(width),
        nn.Linear(width, 2 * width),
        nn.GLU(),
        Convolution1d(width, width, kernel, padding=kernel // 2, groups=width),
        nn.LayerNorm(width),
        nn.SiLU(),
        nn.Linear(width, width),
    )
    attention = Branch(nn.LayerNorm(width), SelfAttention(width, 4, attention_dropout, rotary_frames=512))
    return nn.Sequential(half_step(), attention, convolution, half_step(), nn.LayerNorm(width))


def conformer(classes: int) -> nn.Module:
    return nn.Sequential(
        Convolution2d(1, 256, 3, 2, 1).to(memory_format=torch.channels_last),
        nn.ReLU(),
        Convolution2d(256, 256, 3, 2, 1).to(memory_format=torch.channels_last),
        nn.ReLU(),
        nn.Linear(256 * BANDS // 4, 256),
        nn.Dropout(DROPOUT),
        *(conformer_block(256, 31, DROPOUT) for _ in range(16)),
        nn.Linear(256, classes),
    )


def small_conformer_encoder() -> nn.Module:
    """The encoder of the conformer-rnnt preset. Its outputs are 144 wide."""
    subsampling = (
        nn.Sequential(Convolution1d(inputs, 256, 5, 2, 2), nn.LayerNorm(256), nn.ReLU(), nn.Dropout(DROPOUT))
        for inputs in (BANDS, 256)
    )
    return nn.Sequential(*subsampling, nn.Linear(256, 144), *(conformer_block(144, 15, 0) for _ in range(4)))


class DeepSpeech2(nn.Module):
    """Deep Speech 2. PyTorch's LSTM has two biases where ours has one."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            Convolution2d(1, 32, (11, 41), 2, (5, 20)),
            nn.LayerNorm(32 * BANDS // 2),
            nn.Hardtanh(0, 20),
            Convolution2d(32, 32, (11, 21), (1, 2), (5, 10)),
            nn.LayerNorm(32 * BANDS // 4),
            nn.Hardtanh(0, 20),
        ).to(memory_format=torch.channels_last)
        widths = [32 * BANDS // 4] + 4 * [1600]
        self.lstms = nn.ModuleList(nn.LSTM(inputs, 800, bidirectional=True) for inputs in widths)
        self.norms = nn.ModuleList(nn.LayerNorm(1600) for _ in widths)
        self.output = nn.Linear(1600, classes)

    def forward(self, features: Tensor) -> Tensor:
        x = self.convolutions(features).transpose(0, 1)
        for i, (lstm, norm) in enumerate(zip(self.lstms, self.norms, strict=True)):
            y = functional.dropout(norm(lstm(x)[0]), DROPOUT, self.training)
            x = x + y if i > 0 else y
        logits: Tensor = self.output(x).transpose(0, 1)
        return logits


class Wav2Vec2(nn.Module):
    """wav2vec2-base on [batch, samples], with a frozen feature encoder and no LayerDrop."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        later = (
            nn.Sequential(nn.Conv1d(512, 512, kernel, 2, bias=False), nn.GELU())
            for kernel in (3, 3, 3, 3, 2, 2)
        )
        first = nn.Conv1d(1, 512, 10, 5, bias=False), nn.GroupNorm(512, 512), nn.GELU()
        self.features = nn.Sequential(*first, *later).requires_grad_(False)
        self.projection = nn.Sequential(nn.LayerNorm(512), nn.Linear(512, 768), nn.Dropout(DROPOUT))
        self.mask_fill = nn.Parameter(torch.zeros(768))
        self.positions = nn.utils.parametrizations.weight_norm(
            nn.Conv1d(768, 768, 128, 1, 64, groups=16), dim=2
        )
        blocks = (
            nn.Sequential(
                Branch(SelfAttention(768, 12, DROPOUT)),
                nn.LayerNorm(768),
                Branch(feed_forward(768, 3072, nn.GELU())),
                nn.LayerNorm(768),
            )
            for _ in range(12)
        )
        self.encoder = nn.Sequential(
            nn.LayerNorm(768), nn.Dropout(DROPOUT), *blocks, nn.Dropout(DROPOUT), nn.Linear(768, classes)
        )

    def forward(self, samples: Tensor) -> Tensor:
        x = self.projection(self.features(samples[:, None]).mT)
        if self.training:
            x = torch.where(torch.rand_like(x[..., :1]) < 0.05, self.mask_fill.to(x.dtype), x)
        logits: Tensor = self.encoder(x + functional.gelu(self.positions(x.mT)[..., :-1]).mT)
        return logits
