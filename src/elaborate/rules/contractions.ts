// Rules for matrix products, `einsum` and attention.
import { computeTypeOf, type DType } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import { asConstant, type Dim, divide, equal, multiply, one, product, type Shape } from "../../dims/dim.ts";
import { attentionWeights, tiled } from "../../ir/attention.ts";
import { isUnit } from "../../ir/builder.ts";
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

/** So few queries would leave most of a tile's lanes unused, and their scores are no larger than the keys. */
const fewQueries = 7;

/** What the mask adds to the scores. */
function biasOf(use: Use, b: Emitter, dtype: DType): Value | undefined {
  const mask = use.optionalTensor("mask");
  if (!mask || dtypeOf(mask) !== "bool") return mask && b.convert(mask, dtype);
  return b.map("select", mask, b.full(dtype, [], 0), Number.NEGATIVE_INFINITY);
}

/**
 * Takes the way that suits the number of queries. Causal queries against a longer run of keys are a decoder's, whose one
 * function reads both a prompt and single tokens, so there the choice is left to run time.
 */
function byQueries(use: Use, b: Emitter, ofFew: () => Value, ofMany: () => Value): Value {
  const [queries, keys] = [use.shape, shapeOf(use.stored("k"))].map((shape) => shape[shape.length - 2]);
  const count = asConstant(queries);
  if (count !== undefined) return count <= fewQueries ? ofFew() : ofMany();
  if (!use.flag("causal") || equal(queries, keys)) return ofMany();
  const areFew = b.map("lessEqual", b.size(queries), fewQueries);
  return b.if(
    areFew,
    () => [ofFew()],
    () => [ofMany()],
  )[0];
}

/** The result has the leading axes `batch`, to which those of the operands broadcast. */
function inTiles(use: Use, b: Emitter, batch: Shape, [q, k, v]: readonly Value[], bias: Value | undefined): Value {
  const [[queries, depth], [keys, valueDepth]] = [q, v].map((x) => shapeOf(x).slice(-2));
  const fitted = (x: Value, ...matrix: readonly Dim[]) => b.broadcast(x, [...batch, ...matrix]);
  const operands = [fitted(q, queries, depth), fitted(k, keys, depth), fitted(v, keys, valueDepth)];
  if (bias) operands.push(fitted(bias, queries, keys));
  return tiled(b, { name: "attention", isCausal: use.flag("causal") }, operands)[0];
}

export const attention: Rule = (use, b) => {
  const [q, k, v] = ["q", "k", "v"].map((name) => use.tensor(name));
  const bias = biasOf(use, b, dtypeOf(q));
  const ofFew = () => b.matmul(attentionWeights(b, b.matmul(q, b.transpose(k)), q, use.flag("causal"), bias), v);
  return byQueries(use, b, ofFew, () => inTiles(use, b, use.shape.slice(0, -2), [q, k, v], bias));
};

/** No key or value is copied. With few queries, the heads of a group are stacked as the rows of one matrix. */
export const groupedAttention: Rule = (use, b) => {
  const [q, k, v] = ["q", "k", "v"].map((name) => use.tensor(name));
  const bias = biasOf(use, b, dtypeOf(q));
  const [[heads, queries], [groups, keys]] = [q, k].map((x) => shapeOf(x).slice(-3));
  const regroup = (x: Value, ...middle: readonly Dim[]): Value => b.reshape(x, shapeOf(x).toSpliced(-3, 2, ...middle));
  const shared = divide(heads, groups);
  const ofMany = () => {
    const batch = use.shape.slice(0, -3);
    const ofHeads = (x: Value) => regroup(x, groups, shared, queries);
    const operands = [ofHeads(q), ...[k, v].map((x) => regroup(x, groups, one, keys))];
    const isShared = bias && isUnit(shapeOf(bias).at(-3) ?? one);
    const added = bias && b.broadcast(bias, [...batch, isShared ? one : heads, queries, keys]);
    const grouped = added && (isShared ? regroup(added, one, one, queries) : ofHeads(added));
    return b.reshape(inTiles(use, b, [...batch, groups, shared], operands, grouped), use.shape);
  };
  const stacked = (x: Value): Value => regroup(x, groups, multiply(shared, queries));
  const ofFew = () => {
    const products = regroup(b.matmul(stacked(q), b.transpose(k)), heads, queries);
    return regroup(b.matmul(stacked(attentionWeights(b, products, q, use.flag("causal"), bias)), v), heads, queries);
  };
  return byQueries(use, b, ofFew, ofMany);
};
