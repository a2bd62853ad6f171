// Turns the steps of a function into a flat list of closures, once, so that a call only runs them.
import type { Body, DeviceFunction, Matrices, Register, Step } from "../../abi/device-program.ts";
import type { Effect } from "../../abi/effect.ts";
import { arrayTypes } from "../../base/dtype.ts";
import { type Dim, type DimName, mentions } from "../../dims/dim.ts";
import type { Effects } from "../../runtime/effects.ts";
import { OutOfMemory, RuntimeError } from "../../runtime/error.ts";
import type { Device, ScalarArgument } from "./device.ts";
import { catchUp, performer, readBack } from "./exchange.ts";
import { Frame, type Operation, sizeOf, type Waiting } from "./frame.ts";
import { elementsOf, type Held, type HeldBuffer, retain, Sequence } from "./references.ts";
import { computation } from "./scalars.ts";

/** What a program's functions are linked with. */
export interface Linkage {
  readonly device: Device;
  readonly kernels: readonly unknown[];
  readonly effects: readonly Effect[];
  readonly performer: Effects;
  constant(index: number): HeldBuffer;
  routine(index: number): Routine;
}

/** V8 aborts the process on an array much longer than this. */
const longestSequence = 2 ** 26;

/** A turn with fewer launches than the first is not worth a graph, and no stretch is to outgrow the second. */
const stretch = { least: 4, most: 4096 };

const stepsInside = (step: Step): readonly Step[] => {
  if (step.kind === "if") return [...step.whenTrue.steps, ...step.whenFalse.steps];
  return step.kind === "for" || step.kind === "while" ? step.body.steps : [];
};

/** Whether a loop goes through a sequence, as one over layers does. Its turns use other buffers, and so are one stretch. */
const walksSequence = (steps: readonly Step[], index: DimName): boolean =>
  steps.some((step) =>
    step.kind === "get" || step.kind === "set"
      ? step.index && mentions(step.index, index)
      : walksSequence(stepsInside(step), index),
  );

type Preparation<K extends Step["kind"]> = (step: Step & { readonly kind: K }, routine: Routine) => void;

