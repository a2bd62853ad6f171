// The ways in which an operation takes a JavaScript argument: as an operand, as a size, or as part of its expression.

import {
  type ComputeType,
  computeTypeOf,
  type DType,
  elementCount,
  integerRanges,
  isFloat,
  isInteger,
  promote,
} from "../../base/dtype.ts";
import { limits } from "../../base/limits.ts";
import { ShapeError } from "../../base/shape-error.ts";
import { isSize } from "../../base/untyped.ts";
import { coerceIndices, describe } from "../../runtime/entry/coerce.ts";
import { type Device, resolveDevice } from "../devices.ts";
import { isArrayLike, resolveDType } from "../elements.ts";
import { operandName, sizeName } from "../engine/form.ts";
import type { Branch } from "../engine/memo.ts";
import type { Plan } from "../engine/plan.ts";
import { mixed, showCall } from "../errors.ts";
import { isPlainObject } from "../nest.ts";
import { fromStorage, scalarOf, Tensor } from "../tensor.ts";

export type Callback = (...values: unknown[]) => unknown;

export function asFunction(operation: string, value: unknown): Callback {
  // Any function can be called with any arguments.
  if (typeof value === "function") return value as Callback;
  throw new TypeError(`\`${operation}\` needs a function, and got ${describe(value)}`);
}

export function asTensor(operation: string, value: unknown): Tensor {
  if (value instanceof Tensor) return value;
  throw new TypeError(`\`${operation}\` needs a tensor, and got ${describe(value)}`);
}

function devicesOf(value: unknown): Device[] {
  const parts = isPlainObject(value) ? Object.values(value) : Array.isArray(value) ? value : [value];
  return parts.flatMap((part) => (part instanceof Tensor ? [part.device] : []));
}

/** One call of an operation, as its arguments are taken. */
export class Call {
  readonly operands: Tensor[] = [];
  /** The position of the argument that is being taken. */
  position = 0;

  constructor(
    readonly name: string,
    private readonly names: readonly string[],
    private readonly roles: readonly Role[],
    private readonly values: readonly unknown[],
    /** Where the arguments so far lead among the operation's plans. */
    public branch: Branch<Plan>,
  ) {}

  key(value: unknown): void {
    this.branch = this.branch.next(value);
  }

  operand(x: Tensor): void {
    this.operands.push(x);
    this.key(x.kind);
  }

  /** What JavaScript gave is on no device, and must not share a plan with a tensor that is on the processor. */
  plain(x: Tensor): void {
    this.key(Number);
    this.operand(x);
  }

  /** Where the arguments say that it runs. */
  get device(): Device {
    const found = new Set(this.roles.flatMap((role, position) => (role.devices ?? devicesOf)(this.values[position])));
    if (found.size > 1)
      throw mixed(
        this.name,
        this.operands.map(({ kind }) => kind),
        found,
      );
    const [device = "cpu"] = found;
    return device;
  }

  /** What the tensors among the arguments promote to. */
  get dtype(): ComputeType | undefined {
    let found: ComputeType | undefined;
    for (let position = 0; position < this.roles.length; position++) {
      const value = this.values[position];
      if (!(value instanceof Tensor && this.roles[position].promotes)) continue;
      found = found ? promote(found, value.dtype) : computeTypeOf(value.dtype);
    }
    return found;
  }

  complaint(expected: string): string {
    const value = this.values[this.position];
    const isShort = Array.isArray(value) && value.length <= 16 && value.every((item) => typeof item === "number");
    const shown = isShort ? `[${value.join(", ")}]` : typeof value === "string" ? `"${value}"` : describe(value);
    const tensors = this.values.filter((other) => other instanceof Tensor).map(({ kind }) => kind);
    return `${showCall(this.name, tensors)}: \`${this.names[this.position]}\` is ${shown}, but it must be ${expected}`;
  }

  wrongType(expected: string): never {
    throw new TypeError(this.complaint(expected));
  }

  wrongShape(expected: string): never {
    throw new ShapeError(this.complaint(expected), { kind: "InvalidOperation", operation: this.name });
  }
}

/** Names the operands and sizes of an expression, in the order in which they were taken. */
export class Speller {
  readonly sizes: number[] = [];
  private operands = 0;

  constructor(readonly call: Call) {}

  operand(): string {
    return operandName(this.operands++);
  }

  size(value: number): string {
    return `$${sizeName(this.sizes.push(value) - 1)}`;
  }
}

