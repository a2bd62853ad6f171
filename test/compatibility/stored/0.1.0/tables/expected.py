"""Prints expected.json: what PyTorch makes of the two run folders. Run it from this folder."""
import csv, json, torch
from safetensors.torch import load_file
from torch.nn.functional import batch_norm, linear, mse_loss

def column(rows, name):
    return torch.tensor([float(row[name] or "nan") for row in rows], dtype=torch.float64)

def colours(rows):
    return torch.tensor([[row["colour"] == word for word in ("green", "red")] for row in rows], dtype=torch.float64)

def dense(x, weights, name):
    return linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

def probabilities():
    rows, weights = list(csv.DictReader(open("new.csv"))), load_file("finished/model.safetensors")
    length, _, grams = json.load(open("finished/run_manifest.json"))["encoding"]["features"]
    encode = lambda f: (column(rows, f["name"]).nan_to_num(f["mean"]) - f["shift"])[:, None] / f["scale"]
    hidden = dense(torch.cat([encode(length), colours(rows), encode(grams)], 1).float(), weights, "dense1").relu()
    norm = [weights[f"batchnorm1.{part}"] for part in ("running_mean", "running_var", "weight", "bias")]
    return dense(batch_norm(hidden, *norm), weights, "dense2").softmax(1).tolist()

def resumed(epochs):
    rows, state = list(csv.DictReader(open("fruit.csv")))[:18], load_file("unfinished/checkpoint.safetensors")
    def normalised(name):
        values = column(rows, name)
        known = values[~values.isnan()]
        return ((values - known.mean()) / known.std(correction=0)).nan_to_num(0)[:, None]
    x, y = torch.cat([normalised("grams"), colours(rows)], 1).float(), normalised("length").float()
    weights = {name[4:]: value.requires_grad_() for name, value in state.items() if name.startswith("net.")}
    adam = torch.optim.Adam(weights.values())
    for name, value in weights.items():
        moments = {"exp_avg": state[f"optimizer.m.{name}"], "exp_avg_sq": state[f"optimizer.v.{name}"]}
        adam.state[value] = {"step": state["optimizer.step"].float(), **moments}
    for epoch in range(1, epochs):
        adam.param_groups[0]["lr"] = 0.01 * 0.5 ** (epoch // 2)
        for inputs, targets in zip(x.split(9), y.split(9)):
            adam.zero_grad()
            mse_loss(dense(dense(inputs, weights, "dense1").tanh(), weights, "dense2"), targets).backward()
            adam.step()
    return {name: value.flatten().tolist() for name, value in weights.items()}

print(json.dumps({"probabilities": probabilities(), "epochs": 6, "resumed": resumed(6)}))
