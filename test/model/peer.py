"""Runs generated scripts and ONNX files in PyTorch and ONNX Runtime, for pytorch.test.ts.

Takes a folder with tasks.json, and writes answers.json there.
"""
import contextlib
import importlib.util
import io
import json
import os
import sys
import traceback
import warnings
from pathlib import Path

import onnx
import onnxruntime
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional
from torch.optim import SGD, Adam, AdamW, RMSprop
from torch.optim.lr_scheduler import CosineAnnealingLR, OneCycleLR, StepLR
from torch.utils.data import TensorDataset

torch.set_num_threads(1)
warnings.simplefilter("ignore", DeprecationWarning)


def imported():
    specification = importlib.util.spec_from_file_location("script", Path("script.py").resolve())
    script = importlib.util.module_from_spec(specification)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        specification.loader.exec_module(script)
    assert printed.getvalue() == "", "importing the script ran it"
    return script


def network(script, weights):
    [kind] = [one for one in vars(script).values() if isinstance(one, type) and issubclass(one, nn.Module)]
    model = kind()
    model.load_state_dict(load_file(weights), strict=True)
    return model


def run_main(script, *arguments):
    sys.argv = ["script.py", *arguments]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        script.main()
    return json.loads(printed.getvalue().splitlines()[-1])


def farthest(found, expected):
    assert found.keys() == expected.keys()
    return max((found[name].double() - expected[name].double()).abs().max().item() for name in expected)


def steps(optimizer, loss, scheduler=None):
    """Five epochs of four batches, by a loop that owes nothing to the script's, and by the script's."""
    script, batches, quoin = imported(), load_file("batches.safetensors"), load_file("after.safetensors")
    model = network(script, "before.safetensors")
    optimizer = eval(optimizer, globals(), {"p": model.parameters()})
    scheduler = scheduler and eval(scheduler, globals(), {"o": optimizer})
    for _ in range(5):
        for x, y in zip(batches["x"].split(8), batches["y"].split(8)):
            optimizer.zero_grad()
            getattr(functional, loss)(model(x), y).backward()
            optimizer.step()
            if isinstance(scheduler, OneCycleLR):
                scheduler.step()
        if scheduler and not isinstance(scheduler, OneCycleLR):
            scheduler.step()
    scripted, rows = network(script, "before.safetensors"), TensorDataset(batches["x"], batches["y"])
    with contextlib.redirect_stdout(io.StringIO()):
        script.train(scripted, rows, rows, torch.device("cpu"))
    return {
        "moved": (load_file("before.safetensors")["dense1.weight"] - model.dense1.weight).abs().max().item(),
        "quoin": farthest(quoin, model.state_dict()),
        "script": farthest(scripted.state_dict(), model.state_dict()),
    }


def exports():
    script, sample = imported(), load_file("sample.safetensors")
    onnx.checker.check_model("run/model.onnx", full_check=True)
    session = onnxruntime.InferenceSession("run/model.onnx", providers=["CPUExecutionProvider"])

    def distance(model, rows=None):
        return (torch.as_tensor(model(sample["x"][:rows])) - sample["output"][:rows]).abs().max().item()

    def with_onnx(x):
        return session.run(["output"], {"input": x.numpy()})[0]

    answer = {
        "safetensors": distance(network(script, "run/model.safetensors").eval()),
        "onnx": max(distance(with_onnx), distance(with_onnx, 1)),
        "scored": run_main(script, "--weights", "run/model.safetensors"),
        "torchscript": distance(torch.jit.load("out/scripted.pt")),
        "torch": farthest(torch.load("model.pt"), load_file("run/model.safetensors")),
    }
    return {**answer, "trained": run_main(script)}


def tables(paths):
    """Whether each file gives the tensors that the first does, or else the error."""
    script = imported()

    def compared(path):
        try:
            pairs = zip(script.load_data(path)[0].tensors, script.load_data(paths[0])[0].tensors)
            return all(torch.equal(a, b) for a, b in pairs)
        except ValueError as error:
            return str(error)

    return {path: compared(path) for path in paths}


def cells():
    """The test rows' inputs, r2 of a constant target, and what becomes of weights beside another table."""
    script = imported()
    answer = {"inputs": script.load_data("table.csv")[1].tensors[0].tolist()}
    answer["r2"] = script.r2_score(script.np.ones((3, 1)), script.np.full((3, 1), 0.1))
    run_main(script, "--save", "own.safetensors")
    for weights in ("own.safetensors", "run/model.safetensors"):
        run_main(script, "--weights", weights)
        try:
            run_main(script, "--weights", weights, "--data", "other.csv")
        except ValueError as error:
            answer[weights] = str(error)
    return answer


def texts():
    script = imported()
    return {"texts": [script.TABLE, *script.TARGETS], "metrics": run_main(script)}


root = Path(sys.argv[1])
answers = {}
for name, (task, arguments) in json.loads((root / "tasks.json").read_text("utf-8")).items():
    os.chdir(root / name)
    try:
        answers[name] = globals()[task](**arguments)
    except Exception:
        answers[name] = {"fault": traceback.format_exc()}
(root / "answers.json").write_text(json.dumps(answers))