export interface Role {
  readonly isOptional?: boolean;
  /** A tensor here has a say in the element type that JavaScript's numbers take. */
  readonly promotes?: boolean;
  /** A plain object here is the argument itself, and not the call's options. */
  readonly isObject?: boolean;
  /** Where the argument wants the operation to run. By default, where its tensors are. */
  readonly devices?: (value: unknown) => Device[];
  /** At every call: gives `call` the operands, and a key for all that `spell` looks at. */
  take(value: unknown, call: Call): void;
  /** Once for each run of keys: checks what `take` did not, and writes the argument in the language. */
  spell(value: unknown, speller: Speller): string;
}

export const optional = (role: Role): Role => ({ ...role, isOptional: true });

/** For settings and keys, which serve every device from the processor. */
export const portable = (role: Role): Role => ({
  ...role,
  devices: (value) => devicesOf(value).filter((device) => device !== "cpu"),
});

const byName = (_: unknown, speller: Speller): string => speller.operand();

export const aTensor: Role = {
  promotes: true,
  take: (value, call) => call.operand(value instanceof Tensor ? value : call.wrongType("a tensor")),
  spell: byName,
};

export const tensors: Role = {
  take(value, call) {
    if (!Array.isArray(value) || value.length === 0) return call.wrongType("an array of one tensor or more");
    call.key(value.length);
    for (const x of value) call.operand(x instanceof Tensor ? x : call.wrongType("an array of tensors"));
  },
  spell: (value, speller) =>
    [value]
      .flat()
      .map(() => speller.operand())
      .join(", "),
};

function holds(dtype: ComputeType, value: number | bigint): boolean {
  if (isFloat(dtype)) return true;
  const [least, most] = integerRanges[dtype];
  return value >= least && value <= most;
}

/** A number takes the type of the tensors beside it, unless they are integers and it is a fraction. */
function typeFor(value: number | bigint, beside: ComputeType | undefined): ComputeType {
  if (beside && isFloat(beside)) return beside;
  if (typeof value === "number" && !(beside && Number.isInteger(value))) return "f32";
  return beside && beside !== "bool" ? beside : typeof value === "bigint" ? "i64" : "i32";
}

const numeric = (outOfRange: (dtype: DType, call: Call) => ComputeType): Role => ({
  promotes: true,
  take(value, call) {
    if (value instanceof Tensor) return call.operand(value);
    if (typeof value === "boolean") return call.plain(scalarOf("bool", Number(value)));
    if (typeof value !== "number" && typeof value !== "bigint") return call.wrongType("a tensor or a number");
    const dtype = typeFor(value, call.dtype);
    call.plain(scalarOf(holds(dtype, value) ? dtype : outOfRange(dtype, call), value));
  },
  spell: byName,
});

export const operand = numeric((dtype, call) => {
  throw new RangeError(`${call.complaint(`within the range of ${dtype}`)}: convert the tensor with \`to\` first`);
});

export const compared = numeric(() => "f64");

export const condition: Role = { ...operand, promotes: false };

/** The commonest exponents are written out, so that the language makes products of them. */
export const exponent: Role = {
  promotes: true,
  take: (value, call) => (value === 2 || value === 3 ? call.key(value) : operand.take(value, call)),
  spell: (value, speller) => (value === 2 || value === 3 ? `${value}` : speller.operand()),
};

/** A number or a tensor of one, of a type that the operation fixes. It is an operand, so a new value compiles nothing. */
export const setting = (dtype: "f32" | "f64" | "i64"): Role =>
  portable({
    take(value, call) {
      if (value instanceof Tensor && value.shape.length === 0) return call.operand(value);
      const isWhole = (typeof value === "bigint" || Number.isInteger(value)) && holds("i64", Number(value));
      if ((typeof value === "number" || typeof value === "bigint") && (isWhole || dtype !== "i64"))
        return call.operand(scalarOf(dtype, value));
      call.wrongType(dtype === "i64" ? "a whole number" : "a number");
    },
    spell: (_, speller) => `(${speller.operand()} as ${dtype})`,
  });

const rankOf = (value: unknown, limit = 64): number =>
  limit > 0 && isArrayLike(value) ? 1 + rankOf(value[0], limit - 1) : 0;

/** Any integer tensor, or whole numbers in arrays. */
export function indicesIn(value: unknown): Tensor | undefined {
  if (value instanceof Tensor) return isInteger(value.dtype) ? value : undefined;
  const found = coerceIndices(value, rankOf(value));
  return found && isInteger(found.storage.dtype) ? fromStorage(found.storage, found.shape) : undefined;
}

