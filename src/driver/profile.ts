// Times each kernel of whatever is compiled and run through one host.
import type { Effect } from "../abi/effect.ts";
import type { Place } from "../base/source.ts";
import { Effects } from "../runtime/effects.ts";
import type { EventualExecutable } from "../runtime/executable.ts";
import { storedTensor } from "../runtime/storage.ts";
import { isTensor, type Leaf, type Value } from "../runtime/value.ts";
import { UsageError } from "./errors.ts";
import type { Backend, BackendOptions, Host } from "./host.ts";

export interface KernelTime {
  readonly kernel: string;
  readonly place: Place;
  readonly unit: "flop" | "byte";
  calls: number;
  seconds: number;
  /** In `unit`, over all its calls. */
  work: number;
}

export class Profiler extends Effects {
  /** The host to run the program through. */
  readonly profiled: Host;
  backend: Backend | undefined;
  /** The length of the runs that were counted. */
  seconds = 0;
  private readonly times = new Map<Effect, KernelTime>();
  private started = 0;

  /** With `repeats`, each call is made once to warm up, and then so many times more. */
  constructor(
    private readonly plain: Host,
    private readonly repeats?: number,
  ) {
    super(plain);
    this.profiled = { ...plain, openBackend: (options) => this.open(options) };
  }

  /** Slowest first. */
  kernels(): KernelTime[] {
    return [...this.times.values()].sort((a, b) => b.seconds - a.seconds);
  }

  override performOn(effect: Effect, sizes: readonly number[], values: readonly Value[]): Leaf[] {
    const probe = effect.action.kind === "clock" ? effect.action.probe : undefined;
    if (!probe) return super.performOn(effect, sizes, values);
    const now = this.plain.now();
    if (probe === "start") this.started = now;
    else {
      const time = this.times.get(effect) ?? { ...probe, place: effect.place, calls: 0, seconds: 0, work: 0 };
      this.times.set(effect, time);
      time.calls++;
      time.seconds += now - this.started;
      if (isTensor(values[0])) time.work += Number(values[0].data[0]);
    }
    return [];
  }

  /** Probed code is never cached. */
  private async open(options: BackendOptions): Promise<Backend> {
    const backend = await this.plain.openBackend(options);
    if (backend.name === "interp") throw new UsageError("the interpreter has no kernels to time: use another back end");
    this.backend = backend;
    const compile = await backend.compiler();
    return {
      name: backend.name,
      description: backend.description,
      place: backend.place,
      compiler: async () => (program) => ({
        executable: this.timed(compile({ ...program, isProfiled: true }, this).executable),
      }),
    };
  }

  private timed(executable: EventualExecutable): EventualExecutable {
    return {
      signature: executable.signature,
      // Whoever profiles awaits the result, on every back end.
      run: async (sizes, leaves, wrap) => {
        if (this.repeats) {
          await executable.run(sizes, leaves, storedTensor);
          this.times.clear();
        }
        const began = this.plain.now();
        try {
          for (let run = 1; run < (this.repeats ?? 1); run++) await executable.run(sizes, leaves, storedTensor);
          return await executable.run(sizes, leaves, wrap);
        } finally {
          this.seconds += this.plain.now() - began;
          this.finish();
        }
      },
    };
  }
}
