"""Writes wav2vec2/: tiny random models with transformers' results. Needs bench/requirements.txt."""

import json
import math
import shutil
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

ROOT = Path(__file__).parent / "wav2vec2"
UTTERANCES = [(700, "AB A"), (1500, "CAB BA C"), (230, "B")]
COMMON: dict[str, object] = {
    "conv_dim": [6, 8, 8],
    "conv_kernel": [10, 3, 2],
    "conv_stride": [5, 2, 2],
    "num_hidden_layers": 2,
    "intermediate_size": 10,
    "layerdrop": 0,
} | {f"{kind}_dropout": 0 for kind in ("hidden", "attention", "activation", "final")}


def samples_of(number: int, count: int) -> list[float]:
    return [math.sin(0.05 * i + number) * ((i * 7919 + 31 * number) % 101) / 101 for i in range(count)]


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


def draw(config: dict[str, object], dtype: torch.dtype) -> Wav2Vec2ForCTC:
    """Norms and biases too, in values that `dtype` holds."""
    model = Wav2Vec2ForCTC(Wav2Vec2Config(**config)).eval()
    for name, value in model.named_parameters():
        centre = 1 if name.endswith("norm.weight") else 0
        value.data = (centre + torch.empty_like(value).uniform_(-0.5, 0.5)).to(dtype).float()
    return model


def results_of(
    model: Wav2Vec2ForCTC, vocabulary: dict[str, int]
) -> tuple[list[list[float]], dict[str, Tensor]]:
    """Each utterance alone: its logits, and the gradients of the summed CTC losses."""
    logits = []
    for number, (count, text) in enumerate(UTTERANCES):
        inputs = Wav2Vec2FeatureExtractor()(
            samples_of(number, count), sampling_rate=16000, return_tensors="pt"
        )
        labels = torch.tensor([[vocabulary[letter] for letter in text.replace(" ", "|")]])
        result = model(inputs.input_values, labels=labels)
        result.loss.backward()
        logits.append([float(f"{value:.6g}") for value in result.logits.flatten().tolist()])
    named = model.named_parameters()
    return logits, {name: torch.zeros_like(each) if each.grad is None else each.grad for name, each in named}


def start_folder(name: str, config: dict[str, object], vocabulary: object) -> Path:
    folder = ROOT / name
    folder.mkdir(parents=True)
    write_json(folder / "config.json", {"model_type": "wav2vec2"} | config)
    write_json(folder / "preprocessor_config.json", {"sampling_rate": 16000, "do_normalize": True})
    write_json(folder / "vocab.json", vocabulary)
    return folder


def with_old_names(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    new, old = "parametrizations.weight.original", "weight_"
    return {
        name.replace(f"{new}0", f"{old}g").replace(f"{new}1", f"{old}v"): each
        for name, each in tensors.items()
    }


def write_group() -> None:
    """As wav2vec2-base-960h: an even positional kernel, the blank first, and no masking vector."""
    vocabulary = {token: row for row, token in enumerate(["<pad>", "<s>", "<unk>", "|", "B", "A", "C"])}
    config = COMMON | {"hidden_size": 12, "num_attention_heads": 2, "vocab_size": 7, "mask_time_prob": 0}
    config |= {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    model = draw(config, torch.float32)
    logits, gradients = results_of(model, vocabulary)
    folder = start_folder("group", config, vocabulary)
    save_file(with_old_names(model.state_dict()), folder / "model.safetensors")
    save_file(gradients, folder / "gradients.safetensors")
    write_json(folder / "logits.json", logits)


def write_layer() -> None:
    """As MMS, with a second language; also in shards of float16, with the blank and spare rows last."""
    english = {token: row for row, token in enumerate(["A", "B", "C", "|", "[UNK]", "[PAD]"])}
    french = {token: row for row, token in enumerate(["[PAD]", "|", "C", "É", "B", "A"])}
    config = COMMON | {"hidden_size": 15, "num_attention_heads": 3, "vocab_size": 8, "pad_token_id": 5}
    config |= {"num_conv_pos_embeddings": 5, "num_conv_pos_embedding_groups": 3, "adapter_attn_dim": 4}
    config |= {
        "feat_extract_norm": "layer",
        "conv_bias": True,
        "do_stable_layer_norm": True,
        "layer_norm_eps": 1e-3,
    }
    model = draw(config, torch.float16)
    logits, gradients = results_of(model, english)
    folder = start_folder("layer", config, {"eng": english, "fra": french})
    write_json(folder / "tokenizer_config.json", {"pad_token": {"content": "[PAD]"}, "target_lang": "eng"})
    write_json(folder / "added_tokens.json", {"<s>": 6, "</s>": 7})
    weights = model.state_dict()
    shards = {name: f"model-{1 + ('encoder' in name)}.safetensors" for name in weights}
    write_json(folder / "model.safetensors.index.json", {"weight_map": shards})
    for shard in set(shards.values()):
        save_file(
            {name: each.half() for name, each in weights.items() if shards[name] == shard}, folder / shard
        )
    save_file(gradients, folder / "gradients.safetensors")
    write_json(folder / "logits.json", logits)

    other = draw(config | {"vocab_size": 6, "pad_token_id": 0}, torch.bfloat16)
    own = {
        name: each.bfloat16()
        for name, each in other.state_dict().items()
        if "adapter" in name or "lm_head" in name
    }
    save_file(own, folder / "adapter.fra.safetensors")
    other.load_state_dict(weights | own)
    write_json(folder / "logits.fra.json", results_of(other, french)[0])


def write_headless() -> None:
    """As a model that has only been pretrained."""
    config = COMMON | {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    config |= {"conv_dim": [16, 16], "conv_kernel": [32, 20], "conv_stride": [32, 20], "hidden_dropout": 0.05}
    config |= {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 4}
    folder = start_folder("headless", config, {})
    (folder / "vocab.json").unlink()
    save_file(Wav2Vec2ForCTC(Wav2Vec2Config(**config)).wav2vec2.state_dict(), folder / "model.safetensors")


if __name__ == "__main__":
    shutil.rmtree(ROOT, ignore_errors=True)
    torch.manual_seed(1)
    write_group()
    write_layer()
    write_headless()
