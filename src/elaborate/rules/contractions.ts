// Rules for matrix products, `einsum` and attention.
import { computeTypeOf } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import { type Dim, divide, max, multiply, one, product, type Shape, subtract } from "../../dims/dim.ts";
import { lastAxis, softmax } from "../../ir/composites.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { leafOf } from "../datum.ts";
import type { Emitter } from "../emitter.ts";
import { asNumber } from "./arithmetic.ts";
import type { Rule, Use } from "./use.ts";

/** As NumPy's: a vector is a row on the left and a column on the right, and that axis is dropped again. */
function matrixProduct(b: Emitter, left: Value, right: Value, shape: Shape): Value {
  const [isRow, isColumn] = [left, right].map((x) => shapeOf(x).length === 1);
  if (isRow && isColumn) return b.reduceAll("sum", b.map("multiply", left, right));
  const rows = isRow ? b.reshape(left, [one, ...shapeOf(left)]) : left;
  const columns = isColumn ? b.reshape(right, [...shapeOf(right), one]) : right;
  const result = b.matmul(rows, columns);
  return isRow || isColumn ? b.reshape(result, shape) : result;
}

export const matmul: Rule = (use, b) =>
  matrixProduct(b, asNumber(b, use.tensor("a")), asNumber(b, use.tensor("b")), use.shape);

export const linear: Rule = (use, b) => {
  const weighted = matrixProduct(b, use.tensor("x"), b.transpose(use.tensor("weight")), use.shape);
  const bias = use.optionalTensor("bias");
  return bias ? b.map("add", weighted, bias) : weighted;
};

/** A tensor with a label for each axis. */
interface Labelled {
  readonly value: Value;
  readonly labels: readonly string[];
}

/** The axes of `...` are labelled by their distance from its end, so that they align on the right. */
function labelsOf(term: string, rank: number): string[] {
  const letters = [...term];
  const hidden = rank - letters.length + 1;
  const dots = (): string[] => Array.from({ length: hidden }, (_, k) => `.${hidden - k}`);
  return letters.flatMap((letter) => (letter === "." ? dots() : [letter]));
}

class Einsum {
  private readonly sizes = new Map<string, Dim>();

  constructor(
    private readonly b: Emitter,
    private readonly operands: readonly Labelled[],
  ) {
    for (const { value, labels } of operands) {
      for (const [axis, label] of labels.entries()) {
        if ((this.sizes.get(label) ?? one).key === one.key) this.sizes.set(label, shapeOf(value)[axis]);
      }
    }
  }

  private shape(labels: readonly string[]): Shape {
    return labels.map((label) => present(this.sizes.get(label), `size of ${label}`));
  }

  /** The axes in the order of `labels`, with size 1 for those that `x` does not have. */
  private arranged(x: Labelled, labels: readonly string[]): Value {
    const order = labels.flatMap((label) => (x.labels.includes(label) ? [x.labels.indexOf(label)] : []));
    const shape = this.shape(labels).map((size, axis) => (x.labels.includes(labels[axis]) ? size : one));
    return this.b.reshape(this.b.permute(x.value, order), shape);
  }

  /** Broadcasts an operand, and takes the diagonal wherever a label occurs twice. */
  private distinct({ value, labels }: Labelled): Labelled {
    const whole = this.b.broadcast(value, this.shape(labels));
    const once = [...new Set(labels)];
    if (once.length === labels.length) return { value: whole, labels };
    const coordinates = labels.map((label) => this.b.iota(this.shape(once), once.indexOf(label)));
    return { value: this.b.gather(whole, coordinates), labels: once };
  }

  private summedTo(x: Labelled, needed: readonly string[]): Labelled {
    const axes = x.labels.flatMap((label, axis) => (needed.includes(label) ? [] : [axis]));
    const labels = x.labels.filter((label) => needed.includes(label));
    return { value: this.b.reshape(this.b.reduce("sum", x.value, axes), this.shape(labels)), labels };
  }

