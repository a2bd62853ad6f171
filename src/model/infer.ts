// The inference pass: threads a type through each graph by the language's shape rules, then fits the loss to the output.
import { limits } from "../base/limits.ts";
import { asConstant, type Dim, of, variable } from "../dims/dim.ts";
import { Facts } from "../dims/facts.ts";
import { type Axes, isDim } from "../shapes/axes.ts";
import { accept, type Context, defaultShapeConfig } from "../shapes/fault.ts";
import { matmul, sameAxes } from "../shapes/rules.ts";
import { type Activation, type Graph, type Op, TypeShape } from "./graph.ts";
import { type Module, type Train, taskOf } from "./ir.ts";
import type { Log } from "./log.ts";

const context: Context = { facts: Facts.none, config: defaultShapeConfig };
const batch = variable("B");

const typeOf = (shape: Axes) => new TypeShape(shape.filter(isDim).map((size) => asConstant(size) ?? null));

/** A copy that keeps its class. */
const filled = <T extends Op>(op: T, found: Partial<T>): T =>
  Object.assign(Object.create(Object.getPrototypeOf(op)), op, found);

/** The width of a graph's rows, which a `batchnorm N` before the first `dense` settles if `input` does not. */
function inputWidth({ ops }: Graph): Dim | undefined {
  const isAuto = ops[0].kind === "InputOp" && ops[0].size === null;
  for (const op of ops) {
    if (op.kind === "InputOp" && op.size !== null) return of(op.size);
    if (op.kind === "BatchNorm1dOp" && op.numFeatures !== null) return of(op.numFeatures);
    if (op.kind === "LinearOp" || (op.kind === "BatchNorm1dOp" && !isAuto)) break;
  }
  return isAuto ? variable("Features") : undefined;
}

export function inferGraph(graph: Graph, log: Log): Graph | undefined {
  let width = inputWidth(graph);
  const inputType = width && typeOf([batch, width]);
  const ops: Op[] = [];
  for (const op of graph.ops) {
    if (op.kind === "InputOp" && ops.length > 0) {
      return log.report("E1716", op.span, "`input` must be the first layer, and the only `input`");
    }
    if (!width) {
      if (op.kind === "LinearOp") {
        const message = "this dense layer has no preceding shape, so its in_features cannot be inferred";
        return log.report(
          "E1711",
          op.span,
          `${message}; put an input layer first`,
          "help: `input auto` fits any table",
        );
      }
      if (op.kind === "BatchNorm1dOp") {
        const remedy = "put it after an input or dense layer, or give explicit features, as in `batchnorm 8`";
        return log.report("E1712", op.span, `batchnorm has no feature dim to infer its size from; ${remedy}`);
      }
      ops.push(op);
      continue;
    }
    const inType = typeOf([batch, width]);
    const { featureDim } = inType;
    if (op.kind === "LinearOp") {
      if ((featureDim ?? 1) * op.outFeatures > limits.layerWeights) {
        const message = `this layer has ${featureDim} × ${op.outFeatures} weights, and the limit is ${limits.layerWeights}`;
        return log.report("E1703", op.span, message);
      }
      if (op.outFeatures === 1 && op.activation.endsWith("softmax")) {
        const message = `'${op.activation}' over 1 unit gives a constant, so nothing before it can learn`;
        log.report("W2104", op.span, message, "help: for the probability of one class, write `dense 1 sigmoid`");
      }
      const shape: Axes = accept(matmul(context, [batch, width], [width, of(op.outFeatures)]));
      ops.push(filled(op, { inType, outType: typeOf(shape), inFeatures: featureDim }));
      width = shape.filter(isDim).at(-1);
    } else if (op.kind === "BatchNorm1dOp") {
      if (op.numFeatures !== null && !sameAxes(context, [batch, of(op.numFeatures)], [batch, width]).ok) {
        const message = `batchnorm has explicit features ${op.numFeatures} != incoming feature dim ${featureDim}`;
        return log.report("E1713", op.span, message, `help: write \`batchnorm ${featureDim}\`, or just \`batchnorm\``);
      }
      ops.push(filled(op, { inType, outType: inType, numFeatures: featureDim }));
    } else ops.push(filled(op, { inType: op.kind === "InputOp" ? null : inType, outType: inType }));
  }
  return { ...graph, ops, inputType: inputType ?? null, outputType: ops.at(-1)?.outType ?? null };
}

