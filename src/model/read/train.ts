// Reads a `train` block, with its optimiser and scheduler. Arguments and their defaults are PyTorch's.
import { devices, type EarlyStop, losses, type Optimizer, precisions, type Scheduler, type Train } from "../ir.ts";
import type { Log } from "../log.ts";
import type { Block } from "../syntax/tree.ts";
import {
  belowOne,
  type Call,
  callOf,
  count,
  flag,
  notNegative,
  number,
  oneOf,
  optional,
  positive,
  type Reader,
  readArguments,
  readBlock,
  refuse,
  required,
  whole,
} from "./values.ts";

interface Chosen {
  readonly optimizer: Optimizer;
  /** A momentum that is written out is kept, where `onecycle` would move it. */
  readonly setsMomentum: boolean;
}

const betas: Reader<readonly [number, number]> = (value, what, log) => {
  if (value.kind !== "list" || value.items.length !== 2)
    return refuse(value, what, log, "two numbers, as [0.9, 0.999]");
  const [first, second] = value.items.map((item) => belowOne(item, `each of ${what}`, log));
  return first === undefined || second === undefined ? undefined : [first, second];
};

const adam = (kind: "adam" | "adamw", decay: number) => (call: Call, log: Log) => {
  const fields = {
    lr: optional(positive, 0.001),
    betas: optional(betas, null),
    eps: optional(positive, 1e-8),
    weight_decay: optional(notNegative, decay),
  };
  const { values } = readArguments(call, fields, log);
  if (!values) return undefined;
  const [beta1, beta2] = values.betas ?? [0.9, 0.999];
  const optimizer = { kind, lr: values.lr, beta1, beta2, eps: values.eps, weightDecay: values.weight_decay };
  return { optimizer, setsMomentum: values.betas !== null };
};

const optimizer = callOf<Chosen>("optimizer", {
  sgd(call, log) {
    const fields = {
      lr: optional(positive, 0.001),
      momentum: optional(belowOne, 0),
      weight_decay: optional(notNegative, 0),
      nesterov: optional(flag, false),
    };
    const { values, given, at } = readArguments(call, fields, log);
    if (!values) return undefined;
    const { lr, momentum, weight_decay: weightDecay, nesterov } = values;
    if (nesterov && momentum === 0) return log.report("E1708", at("nesterov"), "`nesterov` needs a `momentum` above 0");
    return { optimizer: { kind: "sgd", lr, momentum, weightDecay, nesterov }, setsMomentum: !!given("momentum") };
  },
  adam: adam("adam", 0),
  adamw: adam("adamw", 0.01),
  rmsprop(call, log) {
    const fields = {
      lr: optional(positive, 0.01),
      alpha: optional(belowOne, 0.99),
      eps: optional(positive, 1e-8),
      weight_decay: optional(notNegative, 0),
      momentum: optional(belowOne, 0),
    };
    const { values, given } = readArguments(call, fields, log);
    if (!values) return undefined;
    const { weight_decay: weightDecay, ...rest } = values;
    return { optimizer: { kind: "rmsprop", weightDecay, ...rest }, setsMomentum: !!given("momentum") };
  },
});

/** Some of a scheduler's defaults come from the rest of the block. */
const scheduler = callOf<(chosen: Chosen, epochs: number) => Scheduler | null>("scheduler", {
  none: (call, log) => readArguments<object>(call, {}, log).values && (() => null),
  step(call, log) {
    const { values } = readArguments(call, { step_size: required(count), gamma: optional(positive, 0.1) }, log);
    return values && (() => ({ kind: "step", stepSize: values.step_size, gamma: values.gamma }));
  },
  cosine(call, log) {
    const { values } = readArguments(call, { t_max: optional(count, null), eta_min: optional(notNegative, 0) }, log);
    return values && ((_, epochs) => ({ kind: "cosine", tMax: values.t_max ?? epochs, etaMin: values.eta_min }));
  },
  onecycle(call, log) {
    const fields = {
      max_lr: optional(positive, null),
      pct_start: optional(
        number("above 0 and below 1", (share) => share > 0 && share < 1),
        0.3,
      ),
      div_factor: optional(positive, 25),
      final_div_factor: optional(positive, 1e4),
      cycle_momentum: optional(flag, null),
    };
    const { values } = readArguments(call, fields, log);
    if (!values) return undefined;
    return ({ optimizer, setsMomentum }) => ({
      kind: "onecycle",
      maxLr: values.max_lr ?? optimizer.lr,
      pctStart: values.pct_start,
      divFactor: values.div_factor,
      finalDivFactor: values.final_div_factor,
      cycleMomentum: values.cycle_momentum ?? !setsMomentum,
    });
  },
});

const earlyStop = callOf<EarlyStop>("rule", {
  early_stop(call, log) {
    const { values } = readArguments(call, { patience: required(count), min_delta: optional(notNegative, 0) }, log);
    return values && { patience: values.patience, minDelta: values.min_delta };
  },
});

const precisionAliases = new Map<string, Train["precision"]>([
  ["f32", "fp32"],
  ["float32", "fp32"],
  ["f16", "fp16"],
  ["float16", "fp16"],
  ["bfloat16", "bf16"],
]);

export function readTrain(
  block: Block,
  known: { readonly models: readonly string[]; readonly datasets: readonly string[] },
  log: Log,
): Train | undefined {
  const fields = {
    model: required(oneOf("model", known.models)),
    data: required(oneOf("dataset", known.datasets)),
    loss: required(oneOf("loss", losses)),
    optimizer: required(optimizer),
    epochs: required(count),
    batch: required(count),
    device: optional(oneOf("device", devices), "auto"),
    seed: optional(whole(0, 2 ** 32 - 1), 0),
    deterministic: optional(flag, false),
    precision: optional(oneOf("precision", precisions, precisionAliases), "fp32"),
    scheduler: optional(scheduler, null),
    early_stop: optional(earlyStop, null),
  };
  const { values, at } = readBlock(block, fields, log);
  if (!values) return undefined;
  const { optimizer: chosen, scheduler: schedule, early_stop: stop, ...plain } = values;
  return {
    ...plain,
    span: block.span,
    optimizer: chosen.optimizer,
    scheduler: schedule?.(chosen, plain.epochs) ?? null,
    earlyStop: stop,
    nClasses: null,
    targetType: null,
    spans: {
      model: at("model"),
      data: at("data"),
      loss: at("loss"),
      optimizer: at("optimizer"),
      epochs: at("epochs"),
      batch: at("batch"),
      device: at("device"),
      earlyStop: at("early_stop"),
    },
  };
}
