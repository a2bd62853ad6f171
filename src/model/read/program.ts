// Reads a composed program into a module. Validation is this reading's complaints, and lowering is its result.
import type { Span } from "../../base/source.ts";
import {
  type Evaluate,
  type Export,
  exportFormats,
  type Metric,
  type Module,
  metrics,
  type ParamValue,
  type SweepAxis,
  type Task,
  type Train,
  taskOf,
} from "../ir.ts";
import type { Log } from "../log.ts";
import { type Block, type Entry, type Program, showValue, type Word } from "../syntax/tree.ts";
import { readDataset } from "./dataset.ts";
import { readModel } from "./model.ts";
import { readTrain } from "./train.ts";
import {
  entriesIn,
  listOf,
  oneOf,
  optional,
  path,
  plainValue,
  readBlock,
  refuse,
  repeated,
  required,
} from "./values.ts";

const blockForms = {
  params: { named: false, repeats: true },
  sweep: { named: false, repeats: false },
  dataset: { named: true, repeats: false },
  model: { named: true, repeats: false },
  train: { named: false, repeats: false },
  evaluate: { named: false, repeats: false },
  export: { named: false, repeats: true },
} as const;

const openings = [...Object.keys(blockForms), "import"];

type Keyword = keyof typeof blockForms;

const isKeyword = (word: string): word is Keyword => Object.hasOwn(blockForms, word);

/** Those of the blocks whose headers can be understood. */
function checkHeaders({ blocks }: Program, log: Log): Block[] {
  const seen = new Map<string, Span>();
  return blocks.filter(({ keyword: { text, span }, name }) => {
    log.guide?.choices("block", span, openings);
    if (!isKeyword(text)) return log.unknown("block", text, span, openings);
    const { named, repeats } = blockForms[text];
    if (named && !name) return log.report("E1704", span, `this block needs a name, as in \`${text} Name:\``);
    if (!named && name) log.report("E1701", name.span, `this block takes no name: write \`${text}:\``);
    const title = named ? `${text} ${name?.text}` : text;
    const first = seen.get(title);
    if (first && !repeats) return repeated(log, `the block \`${title}\``, span, first);
    seen.set(title, span);
    return true;
  });
}

/** A file may give a param of an imported one anew, but none twice. */
function distinctEntries(blocks: readonly Block[], log: Log): Entry[] {
  const entries = new Map<string, Entry>();
  for (const entry of blocks.flatMap((block) => entriesIn(block, log))) {
    const { text, span } = entry.key;
    const first = entries.get(text)?.span;
    if (first?.file === span.file) repeated(log, `\`${text}\``, span, first);
    else entries.set(text, entry);
  }
  return [...entries.values()];
}

function readAxis({ key, value }: Entry, log: Log): SweepAxis[] {
  const what = `\`${key.text}\``;
  const values =
    value.kind === "list"
      ? listOf((item) => (item.kind === "invalid" ? undefined : showValue(item)))(value, what, log)
      : refuse(value, what, log, "a list of the values to try, as [16, 32]");
  return values ? [{ name: key.text, span: key.span, values }] : [];
}

/** Under `bce` a prediction is both a class and a probability. */
const fittingMetrics: Readonly<Record<Task, readonly Metric[]>> = {
  regression: ["mae", "mse", "rmse", "r2"],
  binary: metrics,
  multiclass: ["accuracy", "f1"],
};

function readEvaluate(block: Block, train: Train | undefined, log: Log): Evaluate | undefined {
  const { values, at } = readBlock(block, { metrics: required(listOf(oneOf("metric", metrics))) }, log);
  if (values && train) {
    const ofClasses = taskOf[train.loss] !== "regression";
    const fitting = fittingMetrics[taskOf[train.loss]];
    for (const metric of values.metrics.filter((metric) => !fitting.includes(metric))) {
      const message = `the metric \`${metric}\` does not fit loss '${train.loss}', which predicts ${ofClasses ? "classes" : "numbers"}`;
      log.report("E1708", at("metrics"), message, `help: choose from ${fitting.join(", ")}`);
    }
  }
  return values && { span: block.span, metrics: values.metrics };
}