/** What is wrong with ending on this activation, if anything is. */
function warnOfActivation({ loss }: Train, { ops }: Graph, log: Log): void {
  const last = ops.findLast(({ kind }) => kind !== "DropoutOp") ?? ops[0];
  const activation: Activation = last.kind === "LinearOp" ? last.activation : "linear";
  const final = ops[ops.length - 1];
  const ending = final.kind === "LinearOp" ? `'${activation}'` : final.kind === "DropoutOp" ? "dropout" : "batchnorm";
  const endsOn = (wanted: Activation) => final === last && activation === wanted;
  if (loss === "cross_entropy" && activation === "softmax") {
    const message = "cross_entropy applies log-softmax internally, so a final 'softmax' double-applies it";
    log.report("W2101", last.span, `${message}; use the 'linear' activation`);
  } else if (loss === "cross_entropy" && activation === "log_softmax") {
    const message = "cross_entropy after 'log_softmax' is a double log-softmax";
    log.report("W2101", last.span, `${message}; use loss 'nll', or keep cross_entropy and use the 'linear' activation`);
  } else if (loss === "bce" && !endsOn("sigmoid")) {
    const message = `loss 'bce' takes probabilities, but the model ends with ${ending} and not 'sigmoid'`;
    const note = "note: training fails as soon as an output is outside 0 to 1";
    log.report("W2102", final.span, message, note, "help: end the model with `dense 1 sigmoid`");
  } else if (loss === "nll" && !endsOn("log_softmax")) {
    const message = `loss 'nll' takes log-probabilities, but the model ends with ${ending} and not 'log_softmax'`;
    log.report("W2103", final.span, message, "help: end with 'log_softmax', or use cross_entropy with 'linear'");
  }
}

function inferTrain(train: Train, graph: Graph, log: Log): Train | undefined {
  const { loss } = train;
  const outputs = graph.outputType?.featureDim;
  const last = graph.ops.findLast(({ kind }) => kind === "LinearOp") ?? graph.ops.findLast((op) => "numFeatures" in op);
  if (!last || !outputs) {
    const message = `model \`${graph.name}\` has no dense layer, so there is nothing to train`;
    return log.report("E1716", train.spans.model, message);
  }
  const task = taskOf[loss];
  if (task === "binary" && outputs !== 1) {
    const message = `loss 'bce' needs the final dense layer to have 1 output unit (got ${outputs})`;
    const advice = "help: end with `dense 1 sigmoid`; for more than two classes, use `loss = cross_entropy`";
    return log.report("E1714", last.span, message, advice);
  }
  if (task === "multiclass" && outputs < 2) {
    const message = `loss '${loss}' needs the final dense layer to have ≥2 output units (got ${outputs})`;
    const ending = `dense N ${loss === "nll" ? "log_softmax" : "linear"}`;
    return log.report("E1715", last.span, `${message}; end with '${ending}', where N is the class count`);
  }
  warnOfActivation(train, graph, log);
  return task === "multiclass"
    ? { ...train, nClasses: outputs, targetType: new TypeShape([null], "int64") }
    : { ...train, nClasses: null, targetType: new TypeShape([null, outputs]) };
}

export function infer(module: Module, log: Log): Module {
  const graphs = module.graphs.flatMap((graph) => inferGraph(graph, log.within("model", graph.name)) ?? []);
  const trained = graphs.find(({ name }) => name === module.train?.model);
  const train = module.train && trained && inferTrain(module.train, trained, log.within("train"));
  return { ...module, graphs, train: train ?? null, inferred: true };
}
