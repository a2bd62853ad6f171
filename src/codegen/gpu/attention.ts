// Attention and its gradient, a tile of scores at a time, so that memory grows with the length and not with its square.
// A block owns some queries, or for the gradients of keys and values some keys, and goes through the tiles of the others
// that a causal mask leaves visible. The softmax is kept up to date as it goes. No two blocks add to one element.
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { TiledComposite } from "../../ir/ops.ts";
import { offsetOf } from "../kernel/axes.ts";
import type { Formula, FormulaOf } from "../kernel/formula.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import { applyFunction } from "../schedule/elements.ts";
import type { Scope } from "../schedule/scope.ts";
import type { Contraction } from "./contractions.ts";
import { loopsIn } from "./domain.ts";
import { boundOf, divideUp, fixedPowerOfTwoFor, pointsOf, unflatten } from "./extents.ts";
import { scheduleKernel } from "./kernels.ts";
import type { Launcher } from "./launcher.ts";
import { thinSide } from "./products.ts";
import { positionsOf, Run } from "./runs.ts";
import { type Axis, Scores } from "./scores.ts";
import { keeping, temporaryOver } from "./stages.ts";
import type { Thread } from "./thread.ts";
import { Tile, threadsAlong, tileThreads } from "./tiles.ts";
import { combineInTeam, scopeOf } from "./totals.ts";

type Grid = readonly (readonly Expression[])[];

/** The sides of a block's tiles: along the axis that it owns, the one that it goes through, and the features of a result. */
interface Sides {
  readonly own: number;
  readonly other: number;
  readonly features: number;
}

/** What one thread does for its block's queries or keys, and for one chunk of the features of the results. */
class Owner {
  private readonly scope: Scope;
  private readonly first: Expression;
  readonly firstFeature: Expression;
  private readonly other: Axis;

  constructor(
    readonly thread: Thread,
    private readonly scores: Scores,
    private readonly own: Axis,
    private readonly sides: Sides,
    counts: readonly Dim[],
  ) {
    const { code } = thread;
    const lengths = counts.map((count) => thread.dim(count));
    const [tile, matrix, chunk] = unflatten(code, thread.block, lengths);
    this.other = own === scores.queries ? scores.keys : scores.queries;
    // Under a causal mask the last queries see the most keys, and the longest blocks should start first.
    const rank = own === scores.queries ? e.subtract(e.subtract(lengths[0], 1), tile) : tile;
    this.first = code.let(e.multiply(rank, sides.own), "first");
    this.firstFeature = code.let(e.multiply(chunk, sides.features), "firstFeature");
    this.scope = scopeOf(thread, scores.kernel).inside(
      positionsOf(thread, scores.kernel, loopsIn(scores.batch), matrix),
    );
    this.scope.evaluate([scores.scale]);
  }

  apply(name: "exp" | "maximum", ...operands: Expression[]): Expression {
    return this.thread.code.let(applyFunction(this.thread.code, name, this.scores.element, operands), name);
  }

  newResult(features: Axis): Tile {
    const width = fixedPowerOfTwoFor(features.size, threadsAlong, this.sides.features);
    return new Tile(this.thread, this.scores.element, [this.sides.own, width]);
  }

  /** Goes through the tiles of the other axis that hold anything visible. */
  forEachTile(body: (start: Expression) => void): void {
    const { thread, scores, sides, first } = this;
    const [lead, length] = [thread.dim(scores.lead), thread.dim(this.other.size)];
    const ownsQueries = this.own === scores.queries;
    const earliest = e.multiply(e.divide(e.max(e.subtract(first, lead), 0), sides.other), sides.other);
    const from = scores.isCausal && !ownsQueries ? earliest : 0;
    const to = scores.isCausal && ownsQueries ? e.min(e.add(e.add(first, sides.own), lead), length) : length;
    thread.code.for(from, to, sides.other, body, "start");
  }

  /** A tile of the products, over some features, of an operand of the queries and one of the keys. */
  products(start: Expression, ofQueries: Formula, ofKeys: Formula, features: Axis): Tile {
    const { thread, scores, sides } = this;
    const [left, right] = this.own === scores.queries ? [ofQueries, ofKeys] : [ofKeys, ofQueries];
    const tile = new Tile(thread, scores.element, [sides.own, sides.other]);
    tile.addProduct(
      this.scope,
      { formula: left, loops: this.own.loops, first: this.first },
      { formula: right, loops: this.other.loops, first: start },
      { loops: features.loops, from: e.size(0), to: thread.dim(features.size) },
    );
    return tile;
  }

