// The device program: what the host does to run a function on a GPU. Plain data: it survives JSON.
//
// A function's *registers* are numbered from 0. Each holds one of:
// - a *host scalar*: a rank-0 value that the host computes or has read back;
// - a reference to a *buffer* in the device's memory. A rank-0 value that stays on the device is a buffer of one element;
// - a reference to a text, or to a sequence of any of these. Both lie in the host's memory.
// A box is what it hides, but the box of a rank-0 value is a sequence of one host scalar. References are counted; a step
// that *takes* one becomes its owner. Sizes are the host's integers, by name.
// No buffer lies inside another, so there are no offsets.
import type { DType } from "../base/dtype.ts";
import type { Place } from "../base/source.ts";
import type { Dim, DimName } from "../dims/dim.ts";
import type { Effect } from "./effect.ts";
import type { Signature } from "./signature.ts";

export type Register = number;

/** Where a leaf's tensors are. Only those of rank 0 can be on the host. */
export type Side = "host" | "device";

/** One line of a scalar computation. Its operands are earlier lines, by position. */
export type ScalarLine = {
  readonly dtype: DType;
} /** As text, since JSON has no NaN, infinity, -0 or 64-bit integer. */ & (
  | { readonly kind: "literal"; readonly value: string }
  | { readonly kind: "register"; readonly register: Register }
  | { readonly kind: "size"; readonly size: Dim }
  /** `function` is one of the IR's elementwise functions. */
  | { readonly kind: "map"; readonly function: string; readonly operands: readonly number[] }
  | { readonly kind: "convert"; readonly operand: number }
);

/** What a kernel is passed by value. */
export type ScalarOperand = { readonly size: Dim } | { readonly register: Register; readonly dtype: DType };

export interface Launch {
  readonly kind: "launch";
  /** Its position among the program's kernels. */
  readonly kernel: number;
  /** How many groups of threads run it. With none, nothing happens. */
  readonly groups: Dim;
  /** The kernel's pointer parameters, in order. */
  readonly buffers: readonly Register[];
  /** Its other parameters, in order. */
  readonly scalars: readonly ScalarOperand[];
}

/** A batch of matrices. The start and the strides count elements. */
export interface Matrices<Buffer, Size> {
  readonly buffer: Buffer;
  readonly start: Size;
  readonly batchStride: Size;
  readonly rowStride: Size;
  readonly columnStride: Size;
}

/** `result: [batch, rows, columns] = left: [batch, rows, depth] @ right: [batch, depth, columns]`. The result is dense. */
export interface Product<Buffer, Size> {
  readonly dtype: "f32" | "f64";
  readonly batch: Size;
  readonly rows: Size;
  readonly depth: Size;
  readonly columns: Size;
  readonly left: Matrices<Buffer, Size>;
  readonly right: Matrices<Buffer, Size>;
  readonly result: Buffer;
}

/** Steps, and the registers whose contents they hand on. */
export interface Body {
  readonly steps: readonly Step[];
  readonly results: readonly Register[];
}

/** A leaf that crosses between a program and its host. Which tensors it holds, and of what type, a layout says. */
export interface Port {
  readonly register: Register;
  readonly side: Side;
}

