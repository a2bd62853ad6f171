// The rule for each function that `std/` declares with no body.
import { product } from "../../dims/dim.ts";
import { lastAxis, normalize } from "../../ir/composites.ts";
import { elementwise, isElementwise } from "../../ir/elementwise.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import type { Emitter } from "../emitter.ts";
import { zerosLike } from "../trees.ts";
import { unary } from "./arithmetic.ts";
import { linear } from "./contractions.ts";
import { askingWorld, assert, collective, onFile, performing } from "./effects.ts";
import { lying } from "./movement.ts";
import { optimiserStep } from "./parameters.ts";
import { placesKept } from "./reductions.ts";
import type { Rule, Use } from "./use.ts";

/** Each of the IR's functions of one element is the library's function of the same name. */
const elementFunctions = Object.keys(elementwise)
  .filter(isElementwise)
  .filter((name) => elementwise[name].arity === 1)
  .map((name) => [name, unary(name)] as const);

const allButChannels = (x: Value): number[] => [...shapeOf(x).keys()].filter((axis) => axis !== 1);

const hash = (use: Use, b: Emitter, counter: Value): Value =>
  b.map("randomBits", ...use.datum("key").leaves, counter, use.stored("stream"));

const rules: Record<string, Rule> = {
  arange: (use, b) => b.iota(use.shape),
  zeros_like: (use, b) => zerosLike(b, use.datum("tree")).leaves,
  _trusted: (use) => use.stored("x"),

  scatter_add: (use, b) => b.scatter("add", b.full(use.dtype, use.shape, 0), [use.stored("ids")], use.stored("rows")),
  _places_of_greatest: (use, b) => b.argsort(b.stopGradient(use.tensor("x")), true, use.shape.at(-1)),
  _places: placesKept,
  _holds_bytes: (use, b) => b.full("bool", [], Number(dtypeOf(use.stored("x")) === "u8")),
  _byte_codes: (use, b) => b.convert(use.stored("x"), "i64"),

  linear,
  _normalize_last: (use, b) =>
    normalize(b, use.tensor("x"), use.tensor("eps"), lastAxis(use.stored("x")), use.flag("centres")),
  _normalize_channels: (use, b) =>
    normalize(b, use.tensor("x"), use.tensor("eps"), allButChannels(use.stored("x")), true),
  _channel_sums: (use, b) => b.reshape(b.reduce("sum", use.tensor("x"), allButChannels(use.stored("x"))), use.shape),
  _per_channel: (use, b) => b.broadcast(lying(b, use.stored("values"), use.shape, 1), use.shape),

  stop_gradient: (use, b) =>
    use.datum("x").leaves.map((leaf) => (use.frame.unit.closures.has(leaf) ? leaf : b.stopGradient(leaf))),
  _momentum_tree: optimiserStep("_momentum_tensor"),
  _adam_tree: optimiserStep("_adam_tensor"),

  _hash_word: (use, b) => hash(use, b, use.stored("counter")),
  _bits: (use, b) => {
    const counters = b.convert(b.reshape(b.iota([product(use.shape)]), use.shape), "i32");
    return b.map("and", hash(use, b, counters), use.stored("mask"));
  },

  bytes: performing({ kind: "encode" }, "s"),
  text: performing({ kind: "decode" }, "b"),
  progress: performing({ kind: "progress" }, "done", "total", "note"),
  assert,
  save: onFile("save", "value"),
  exists: onFile("exists"),
  has_tensor: onFile("hasTensor", "name"),
  clock: performing({ kind: "clock" }),

  process_count: askingWorld("count"),
  process_index: askingWorld("index"),
  all_sum: collective("sum"),
  all_mean: collective("mean"),
  from_first: collective("fromFirst"),
  barrier: collective("barrier"),
};

export const primitives: ReadonlyMap<string, Rule> = new Map([...elementFunctions, ...Object.entries(rules)]);
