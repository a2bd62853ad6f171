// Arithmetic on sizes, done as on paper: the work grows with the number of digits, and not with the value.
import type { Gradual, IsKnown } from "./gradual.ts";

type Digit = 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9;

/** The units come first. There are no leading zeros, so zero is `[]`. */
type Digits = Digit[];

type Tally<N, Marks extends 0[] = []> = Marks["length"] extends N ? Marks : Tally<N, [...Marks, 0]>;

type Units<N> = N extends [infer First, ...unknown[]] ? First : 0;
type Tens<N> = N extends [unknown, ...infer Rest] ? Rest : [];
type Join<Unit, Rest> = [Unit, Rest] extends [0, []] ? [] : Rest extends Digits ? [Unit, ...Rest] : undefined;

type Parse<Text, Read extends Digits = []> = Text extends `${infer First extends Digit}${infer Rest}`
  ? Parse<Rest, [First, ...Read]>
  : Text extends ""
    ? Read
    : undefined;

/** Undefined unless `N` is one natural number. */
type DigitsOf<N> = IsKnown<N> extends true ? (N extends 0 ? [] : Parse<`${N & number}`>) : undefined;

type Spell<N> = N extends [infer First extends Digit, ...infer Rest] ? `${Spell<Rest>}${First}` : "";
type NumberOf<N> = N extends [] ? 0 : Spell<N> extends `${infer Value extends number}` ? Value : number;

type Marks<N> = Extract<Tally<N>, 0[]>;

type Add<A, B, Carry = 0> = [A, B, Carry] extends [[], [], 0]
  ? []
  : DigitsOf<[...Marks<Units<A>>, ...Marks<Units<B>>, ...Marks<Carry>]["length"]> extends infer Column
    ? Join<Units<Column>, Add<Tens<A>, Tens<B>, Units<Tens<Column>>>>
    : never;

/** Undefined if `B` is the greater. Each column borrows ten, and gives it back if it can. */
type Subtract<A, B, Borrow = 0> = [B, Borrow] extends [[], 0]
  ? A
  : A extends []
    ? undefined
    : [...Marks<Units<A>>, ...Marks<10>] extends [...Marks<Units<B>>, ...Marks<Borrow>, ...infer Left]
      ? DigitsOf<Left["length"]> extends infer Column
        ? Join<Units<Column>, Subtract<Tens<A>, Tens<B>, Tens<Column> extends [] ? 1 : 0>>
        : never
      : never;

type Scale<A, Times, Total = []> = Times extends [0, ...infer Rest] ? Scale<A, Rest, Add<Total, A>> : Total;

type Multiply<A, B> = B extends [infer Unit, ...infer Rest]
  ? Add<Scale<A, Tally<Unit>>, Join<0, Multiply<A, Rest>>>
  : [];

type DivideColumn<A, B, Times extends 0[] = []> =
  Subtract<A, B> extends infer Left extends Digits ? DivideColumn<Left, B, [...Times, 0]> : [Times["length"], A];

type Divide<A, B, Above = [], Left = []> = A extends [...infer Rest, infer Top]
  ? DivideColumn<Join<Top, Left>, B> extends [infer Times, infer Remaining]
    ? Divide<Rest, B, Join<Times, Above>, Remaining>
    : never
  : { quotient: Above; remainder: Left };

interface Operations<A, B> {
  sum: Add<A, B>;
  difference: Subtract<A, B>;
  product: Multiply<A, B>;
  quotient: B extends [] ? undefined : Divide<A, B> extends { quotient: infer Result } ? Result : never;
  remainder: B extends [] ? undefined : Divide<A, B> extends { remainder: infer Result } ? Result : never;
}

/** `number` if an operand is not known, or the result is no natural number. */
type Calculate<Name extends keyof Operations<[], []>, A, B> = Gradual<
  [DigitsOf<A>, DigitsOf<B>] extends [infer Left extends Digits, infer Right extends Digits]
    ? NumberOf<Operations<Left, Right>[Name]>
    : number,
  number
>;

export type Sum<A, B> = Calculate<"sum", A, B>;
export type Difference<A, B> = Calculate<"difference", A, B>;
export type Product<A, B> = Calculate<"product", A, B>;
/** Rounds down. */
export type Quotient<A, B> = Calculate<"quotient", A, B>;

/** The product of all sizes. */
export type Count<S, Total = 1> = S extends readonly [infer First, ...infer Rest]
  ? Count<Rest, Product<Total, First>>
  : S extends readonly []
    ? Total
    : number;

// The predicates are true only when that is certain.

export type Exceeds<A, B> = [DigitsOf<A>, DigitsOf<B>] extends [infer Left extends Digits, infer Right extends Digits]
  ? Subtract<Right, Left> extends Digits
    ? false
    : true
  : false;

export type LeavesRemainder<A, B> = Exceeds<Calculate<"remainder", A, B>, 0>;

/** Negative, or a fraction. */
export type IsNoSize<N> = IsKnown<N> extends true ? (DigitsOf<N> extends Digits ? false : true) : false;
