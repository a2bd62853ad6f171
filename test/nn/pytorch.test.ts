// PyTorch loads a network's state dict by the same names, and trains it to the same weights.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { key, load, normal, randint, save, type Tensor } from "../../src/index.ts";
import * as nn from "../../src/nn/index.ts";
import { agree } from "../support/compare.ts";
import { folderWith } from "../support/folder.ts";
import { needing, pythonWith } from "../support/outside.ts";

process.env.QUOIN_BACKEND ??= "wasm";

const python = pythonWith("torch", "safetensors");
const dtype = "f64";

const images = () => normal(key(1), [5, 2, 8, 6], { dtype });
const tokens = () => randint(key(2), [5, 4], 7);

interface Trial {
  model(): nn.Sequential;
  optimizer(model: nn.Module): nn.Optimizer;
  input(): Tensor;
  /** The layers and the optimiser. */
  readonly torch: readonly [string, string];
}

const trials: readonly Trial[] = [
  {
    model: () =>
      new nn.Sequential(
        new nn.Conv2d(2, 4, [3, 1], { padding: 1, groups: 2, bias: false, dtype }),
        new nn.BatchNorm2d(4, { dtype }),
        new nn.ReLU(),
        new nn.MaxPool2d(2),
        new nn.Sequential(new nn.ConvTranspose2d(4, 3, 2, 2, { dtype }), new nn.SiLU(), new nn.AvgPool2d(3, 2)),
        new nn.Flatten(),
        new nn.Linear(27, 3, { dtype }),
      ),
    optimizer: (model) => new nn.Adam(model.parameters(), { lr: 0.01, weightDecay: 0.1 }),
    input: images,
    torch: [
      `Conv2d(2, 4, (3, 1), padding=1, groups=2, bias=False), BatchNorm2d(4), ReLU(), MaxPool2d(2),
       Sequential(ConvTranspose2d(4, 3, 2, 2), SiLU(), AvgPool2d(3, 2)), Flatten(), Linear(27, 3)`,
      "Adam(parameters, lr=0.01, weight_decay=0.1)",
    ],
  },
  {
    model: () =>
      new nn.Sequential(
        new nn.Embedding(7, 6, { dtype }),
        new nn.LayerNorm(6, { dtype }),
        new nn.GELU(),
        new nn.Conv1d(4, 2, 2, { dilation: 2, dtype }),
        new nn.RMSNorm(4, { dtype }),
        new nn.GELU("tanh"),
        new nn.Flatten(),
        new nn.LogSoftmax(),
      ),
    optimizer: (model) => new nn.AdamW(model.parameters(), { lr: 0.02, betas: [0.8, 0.9] }),
    input: tokens,
    torch: [
      "Embedding(7, 6), LayerNorm(6), GELU(), Conv1d(4, 2, 2, dilation=2), RMSNorm(4, 1e-6), GELU('tanh'), Flatten(), LogSoftmax(-1)",
      "AdamW(parameters, lr=0.02, betas=(0.8, 0.9))",
    ],
  },
  {
    model: () =>
      new nn.Sequential(
        new nn.Flatten(),
        new nn.Linear(96, 4, { dtype }),
        new nn.LeakyReLU(0.2),
        new nn.BatchNorm1d(4, { momentum: 0.3, dtype }),
        ...[new nn.Tanh(), new nn.Softplus(), new nn.Identity(), new nn.Sigmoid(), new nn.Softmax(0)],
      ),
    optimizer: (model) => new nn.SGD(model.parameters(), { lr: 0.5, momentum: 0.9, weightDecay: 0.01 }),
    input: images,
    torch: [
      "Flatten(), Linear(96, 4), LeakyReLU(0.2), BatchNorm1d(4, momentum=0.3), Tanh(), Softplus(), Identity(), Sigmoid(), Softmax(0)",
      "SGD(parameters, lr=0.5, momentum=0.9, weight_decay=0.01)",
    ],
  },
];

const [labels, steps] = [[0, 2, 1, 1, 0], 3];

const script = `import torch
from torch.nn import *
from torch.optim import Adam, AdamW, SGD
from safetensors.torch import load_file, save_file

def train(place, model, make):
    model.double().load_state_dict(load_file(f"start{place}.safetensors"))
    x, optimizer = load_file(f"input{place}.safetensors")["x"], make(model.parameters())
    for _ in range(${steps}):
        optimizer.zero_grad()
        functional.cross_entropy(model(x), torch.tensor([${labels}])).backward()
        optimizer.step()
    save_file(model.state_dict(), f"end{place}.safetensors")
    save_file({"y": model.eval()(x).detach()}, f"output{place}.safetensors")

${trials.map(({ torch }, place) => `train(${place}, Sequential(${torch[0]}), lambda parameters: ${torch[1]})`).join("\n")}`;

test.skipIf(!python)(needing(python, "PyTorch", "every layer and optimiser trains as in PyTorch"), async () => {
  const folder = folderWith();
  const file = (name: string, place: number) => join(folder, `${name}${place}.safetensors`);
  const models = trials.map((trial) => trial.model());
  for (const [place, { input }] of trials.entries()) {
    await save(file("start", place), models[place].stateDict());
    await save(file("input", place), { x: input() });
  }
  execFileSync(python ?? "", ["-c", script], { cwd: folder });
  for (const [place, trial] of trials.entries()) {
    const [model, theirs, x] = [models[place], trial.model(), trial.input()];
    const optimizer = trial.optimizer(model);
    for (let step = 0; step < steps; step++) {
      optimizer.zeroGrad();
      model.forward(x).crossEntropy(labels).backward();
      optimizer.step();
    }
    expect(theirs.loadStateDict(await load(file("end", place)))).toEqual({ missing: [], unexpected: [] });
    const wanted = theirs.stateDict();
    for (const [name, value] of Object.entries(model.stateDict()))
      agree(value, wanted[name], `${place}: ${name}`, 1e-9);
    agree(model.eval().forward(x), (await load(file("output", place))).y, `${place}: evaluation`, 1e-9);
  }
});
