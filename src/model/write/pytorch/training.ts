// The part of the PyTorch script that trains and scores.
import type { Loss, Metric, Optimizer, Scheduler, Task } from "../../ir.ts";
import type { Job } from "../../job.ts";
import { float, indented, pythonLiteral as literal, when } from "../text.ts";

const criteria: Readonly<Record<Loss, string>> = {
  mse: "MSELoss",
  mae: "L1Loss",
  l1: "L1Loss",
  huber: "HuberLoss",
  bce: "BCELoss",
  cross_entropy: "CrossEntropyLoss",
  nll: "NLLLoss",
};

function optimizerCall(optimizer: Optimizer): string {
  const call = (name: string, ...settings: readonly string[]) => {
    const all = [`lr=${float(optimizer.lr)}`, ...settings, `weight_decay=${float(optimizer.weightDecay)}`];
    return `torch.optim.${name}(model.parameters(), ${all.join(", ")})`;
  };
  switch (optimizer.kind) {
    case "sgd":
      return call("SGD", `momentum=${float(optimizer.momentum)}`, `nesterov=${literal(optimizer.nesterov)}`);
    case "adam":
    case "adamw": {
      const betas = `betas=(${float(optimizer.beta1)}, ${float(optimizer.beta2)})`;
      return call(optimizer.kind === "adam" ? "Adam" : "AdamW", betas, `eps=${optimizer.eps}`);
    }
    case "rmsprop":
      return call(
        "RMSprop",
        `alpha=${optimizer.alpha}`,
        `eps=${optimizer.eps}`,
        `momentum=${float(optimizer.momentum)}`,
      );
  }
}

function schedulerCall(scheduler: Scheduler): string {
  switch (scheduler.kind) {
    case "step":
      return `StepLR(optimizer, step_size=${scheduler.stepSize}, gamma=${float(scheduler.gamma)})`;
    case "cosine":
      return `CosineAnnealingLR(optimizer, T_max=${scheduler.tMax}, eta_min=${float(scheduler.etaMin)})`;
    case "onecycle":
      return `OneCycleLR(
        optimizer,
        max_lr=${float(scheduler.maxLr)},
        total_steps=EPOCHS * len(loader),
        pct_start=${scheduler.pctStart},
        div_factor=${float(scheduler.divFactor)},
        final_div_factor=${float(scheduler.finalDivFactor)},
        cycle_momentum=${literal(scheduler.cycleMomentum)},
    )`;
  }
}

function loaderSource({ dataset, leastBatch }: Job): string {
  const { numWorkers, pinMemory, prefetch } = dataset.loader;
  const settings = [
    "dataset,",
    "batch_size=BATCH,",
    "shuffle=SHUFFLE,",
    `num_workers=${numWorkers},`,
    `pin_memory=${literal(pinMemory)},`,
    ...when(prefetch, `${numWorkers > 0 ? "" : "# With workers: "}prefetch_factor=${prefetch},`),
    ...when(numWorkers > 0, "persistent_workers=True,"),
    ...when(leastBatch > 1, "drop_last=len(dataset) % BATCH == 1,  # batch normalisation needs two rows"),
  ];
  return `def make_loader(dataset):\n    return DataLoader(\n${indented(settings, 2)}\n    )`;
}