  /** Past the end of the axis, its last point again. */
  private locate(axis: Axis, first: Expression, within: Expression) {
    const { thread } = this;
    const [point, length] = [thread.code.let(e.add(first, within), "point"), thread.dim(axis.size)];
    const positions = positionsOf(thread, this.scores.kernel, axis.loops, e.min(point, e.subtract(length, 1)));
    return { isReal: thread.code.let(e.less(point, length), "isReal"), positions };
  }

  /** The scores of a tile. What is hidden or lies past the end of the other axis is minus infinity. */
  scoresAt(start: Expression): { tile: Tile; values: Grid } {
    const { thread, scores } = this;
    const tile = this.products(start, scores.query, scores.key, scores.depth);
    const columns = tile.columns.positions.map((at) => this.locate(this.other, start, at));
    const values = tile.rows.positions.map((at, i) => {
      const row = this.locate(this.own, this.first, at);
      return columns.map(({ isReal, positions }, j) => {
        const run = Run.at(thread, this.scope, [...row.positions, ...positions]);
        run.provide(scores.product, [tile.sums[i][j]]);
        return thread.code.let(e.select(isReal, run.evaluate([scores.score])[0][0], -Infinity), "score");
      });
    });
    return { tile, values };
  }

  /** For each of the tile's columns, what some formulas of the other axis are there. */
  atColumns(tile: Tile, start: Expression, formulas: readonly Formula[]): Expression[][] {
    return tile.columns.positions.map((at) =>
      Run.at(this.thread, this.scope, this.locate(this.other, start, at).positions)
        .evaluate(formulas)
        .flat(),
    );
  }

  /** Keeps a value for each row, in each of some places. */
  keepForRows(tile: Tile, places: readonly FormulaOf<"load">[], values: Grid): void {
    const { thread } = this;
    for (const [i, at] of tile.rows.positions.entries()) {
      const { isReal, positions } = this.locate(this.own, this.first, at);
      thread.code.if(e.and(isReal, e.equal(e.or(tile.columns.member, this.firstFeature), 0)), () => {
        const scope = this.scope.inside(positions);
        for (const [k, place] of places.entries())
          thread.store(scope.bufferOf(place), scope.at(place, 0, 0), values[i][k]);
      });
    }
  }

  /** Adds to a result the product of `weights`, which are laid out as `tile` is, with an operand of the other axis. */
  accumulate(result: Tile, tile: Tile, weights: Grid, start: Expression, formula: Formula, features: Axis): void {
    const { thread } = this;
    const to = thread.code.let(e.min(e.add(start, this.sides.other), thread.dim(this.other.size)), "to");
    thread.code.if(this.covers(features), () =>
      result.addProduct(
        this.scope,
        tile.share(weights),
        { formula, loops: features.loops, first: this.firstFeature },
        { loops: this.other.loops, from: start, to },
      ),
    );
  }

  private covers(features: Axis): Expression {
    return e.less(this.firstFeature, this.thread.dim(features.size));
  }

  store(result: Tile, features: Axis, place: FormulaOf<"load">, isScaled: boolean): void {
    const { domain, product, scale } = this.scores;
    const value = isScaled ? domain.map("multiply", product, scale) : product;
    const sides = [
      { loops: this.own.loops, first: this.first },
      { loops: features.loops, first: this.firstFeature },
    ];
    this.thread.code.if(this.covers(features), () =>
      result.finish(this.scope, sides, product, [{ place, value, depth: 0 }]),
    );
  }
}

/** The softmax of each of a thread's rows so far: the greatest score, and the thread's share of the sum of the weights. */
class Softmax {
  private readonly greatest: Local[];
  private readonly totals: Local[];

  constructor(
    private readonly owner: Owner,
    private readonly like: Tile,
  ) {
    const { type } = like.sums[0][0];
    [this.greatest, this.totals] = [-Infinity, 0].map((start) =>
      like.sums.map(() => owner.thread.code.variable(e.constant(type, start), "running")),
    );
  }

  /** Brings together what the threads that share each row have. */
  combine(reduction: "max" | "sum", totals: readonly Local[]): void {
    const dtype = totals[0].type.scalar === "f64" ? "f64" : "f32";
    const team = { size: e.size(threadsAlong), member: this.like.columns.member };
    combineInTeam(
      this.owner.thread,
      team,
      totals.map((total) => ({ reduction, dtype, total })),
    );
  }

  /** What is subtracted from the scores of a row. One that has seen nothing yet keeps its weights at 0. */
  shift(row: number): Expression {
    const greatest = this.greatest[row];
    return this.owner.thread.code.let(e.select(e.equal(greatest, -Infinity), 0, greatest), "shift");
  }

