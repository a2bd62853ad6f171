// The library's text and effects. Each is the very effect that compiled code would ask for, performed at once.
import type { Action, Effect, Piece } from "../../abi/effect.ts";
import { counted } from "../../base/counted.ts";
import { piecesOfPattern } from "../../base/pieces.ts";
import { ShapeError } from "../../base/shape-error.ts";
import { placeOf } from "../../base/source.ts";
import { describe } from "../../runtime/entry/coerce.ts";
import { RuntimeError } from "../../runtime/error.ts";
import { toHost } from "../../runtime/storage.ts";
import { isTensor, type Leaf } from "../../runtime/value.ts";
import { showKind } from "../engine/form.ts";
import { eagerEffects } from "../engine/kernel.ts";
import { TraceError } from "../errors.ts";
import { mode } from "../history.ts";
import { toHostValue } from "../host-values.ts";
import { contentsOf, Tensor } from "../tensor.ts";
import { asTensor } from "./roles.ts";

/** An effect has a place in a source, and one that JavaScript asks for has none to show. */
const nowhere = placeOf({ file: { path: "", text: "" }, start: 0, end: 0 });

function perform(name: string, action: Action, values: readonly unknown[]): Leaf | undefined {
  const operands = values.map((value) =>
    toHostValue(name, value, (found) => (found instanceof Tensor ? contentsOf(found, name) : toHost(found))),
  );
  const effect: Effect = { action, operands: [], result: { kind: "tuple", items: [] }, place: nowhere };
  try {
    return eagerEffects().performOn(effect, [], operands).at(-1);
  } catch (fault) {
    throw fault instanceof RuntimeError && fault.place ? new RuntimeError(fault.message, undefined, fault) : fault;
  }
}

/** For what a trace would do once, and its calls never again. */
function untraced(name: string, action: Action, values: readonly unknown[] = []): Leaf | undefined {
  if (mode.trace) throw new TraceError(`\`${name}\` cannot be traced by \`${mode.trace.name}\`: call it outside`);
  return perform(name, action, values);
}

function asText(name: string, value: unknown): string {
  if (typeof value === "string") return value;
  throw new TypeError(`\`${name}\` needs a string, and got ${describe(value)}`);
}

function asScalar(name: string, value: unknown): unknown {
  if (typeof value === "number" || typeof value === "bigint" || (value instanceof Tensor && value.rank === 0))
    return value;
  throw new TypeError(`\`${name}\` needs one number, and got ${describe(value)}`);
}

const numberIn = (leaf: Leaf | undefined): number => (leaf && isTensor(leaf) ? Number(leaf.data[0]) : Number.NaN);

function write(name: string, values: readonly unknown[], end = "\n", hole: Piece = {}): void {
  const pieces = values.flatMap((_, position) => (position === 0 ? [hole] : [" ", hole]));
  untraced(name, { kind: "write", pieces: [...pieces, end] }, values);
}

export const effects = {
  format(pattern: unknown, ...values: unknown[]): string {
    const pieces = piecesOfPattern(asText("format", pattern));
    if (!pieces)
      throw new TypeError(`\`format\` cannot read a brace of ${describe(pattern)}: write \`{}\` or \`{:.3}\``);
    const holes = pieces.filter((piece) => typeof piece !== "string").length;
    if (holes !== values.length)
      throw new TypeError(`\`format\` has places for ${counted(holes, "value")}, and is given ${values.length}`);
    return `${perform("format", { kind: "format", pieces }, values)}`;
  },

  bytes(text: unknown): Tensor {
    const encoded = new TextEncoder().encode(asText("bytes", text));
    return new Tensor(encoded, [encoded.length], "cpu", "u8");
  },

  text(given: unknown): string {
    const bytes = asTensor("text", given);
    if (bytes.dtype !== "u8" || bytes.rank !== 1)
      throw new ShapeError(`\`text\` of ${showKind(bytes)}: it needs u8[N]`, { operation: "text" });
    return `${perform("text", { kind: "decode" }, [bytes])}`;
  },

  print: (...values: unknown[]): void => write("print", values),
  write: (...values: unknown[]): void => write("write", values, ""),
  printI32: (x: unknown): void => write("printI32", [asScalar("printI32", x)]),
  printF32: (x: unknown): void => write("printF32", [asScalar("printF32", x)], "\n", { precision: 6 }),
  printStr: (text: unknown): void => write("printStr", [asText("printStr", text)]),

  progress(done: unknown, total: unknown, note: unknown = ""): void {
    const counts = [done, total].map((count) => asScalar("progress", count));
    untraced("progress", { kind: "progress" }, [...counts, asText("progress", note)]);
  },

  assert(condition: unknown, message: unknown = ""): void {
    const isTruth = condition instanceof Tensor ? showKind(condition) === "bool" : typeof condition === "boolean";
    if (!isTruth) throw new TypeError(`\`assert\` needs one boolean, and got ${describe(condition)}`);
    if (!(condition instanceof Tensor ? contentsOf(condition, "assert").data[0] : condition))
      throw new RuntimeError(["assertion failed", asText("assert", message)].filter(Boolean).join(": "));
  },

  exists: (path: unknown): boolean => numberIn(untraced("exists", { kind: "exists" }, [asText("exists", path)])) === 1,

  hasTensor(path: unknown, name: unknown): boolean {
    const texts = [path, name].map((text) => asText("hasTensor", text));
    return numberIn(untraced("hasTensor", { kind: "hasTensor" }, texts)) === 1;
  },

  clock: (): number => numberIn(untraced("clock", { kind: "clock" })),
};