const preparations: { [K in Step["kind"]]: Preparation<K> } = {
  allocate({ result, bytes, heir, place }, routine) {
    const sizes = bytes.map(sizeOf);
    const ending = routine.linkage.device.overwritesOperands ? heir : undefined;
    const isResult = routine.source.results.some(({ register }) => register === result);
    routine.define(result, (frame) => {
      if (ending !== undefined && frame.buffer(ending).isAlone) return retained(frame.registers[ending]);
      frame.run.place = place;
      let largest = 0;
      for (const size of sizes) largest = Math.max(largest, size(frame));
      return frame.run.holds.allocate(largest, isResult);
    });
  },
  constant: ({ result, constant }, routine) => routine.define(result, () => routine.linkage.constant(constant)),
  own: ({ result, source, place }, routine) =>
    routine.define(result, (frame) => {
      frame.run.place = place;
      return frame.run.holds.ownBuffer(frame.buffer(source));
    }),
  retain: ({ register }, routine) => routine.do((frame) => retain(frame.registers[register])),
  release: ({ register }, routine) => routine.do((frame) => frame.run.holds.release(frame.registers[register])),

  launch(step, routine) {
    const { device, kernels } = routine.linkage;
    const [kernel, groups, registers] = [kernels[step.kernel], sizeOf(step.groups), step.buffers];
    const operands = step.scalars.map((operand) =>
      "size" in operand ? sizeOf(operand.size) : (frame: Frame) => frame.scalar(operand.register),
    );
    const buffers: unknown[] = registers.map(() => undefined);
    const scalars: ScalarArgument[] = operands.map(() => 0);
    routine.do((frame) => {
      const count = groups(frame);
      if (count <= 0) return;
      for (let k = 0; k < registers.length; k++) buffers[k] = frame.buffer(registers[k]).block.buffer;
      for (let k = 0; k < operands.length; k++) scalars[k] = operands[k](frame);
      frame.run.launches++;
      device.launch(kernel, count, buffers, scalars);
    });
  },
  product({ product, after, otherwise }, routine) {
    const { device } = routine.linkage;
    const [batch, rows, depth, columns] = [product.batch, product.rows, product.depth, product.columns].map(sizeOf);
    const [left, right] = [product.left, product.right].map(matricesOf);
    const isTaken = (frame: Frame): boolean => {
      const sizes = { batch: batch(frame), rows: rows(frame), depth: depth(frame), columns: columns(frame) };
      if (!device.multiply || Math.min(sizes.batch, sizes.rows, sizes.depth, sizes.columns) <= 0) return false;
      const result = frame.buffer(product.result).block.buffer;
      frame.run.launches++;
      return device.multiply({ dtype: product.dtype, ...sizes, left: left(frame), right: right(frame), result });
    };
    routine.branch(isTaken, { steps: after, results: [] }, { steps: otherwise, results: [] }, []);
  },

  compute: ({ result, lines }, routine) => routine.define(result, computation(lines)),
  read: ({ result, source, dtype }, routine) =>
    routine.add(function* (frame): Waiting {
      const element = new arrayTypes[dtype](1);
      yield* readBack(frame.run, [[frame.buffer(source), element]]);
      frame.registers[result] = element[0];
    }),
  upload: ({ result, source, dtype, place }, routine) =>
    routine.define(result, (frame) => {
      frame.run.place = place;
      return frame.run.holds.upload(elementsOf(dtype, frame.scalar(source)));
    }),
  bindSize: ({ name, source }, routine) => routine.do((frame) => frame.sizes.set(name, Number(frame.scalar(source)))),

  text: ({ result, text }, routine) => routine.define(result, () => text),
  sequence: ({ result, elements }, routine) =>
    routine.define(result, ({ registers }) => new Sequence(elements.map((element) => registers[element]))),
  fill({ result, element, length, place }, routine) {
    const size = sizeOf(length);
    routine.define(result, (frame) => {
      frame.run.place = place;
      const [count, item] = [Math.max(size(frame), 0), frame.registers[element]];
      if (count > longestSequence) throw tooLong();
      retain(item, count);
      frame.run.holds.release(item);
      return new Sequence(new Array<Held>(count).fill(item));
    });
  },
  length: ({ result, sequence }, routine) =>
    routine.define(result, (frame) => BigInt(frame.sequence(sequence).items.length)),
  get({ result, sequence, index, vacates }, routine) {
    const position = sizeOf(index);
    routine.define(result, (frame) => {
      const [{ items, count }, at] = [frame.sequence(sequence), position(frame)];
      const item = items[at];
      if (!vacates || count > 1) return retained(item);
      items[at] = undefined;
      return item;
    });
  },
  set({ result, sequence, index, element }, routine) {
    const position = index && sizeOf(index);
    routine.define(result, (frame) => {
      const { holds } = frame.run;
      const owned = holds.ownSequence(frame.sequence(sequence));
      const at = position ? position(frame) : owned.items.length;
      if (at >= longestSequence) throw tooLong();
      holds.release(owned.items[at]);
      owned.items[at] = frame.registers[element];
      return owned;
    });
  },
  move: ({ result, source }, routine) => routine.define(result, (frame) => frame.registers[source]),

  effect({ effect, operands, results }, routine) {
    const { linkage } = routine;
    routine.add(performer(linkage.performer, linkage.effects[effect], operands, results));
  },

  if: ({ condition, whenTrue, whenFalse, results }, routine) =>
    routine.branch((frame) => frame.registers[condition] === 1, whenTrue, whenFalse, results),
  for({ index, from, to, initial, carried, body }, routine) {
    const [first, end] = [from, to].map(sizeOf);
    routine.do((frame) => frame.sizes.set(index, first(frame) - 1));
    const advance = (frame: Frame): boolean => {
      const turn = frame.size(index) + 1;
      frame.sizes.set(index, turn);
      return turn < end(frame);
    };
    routine.loop(advance, initial, carried, body, carried.length > 0 && !walksSequence(body.steps, index));
  },
  while: ({ initial, carried, body }, routine) =>
    routine.loop((frame) => frame.registers[carried[0]] === 1, initial, carried, body, true),
  call({ callee, sizes, operands, results, mostDepth, place }, routine) {
    const passed = sizes.map(sizeOf);
    routine.add((frame) => {
      if (frame.depth >= mostDepth) throw new RuntimeError(`calls are nested more than ${mostDepth} deep`, place);
      const { source, operations } = routine.linkage.routine(callee);
      const inner = new Frame(frame.run, operations, source.registers, { frame, results }, frame.depth + 1);
      for (const [k, name] of source.sizes.entries()) inner.sizes.set(name, passed[k](frame));
      for (const [k, { register }] of source.parameters.entries())
        inner.registers[register] = frame.registers[operands[k]];
      return inner;
    });
  },
};