/** The operation's expression says what they must lie below. */
export const indices: Role = {
  take(value, call) {
    const ids = indicesIn(value);
    if (ids === value && ids) call.operand(ids);
    else if (ids) call.plain(ids);
    else if (value instanceof Tensor) call.wrongShape("a tensor of integers");
    else call.wrongType("a tensor or an array of whole numbers");
  },
  spell: byName,
};

export const randomKey: Role = portable({
  isObject: true,
  take(value, call) {
    const words = isPlainObject(value) ? [value.high, value.low] : [value];
    for (const word of words) {
      const fits = words.length === 2 && word instanceof Tensor && word.dtype === "i32" && word.rank === 0;
      call.operand(fits ? word : call.wrongType("a key, as `key(seed)` makes"));
    }
  },
  spell: (_, speller) => `Key { high: ${speller.operand()}, low: ${speller.operand()} }`,
});

/** Part of the expression, and so of the kernel's identity. */
function fixed(spell: Role["spell"]): Role {
  const take = (value: unknown, call: Call) => {
    if (!Array.isArray(value)) return call.key(value);
    call.key(Array);
    call.key(value.length);
    for (const item of value) call.key(item);
  };
  return { take, spell };
}

export const isWhole = (value: unknown): value is number => Number.isSafeInteger(value);

export const isListOf = <T>(value: unknown, fits: (item: unknown) => item is T): value is T[] =>
  Array.isArray(value) && Array.from(value).every(fits);

export const integer = fixed((value, { call }) => (isWhole(value) ? `${value}` : call.wrongShape("a whole number")));

export const axes = fixed((value, { call }) => {
  if (isListOf(value, isWhole)) return `[${value.join(", ")}]`;
  return isWhole(value) ? `${value}` : call.wrongShape("a whole number, or an array of them");
});

export const flag = fixed((value, { call }) => (typeof value === "boolean" ? `${value}` : call.wrongType("a boolean")));

export const elementType = fixed((value, { call }) =>
  typeof value === "string" ? resolveDType(value) : call.wrongType("the name of an element type"),
);

/** Of what is made from nothing. It is no part of the expression. */
export const home: Role = {
  isOptional: true,
  devices: (value) => (value === undefined ? [] : [resolveDevice(value, "a tensor cannot be made on")]),
  take: (value, call) => call.key(value),
  spell: () => "",
};

export const pattern = fixed((value, { call }) =>
  typeof value === "string" ? JSON.stringify(value.replace(/\p{Cc}|\p{Cs}/gu, " ")) : call.wrongType("a string"),
);

export const size = fixed((value, speller) =>
  isSize(value) ? speller.size(value) : speller.call.wrongShape("a whole number that is not negative"),
);

export const shape = fixed((value, speller) => {
  if (!isListOf(value, isSize)) return speller.call.wrongShape("an array of whole numbers that are not negative");
  if (value.length > limits.storedRank) return speller.call.wrongShape(`a shape of ${limits.storedRank} axes at most`);
  return `[${value.map((each) => speller.size(each)).join(", ")}]`;
});

/** A shape for the first operand, in which one `-1` stands for what is left. */
export const newShape = fixed((value, speller) => {
  const { call } = speller;
  if (!isListOf(value, isWhole) || !value.includes(-1)) return shape.spell(value, speller);
  const open = value.indexOf(-1);
  const others = value.toSpliced(open, 1);
  if (!others.every(isSize)) return call.wrongShape("an array of sizes with at most one -1");
  const { numel } = call.operands[0];
  const left = numel / elementCount(others);
  return isSize(left) ? shape.spell(value.with(open, left), speller) : call.wrongShape(`a shape of ${numel} elements`);
});

/** Sizes by the names that a pattern gives them. */
export const namedSizes: Role = {
  isObject: true,
  take(value, call) {
    if (!isPlainObject(value)) return call.wrongType("an object of sizes");
    for (const part of Object.entries(value).flat()) call.key(part);
  },
  spell: (value, speller) =>
    Object.entries(isPlainObject(value) ? value : {})
      .map(([name, each]) =>
        /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) && isSize(each)
          ? `${name}=${speller.size(each)}`
          : speller.call.wrongShape("an object of sizes, by the names of axes"),
      )
      .join(", "),
};
