// What each word of a model file means, and what each default is.
import { compileToIr, parseText } from "../../src/model/index.ts";

const least = {
  "dataset D": ['source = csv("t.csv")', "target = y"],
  "model M": ["input 2", "dense 2"],
  train: ["model = M", "data = D", "loss = mse", "optimizer = sgd", "epochs = 5", "batch = 4"],
};

const each = (start: string, words: string): string[] => words.split(" ").map((word) => `${start} ${word}`);

const samples: Readonly<Record<string, readonly string[]>> = {
  "dataset D": [
    'source = csv("t.csv", delimiter=";", decimal=",", encoding="latin1", header=2, footer=1, skip=[3])',
    'source = csv("t.csv", fill=true, na=["-"], text=["a"], numbers=["b"])',
    "target = [y, z]",
    "features = [a]",
    "split = 0.5",
    "normalize = true",
    "shuffle = false",
    "num_workers = 2",
    "pin_memory = true",
    "prefetch = 2",
    ...each("missing =", "drop mean"),
  ],
  "model M": [
    "input auto",
    "dropout 0.5",
    "batchnorm",
    ...each("dense 2", "relu leaky_relu gelu tanh sigmoid softmax log_softmax"),
  ],
  train: [
    ...each("loss =", "mae l1 huber cross_entropy nll"),
    ...each("optimizer =", "adam adamw rmsprop sgd(lr=1,momentum=0.5,weight_decay=2,nesterov=true)"),
    ...each("optimizer =", "adam(lr=1,betas=[0.1,0.2],eps=2,weight_decay=3) rmsprop(1,0.5,2,3,0.25)"),
    ...each("scheduler =", "step(2) step(step_size=2,gamma=0.5) cosine cosine(t_max=2,eta_min=0.0001) onecycle"),
    "scheduler = onecycle(max_lr=1, pct_start=0.5, div_factor=2, final_div_factor=3, cycle_momentum=false)",
    "early_stop(3)",
    "early_stop(patience=3, min_delta=1)",
    "seed = 1",
    "deterministic = true",
    ...each("device =", "cpu cuda webgpu"),
    ...each("precision =", "fp16 bf16"),
  ],
  evaluate: ["metrics = [mae, mse, rmse, r2]"],
  export: each("format =", "safetensors onnx js torch torchscript"),
};

function valuesOf(value: unknown, path: string): string[] {
  if (typeof value !== "object" || value === null) return [`${path} is ${JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([name, part]) =>
    /^spans?$/.test(name) ? [] : valuesOf(part, `${path}.${name}`),
  );
}

function meaningOf(blocks: Readonly<Record<string, readonly string[]>>): string[] {
  const text = Object.entries(blocks).map(([header, lines]) => [`${header}:`, ...lines].join("\n    "));
  const { datasets, graphs, train, evaluate, exports } = compileToIr(parseText(text.join("\n")));
  return Object.entries({ datasets, graphs, train, evaluate, exports }).flatMap(([name, part]) => valuesOf(part, name));
}

/** The least file in full, and then what each sample changes. A sample takes the place of a line that starts as it does. */
export function listModels(): string[] {
  const blocks: Readonly<Record<string, readonly string[] | undefined>> = least;
  const usual = meaningOf(least);
  const changes = Object.entries(samples).flatMap(([header, lines]) =>
    lines.flatMap((line) => {
      const old = blocks[header] ?? [];
      const place = old.findIndex((other) => other.split(" ")[0] === line.split(" ")[0]);
      const meaning = meaningOf({ ...least, [header]: place < 0 ? [...old, line] : old.with(place, line) });
      return meaning.filter((value) => !usual.includes(value)).map((value) => `with ${line}: ${value}`);
    }),
  );
  return [...usual, ...changes];
}
