// The schedules of attention and of its gradient. A task takes a *block* of queries against all the keys that they see.
//
// A block's scores are kept transposed, a key in each row and the queries along the vectors. So keys and values are left
// operands, which are read where they lie; the softmax never adds across lanes; and scratch memory grows only with the
// number of keys. The gradient computes the scores again, and needs nothing from the forward pass.
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { multiplyBlock } from "./block.ts";
import { addPartials } from "./matmul.ts";
import { packedPanelStride, packPanels } from "./pack.ts";
import { type AttentionProblem, addressOf, type Matrix, matrixOf, type Strided, transposed } from "./problem.ts";
import * as scores from "./scores.ts";
import * as tasks from "./tasks.ts";
import { clamp, product, sum, Tiling, truth } from "./tiling.ts";

/** So many keys' weights and values stay in the first level of cache while every strip goes over them. */
const keysAtOnce = 64;

/** With fewer heads than this, the gradient also shares each head's queries out. */
const nominalWorkers = 8;

/** Room for a block's queries as panels, for its scores, for a result of its own and for a number for each query. */
type Buffers = Record<"panels" | "weights" | "totals" | "factors", Expression>;

/** Some of one head's queries. */
class Block {
  private readonly place: readonly Expression[];
  readonly count: Expression;
  /** Its queries, filled up to whole vectors. */
  readonly width: Expression;
  /** How many keys its last query sees. */
  readonly seen: Expression;

  constructor(
    private readonly tiling: Tiling,
    private readonly problem: AttentionProblem,
    private readonly buffers: Buffers,
    head: Expression,
    readonly first: Expression,
  ) {
    const { code } = tiling;
    const { queries, keys, isCausal } = problem;
    this.place = tasks.coordinates(code, head, problem.batch);
    this.count = code.let(e.min(scores.blockQueries(tiling), e.subtract(queries, first)), "count");
    this.width = code.let(e.roundUp(this.count, tiling.lanes), "width");
    this.seen = code.let(isCausal ? sum(e.subtract(keys, queries), first, this.count) : keys, "seen");
  }

  /** The head's matrix. */
  whole(operand: Strided): Matrix {
    return matrixOf(this.tiling, operand, [...this.place, 0, 0]);
  }

  /** The block's rows of the head's matrix. */
  own(operand: Strided): Matrix {
    return matrixOf(this.tiling, operand, [...this.place, this.first, 0]);
  }

  /** Sets each row of `result` to the products of one row of `ofKeys` with the rows of `ofQueries`. */
  products(result: Expression, ofKeys: Strided, ofQueries: Strided, depth: Expression): void {
    const { tiling, buffers } = this;
    packPanels(tiling, buffers.panels, transposed(this.own(ofQueries)), depth, this.count);
    const right = { right: buffers.panels, rightDepthStride: tiling.panelColumns };
    const panelStride = packedPanelStride(tiling, depth);
    this.multiply(this.whole(ofKeys), { rows: this.seen, depth, ...right, panelStride, result, adds: truth(false) });
  }

  /** Fills `weights` with the exponentials of the softmax, and `factors` with what they must be multiplied by. */
  weigh(scale: Expression): void {
    const { tiling, problem, count, width, seen } = this;
    const { weights, factors } = this.buffers;
    const rows = { scores: weights, width, keys: seen };
    this.products(weights, problem.key, problem.query, problem.depth);
    if (problem.bias) scores.addBias(tiling, rows, this.own(problem.bias), count, scale);
    if (problem.isCausal) scores.hideLater(tiling, rows, e.subtract(seen, count));
    scores.exponentiate(tiling, rows, factors, problem.bias ? e.constant(scale.type, 1) : scale);
  }

  /** Writes to `result`, for each query, the sum of the rows of `ofKeys` under that query's `weights`. */
  combine(result: Expression, weights: Expression, ofKeys: Strided, columns: Expression, factors?: Expression): void {
    const { tiling, seen } = this;
    const { code, panelColumns } = tiling;
    const { totals } = this.buffers;
    const matrix = transposed(this.whole(ofKeys));
    const stride = scores.blockQueries(tiling);
    // With no keys there is still a pass, which writes the zeros.
    code.for(0, e.max(seen, 1), keysAtOnce, (key) =>
      this.multiply(
        { ...matrix, pointer: addressOf(matrix, 0, key) },
        {
          rows: columns,
          depth: e.min(keysAtOnce, e.subtract(seen, key)),
          right: tiling.at(weights, e.multiply(key, stride)),
          rightDepthStride: stride,
          panelStride: panelColumns,
          result: totals,
          adds: e.greater(key, 0),
        },
      ),
    );
    const to = tiling.at(result, e.multiply(this.first, columns));
    scores.writeTransposed(tiling, { to, from: totals, queries: this.count, columns }, factors);
  }

  /** Adds to each key's row of `result` the sum of the rows of `ofQueries` under that key's `weights`. */
  spread(result: Expression, weights: Expression, ofQueries: Strided, columns: Expression): void {
    const { tiling, count } = this;
    const { panels, totals } = this.buffers;
    packPanels(tiling, panels, this.own(ofQueries), count, columns);
    const panelStride = tiling.code.let(packedPanelStride(tiling, count), "panelStride");
    multiplyBlock(tiling, {
      rows: this.seen,
      depth: count,
      columns,
      left: weights,
      isLeftPacked: truth(false),
      leftRowStride: scores.blockQueries(tiling),
      leftDepthStride: 1,
      right: panels,
      rightDepthStride: tiling.panelColumns,
      panelStride,
      edge: tiling.at(panels, e.multiply(e.divide(columns, tiling.panelColumns), panelStride)),
      tile: totals,
      result,
      resultStride: columns,
      adds: truth(true),
    });
  }