  /** Gives the weights of some more scores, and rescales `sums`, which were made with earlier weights, to match. */
  takeIn(scores: Grid, sums: readonly (readonly Local[])[]): Grid {
    const { owner, greatest, totals } = this;
    const { code } = owner.thread;
    const before = greatest.map((each) => code.variable(each, "before"));
    for (const [i, row] of scores.entries())
      code.set(
        greatest[i],
        row.reduce((a, b) => owner.apply("maximum", a, b), greatest[i]),
      );
    this.combine("max", greatest);
    return scores.map((row, i) => {
      const shift = this.shift(i);
      const decay = owner.apply("exp", e.subtract(before[i], shift));
      const weights = row.map((score) => owner.apply("exp", e.subtract(score, shift)));
      for (const sum of [totals[i], ...sums[i]]) code.set(sum, e.multiply(sum, decay));
      code.set(
        totals[i],
        weights.reduce((a, b) => e.add(a, b), totals[i]),
      );
      return weights;
    });
  }

  /** For each row, what its weights are to be multiplied by. */
  finish(): Expression[] {
    this.combine("sum", this.totals);
    return this.totals.map((total) =>
      this.owner.thread.code.let(e.divide(1, e.select(e.equal(total, 0), 1, total)), "share"),
    );
  }
}

function launchOwners(
  launcher: Launcher,
  name: string,
  scores: Scores,
  own: Axis,
  features: readonly Axis[],
  write: (owner: Owner) => void,
): void {
  const { hasManyRegisters, sharedBytes } = launcher.target;
  const isRoomy = hasManyRegisters && scores.element === "f32" && sharedBytes >= 32 * 1024;
  const longest = isRoomy ? 64 : scores.element === "f64" && sharedBytes < 32 * 1024 ? 16 : 32;
  const other = own === scores.queries ? scores.keys : scores.queries;
  const width = features.map(({ size }) => size).reduce((a, b) => dims.max(a, b));
  const sides = {
    own: fixedPowerOfTwoFor(own.size, threadsAlong, longest),
    other: fixedPowerOfTwoFor(other.size, threadsAlong, longest),
    // Scores are computed again for each chunk, so it pays to take a wide head whole if it is known to be wide.
    features: fixedPowerOfTwoFor(width, threadsAlong, isRoomy && boundOf(width) === Infinity ? longest : 2 * longest),
  };
  const counts = [
    divideUp(own.size, sides.own),
    pointsOf(scores.kernel, loopsIn(scores.batch)),
    divideUp(width, sides.features),
  ];
  const residentBlocks = sides.features > longest ? 1 : 2;
  launcher.launch(name, { threads: tileThreads, blocks: dims.product(counts), residentBlocks }, (thread) =>
    write(new Owner(thread, scores, own, sides, counts)),
  );
}

function attend(launcher: Launcher, scores: Scores, place: FormulaOf<"load">): void {
  const { queries, valueDepth, value } = scores;
  launchOwners(launcher, "attention", scores, queries, [valueDepth], (owner) => {
    const result = owner.newResult(valueDepth);
    const softmax = new Softmax(owner, result);
    owner.forEachTile((start) => {
      const { tile, values } = owner.scoresAt(start);
      owner.accumulate(result, tile, softmax.takeIn(values, result.sums), start, value, valueDepth);
    });
    for (const [i, share] of softmax.finish().entries())
      for (const sum of result.sums[i]) owner.thread.code.set(sum, e.multiply(sum, share));
    owner.store(result, valueDepth, place, false);
  });
}

/** For the few queries of a decoder's step, whose scores take little memory, and whose many keys should be shared out. */
function attendByRows(launcher: Launcher, scores: Scores, place: FormulaOf<"load">): void {
  const { domain, batch, queries, keys, valueDepth } = scores;
  const loops = loopsIn([...batch, queries.at, keys.at]);
  const keep = (value: Formula) => {
    const { kernel, places } = keeping(launcher, domain, loops, [value]);
    scheduleKernel(launcher, kernel);
    return domain.place(places[0].source, places[0].offset);
  };
  const [score, hidden] = [keep(scores.score), domain.literal(-Infinity)];
  const greatest = domain.reduce("max", [keys.at], score);
  const unlessBlind = (instead: number, x: Formula) =>
    domain.map("select", domain.compare("equal", greatest, hidden), domain.literal(instead), x);
  const weight = domain.map("exp", domain.map("subtract", score, unlessBlind(0, greatest)));
  const weights = keep(domain.map("divide", weight, unlessBlind(1, domain.reduce("sum", [keys.at], weight))));
  const total = domain.reduce("sum", [keys.at], domain.map("multiply", weights, scores.value));
  scheduleKernel(launcher, domain.storing([...batch, queries.at, valueDepth.at], place, total));
}

