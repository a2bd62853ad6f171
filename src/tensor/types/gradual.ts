// How a rule's outcome reaches a signature, so that what is not known is never an error.
//
// A rule is a type that gives a shape, or a message as a string. In a function that is generic in a shape, the rule
// stays unevaluated, and TypeScript lets nothing be assigned to an unevaluated conditional type. It treats an
// unevaluated `Table[Key]` more kindly: that takes and gives the table's entry for the constraint of `Key`. The keys
// below are either a name or `string`, so their constraint is `string`, and the index signature answers until the
// generics are known.

export type Shape = readonly number[];

type Table<Otherwise, Entries> = { [key: string]: Otherwise } & Entries;

/** `Known` once that can be worked out, and until then any `Wide`. */
export type Gradual<Known, Wide> = Table<Wide, { known: Known }>[[Known] extends [Wide] ? "known" : string];

/** No value has this type: it is how a message gets into the compiler's error. */
export interface ShapeFault<Message> {
  readonly fault: Message;
}

/**
 * The first test sees a fault even if its message has a generic size in it, but may give up before the outcome is known;
 * the second waits. The zeros keep inference from taking the `Known` of an unevaluated argument for `Outcome`.
 */
type Verdict<Outcome> = [0, [Outcome]] extends [0, [string]]
  ? "fault"
  : [0, Outcome] extends [0, string]
    ? "fault"
    : string;

/** Asks nothing of an argument unless the outcome is certainly a fault. */
export type Check<Outcome> = Table<unknown, { fault: ShapeFault<Outcome> }>[Verdict<Outcome>];

/** The shape of an outcome. After a fault it is unknown, so that one mistake gives one error. */
export type Settled<Outcome> = Table<Shape, { known: Exclude<Outcome, string> }>[[Outcome] extends [string]
  ? string
  : "known"];

/** The inner brackets let a generic be compared with itself without waiting for its value. */
export type Same<A, B> = [[A], [B]] extends [[B], [A]] ? true : false;

export type IsUnion<T, Whole = T> = T extends unknown ? ([[Whole]] extends [[T]] ? false : true) : never;

/** Whether a number is one literal. */
export type IsKnown<N> = number extends N ? false : true extends IsUnion<N> ? false : true;

export type HasRank<S> = S extends { readonly length: infer Rank } ? (number extends Rank ? false : true) : false;

export type ShowSize<N> = IsKnown<N> extends true ? `${N & number}` : "?";

type ShowSizes<S> = S extends readonly [infer First, ...infer Rest]
  ? `${ShowSize<First>}${Rest extends [] ? "" : ", "}${ShowSizes<Rest>}`
  : "";

export type Show<S> = HasRank<S> extends true ? `[${ShowSizes<S>}]` : "[…]";
