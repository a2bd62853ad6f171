// A model file as a whole Quoin program: the network that training compiles, and the data and the loop around it.
import type { Metric, Task } from "../ir.ts";
import { endsLinearly, type Job } from "../job.ts";
import { networkSource } from "./network.ts";
import { float, inComment, indented, quoinLiteral as literal, paragraphs, quote, when } from "./text.ts";

function loadCall({ dataset }: Job, path: string, choice: string): string {
  const settings = Object.entries(dataset.source.settings).map(([name, value]) => `${name}=${literal(value)}`);
  return `load(${[quote(path), choice, ...settings].join(", ")})`;
}

const meansSource = `/// Of the cells that are not missing.
fn column_means<N, C>(x: f32[N, C]) -> f32[1, C] =
    sum(select(is_nan(x), 0.0, x), axis=0) / sum(select(is_nan(x), 0.0, 1.0), axis=0)`;

const scalingSource = `/// What to subtract from each column and divide it by. Columns of 0s and 1s stay as they are.
fn scaling<N, C>(x: f32[N, C]) -> (f32[1, C], f32[1, C]) {
    let centre = column_means(x);
    let spread = sqrt(column_means((x - centre) ** 2.0));
    let is_flag = all(is_nan(x) || x == 0.0 || x == 1.0, axis=0);
    let is_constant = all(is_nan(x) || x == max(select(is_nan(x), -inf, x), axis=0), axis=0);
    (select(is_flag, 0.0, centre), select(is_flag || is_constant, 1.0, spread))
}`;

const f1Source = `/// With two classes, that of the second. With more, the mean over those that occur or are predicted.
fn f1<N, C>(chosen: f32[N, C], actual: f32[N, C], classes: Int) -> f32 {
    let counts = sum_axis(chosen + actual, 0);
    let scores = 2.0 * sum_axis(chosen * actual, 0) / maximum(counts, 1.0);
    if classes == 2 && C >= 2 { scores[1] } else { sum(scores) / sum((counts > 0.0) as f32) }
}`;

const r2Source = `fn r2<N, C>(predicted: f32[N, C], actual: f32[N, C]) -> f32 =
    mean(1.0 - mean((predicted - actual) ** 2.0, axis=0) / variance(actual, axis=0))`;

const formulas: Readonly<Record<Metric, string>> = {
  accuracy: "mean((chosen == labels) as f32)",
  f1: "f1(one_hot(chosen), one_hot(labels), Classes)",
  mae: "mae(predicted, actual)",
  mse: "mse(predicted, actual)",
  rmse: "sqrt(mse(predicted, actual))",
  r2: "r2(predicted, actual)",
};

/** The columns of a label are its one number, or a 1 for its word. Either way `codes` has one number for each class. */
const classLines = (most: string) => [
  "let codes = answers[rows] @ (arange(Width) as f32 + 1.0);",
  "let (names, classes) = unique(codes);",
  "let Classes = names.shape[0];",
  `let too_many = format("the target has {} classes, and the model tells {} apart", Classes, ${most});`,
];

interface TaskSource {
  /** Define `y` from `answers`. */
  readonly encoding: readonly string[];
  /** Define what the metrics' formulas use, from `output`. */
  readonly decoding: readonly string[];
}

const tasks: Readonly<Record<Task, (job: Job) => TaskSource>> = {
  multiclass: () => ({
    encoding: [...classLines("Outputs"), "assert(Classes <= Outputs, too_many);", "let y = classes as index<Outputs>;"],
    decoding: ["let (chosen, labels) = (argmax(output, axis=1, keepdims=false), y[test]);"],
  }),
  binary: () => ({
    encoding: [
      ...classLines("2"),
      "let are_probabilities = Width == 1 && all(codes >= 0.0 && codes <= 1.0);",
      "assert(are_probabilities || Classes == 2, too_many);",
      "let y = select(are_probabilities, codes, classes as f32).unsqueeze(1);",
    ],
    decoding: [
      "let (predicted, actual, Classes) = (output, y[test], 2);",
      "let chosen = (predicted[.., 0] > 0.5) as i32 as index<2>;",
      "let labels = (actual[.., 0] > 0.5) as i32 as index<2>;",
    ],
  }),
  regression: (job) =>
    job.dataset.normalize && endsLinearly(job)
      ? {
          encoding: ["let (low, unit) = scaling(answers[rows][train]);", "let y = (answers[rows] - low) / unit;"],
          decoding: ["let (predicted, actual) = (output * unit + low, answers[rows][test]);"],
        }
      : { encoding: ["let y = answers[rows];"], decoding: ["let (predicted, actual) = (output, y[test]);"] },
};

