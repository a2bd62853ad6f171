// A fault in a running program or in its data, with the place that met it.
import type { Code } from "../base/diagnostic.ts";
import type { Place } from "../base/source.ts";

export class RuntimeError extends Error {
  override readonly name: string = "RuntimeError";
  readonly code: Code | undefined;
  /** Each starts with its kind, as in a diagnostic. */
  readonly notes: readonly string[];

  constructor(
    message: string,
    readonly place?: Place,
    { code, notes = [] }: { readonly code?: Code; readonly notes?: readonly string[] } = {},
  ) {
    super(message);
    this.code = code;
    this.notes = notes;
  }
}

export function outOfMemory(bytes: number, notes?: readonly string[]): never {
  throw new OutOfMemory(`out of memory: there is no room for ${bytes} more bytes`, undefined, { notes });
}

export function usedAfterDonation(what: string): never {
  const notes = ["help: use the result of that call in its place, or pass it without `donate`"];
  throw new RuntimeError(`${what} was donated to an earlier call, and cannot be used again`, undefined, { notes });
}

export class OutOfMemory extends RuntimeError {}

/** Elements were wanted at once from a device that can only be awaited. */
export class UnreadTensor extends RuntimeError {
  /** After `fetch`, the same attempt succeeds. */
  constructor(
    device: string,
    readonly fetch: () => Promise<void>,
    whereabouts = "is on",
  ) {
    super(`this tensor ${whereabouts} \`${device}\`, which cannot be read at once: use \`await tensor.read()\``);
  }
}

/** A call that cannot be awaited has come to a step that needs a value from such a device. */
export class MustWait extends RuntimeError {
  constructor(device: string) {
    super(`it cannot go on without a value from \`${device}\`, which can only be awaited`, undefined, {
      notes: ['help: copy the operands with `to("cpu")` and `await` their `read()`, or use a compiled function'],
    });
  }
}

/** Nobody reads the output any more, as after `| head`. A command ends quietly on this. */
export class OutputClosed extends RuntimeError {
  constructor() {
    super("the output was closed");
  }
}
