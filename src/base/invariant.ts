// Faults in Quoin itself, as opposed to faults in a user's program or data.

export class InternalError extends Error {
  override readonly name = "InternalError";
}

export function invariant(condition: unknown, message: string): asserts condition {
  if (!condition) throw new InternalError(message);
}

/** Unwraps a value that an earlier stage guarantees. */
export function present<T>(value: T | undefined | null, what: string): T {
  if (value === undefined || value === null) throw new InternalError(`missing ${what}`);
  return value;
}

export function unreachable(value: never): never {
  throw new InternalError(`unhandled case: ${String((value as { kind?: unknown })?.kind ?? value)}`);
}

export const isStackOverflow = (thrown: unknown): boolean =>
  thrown instanceof RangeError && thrown.message.includes("call stack");

/** Anything can be thrown, not only errors. */
export const messageOf = (thrown: unknown): string => (thrown instanceof Error ? thrown.message : `${thrown}`);