  /** A product with the block's queries for its columns. They fill whole vectors, so it has no edge. */
  private multiply(
    left: Matrix,
    rest: Record<"rows" | "depth" | "right" | "rightDepthStride" | "panelStride" | "result" | "adds", Operand>,
  ): void {
    multiplyBlock(this.tiling, {
      ...rest,
      columns: this.width,
      left: left.pointer,
      isLeftPacked: truth(false),
      leftRowStride: left.rowStride,
      leftDepthStride: left.columnStride,
      edge: rest.right,
      tile: rest.result,
      resultStride: scores.blockQueries(this.tiling),
    });
  }
}

/** What both schedules work out on the calling thread. */
function prepare({ code }: Site, problem: AttentionProblem) {
  const { queries, keys, depth, valueDepth } = problem;
  const tiling = new Tiling(code, problem.element);
  const size = scores.blockQueries(tiling);
  const heads = code.let(product(...problem.batch), "heads");
  const widest = code.let(e.roundUp(e.max(e.max(depth, valueDepth), tiling.stripRows), tiling.panelColumns), "widest");
  const multiplications = tasks.count(heads, e.roundUp(queries, tiling.lanes), keys, e.add(depth, valueDepth));
  const cycles = tasks.estimateCycles(tiling, multiplications, tasks.count(heads, e.add(queries, keys), widest));
  const root = e.sqrt(e.convert(e.max(depth, 1), problem.element));
  return {
    tiling,
    heads,
    blocks: code.let(e.divideUp(queries, size), "blocks"),
    workers: tasks.workersFor(code, cycles),
    scale: code.let(e.divide(1, root), "scale"),
    own: {
      panels: tiling.bytes(tasks.count(widest, size)),
      weights: tiling.bytes(tasks.count(keys, size)),
      totals: tiling.bytes(tasks.count(widest, size)),
      factors: tiling.bytes(size),
    },
  };
}

export function attend(site: Site, problem: AttentionProblem): void {
  const { code } = site;
  const { tiling, heads, blocks, workers, scale, own } = prepare(site, problem);
  const { queries, valueDepth } = problem;
  tasks.withBuffers(site, { shared: {}, own, workers }, (_, buffersOf) =>
    tasks.forGrid(code, "attention", [heads, blocks], workers, ([head, number], worker) => {
      const buffers = buffersOf(worker);
      const first = code.let(e.multiply(number, scores.blockQueries(tiling)), "first");
      const block = new Block(tiling, problem, buffers, head, first);
      block.weigh(scale);
      const result = tiling.at(problem.result, product(head, queries, valueDepth));
      block.combine(result, buffers.weights, problem.value, valueDepth, buffers.factors);
    }),
  );
}

/** `seed` is the cotangent of attention's result. Each head's blocks are dealt into parts by the sizes alone. */
export function attentionGradient(site: Site, problem: AttentionProblem, seed: Strided): void {
  const { code } = site;
  const { tiling, heads, blocks, workers, scale, own } = prepare(site, problem);
  const { queries, keys, depth, valueDepth } = problem;
  const size = scores.blockQueries(tiling);
  const parts = code.let(clamp(e.divide(nominalWorkers, e.max(heads, 1)), 1, e.max(e.divide(blocks, 2), 1)), "parts");
  const others = code.let(e.subtract(parts, 1), "others");
  const length = code.let(e.multiply(keys, e.add(depth, valueDepth)), "length");
  const resultOf = (head: Expression) =>
    code.let(tiling.at(problem.result, e.multiply(head, e.multiplyAdd(queries, depth, length))), "result");
  const keysOf = (head: Expression) => tiling.at(resultOf(head), e.multiply(queries, depth));
  const sizes = { shared: { partials: tiling.bytes(tasks.count(heads, others, length)) }, workers };

  tasks.withBuffers(site, { ...sizes, own: { ...own, slopes: own.weights } }, ({ partials }, buffersOf) => {
    const partialsOf = (head: Expression) => tiling.at(partials, product(head, others, length));
    tasks.forGrid(code, "attention_gradient", [heads, parts], workers, ([head, part], worker) => {
      const buffers = buffersOf(worker);
      const { weights, slopes, factors } = buffers;
      const partial = tiling.at(partialsOf(head), e.multiply(e.subtract(part, 1), length));
      const sums = code.let(e.select(e.equal(part, 0), keysOf(head), partial), "sums");
      tiling.forVectors(length, (at, count) => tiling.store(sums, at, tiling.zero(), count));
      code.for(e.multiply(part, size), queries, e.multiply(parts, size), (first) => {
        const block = new Block(tiling, problem, buffers, head, first);
        block.weigh(scale);
        block.products(slopes, problem.value, seed, valueDepth);
        scores.pullBack(tiling, { scores: weights, width: block.width, keys: block.seen }, { slopes, factors, scale });
        block.combine(resultOf(head), slopes, problem.key, depth);
        block.spread(sums, slopes, problem.query, depth);
        block.spread(tiling.at(sums, e.multiply(keys, depth)), weights, seed, valueDepth);
      });
    });
    code.if(e.greater(others, 0), () =>
      tasks.forGrid(code, "attention_totals", [heads], workers, ([head]) =>
        addPartials(tiling, { result: keysOf(head), partials: partialsOf(head), count: others, length }),
      ),
    );
  });
}