/** `places` are those of the gradients of the queries, the keys and the values. */
function differentiate(launcher: Launcher, scores: Scores, seed: Formula, places: readonly FormulaOf<"load">[]): void {
  const { queries, keys, depth, valueDepth, query, key, value } = scores;
  // For each query: the shift of its scores, the factor of its weights, and the weighted mean of the weights' gradients.
  const kept = [0, 1, 2].map(() =>
    temporaryOver(launcher, scores.domain, loopsIn([...scores.batch, queries.at]), scores.element),
  );
  const tileOf = (
    owner: Owner,
    start: Expression,
    ofQueries: (tile: Tile) => (i: number, j: number) => readonly Expression[],
  ) => {
    const { code } = owner.thread;
    const { tile, values } = owner.scoresAt(start);
    const [ofWeights, known] = [owner.products(start, seed, value, valueDepth).sums, ofQueries(tile)];
    const weights = values.map((row, i) =>
      row.map((score, j) =>
        code.let(e.multiply(owner.apply("exp", e.subtract(score, known(i, j)[0])), known(i, j)[1]), "weight"),
      ),
    );
    const ofScores = weights.map((row, i) =>
      row.map((weight, j) => e.multiply(weight, e.subtract(ofWeights[i][j], known(i, j)[2]))),
    );
    return { tile, weights, ofScores };
  };
  // Even with no features there must be one chunk, since the next launch needs what this one keeps.
  launchOwners(launcher, "query_gradient", scores, queries, [depth, { ...depth, size: dims.one }], (owner) => {
    const { code } = owner.thread;
    const result = owner.newResult(depth);
    const softmax = new Softmax(owner, result);
    const means = result.sums.map(([{ type }]) => code.variable(e.constant(type, 0), "mean"));
    owner.forEachTile((start) => {
      const weights = softmax.takeIn(
        owner.scoresAt(start).values,
        means.map((mean) => [mean]),
      );
      for (const [i, row] of owner.products(start, seed, value, valueDepth).sums.entries())
        for (const [j, ofWeight] of row.entries()) code.set(means[i], e.multiplyAdd(weights[i][j], ofWeight, means[i]));
    });
    softmax.combine("sum", means);
    const known = softmax
      .finish()
      .map((share, i) => [softmax.shift(i), share, code.let(e.multiply(means[i], share), "mean")]);
    owner.keepForRows(result, kept, known);
    owner.forEachTile((start) => {
      const { tile, ofScores } = tileOf(owner, start, () => (i) => known[i]);
      owner.accumulate(result, tile, ofScores, start, key, depth);
    });
    owner.store(result, depth, places[0], true);
  });
  launchOwners(launcher, "key_gradient", scores, keys, [depth, valueDepth], (owner) => {
    const [ofKeys, ofValues] = [owner.newResult(depth), owner.newResult(valueDepth)];
    owner.forEachTile((start) => {
      const { tile, weights, ofScores } = tileOf(owner, start, (like) => {
        const known = owner.atColumns(like, start, kept);
        return (_, j) => known[j];
      });
      owner.accumulate(ofValues, tile, weights, start, seed, valueDepth);
      owner.accumulate(ofKeys, tile, ofScores, start, query, depth);
    });
    owner.store(ofKeys, depth, places[1], true);
    owner.store(ofValues, valueDepth, places[2], false);
  });
}

export function scheduleAttention(launcher: Launcher, work: Contraction, { name, isCausal }: TiledComposite): void {
  const [result] = work.instruction.results;
  const seed = name === "attentionGradient" ? work.views.at(-1) : undefined;
  const scores = new Scores(work.instruction.operands, seed ? work.views.slice(0, -1) : work.views, isCausal);
  const { domain, batch, queries, keys, depth, valueDepth } = scores;
  const blocks = seed
    ? [
        [queries, depth],
        [keys, depth],
        [keys, valueDepth],
      ]
    : [[queries, valueDepth]];
  const counts = blocks.map(([rows, columns]) => dims.multiply(rows.size, columns.size));
  const matrix = dims.multiply(offsetOf(batch, scores.batchShape), dims.add(...counts));
  const places = blocks.map(([rows, columns], k) =>
    domain.place(result, dims.add(matrix, ...counts.slice(0, k), dims.multiply(rows.at, columns.size), columns.at)),
  );
  if (seed) differentiate(launcher, scores, domain.read(seed, [...batch, queries.at, valueDepth.at]), places);
  else
    launcher.ifLess(
      thinSide,
      queries.size,
      () => attend(launcher, scores, places[0]),
      () => attendByRows(launcher, scores, places[0]),
    );
}
