// Performs what compiled code asks of its host. Every back end comes here, so they all print and fail alike.

import { type Action, type Effect, type Piece, sizesOfEffect } from "../abi/effect.ts";
import { bytesOf } from "../base/bytes.ts";
import type { HostTensor } from "../base/dtype.ts";
import { invariant, present } from "../base/invariant.ts";
import { ShapeError } from "../base/shape-error.ts";
import { type FileSystem, openData } from "../data/open.ts";
import { performCollective } from "./collectives.ts";
import { RuntimeError } from "./error.ts";
import { contentsOf } from "./files/contents.ts";
import { naming, saveValue } from "./files/index.ts";
import { loadLeaves, showLayout } from "./files/load.ts";
import { tableContents } from "./files/tables.ts";
import { showValue, TextBudget } from "./format.ts";
import { Progress, type Terminal } from "./progress.ts";
import { inMemory, isTensor, type Leaf, scalar, takeValue, type Value } from "./value.ts";
import { currentWorld } from "./world.ts";

export interface EffectHost extends FileSystem, Terminal {
  stdout(text: string): void;
  /** Takes the place of the bar on standard error, in a host that draws its own. */
  showProgress?(done: number, total: number, note: string): void;
}

/** Tells the user what was left out of a file. */
export const remarking = (terminal: Terminal, path: string) => (sentence: string) =>
  terminal.stderr(`note: "${path}": ${sentence}\n`);

interface Call {
  readonly host: EffectHost;
  readonly progress: Progress;
  readonly effect: Effect;
  readonly sizes: readonly number[];
  readonly values: readonly Value[];
}

function asText(value: Value): string {
  invariant(typeof value === "string", "an effect's operand must be text");
  return value;
}

function asTensor(value: Value): HostTensor {
  invariant(isTensor(value), "an effect's operand must be a tensor");
  return value;
}

const asNumber = (value: Value): number => Number(asTensor(value).data[0]);

const truth = (holds: boolean): Leaf[] => [scalar("bool", holds ? 1 : 0)];

const namedSizes = (effect: Effect, sizes: readonly number[]) =>
  new Map(sizesOfEffect(effect).map((name, position) => [name, sizes[position]]));

function join(pieces: readonly Piece[], { effect, values }: Call): string {
  const budget = new TextBudget(effect.place);
  let next = 0;
  const showNext = (precision?: number) => showValue(values[next], effect.operands[next++], precision, budget);
  return pieces.map((piece) => (typeof piece === "string" ? budget.spend(piece) : showNext(piece.precision))).join("");
}

type Handlers = { readonly [K in Action["kind"]]: (action: Extract<Action, { kind: K }>, call: Call) => Leaf[] };

const handlers: Handlers = {
  write: ({ pieces }, call) => {
    call.progress.erase();
    call.host.stdout(join(pieces, call));
    return [];
  },
  format: ({ pieces }, call) => [join(pieces, call)],
  fail: ({ pieces, isRefusal }, call) => {
    if (isRefusal) throw new ShapeError(join(pieces, call));
    throw new RuntimeError(join(pieces, call), call.effect.place);
  },
  progress: (_, { host, progress, values: [done, total, note] }) => {
    if (host.showProgress) host.showProgress(asNumber(done), asNumber(total), asText(note));
    else progress.report(asNumber(done), asNumber(total), asText(note));
    return [];
  },
  load: ({ folder, table }, { host, effect, sizes, values }) => {
    const path = asText(values[0]);
    const guard = <T>(read: () => T) => naming(`load "${path}" as ${showLayout(effect.result)}`, effect.place, read);
    const options = { table, guard, remark: remarking(host, path) };
    return guard(() => loadLeaves(host, host.resolve(folder, path), effect.result, namedSizes(effect, sizes), options));
  },
  save: ({ folder }, { host, effect, values: [path, value] }) => {
    saveValue(host, asText(path), value, folder, effect.place);
    return [];
  },
  exists: ({ folder }, { host, values: [path] }) =>
    truth(asText(path) !== "" && host.fileKind(host.resolve(folder, asText(path))) !== undefined),
  hasTensor: ({ folder }, { host, effect, values: [path, name] }) => {
    const names = naming(`read "${asText(path)}"`, effect.place, () => {
      const file = openData(host, host.resolve(folder, asText(path)), false);
      return (file.kind === "table" ? tableContents(file.source, {}) : contentsOf(file))?.names() ?? [];
    });
    return truth(names.includes(asText(name)));
  },
  clock: (_, { host }) => [scalar("f64", host.now())],
  encode: (_, { values: [text] }) => {
    const data = new TextEncoder().encode(asText(text));
    return [scalar("i64", data.length), { dtype: "u8", shape: [data.length], data }];
  },
  decode: (_, { effect, values: [bytes] }) => {
    const { data } = asTensor(bytes);
    new TextBudget(effect.place).reserve(data.length);
    // The copy is for browsers, whose decoders refuse shared memory.
    return [decoder.decode(bytesOf(data).slice())];
  },
  sameText: (_, { values: [a, b] }) => truth(asText(a) === asText(b)),
  world: ({ asks }) => [scalar("i64", present(currentWorld(), "world")[asks])],
  collective: ({ collective }, { effect, sizes, values: [tree] }) =>
    performCollective(present(currentWorld(), "world"), collective, effect, namedSizes(effect, sizes), tree),
};

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class Effects {
  private readonly progress: Progress;

  constructor(private readonly host: EffectHost) {
    this.progress = new Progress(host);
  }

  /** `sizes` are the values of `sizesOfEffect`. The operands are only borrowed. A failure is a `RuntimeError`. */
  perform(effect: Effect, sizes: readonly number[], operands: readonly Leaf[]): Leaf[] {
    const leaves = [...operands];
    const values = effect.operands.map((layout) => takeValue(layout, leaves));
    return this.performOn(effect, sizes, values).map(inMemory);
  }

  /** As `perform`, with one value for each of the effect's operands. What is loaded is still to be poured. */
  performOn(effect: Effect, sizes: readonly number[], values: readonly Value[]): Leaf[] {
    // TypeScript cannot see that the action's kind picks the handler that takes it.
    const handler = handlers[effect.action.kind] as (action: Action, call: Call) => Leaf[];
    return handler(effect.action, { host: this.host, progress: this.progress, effect, sizes, values });
  }

  /** Takes an unfinished progress bar off the screen. */
  finish(): void {
    this.progress.erase();
  }
}
