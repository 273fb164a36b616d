"""whisper-small in plain PyTorch, with a static KV cache and greedy search. It computes no word times."""

from typing import NamedTuple

import torch
from peer_networks import BANDS, Convolution1d
from pytorch_peer import RATE
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 768
HEADS = 12
LAYERS = 12
TOKENS = 51865
POSITIONS = 100
PREFIX = 4  # the start, language, task and no-timestamps tokens
WINDOW_SAMPLES = 30 * RATE + 240  # what LogMel turns into 3,000 frames


class Memory(NamedTuple):
    """Keys and values, each [batch, heads, positions, head size]."""

    keys: Tensor
    values: Tensor


def split_heads(x: Tensor) -> Tensor:
    return x.unflatten(2, (HEADS, -1)).transpose(1, 2)


class Attention(nn.Module):
    def __init__(self, *, key_bias: bool = True) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query, self.value, self.output = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.key = nn.Linear(WIDTH, WIDTH, bias=key_bias)

    def memory_of(self, x: Tensor) -> Memory:
        return Memory(split_heads(self.key(x)), split_heads(self.value(x)))

    def forward(self, normalized: Tensor, memory: Memory, mask: Tensor | None = None) -> Tensor:
        heads = functional.scaled_dot_product_attention(split_heads(self.query(normalized)), *memory, mask)
        y: Tensor = self.output(heads.transpose(1, 2).flatten(2))
        return y


def feed_forward() -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
    )


class EncoderBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(), feed_forward()

    def forward(self, x: Tensor) -> Tensor:
        normalized = self.attention.norm(x)
        x = x + self.attention(normalized, self.attention.memory_of(normalized))
        y: Tensor = x + self.feed_forward(x)
        return y


class DecoderBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention, self.cross, self.feed_forward = Attention(), Attention(key_bias=False), feed_forward()

    def forward(self, x: Tensor, position: Tensor, mask: Tensor, tokens: Memory, frames: Memory) -> Tensor:
        normalized = self.attention.norm(x)
        for cache, new in zip(tokens, self.attention.memory_of(normalized), strict=True):
            cache.index_copy_(2, position, new)
        x = x + self.attention(normalized, tokens, mask)
        x = x + self.cross(self.cross.norm(x), frames)
        y: Tensor = x + self.feed_forward(x)
        return y


class Whisper(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            Convolution1d(BANDS, WIDTH, 3, 1, 1), nn.GELU(), Convolution1d(WIDTH, WIDTH, 3, 2, 1), nn.GELU()
        )
        self.frame_positions = nn.Parameter(torch.zeros(1500, WIDTH))
        self.encoder = nn.Sequential(*(EncoderBlock() for _ in range(LAYERS)))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.embedding, self.token_positions = nn.Embedding(TOKENS, WIDTH), nn.Embedding(POSITIONS, WIDTH)
        self.decoder = [DecoderBlock() for _ in range(LAYERS)]
        self.decoder_blocks = nn.ModuleList(self.decoder)

    def search(self, features: Tensor, count: int) -> list[list[int]]:
        """Writes `count` tokens for each clip, and waits for the device only at the end."""
        encoded = self.encoder_norm(self.encoder(self.stem(features) + self.frame_positions))
        frames = [block.cross.memory_of(encoded) for block in self.decoder]
        shape = (len(encoded), HEADS, POSITIONS, WIDTH // HEADS)
        caches = [Memory(encoded.new_zeros(shape), encoded.new_zeros(shape)) for _ in self.decoder]
        positions = torch.arange(POSITIONS, device=encoded.device)
        written = [positions.new_zeros(len(encoded), 1)]
        for step in range(PREFIX - 1 + count):
            position = positions[step : step + 1]
            x = self.embedding(written[-1]) + self.token_positions(position)
            mask = (positions <= position)[None]
            for block, cache, heard in zip(self.decoder, caches, frames, strict=True):
                x = block(x, position, mask, cache, heard)
            if step >= PREFIX - 1:
                written.append(functional.linear(self.decoder_norm(x), self.embedding.weight).argmax(2))
        tokens: list[list[int]] = torch.cat(written[1:], 1).tolist()
        return tokens
