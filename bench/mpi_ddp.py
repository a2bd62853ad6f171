"""mpi_ddp.py MEETING_FILE RANK STEPS ROUNDS: one of two processes that train the GPT under DistributedDataParallel."""
import json
import sys
import time

import torch
import torch.distributed as distributed
from inputs import flatten, gpt, tree_map
from with_torch import gpt_loss

meeting, rank, steps, rounds = sys.argv[1], *map(int, sys.argv[2:])
torch.set_num_threads(1)
distributed.init_process_group("gloo", init_method=f"file://{meeting}", rank=rank, world_size=2)
args = gpt(16, 64, 65, 128, 4)  # as in mpi.mjs
x, y = torch.from_numpy(args["x"]), torch.from_numpy(args["y"])


class Gpt(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.tree = tree_map(lambda array: torch.nn.Parameter(torch.from_numpy(array)), args["p"])
        self.weights = torch.nn.ParameterList(flatten(self.tree).values())

    def forward(self, x, y):
        return gpt_loss(self.tree, x, y)


model = torch.nn.parallel.DistributedDataParallel(Gpt(), gradient_as_bucket_view=True)
optimizer = torch.optim.Adam(model.parameters(), fused=True)


def seconds_per_step(count):
    distributed.barrier()
    began = time.perf_counter()
    for _ in range(count):
        optimizer.zero_grad()
        model(x, y).backward()
        optimizer.step()
    return (time.perf_counter() - began) / count


seconds_per_step(3)
print(json.dumps([seconds_per_step(steps) for _ in range(rounds)]))
distributed.destroy_process_group()
