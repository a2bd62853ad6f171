// The one executor of device programs: a generator that yields only where the host must wait for the device.
import type { DeviceProgram } from "../../abi/device-program.ts";
import type { Signature } from "../../abi/signature.ts";
import { fromBase64 } from "../../base/base64.ts";
import { DimOverflow } from "../../dims/dim.ts";
import type { Donation } from "../../runtime/donation.ts";
import type { Effects } from "../../runtime/effects.ts";
import { MustWait, OutOfMemory, OutputClosed, RuntimeError, UnreadTensor } from "../../runtime/error.ts";
import type { Eventual, EventualExecutable, Tree, Wrap } from "../../runtime/executable.ts";
import type { StoredLeaf, StoredTensor } from "../../runtime/storage.ts";
import { admitter, catchUp, placeArgument, resultReader } from "./exchange.ts";
import { Frame, type Run, type Waiting } from "./frame.ts";
import { type DeviceMemory, Tenant } from "./memory.ts";
import { type Linkage, Routine } from "./operations.ts";
import { HeldBuffer, Holds } from "./references.ts";

/** A program with its kernels printed for one kind of device. It survives JSON. */
export interface DeviceArtifact<Code = unknown> {
  readonly program: DeviceProgram;
  readonly code: Code;
}

/** Runs operations until one may have to wait, or the entry has ended. */
function advance(cursor: { frame: Frame }): Waiting | undefined {
  for (let { frame } = cursor; frame.next < frame.operations.length; ) {
    const outcome = frame.operations[frame.next++](frame);
    if (outcome === undefined) continue;
    if (!(outcome instanceof Frame)) return outcome;
    cursor.frame = frame = outcome;
  }
  return undefined;
}

/** Gives a fault that has no place that of the step at hand. */
function located(fault: unknown, { place }: Run): unknown {
  if (fault instanceof DimOverflow)
    return new RuntimeError(`this tensor has more than ${Number.MAX_SAFE_INTEGER} elements`, place, {
      notes: ["note: on a GPU, sizes and the bounds of loops must stay below 2^53"],
    });
  if (!(fault instanceof RuntimeError) || fault.place) return fault;
  if (fault instanceof OutputClosed || fault instanceof UnreadTensor || fault instanceof MustWait) return fault;
  return new (fault instanceof OutOfMemory ? OutOfMemory : RuntimeError)(fault.message, place, fault);
}

async function awaited<Result>(
  work: Waiting<Result>,
  first: IteratorResult<Promise<unknown>, Result>,
): Promise<Result> {
  for (let step = first; ; ) {
    if (step.done) return step.value;
    step = await step.value.then(
      () => work.next(),
      (fault) => work.throw(fault),
    );
  }
}

export class DeviceExecutable implements EventualExecutable {
  readonly signature: Signature;
  private readonly entry: Routine;
  private readonly tenant = new Tenant();
  private readonly result: ReturnType<typeof resultReader>;
  private readonly admit: ReturnType<typeof admitter>;

  constructor(
    { program, code }: DeviceArtifact,
    private readonly memory: DeviceMemory,
    effects: Effects,
  ) {
    this.signature = program.signature;
    const { device } = memory;
    const [routines, constants]: [Routine[], HeldBuffer[]] = [[], []];
    const linkage: Linkage = {
      device,
      kernels: device.load(code),
      effects: program.effects,
      performer: effects,
      constant: (index) => (constants[index] ??= this.constant(fromBase64(program.constants[index]))),
      routine: (index) => (routines[index] ??= new Routine(program.functions[index], linkage)),
    };
    this.entry = linkage.routine(0);
    const layouts = this.signature.parameters.map(({ layout }) => layout);
    this.result = resultReader(this.signature.result, this.entry.source.results);
    this.admit = admitter(layouts, this.entry.source.parameters);
  }

  /** Gives a promise exactly if the device is asynchronous. A bad argument is thrown at once all the same. */
  run<Tensor>(
    sizes: readonly number[],
    leaves: readonly StoredLeaf[],
    wrap: Wrap<Tensor>,
    donation?: Donation,
  ): Eventual<Tree<Tensor>> {
    if (!this.memory.device.isAsynchronous) return this.enqueue(sizes, leaves, wrap, donation);
    const work = this.work(true, sizes, leaves, wrap, donation);
    return awaited(work, work.next());
  }

  /** As `run`, but what has to be awaited is a `MustWait`. The device may still be at work when it returns. */
  enqueue<Tensor>(
    sizes: readonly number[],
    leaves: readonly StoredLeaf[],
    wrap: Wrap<Tensor>,
    donation?: Donation,
  ): Tree<Tensor> {
    const work = this.work(false, sizes, leaves, wrap, donation);
    const step = work.next();
    if (step.done) return step.value;
    // Whoever waits next hears of a failure of the device.
    step.value.catch(() => {});
    const fault = new MustWait(this.memory.device.name);
    work.throw(fault);
    throw fault;
  }

  private *work<Tensor>(
    finishes: boolean,
    sizes: readonly number[],
    leaves: readonly StoredLeaf[],
    wrap: Wrap<Tensor>,
    donation?: Donation,
  ): Waiting<Tree<Tensor>> {
    const { memory, signature } = this;
    const { source, operations } = this.entry;
    memory.beforeCall();
    const run: Run = { holds: new Holds(memory), place: signature.place, launches: 0, backlog: 0 };
    const frame = new Frame(run, operations, source.registers);
    try {
      for (let k = 0; k < sizes.length; k++) frame.sizes.set(source.sizes[k], sizes[k]);
      this.admit<StoredTensor>(frame, leaves, placeArgument(run.holds));
      // The call is now the only holder of what it was given, unless it was given it twice.
      donation?.end();
      const cursor = { frame };
      for (let waiting = advance(cursor); waiting; waiting = advance(cursor)) yield* waiting;
      memory.device.submit();
      if (finishes) yield* catchUp(run);
      return this.result(frame, wrap);
    } catch (fault) {
      throw located(fault, run);
    } finally {
      run.holds.end();
    }
  }

  /** It lasts as long as the program, and so many refer to it that no call ever writes to it or frees it. */
  private constant(bytes: Uint8Array): HeldBuffer {
    const buffer = new HeldBuffer(this.memory.upload(bytes), bytes.length);
    buffer.count = Number.POSITIVE_INFINITY;
    this.memory.lend(buffer.block, this.tenant);
    return buffer;
  }
}