function trainSource({ train }: Job): string {
  const { scheduler, earlyStop, precision } = train;
  const isScaled = precision === "fp16";
  const forward =
    precision === "fp32"
      ? ["loss = criterion(model(x), y)"]
      : [
          `with torch.autocast(device.type, dtype=torch.${isScaled ? "float16" : "bfloat16"}):`,
          "    output = model(x)",
          "loss = criterion(output.float(), y)",
        ];
  const batch = [
    "x, y = x.to(device), y.to(device)",
    "optimizer.zero_grad()",
    ...forward,
    ...(isScaled
      ? ["scaler.scale(loss).backward()", "scaler.step(optimizer)", "scaler.update()"]
      : ["loss.backward()", "optimizer.step()"]),
    ...when(scheduler?.kind === "onecycle", "scheduler.step()"),
    "total += loss.item() * len(x)",
    "seen += len(x)",
  ];
  const epoch = [
    "model.train()",
    "total, seen = 0.0, 0",
    "for x, y in loader:",
    ...batch.map((line) => `    ${line}`),
    ...when(scheduler && scheduler.kind !== "onecycle", "scheduler.step()"),
    "if not np.isfinite(total):",
    '    raise ValueError(f"training diverged in epoch {epoch}; lower the learning rate, or set NORMALIZE")',
    "test_loss = criterion(predict(model, test_set, device), test_set.tensors[1]).item()",
    'print(f"epoch {epoch}/{EPOCHS}  loss {total / seen:.4f}  test loss {test_loss:.4f}")',
    ...when(
      earlyStop,
      "if test_loss < best_loss - MIN_DELTA:",
      "    best_loss, best_epoch = test_loss, epoch",
      "    best_weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}",
      "elif epoch - best_epoch >= PATIENCE:",
      '    print(f"stopped early; keeping the weights of epoch {best_epoch}")',
      "    break",
    ),
  ];
  const before = [
    "loader = make_loader(train_set)",
    `optimizer = ${optimizerCall(train.optimizer)}`,
    ...(scheduler ? [`scheduler = torch.optim.lr_scheduler.${schedulerCall(scheduler)}`] : []),
    ...when(isScaled, "scaler = torch.amp.GradScaler(device.type)"),
    ...when(earlyStop, 'best_loss, best_epoch, best_weights = float("inf"), 0, model.state_dict()'),
    "for epoch in range(1, EPOCHS + 1):",
  ];
  const parts = [indented(before), indented(epoch, 2), ...when(earlyStop, "    model.load_state_dict(best_weights)")];
  return `def train(model, train_set, test_set, device):\n${parts.join("\n")}`;
}

const predictSource = `@torch.no_grad()
def predict(model, dataset, device):
    model.eval()
    return torch.cat([model(x.to(device)).cpu() for x in dataset.tensors[0].split(4096)])`;

const f1Source = `def f1_score(chosen, labels, class_count):
    """With two classes, that of the second. With more, the mean over those that occur or are predicted."""
    classes = [1] if class_count == 2 else np.union1d(chosen, labels)
    hits = [2 * np.sum((chosen == c) & (labels == c)) / max(np.sum(chosen == c) + np.sum(labels == c), 1) for c in classes]
    return np.mean(hits)`;

const r2Source = `def r2_score(predicted, actual):
    errors = np.mean((predicted - actual) ** 2, axis=0)
    spreads = (actual - actual[0]).var(axis=0)  # exactly 0 for a constant target
    return np.mean([1 - error / spread if spread else error == 0 for error, spread in zip(errors, spreads)])`;

const formulas: Readonly<Record<Metric, string>> = {
  accuracy: "np.mean(chosen == labels)",
  f1: "f1_score(chosen, labels, class_count)",
  mae: "np.mean(np.abs(predicted - actual))",
  mse: "np.mean((predicted - actual) ** 2)",
  rmse: "np.sqrt(np.mean((predicted - actual) ** 2))",
  r2: "r2_score(predicted, actual)",
};

/** Each defines the variables that its metrics' formulas use. */
const answers: Readonly<Record<Task, readonly string[]>> = {
  multiclass: [
    'class_count = len(encoding["target"]["classes"])',
    "chosen, labels = output[:, :class_count].argmax(dim=1).numpy(), y.numpy()",
  ],
  binary: [
    "predicted, actual = output.double().numpy(), y.double().numpy()",
    "chosen, labels, class_count = predicted > 0.5, actual > 0.5, 2",
  ],
  regression: [
    'shift, scale = (np.array([column[part] for column in encoding["target"]]) for part in ("shift", "scale"))',
    "predicted, actual = output.numpy() * scale + shift, y.numpy() * scale + shift",
  ],
};

function evaluateSource({ task, metrics }: Job): string {
  const scores = metrics.map((metric) => `"${metric}": float(${formulas[metric]}),`);
  return `def evaluate(model, dataset, encoding, device):
    """The loss is that of training; the other metrics are in the target's own units."""
    output, y = predict(model, dataset, device), dataset.tensors[1]
${indented(answers[task])}
    return {
        "loss": criterion(output, y).item(),
${indented(scores, 2)}
    }`;
}

export const trainingSource = (job: Job): string =>
  [
    `criterion = nn.${criteria[job.train.loss]}()`,
    loaderSource(job),
    trainSource(job),
    predictSource,
    ...when(job.metrics.includes("f1"), f1Source),
    ...when(job.metrics.includes("r2"), r2Source),
    evaluateSource(job),
  ].join("\n\n\n");
