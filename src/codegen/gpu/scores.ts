// The operands of attention, and its scores, as formulas.
import type { Dim, DimName, Shape } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import type { Element } from "../contraction/source.ts";
import type { View } from "../kernel/describe.ts";
import type { Formula } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import { Domain, loopsIn } from "./domain.ts";

export interface Axis {
  readonly size: Dim;
  readonly at: Dim;
  /** None if the size is 1. */
  readonly loops: readonly DimName[];
}

export class Scores {
  readonly element: Element;
  readonly domain: Domain;
  /** Only its extents mean anything. */
  readonly kernel: Kernel;
  readonly batchShape: Shape;
  readonly batch: readonly Dim[];
  readonly queries: Axis;
  readonly keys: Axis;
  readonly depth: Axis;
  readonly valueDepth: Axis;
  /** Under a causal mask, how far past its own position a query sees. */
  readonly lead: Dim;
  readonly query: Formula;
  readonly key: Formula;
  readonly value: Formula;
  /** A query times a key, what that is multiplied by, and the score that comes of it. */
  readonly product: Formula;
  readonly scale: Formula;
  readonly score: Formula;

  constructor(
    [q, , v]: readonly Value[],
    [query, key, value, bias]: readonly View[],
    readonly isCausal: boolean,
  ) {
    this.element = dtypeOf(q) === "f64" ? "f64" : "f32";
    const domain = new Domain(this.element);
    this.domain = domain;
    this.kernel = { loops: [], ordered: 0, extents: domain.extents, stores: [] };
    this.batchShape = shapeOf(q).slice(0, -2);
    this.batch = domain.axes(this.batchShape);
    [this.queries, this.depth, this.keys, this.valueDepth] = [q, v].flatMap((x) =>
      shapeOf(x)
        .slice(-2)
        .map((size) => {
          const at = domain.axis(size);
          return { size, at, loops: loopsIn([at]) };
        }),
    );
    const { batch, queries, keys, depth, valueDepth } = this;
    this.lead = dims.subtract(keys.size, queries.size);
    this.query = domain.read(query, [...batch, queries.at, depth.at]);
    this.key = domain.read(key, [...batch, keys.at, depth.at]);
    this.value = domain.read(value, [...batch, keys.at, valueDepth.at]);
    this.product = domain.reduce("sum", [depth.at], domain.map("multiply", this.query, this.key));
    this.scale = domain.map("rsqrt", domain.convert(domain.index(dims.max(depth.size, 1))));
    const scaled = domain.map("multiply", this.product, this.scale);
    const biased = bias ? domain.map("add", scaled, domain.read(bias, [...batch, queries.at, keys.at])) : scaled;
    const isVisible = domain.compare("lessEqual", domain.index(keys.at), domain.index(dims.add(queries.at, this.lead)));
    this.score = isCausal ? domain.map("select", isVisible, biased, domain.literal(-Infinity)) : biased;
  }
}
