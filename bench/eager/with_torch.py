"""The jobs in PyTorch eager. Takes their shapes and the rate as JSON, and times them as jobs.mjs does."""

import json
import math
import statistics
import sys
import time

import torch
import torch.nn.functional as F

shapes, rate = json.loads(sys.argv[1])

plain = {
    "add": lambda a, b: a + b,
    "chain": lambda x, scale, shift: torch.tanh(x * scale + shift) * x,
    "row": lambda x: x.sum(1, keepdim=True),
    "matmul": lambda a, b: a @ b,
}


def step_of(w1, b1, w2, b2, x):
    parameters = [each.requires_grad_() for each in (w1, b1, w2, b2)]
    y = torch.arange(len(x)) % len(b2)

    def step():
        for each in parameters:
            each.grad = None
        loss = F.cross_entropy(torch.relu(x @ w1 + b1) @ w2 + b2, y)
        loss.backward()
        with torch.no_grad():
            for each in parameters:
                each.sub_(each.grad, alpha=rate)
        return loss

    return step


def median_ms(run):
    def batch(count):
        began = time.perf_counter()
        for _ in range(count):
            run()
        return 1000 * (time.perf_counter() - began)

    count, warm = 1, time.perf_counter() + 0.2
    while time.perf_counter() < warm:
        count *= 2 if batch(count) < 10 else 1
    samples, end = [], time.perf_counter() + 0.3
    while len(samples) < 3 or time.perf_counter() < end:
        samples.append(batch(count) / count)
    return statistics.median(samples)


def measure(job):
    inputs = [
        (0.2 * torch.sin(0.37 * torch.arange(math.prod(shape), dtype=torch.float64) * (seed + 1) + seed))
        .float()
        .reshape(shape)
        for seed, shape in enumerate(shapes[job])
    ]
    kind = job.split("-")[0]
    run = step_of(*inputs) if kind == "step" else lambda f=plain[kind]: f(*inputs)
    run()
    return {"check": run().double().abs().sum().item(), "ms": median_ms(run)}


print(json.dumps({job: measure(job) for job in sys.argv[2:]}))
