"""The examples' models in PyTorch. Writes seeded weights, inputs and what PyTorch makes of them to a folder."""

import json
import math
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import nn


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        q, k, v = (part.unflatten(-1, (4, -1)).transpose(1, 2) for part in self.qkv(self.norm1(x)).chunk(3, -1))
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class Gpt(nn.Module):
    def __init__(self, vocabulary, positions, width, layers):
        super().__init__()
        self.tokens = nn.Parameter(0.3 * torch.randn(vocabulary, width))
        self.positions = nn.Parameter(0.1 * torch.randn(positions, width))
        self.blocks = nn.Sequential(*(Block(width) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)

    def forward(self, ids):
        return self.norm(self.blocks(self.tokens[ids] + self.positions[: ids.shape[1]])) @ self.tokens.T


def gpt(folder):
    """Fifty steps of training, on the bytes of this file."""
    alphabet, ids = torch.tensor(list(Path(__file__).read_bytes())).unique(return_inverse=True)
    model = Gpt(len(alphabet), 40, 32, 3)
    tensors = {f"p.{name}": value.clone() for name, value in model.state_dict().items()}
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.004, betas=(0.9, 0.99))
    losses = []
    for step in range(50):
        windows = tensors[f"batches.{step}"] = ids[torch.randint(len(ids) - 37, (6, 1)) + torch.arange(38)]
        loss = F.cross_entropy(model(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
    save_file({**tensors, "losses": torch.tensor(losses)}, folder / "gpt.safetensors")


def llama_logits(config, weights, ids):
    """The whole text at once, with no cache. Weights of any width are computed on as f32."""
    size, shared = config["head_dim"], config["num_attention_heads"] // config["num_key_value_heads"]
    frequencies = config["rope_theta"] ** -(torch.arange(0, size, 2) / size)
    if scaling := config.get("rope_scaling"):
        low, high = scaling["low_freq_factor"], scaling["high_freq_factor"]
        turns = scaling["original_max_position_embeddings"] / (2 * math.pi / frequencies)
        slowed = frequencies / scaling["factor"]
        between = torch.lerp(slowed, frequencies, (turns - low) / (high - low))
        frequencies = torch.where(turns < low, slowed, torch.where(turns > high, frequencies, between))
    angles = torch.outer(torch.arange(len(ids)).float(), frequencies).repeat(1, 2)

    def rotate(x):
        first, second = x.chunk(2, -1)
        return x * angles.cos() + torch.cat((-second, first), -1) * angles.sin()

    def weight(name):
        return weights[f"{name}.weight"].float()

    def norm(x, name):
        return F.rms_norm(x, x.shape[-1:], weight(name), config["rms_norm_eps"])

    x = weight("model.embed_tokens")[ids]
    for layer in (f"model.layers.{number}" for number in range(config["num_hidden_layers"])):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (F.linear(h, weight(f"{layer}.self_attn.{n}_proj")).unflatten(-1, (-1, size)).transpose(0, 1) for n in "qkv")
        k, v = rotate(k).repeat_interleave(shared, 0), v.repeat_interleave(shared, 0)
        mixed = F.scaled_dot_product_attention(rotate(q), k, v, is_causal=True)
        x = x + F.linear(mixed.transpose(0, 1).flatten(1), weight(f"{layer}.self_attn.o_proj"))
        h = norm(x, f"{layer}.post_attention_layernorm")
        gated = F.silu(F.linear(h, weight(f"{layer}.mlp.gate_proj"))) * F.linear(h, weight(f"{layer}.mlp.up_proj"))
        x = x + F.linear(gated, weight(f"{layer}.mlp.down_proj"))
    return F.linear(norm(x, "model.norm"), weight("model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"))


def llama(folder, dtype, **settings):
    vocabulary, width, hidden, heads, groups, size = 26, 52, 90, 6, 2, 12
    config = dict(
        model_type="llama", hidden_size=width, num_hidden_layers=3, num_attention_heads=heads,
        num_key_value_heads=groups, head_dim=size, rms_norm_eps=1e-2, rope_theta=500.0, **settings,
    )
    layer = {
        "input_layernorm": [width], "post_attention_layernorm": [width],
        "self_attn.q_proj": [heads * size, width], "self_attn.o_proj": [width, heads * size],
        "self_attn.k_proj": [groups * size, width], "self_attn.v_proj": [groups * size, width],
        "mlp.gate_proj": [hidden, width], "mlp.up_proj": [hidden, width], "mlp.down_proj": [width, hidden],
    }
    shapes = {f"model.layers.{number}.{name}": shape for number in range(3) for name, shape in layer.items()}
    shapes |= {"model.embed_tokens": [vocabulary, width], "model.norm": [width]}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = [vocabulary, width]
    weights = {
        f"{name}.weight": (0.2 * torch.randn(shape) + (len(shape) == 1)).to(dtype) for name, shape in shapes.items()
    }
    ids = torch.randint(vocabulary, (60,))
    greedy = ids[:5]
    for _ in range(20):
        greedy = torch.cat((greedy, llama_logits(config, weights, greedy)[-1:].argmax(-1)))
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    save_file({"ids": ids, "logits": llama_logits(config, weights, ids), "greedy": greedy}, folder / "expected.safetensors")


def lstm(folder):
    cell = nn.LSTM(3, 5, bias=True)
    sequence = torch.randn(7, 2, 3)
    tensors = {
        "p.input.weight": cell.weight_ih_l0, "p.input.bias": cell.bias_ih_l0 + cell.bias_hh_l0,
        "p.recurrent": cell.weight_hh_l0, "sequence": sequence, "hidden": cell(sequence)[0][-1],
    }
    save_file({name: value.detach().clone() for name, value in tensors.items()}, folder / "lstm.safetensors")


torch.manual_seed(0)
torch.set_num_threads(1)
out = Path(sys.argv[1])
gpt(out)
lstm(out)
llama(out / "f32", torch.float32, tie_word_embeddings=False)
scaling = dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=64)
llama(out / "bf16", torch.bfloat16, tie_word_embeddings=True, rope_scaling=scaling)
