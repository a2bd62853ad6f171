// Looking at and changing one axis of a shape. Each change passes on a fault that it is given for a shape.
import type { HasRank, IsKnown, Same, Shape, Show, ShowSize } from "./gradual.ts";

/** Whether two sizes certainly differ. */
export type Differs<A, B> = Same<A, B> extends true ? false : [A & B] extends [never] ? true : false;

/** Whether two shapes certainly differ. */
export type Conflicts<A, B> =
  Same<A, B> extends true
    ? false
    : false extends HasRank<A> | HasRank<B>
      ? false
      : [A, B] extends [readonly [infer Left, ...infer Lefts], readonly [infer Right, ...infer Rights]]
        ? Differs<Left, Right> extends true
          ? true
          : Conflicts<Lefts, Rights>
        : A | B extends readonly []
          ? false
          : true;

/** The same rank, with nothing known of the sizes. */
export type Blurred<S> = { -readonly [Axis in keyof S]: number };

/** A shape as it is shown, without the `readonly` that a literal argument comes with. */
export type Plain<S> = HasRank<S> extends true ? { -readonly [Axis in keyof S]: S[Axis] } : Shape;

type Walk<Rest, Axis, Before extends unknown[]> = Rest extends readonly [infer Size, ...infer After]
  ? `${Axis & number}` extends `${Before["length"]}` | `-${Rest["length"]}`
    ? [Before, Size, After]
    : Walk<After, Axis, [...Before, Size]>
  : "missing";

/** `[before, size, after]`; or `"missing"` if the axis is out of range, or `"unknown"`. */
export type Around<S, Axis> = [HasRank<S>, IsKnown<Axis>] extends [true, true] ? Walk<S, Axis, []> : "unknown";

export type OutOfRange<S, Axis> = `axis ${ShowSize<Axis>} is out of range for ${Show<S>}`;

export type SizeAt<S, Axis> = Around<S, Axis> extends [unknown, infer Size, unknown] ? Size : number;

/** Puts `Sizes` in the place of an axis. `Otherwise` is the result when that place is not known. */
type Splice<S, Axis, Sizes extends unknown[], Otherwise> = S extends string
  ? S
  : Around<S, Axis> extends [[...infer Before], unknown, [...infer After]]
    ? [...Before, ...Sizes, ...After]
    : Around<S, Axis> extends "missing"
      ? OutOfRange<S, Axis>
      : HasRank<S> extends true
        ? Otherwise
        : Shape;

export type WithSize<S, Axis, Size> = Splice<S, Axis, [Size], Blurred<S>>;

export type Without<S, Axis> = Splice<S, Axis, [], S extends readonly [unknown, ...infer Rest] ? Blurred<Rest> : Shape>;

/** The shape itself, if it has the axis. */
export type Along<S, Axis> = Around<S, Axis> extends "missing" ? OutOfRange<S, Axis> : S;

/** `Axis` counts in the result. */
export type WithNewAxis<S, Axis, Size> = S extends readonly unknown[]
  ? Around<[...S, 0], Axis> extends [infer Before extends unknown[], unknown, unknown]
    ? S extends readonly [...Blurred<Before>, ...infer After]
      ? [...Before, Size, ...After]
      : Shape
    : Around<[...S, 0], Axis> extends "missing"
      ? OutOfRange<S, Axis>
      : Plain<Blurred<[...S, 0]>>
  : S;

/** `Then`, unless the argument called `Name` certainly lacks the shape that is wanted of it. */
export type Expect<Name extends string, Found, Wanted, Then> = Then extends string
  ? Then
  : Conflicts<Found, Wanted> extends true
    ? `${Name} must have shape ${Show<Wanted>}, and has ${Show<Found>}`
    : Then;
