// Turns a table of C prototypes into functions that throw unless they succeed.
import type { default as Koffi, LibraryHandle } from "koffi";
import { RuntimeError } from "../../runtime/error.ts";
import { koffiFor } from "../native/foreign.ts";
import { type explainers, type Prototypes, valueTypes } from "./prototypes.ts";

/** CUDA is missing, does not fit together, or has failed. */
export class CudaError extends RuntimeError {
  override readonly name = "CudaError";

  /** `status` is what the library's function gave, if it was one that failed. */
  constructor(
    message: string,
    notes: readonly string[] = [],
    readonly status?: number,
  ) {
    super(message, undefined, { notes });
  }
}

export const hasStatus = (fault: unknown, status: number): boolean =>
  fault instanceof CudaError && fault.status === status;

export const koffi = (): typeof Koffi => koffiFor("CUDA", (message, notes) => new CudaError(message, notes));

/** Something of the library's own, such as a stream. */
export type Handle = bigint;

const textTypes = { "const char *": "str", "const char *const *": "const char **" } as const;

/** A pointer is an address, or an array that the function reads or fills in place. */
type Argument<Type> = Type extends keyof typeof valueTypes
  ? number
  : Type extends "const char *"
    ? string
    : Type extends "const char *const *"
      ? readonly string[] | null
      : Handle | ArrayBufferView | null;

type Arguments<Types extends readonly string[]> = { -readonly [Position in keyof Types]: Argument<Types[Position]> };

export type Bound<Table extends Prototypes> = {
  readonly [Name in keyof Table]: (...values: Arguments<Table[Name]>) => void;
};

const foreignTypes: Partial<Record<string, string>> = { ...valueTypes, ...textTypes };

export function bind<Table extends Prototypes>(
  library: LibraryHandle,
  table: Table,
  explain: (status: number) => string,
): Bound<Table> {
  const functions = Object.entries(table).map(([name, parameters]) => {
    const types = parameters.map((type) => foreignTypes[type] ?? "void *");
    const call = library.func(name, "int", types);
    const checked = (...values: unknown[]): void => {
      const status = call(...values);
      if (status !== 0) throw new CudaError(`${name} failed with error ${status}: ${explain(status)}`, [], status);
    };
    return [name, checked];
  });
  return Object.fromEntries(functions);
}

export const explainer = (library: LibraryHandle, name: keyof typeof explainers): ((status: number) => string) =>
  library.func(name, "str", ["int"]);

/** What a function leaves in its out-parameter, if that is a handle, an address or a `size_t`. */
export function word(fill: (out: BigUint64Array) => void): Handle {
  const out = new BigUint64Array(1);
  fill(out);
  return out[0];
}

export function integer(fill: (out: Int32Array) => void): number {
  const out = new Int32Array(1);
  fill(out);
  return out[0];
}

export function text(room: number, fill: (out: Uint8Array) => void): string {
  const out = new Uint8Array(room + 1);
  fill(out);
  return new TextDecoder().decode(out.subarray(0, out.indexOf(0)));
}