function readExports(blocks: readonly Block[], log: Log): Export[] {
  const fields = { format: required(oneOf("format", exportFormats)), path: optional(path, null) };
  const seen = new Map<string, Span>();
  return blocks.flatMap((block) => {
    const { values, at } = readBlock(block, fields, log);
    if (!values) return [];
    const what = values.path === null ? `the export to \`${values.format}\`` : `the path "${values.path}"`;
    const first = seen.get(what);
    if (first) return repeated(log, what, at("path"), first) ?? [];
    seen.set(what, at("path"));
    return [{ ...values, span: block.span, spans: { format: at("format"), path: at("path") } }];
  });
}

/** Entries that are each right, and cannot work together. */
function checkTrain({ train, datasets, graphs }: Module, log: Log): void {
  if (!train) return;
  const dataset = datasets.find(({ name }) => name === train.data);
  if (dataset && dataset.targets.length > 1 && taskOf[train.loss] !== "regression") {
    const message = `loss '${train.loss}' predicts one column of labels, but \`${dataset.name}\` has ${dataset.targets.length} targets`;
    log.report("E1708", train.spans.loss, message);
  }
  if (dataset?.split === 1 && train.earlyStop) {
    const message = "`early_stop` watches the loss on the test rows, and `split = 1` leaves none";
    log.report("E1708", train.spans.earlyStop, message);
  }
  const ops = graphs.find(({ name }) => name === train.model)?.ops;
  if (train.batch === 1 && ops?.some(({ kind }) => kind === "BatchNorm1dOp")) {
    log.report("E1708", train.spans.batch, "`batchnorm` needs a `batch` of 2 rows or more (got 1)");
  }
}

function named<T extends { readonly name: string }>(noun: string, all: readonly T[], name: string): T {
  const found = all.find((one) => one.name === name);
  if (found) return found;
  throw new RangeError(`there is no ${noun} "${name}"; there are: ${all.map((one) => one.name).join(", ") || "none"}`);
}

/** Blocks that are at fault are left out of the module. */
export function readProgram(program: Program, log: Log): Module {
  const { file } = program;
  if (program.blocks.length === 0 && !log.failed) {
    const advice = "help: a model file has a `dataset`, a `model` and a `train` block";
    log.report("E1704", { file, start: 0, end: 0 }, "this file has no blocks", advice);
  }
  const blocks = checkHeaders(program, log);
  const all = (keyword: Keyword) => blocks.filter((block) => block.keyword.text === keyword);
  const names = (keyword: Keyword) => all(keyword).flatMap(({ name }) => name?.text ?? []);
  const readNamed = <T>(keyword: Keyword, read: (block: Block, name: Word, log: Log) => T | undefined): T[] =>
    all(keyword).flatMap(
      (block) => (block.name && read(block, block.name, log.within(keyword, block.name.text))) ?? [],
    );

  const known = { models: names("model"), datasets: names("dataset") };
  const [train] = all("train").map((block) => readTrain(block, known, log.within("train")));
  const [evaluate] = all("evaluate").map((block) => readEvaluate(block, train, log.within("evaluate")));
  const params = distinctEntries(all("params"), log.within("params"));
  const sweepLog = log.within("sweep");
  const module: Module = {
    file,
    params: Object.fromEntries<ParamValue>(params.map(({ key, value }) => [key.text, plainValue(value)])),
    sweep: distinctEntries(all("sweep"), sweepLog).flatMap((entry) => readAxis(entry, sweepLog)),
    datasets: readNamed("dataset", readDataset),
    graphs: readNamed("model", readModel),
    train: train ?? null,
    evaluate: evaluate ?? null,
    exports: readExports(all("export"), log.within("export")),
    inferred: false,
    warnings: [],
    graph(name) {
      return named("model", this.graphs, name);
    },
    dataset(name) {
      return named("dataset", this.datasets, name);
    },
  };
  checkTrain(module, log.within("train"));
  return module;
}
