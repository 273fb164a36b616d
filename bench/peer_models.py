"""Converts a model from transformers' layout to the 8-bit form that a peer engine reads.

Usage: peer_models.py FORMAT MODEL OUT [WHISPER_CPP_BIN]
"""

import json
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import ctranslate2
import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from torch import Tensor, nn

GGML_NAMES = [
    (r"^encoder\.layer_norm", "encoder.ln_post"),
    (r"^decoder\.layer_norm", "decoder.ln"),
    (r"embed_positions\.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
    ("layers", "blocks"),
    ("final_layer_norm", "mlp_ln"),
    ("_layer_norm", "_ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
]


def to_ctranslate2(name: str, out: Path) -> None:
    files = ["tokenizer.json", "preprocessor_config.json"]
    converter = ctranslate2.converters.TransformersConverter(name, copy_files=files)
    converter.convert(str(out), quantization="int8")


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def token_bytes(name: str) -> list[bytes]:
    """Undoes byte-level BPE's spelling, in which bytes that do not print are letters from U+0100 on."""
    printed = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printed]
    byte_of = {chr(byte): byte for byte in printed} | {chr(256 + i): byte for i, byte in enumerate(others)}
    ids = json.loads(Path(hf_hub_download(name, "vocab.json")).read_text(encoding="utf-8"))
    return [bytes(byte_of[letter] for letter in token) for token in sorted(ids, key=ids.get)]


def ggml_tensor(name: str, tensor: Tensor) -> bytes:
    for pattern, replacement in GGML_NAMES:
        name = re.sub(pattern, replacement, name)
    is_half = tensor.dim() > 1 and "positional" not in name
    values = tensor.numpy().astype(np.float16 if is_half else np.float32)
    if re.fullmatch(r"encoder\.conv\d\.bias", name):
        values = values[:, None]
    head = integers(values.ndim, len(name), int(is_half), *reversed(values.shape))
    return head + name.encode() + bytes(values.tobytes())


def to_ggml(name: str, out: Path, programs: str) -> None:
    model = transformers.WhisperModel.from_pretrained(name, dtype=torch.float32)
    config = model.config
    filters = transformers.AutoFeatureExtractor.from_pretrained(name).mel_filters.T.astype(np.float32)
    tokens = token_bytes(name)
    with tempfile.NamedTemporaryFile("wb") as file:
        file.write(integers(0x67676D6C, config.vocab_size, config.max_source_positions, config.d_model))
        file.write(integers(config.encoder_attention_heads, config.encoder_layers))
        file.write(integers(config.max_target_positions, config.d_model, config.decoder_attention_heads))
        file.write(integers(config.decoder_layers, config.num_mel_bins, 1, *filters.shape))
        file.write(filters.tobytes() + integers(len(tokens)))
        file.writelines(integers(len(token)) + token for token in tokens)
        file.writelines(ggml_tensor(key, tensor) for key, tensor in model.state_dict().items())
        file.flush()
        subprocess.run([Path(programs, "whisper-quantize"), file.name, out, "q8_0"], check=True)


class PointwiseAsLinear(nn.Module):
    """ONNX Runtime quantises matrix multiplications well, and convolutions badly."""

    def __init__(self, convolution: nn.Conv1d) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(convolution.weight[:, :, 0]), convolution.bias

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x.transpose(1, 2), self.weight, self.bias).transpose(1, 2)


def to_onnx(name: str, out: Path) -> None:
    """The network takes one utterance at a time, which wastes nothing on padding."""
    model = transformers.AutoModelForCTC.from_pretrained(name, dtype=torch.float32).eval()
    for parent in list(model.modules()):
        for key, child in parent.named_children():
            if key.startswith("pointwise_conv"):
                setattr(parent, key, PointwiseAsLinear(child))
    is_waveform = model.config.model_type == "wav2vec2"
    example = (
        torch.randn(1, 16000)
        if is_waveform
        else torch.randn(1, 200, model.config.encoder_config.num_mel_bins)
    )
    with tempfile.TemporaryDirectory() as folder:
        floats = str(Path(folder, "model.onnx"))
        axes = {"input": {1: "time"}}
        with torch.no_grad():
            torch.onnx.export(
                model, (example,), floats, input_names=["input"], dynamic_axes=axes, dynamo=False
            )
        del model
        quantization.quantize_dynamic(floats, out, op_types_to_quantize=["MatMul"], per_channel=True)


def main() -> None:
    kind, name, out, *programs = sys.argv[1:]
    if kind == "ggml":
        to_ggml(name, Path(out), *programs)
    else:
        {"ctranslate2": to_ctranslate2, "onnx": to_onnx}[kind](name, Path(out))


if __name__ == "__main__":
    main()