export type Step =
  // ── Memory
  /** A new buffer, as large as the largest of `bytes`; or one more reference to `heir`, if it has only one. */
  | {
      readonly kind: "allocate";
      readonly result: Register;
      readonly bytes: readonly Dim[];
      readonly heir?: Register;
      readonly place: Place;
    }
  /** One of the program's constants, which has a reference of its own that never ends. */
  | { readonly kind: "constant"; readonly result: Register; readonly constant: number }
  /** Takes `source`, and gives the only reference to an equal buffer. */
  | { readonly kind: "own"; readonly result: Register; readonly source: Register; readonly place: Place }
  | { readonly kind: "retain" | "release"; readonly register: Register }
  // ── The device's work
  | Launch
  /** Runs `after` if the device's library took the product, else `otherwise`. */
  | {
      readonly kind: "product";
      readonly product: Product<Register, Dim>;
      readonly after: readonly Step[];
      readonly otherwise: readonly Step[];
    }
  // ── Scalars and sizes
  /** The value of the last line. */
  | { readonly kind: "compute"; readonly result: Register; readonly lines: readonly ScalarLine[] }
  /** Waits for the device, and gives the first element of a buffer as a host scalar. */
  | { readonly kind: "read"; readonly result: Register; readonly source: Register; readonly dtype: DType }
  /** A new buffer that holds a host scalar. */
  | {
      readonly kind: "upload";
      readonly result: Register;
      readonly source: Register;
      readonly dtype: DType;
      readonly place: Place;
    }
  /** Names a host scalar, an `i64`. */
  | { readonly kind: "bindSize"; readonly name: DimName; readonly source: Register }
  // ── Texts and sequences. `isCounted` says that the elements are references rather than host scalars.
  | { readonly kind: "text"; readonly result: Register; readonly text: string }
  /** Takes the elements. With none it also stands for a text or a box that is never looked at. */
  | {
      readonly kind: "sequence";
      readonly result: Register;
      readonly elements: readonly Register[];
      readonly isCounted: boolean;
    }
  /** Takes the element. */
  | {
      readonly kind: "fill";
      readonly result: Register;
      readonly element: Register;
      readonly length: Dim;
      readonly isCounted: boolean;
      readonly place: Place;
    }
  | { readonly kind: "length"; readonly result: Register; readonly sequence: Register }
  /** Gives a reference of its own. With `vacates`, a sequence that has one holder gives its own up, and keeps nothing. */
  | {
      readonly kind: "get";
      readonly result: Register;
      readonly sequence: Register;
      readonly index: Dim;
      readonly vacates: boolean;
    }
  /** Takes the sequence, which is copied if it is shared, and the element. With no index it appends. */
  | {
      readonly kind: "set";
      readonly result: Register;
      readonly sequence: Register;
      readonly index?: Dim;
      readonly element: Register;
    }
  /** Takes what `source` holds. */
  | { readonly kind: "move"; readonly result: Register; readonly source: Register }
  // ── Effects
  /** Borrows the operands, which it reads back, and owns the results. */
  | {
      readonly kind: "effect";
      readonly effect: number;
      readonly operands: readonly Port[];
      readonly results: readonly Port[];
    }
  // ── Control. Conditions are host scalars.
  | {
      readonly kind: "if";
      readonly condition: Register;
      readonly whenTrue: Body;
      readonly whenFalse: Body;
      readonly results: readonly Register[];
    }
  /** `carried` starts as `initial`, becomes the body's results after each turn, and is what the loop gives. */
  | {
      readonly kind: "for";
      readonly index: DimName;
      readonly from: Dim;
      readonly to: Dim;
      readonly initial: readonly Register[];
      readonly carried: readonly Register[];
      readonly body: Body;
    }
  /** The same, for as long as the first that is carried is true. */
  | {
      readonly kind: "while";
      readonly initial: readonly Register[];
      readonly carried: readonly Register[];
      readonly body: Body;
    }
  /** Takes the operands. Inside `mostDepth` others it stops the program. */
  | {
      readonly kind: "call";
      readonly callee: number;
      readonly sizes: readonly Dim[];
      readonly operands: readonly Register[];
      readonly results: readonly Register[];
      readonly mostDepth: number;
      readonly place: Place;
    };

export interface DeviceFunction {
  readonly registers: number;
  readonly sizes: readonly DimName[];
  /** It owns one reference to each, and hands on one to each result. */
  readonly parameters: readonly Port[];
  readonly steps: readonly Step[];
  readonly results: readonly Port[];
}

export interface DeviceProgram {
  readonly signature: Signature;
  /** The first is the entry: it takes the signature's sizes and the leaves of its parameters. */
  readonly functions: readonly DeviceFunction[];
  readonly effects: readonly Effect[];
  /** The bytes of each, in base 64. */
  readonly constants: readonly string[];
}