function fitSource({ dataset, train: { earlyStop }, leastBatch, inputs }: Job): string {
  const [generics, net] = inputs === null ? [", Features", "Net<Features>"] : ["", "Net"];
  const order = dataset.shuffle ? "train[permutation(fold_in(order_seed, epoch), Train)]" : "train";
  const setUp = [
    "let (weights_seed, later_seed) = split_key(seed);",
    `let (dropout_seed, ${dataset.shuffle ? "order_seed" : "_"}) = split_key(later_seed);`,
    `let mut net: ${net} = init(weights_seed);`,
    "let mut optimizer = init_optimizer(net);",
    "let mut done: Int = 0;",
    ...when(earlyStop, "let mut best = (net, inf, 0);"),
    `let steps_per_epoch = (Train + Batch - ${leastBatch}) / Batch;`,
  ];
  const ending = earlyStop
    ? [
        `if test_loss < best.1 - ${float(earlyStop.minDelta)} { best = (net, test_loss, epoch); }`,
        `if epoch - best.2 >= ${earlyStop.patience} { break; }`,
      ]
    : [];
  return `fn fit<N, Train, Test${generics}>(
    x: f32[N, Features], y: Targets<N>, train: index<N>[Train], test: index<N>[Test], seed: Key,
) -> ${net} {
${indented(setUp)}
    for epoch in 0..Epochs {
        for rows in batches(${order}, Batch) {
${indented([...when(leastBatch > 1, `if rows.shape[0] < ${leastBatch} { continue; }`), "let noise = fold_in(dropout_seed, done);"], 3)}
            let (next, state, _) = step(net, optimizer, x[rows], y[rows], epoch, done, steps_per_epoch, noise);
            (net, optimizer) = (next, state);
            done += 1;
        }
        let test_loss = loss(forward(net, x[test]), y[test]);
        assert(abs(test_loss) < inf, "training diverged; lower the learning rate, or normalise the features");
${indented(['progress(epoch + 1, Epochs, note=format("test loss {:.4}", test_loss));', ...ending], 2)}
    }
    ${earlyStop ? "best.0" : "net"}
}`;
}

function mainSource(job: Job, path: string): string {
  const { dataset, train, task, inputs, metrics, leastBatch } = job;
  const { encoding, decoding } = tasks[task](job);
  const [targets, features] = [literal(dataset.targets), dataset.features && literal(dataset.features)];
  const chosen = `${features ? `columns=${features}` : `without=${targets}`}, one_hot=true`;
  const [width, choice] = task === "regression" ? ["Outputs", ""] : ["?Width", ", one_hot=true"];
  const hasGaps = (table: string) => `any(is_nan(${table}), axis=1, keepdims=false)`;
  const body = [
    `let table: f32[?All, ${inputs === null ? "?" : ""}Features] = ${loadCall(job, path, chosen)};`,
    `let answers: f32[All, ${width}] = ${loadCall(job, path, `columns=${targets}${choice}`)};`,
    `let has_gaps = ${hasGaps("answers")}${dataset.missing === "mean" ? "" : ` || ${hasGaps("table")}`};`,
    ...when(
      dataset.missing === "error",
      "for row in filter(arange(All), has_gaps) {",
      '    assert(false, format("row {} under the header has a missing value", row + 1));',
      "}",
    ),
    "let rows: index<All>[?N] = filter(arange(All), !has_gaps);",
    "",
    `let order = ${dataset.shuffle ? "permutation(key(seed), N)" : "arange(N)"};`,
    `let count = ((N as f64) * ${float(dataset.split)} + 1e-9) as Int;`,
    `require(count >= ${leastBatch} && count <= N);`,
    "let train = order[..count];",
    ...(dataset.split < 1 ? ["let test = order[count..];"] : ["let test = train;"]),
    "",
    "let x = table[rows];",
    ...when(dataset.missing === "mean", "let x = select(is_nan(x), column_means(x[train]), x);"),
    ...when(dataset.normalize, "let (shift, scale) = scaling(table[rows][train]);", "let x = (x - shift) / scale;"),
    ...encoding,
    "",
    "let net = fit(x, y, train, test, fold_in(key(seed), 1));",
    'if save_to != "" { save(save_to, net); }',
    "",
    "let output = forward(net, x[test]);",
    ...decoding,
    'print(format("{} training rows, {} test rows", count, N - count));',
    'print(format("loss: {:.4}", loss(output, y[test])));',
    ...metrics.map((metric) => `print(format("${metric}: {:.4}", ${formulas[metric]}));`),
  ];
  return `fn main(seed: Int = ${train.seed}, save_to: str = "") {\n${indented(body)}\n}`;
}

/** `path` is the table's: absolute, or as seen from the program's folder. */
export function quoinProgram(job: Job, path: string): string {
  const { dataset, metrics, graph, module } = job;
  return paragraphs(
    `# The model ${inComment(graph.name)} of ${inComment(module.file.path.replace(/^.*[/\\]/, ""))}, as a program.
# \`quoin run\` trains it; add \`--param save_to=model.safetensors\` to keep the weights.`,
    networkSource(job, job.inputs),
    (dataset.normalize || dataset.missing === "mean") && meansSource,
    dataset.normalize && scalingSource,
    metrics.includes("f1") && f1Source,
    metrics.includes("r2") && r2Source,
    fitSource(job),
    mainSource(job, path),
  );
}