  private contract(first: Labelled, second: Labelled, needed: readonly string[]): Labelled {
    const { b } = this;
    const left = this.summedTo(first, [...needed, ...second.labels]);
    const right = this.summedTo(second, [...needed, ...first.labels]);
    const shared = left.labels.filter((label) => right.labels.includes(label));
    const batch = shared.filter((label) => needed.includes(label));
    const inner = shared.filter((label) => !needed.includes(label));
    const [rows, columns] = [left, right].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
    const labels = [...batch, ...rows, ...columns];
    if (inner.length === 0 || rows.length + columns.length === 0) {
      const all = [...labels, ...inner];
      const value = b.map("multiply", this.arranged(left, all), this.arranged(right, all));
      return this.summedTo({ value, labels: all }, labels);
    }
    const matrices = (x: Labelled, ...groups: readonly string[][]): Value => {
      const merged = groups.map((group) => product(this.shape(group)));
      return b.reshape(this.arranged(x, [...batch, ...groups.flat()]), [...this.shape(batch), ...merged]);
    };
    const value = b.matmul(matrices(left, rows, inner), matrices(right, inner, columns));
    return { value: b.reshape(value, this.shape(labels)), labels };
  }

  /** Contracts from left to right. */
  result(output: readonly string[]): Value {
    const [first, ...others] = this.operands.map((operand) => this.distinct(operand));
    const whole = others.reduce((left, right, k) => {
      const later = others.slice(k + 1).flatMap(({ labels }) => labels);
      return this.contract(left, right, [...output, ...later]);
    }, first);
    return this.arranged(this.summedTo(whole, output), output);
  }
}

export const einsum: Rule = (use, b) => {
  const [inputs, output] = use.text("pattern").split("->");
  const terms = inputs.split(",");
  const operands = use.rest("operands").map((operand, k) => {
    const value = asNumber(b, b.convert(leafOf(operand), computeTypeOf(use.dtype)));
    return { value, labels: labelsOf(terms[k], shapeOf(value).length) };
  });
  return new Einsum(b, operands).result(labelsOf(output, use.shape.length));
};

/** The weights of attention, from scores of shape `[..B, T, S]` that are not yet scaled. */
function attentionWeights(use: Use, b: Emitter, raw: Value): Value {
  const [queries, keys] = shapeOf(raw).slice(-2);
  const width = present(shapeOf(use.stored("q")).at(-1), "width of the queries");
  const hidden = Number.NEGATIVE_INFINITY;
  let scores = b.map("multiply", raw, b.map("rsqrt", b.convert(b.size(max(width, 1)), dtypeOf(raw))));
  if (use.flag("causal")) {
    const latest = b.map("add", b.iota([queries, one], 0), b.size(subtract(keys, queries)));
    scores = b.map("select", b.map("lessEqual", b.iota([one, keys], 1), latest), scores, hidden);
  }
  const mask = use.optionalTensor("mask");
  if (!mask) return softmax(b, scores);
  const isKept = dtypeOf(mask) === "bool";
  scores = isKept ? b.map("select", mask, scores, hidden) : b.map("add", scores, b.convert(mask, dtypeOf(raw)));
  // A query that may see no key gives zeros, as in PyTorch, rather than NaN.
  const isBlind = b.map("equal", b.reduce("max", b.stopGradient(scores), lastAxis(scores)), hidden);
  return b.map("select", isBlind, 0, softmax(b, b.map("select", isBlind, 0, scores)));
}

export const attention: Rule = (use, b) => {
  const scores = b.matmul(use.tensor("q"), b.transpose(use.tensor("k")));
  return b.matmul(attentionWeights(use, b, scores), use.tensor("v"));
};

/** The heads of a group are stacked as the rows of one matrix, so that no key or value is copied. */
export const groupedAttention: Rule = (use, b) => {
  const [q, k] = [use.tensor("q"), use.tensor("k")];
  const [heads, queries] = shapeOf(q).slice(-3);
  const [groups] = shapeOf(k).slice(-3);
  const regroup = (x: Value, ...middle: readonly Dim[]): Value => b.reshape(x, shapeOf(x).toSpliced(-3, 2, ...middle));
  const grouped = (x: Value): Value => regroup(x, groups, multiply(divide(heads, groups), queries));
  const weights = attentionWeights(use, b, regroup(b.matmul(grouped(q), b.transpose(k)), heads, queries));
  return regroup(b.matmul(grouped(weights), use.tensor("v")), heads, queries);
};
