// What training and the writers take from an inferred module: its `train` block, with all that it names resolved.
import { invariant, present } from "../base/invariant.ts";
import { CompileError } from "../driver/errors.ts";
import type { Activation, Graph } from "./graph.ts";
import { type Dataset, type Metric, type Module, type Task, type Train, taskOf } from "./ir.ts";

/** A layer's name is its attribute in PyTorch and its field in Quoin, and so starts its tensors' names. */
export type Layer<Size = number> = { readonly name: string } & (
  | { readonly kind: "dense"; readonly inputs: Size; readonly outputs: number; readonly activation: Activation }
  | { readonly kind: "dropout"; readonly rate: number }
  | { readonly kind: "batchnorm"; readonly width: Size }
);

/** `auto` stands wherever `input auto` leaves a width open. */
export function layersOf<Auto>(graph: Graph, auto: Auto): Layer<number | Auto>[] {
  const counts = { dense: 0, dropout: 0, batchnorm: 0 };
  const named = <Kind extends Layer["kind"]>(kind: Kind) => ({ kind, name: `${kind}${++counts[kind]}` });
  return graph.ops.flatMap((op): Layer<number | Auto>[] => {
    if (op.kind === "InputOp") return [];
    if (op.kind === "DropoutOp") return [{ ...named("dropout"), rate: op.p }];
    if (op.kind === "BatchNorm1dOp") return [{ ...named("batchnorm"), width: op.numFeatures ?? auto }];
    return [{ ...named("dense"), inputs: op.inFeatures ?? auto, outputs: op.outFeatures, activation: op.activation }];
  });
}

export interface Job {
  readonly module: Module;
  readonly train: Train;
  readonly dataset: Dataset;
  readonly graph: Graph;
  readonly task: Task;
  /** `null` under `input auto`. */
  readonly inputs: number | null;
  readonly outputs: number;
  /** `accuracy` or `rmse`, then the others that `evaluate` asks for. */
  readonly metrics: readonly Metric[];
  /** 2 under `batchnorm`, and else 1. A last batch with fewer rows is left out. */
  readonly leastBatch: number;
}

export function jobOf(module: Module): Job {
  const { train, file } = module;
  invariant(module.inferred, "the module has not been through inference");
  if (!train) {
    const message = "this file has no `train` block";
    const notes = ["help: add one that names a `model`, its `data`, a `loss`, an `optimizer`, `epochs` and `batch`"];
    throw new CompileError([{ code: "E1704", severity: "error", message, span: { file, start: 0, end: 0 }, notes }]);
  }
  const graph = module.graph(train.model);
  const task = taskOf[train.loss];
  return {
    module,
    train,
    dataset: module.dataset(train.data),
    graph,
    task,
    inputs: present(graph.inputType, "input type").featureDim,
    outputs: present(graph.outputType?.featureDim, "output width"),
    metrics: [...new Set<Metric>([task === "regression" ? "rmse" : "accuracy", ...(module.evaluate?.metrics ?? [])])],
    leastBatch: graph.ops.some(({ kind }) => kind === "BatchNorm1dOp") ? 2 : 1,
  };
}

/** Whether `normalize` may scale the targets too. Any other last activation has a range that was chosen for their own units. */
export const endsLinearly = ({ graph }: Job): boolean =>
  graph.ops.findLast((op) => op.kind === "LinearOp")?.activation === "linear";
