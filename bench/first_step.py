"""first_step.py inputs|eager|compile FILE BATCH LENGTH: writes the GPT's inputs, or steps on them. For first-step.mjs."""
import json
import resource
import sys
import time

import torch
from inputs import flatten, gpt, tree_map
from safetensors.numpy import save_file
from with_torch import gpt_loss

STEPS = 5  # as in first-step.mjs


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


mode, file, batch, length = sys.argv[1:]
idle = peak()
args = gpt(int(batch), int(length), 65, 128, 4)
if mode == "inputs":
    save_file(flatten(args), file)
    sys.exit()

p, x, y = tree_map(torch.from_numpy, [args["p"], args["x"], args["y"]])
del args
optimizer = torch.optim.Adam(flatten(tree_map(torch.Tensor.requires_grad_, p)).values(), fused=True)
began = time.perf_counter()
loss = torch.compile(gpt_loss) if mode == "compile" else gpt_loss
for step in range(STEPS):
    optimizer.zero_grad()
    loss(p, x, y).backward()
    optimizer.step()
    if step == 0:
        seconds = time.perf_counter() - began
print(json.dumps({"seconds": seconds, "megabytes": peak() - idle}))
