// The collectives, on nests of tensors. A whole nest is one call of the language's function, so it is traced and
// differentiated like any other operation, and travels in as few messages.
import { ShapeError } from "../../base/shape-error.ts";
import { describe } from "../../runtime/entry/coerce.ts";
import { announceJson, currentWorld, processCount, processIndex, type World } from "../../runtime/world.ts";
import { showKind, tupleOf } from "../engine/form.ts";
import { TraceError } from "../errors.ts";
import { mode } from "../history.ts";
import { isPlainObject, mostDepth, tooDeep } from "../nest.ts";
import { Tensor } from "../tensor.ts";
import { defineSeveral } from "./define.ts";
import { slice } from "./movement.ts";
import { asTensor, tensors } from "./roles.ts";

/** Unlike `mapNest`, it also visits what is no tensor. */
function mapLeaves(
  name: string,
  nest: unknown,
  change: (leaf: unknown, path: string) => unknown,
  path: string[] = [],
): unknown {
  if (path.length > mostDepth) throw tooDeep(name);
  const inside = (part: unknown, step: string) => mapLeaves(name, part, change, [...path, step]);
  if (Array.isArray(nest)) return nest.map((item, place) => inside(item, `${place}`));
  if (nest instanceof Tensor || !isPlainObject(nest)) return change(nest, path.join("."));
  return Object.fromEntries(Object.entries(nest).map(([field, part]) => [field, inside(part, field)]));
}

type Plain = number | string | boolean;

/** What a collective does with the values of JavaScript's own in a nest, which compiled code cannot see. */
interface PlainValues {
  takes(leaf: unknown): leaf is Plain;
  exchange(world: World, values: readonly Plain[]): Plain[];
}

const added = (isMean: boolean): PlainValues => ({
  takes: (leaf) => typeof leaf === "number",
  exchange(world, values) {
    const sums = Float64Array.from(values, Number);
    world.sum(sums);
    return Array.from(sums, (sum) => (isMean ? sum / world.count : sum));
  },
});

const announced: PlainValues = {
  takes: (leaf) => typeof leaf === "number" || typeof leaf === "string" || typeof leaf === "boolean",
  // As text, since JSON has no infinities and no negative zero.
  exchange: (world, values) =>
    announceJson(
      world,
      values.map((value) => (Object.is(value, -0) ? "-0" : `${value}`)),
    ).map((text, k) =>
      typeof values[k] === "number" ? Number(text) : typeof values[k] === "boolean" ? text === "true" : text,
    ),
};

function collective(name: string, plain: PlainValues): (nest: unknown) => unknown {
  const perform = defineSeveral(name, {
    parameters: { tree: tensors },
    body: ({ tree }, call) => call({ tree: tupleOf(tree.split(", ")) }),
  });
  return (nest) => {
    const [found, values, parts]: [Tensor[], Plain[], [string, string][]] = [[], [], []];
    const copy = mapLeaves(name, nest, (leaf, path) => {
      const isMissed = typeof leaf === "bigint" || (typeof leaf === "object" && leaf !== null);
      if (leaf instanceof Tensor) found.push(leaf);
      else if (plain.takes(leaf)) values.push(leaf);
      else if (isMissed)
        throw new TypeError(`\`${name}\` takes a nest of tensors and numbers, and got ${describe(leaf)}`);
      parts.push([path, leaf instanceof Tensor ? showKind(leaf) : leaf === null ? "null" : typeof leaf]);
      return leaf;
    });
    if (mode.trace && values.length > 0)
      throw new TraceError(
        `\`${name}\` inside \`${mode.trace.name}\` takes only tensors, and got ${describe(values[0])}`,
      );
    const world = currentWorld();
    if (!world) return copy;
    // Compiled code sees only a row of tensors, so the names in the nest are compared here.
    if (!mode.trace) world.meet({ deed: `calls \`${name}\``, parts });
    const [others, results] = [
      values.length > 0 ? plain.exchange(world, values) : [],
      found.length > 0 ? perform(found) : [],
    ];
    let [nextResult, nextOther] = [0, 0];
    return mapLeaves(name, nest, (leaf) =>
      leaf instanceof Tensor ? results[nextResult++] : plain.takes(leaf) ? others[nextOther++] : leaf,
    );
  };
}

export const processes = {
  processCount,
  processIndex,
  allSum: collective("allSum", added(false)),
  allMean: collective("allMean", added(true)),
  fromFirst: collective("fromFirst", announced),
  barrier(): void {
    if (mode.trace) throw new TraceError(`\`barrier\` cannot be traced by \`${mode.trace.name}\`: call it outside`);
    currentWorld()?.meet({ deed: "calls `barrier`", parts: [] });
  },
  /** The size is worked out here and not by the language's `shard`, so that it can be traced. */
  shard(given: unknown): Tensor {
    const x = asTensor("shard", given);
    if (x.rank === 0) {
      throw new ShapeError(`\`shard\` of ${showKind(x)}: it has no rows`, {
        kind: "InvalidOperation",
        operation: "shard",
      });
    }
    const [rows, count, index] = [x.shape[0], processCount(), processIndex()];
    const start = (of: number) => of * Math.floor(rows / count) + Math.min(of, rows % count);
    return count === 1 ? x : slice(x, 0, start(index), start(index + 1));
  },
};