function retained(held: Held): Held {
  retain(held);
  return held;
}

const tooLong = () =>
  new OutOfMemory(`out of memory: an array or a list may have ${longestSequence} items at most on a GPU`);

function matricesOf({ buffer, ...sizes }: Matrices<Register, Dim>): (frame: Frame) => Matrices<unknown, number> {
  const [start, batchStride, rowStride, columnStride] = [
    sizes.start,
    sizes.batchStride,
    sizes.rowStride,
    sizes.columnStride,
  ].map(sizeOf);
  return (frame) => ({
    buffer: frame.buffer(buffer).block.buffer,
    start: start(frame),
    batchStride: batchStride(frame),
    rowStride: rowStride(frame),
    columnStride: columnStride(frame),
  });
}

/** A function that is ready to run. Its last operation hands the results to its caller, if it has one. */
export class Routine {
  readonly operations: Operation[] = [];

  constructor(
    readonly source: DeviceFunction,
    readonly linkage: Linkage,
  ) {
    this.steps(source.steps);
    this.add(({ caller, registers }) => {
      if (!caller) return undefined;
      for (const [k, result] of caller.results.entries())
        caller.frame.registers[result] = registers[source.results[k].register];
      return caller.frame;
    });
  }

  add(operation: Operation): void {
    this.operations.push(operation);
  }

  do(action: (frame: Frame) => unknown): void {
    this.add((frame) => void action(frame));
  }

  define(register: Register, compute: (frame: Frame) => Held): void {
    this.add((frame) => {
      frame.registers[register] = compute(frame);
      return undefined;
    });
  }

  branch(holds: (frame: Frame) => boolean, whenTrue: Body, whenFalse: Body, results: readonly Register[]): void {
    const toOtherwise = this.jumpUnless(holds);
    this.body(whenTrue, results);
    const toEnd = this.jumpUnless(() => false);
    toOtherwise.position = this.operations.length;
    this.body(whenFalse, results);
    toEnd.position = this.operations.length;
  }

  /** With `repeatsItself`, each turn is a stretch of work. */
  loop(
    goesOn: (frame: Frame) => boolean,
    initial: readonly Register[],
    carried: readonly Register[],
    body: Body,
    repeatsItself: boolean,
  ): void {
    const { device } = this.linkage;
    this.assign(carried, initial);
    const start = this.operations.length;
    const toEnd = this.jumpUnless(goesOn);
    this.body(body, carried);
    const enough = repeatsItself ? stretch.least : stretch.most;
    this.add((frame) => {
      const { run } = frame;
      frame.next = start;
      if (run.launches < enough) return undefined;
      run.backlog += run.launches;
      run.launches = 0;
      device.submit();
      // Nothing else holds the host back from filling such a device's queue without end.
      return device.isAsynchronous && run.backlog >= stretch.most ? catchUp(run) : undefined;
    });
    toEnd.position = this.operations.length;
  }

  private jumpUnless(holds: (frame: Frame) => boolean): { position: number } {
    const label = { position: 0 };
    this.do((frame) => {
      if (!holds(frame)) frame.next = label.position;
    });
    return label;
  }

  private steps(steps: readonly Step[]): void {
    for (const step of steps) {
      // The table pairs each kind with its own step, which an indexed call cannot express.
      const prepare = preparations[step.kind] as (step: Step, routine: Routine) => void;
      prepare(step, this);
    }
  }

  private body({ steps, results }: Body, into: readonly Register[]): void {
    this.steps(steps);
    this.assign(into, results);
  }

  /** The next values may be the present ones in another order, so all are read before any is assigned. */
  private assign(to: readonly Register[], from: readonly Register[]): void {
    if (to.length === 0) return;
    this.do(({ registers }) => {
      const values = from.map((register) => registers[register]);
      for (let k = 0; k < to.length; k++) registers[to[k]] = values[k];
    });
  }
}
