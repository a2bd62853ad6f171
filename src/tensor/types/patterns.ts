// The shape rules of `einsum` and `rearrange`, as types. A pattern with `...` is left to the run time.
import type { Count, LeavesRemainder, Quotient } from "./arithmetic.ts";
import type { Blurred, Conflicts, Differs, SizeAt } from "./axes.ts";
import type { Shape, Show } from "./gradual.ts";

/** `Bindings` is a union of `[name, size]`. */
type Lookup<Bindings, Name> = [Extract<Bindings, [Name, unknown]>] extends [never]
  ? number
  : Extract<Bindings, [Name, unknown]> extends [Name, infer Size]
    ? Size
    : number;

type LookupAll<Bindings, Names> = { [Place in keyof Names]: Lookup<Bindings, Names[Place]> };

/** Pairs each name that is not yet bound with the size in its place. */
type Bind<Bindings, Names extends unknown[], S> =
  | Bindings
  | {
      [Place in keyof Names]: Place extends `${infer Axis extends number}`
        ? number extends Lookup<Bindings, Names[Place]>
          ? number extends SizeAt<S, Axis>
            ? never
            : [Names[Place], SizeAt<S, Axis>]
          : never
        : never;
    }[number];

type Letters<Text, Done extends string[] = []> = Text extends `${infer First}${infer Rest}`
  ? Letters<Rest, First extends " " ? Done : [...Done, First]>
  : Done;

type Contract<Inputs, Output, Shapes, Bindings = never> = Shapes extends readonly [infer S, ...infer Others]
  ? (Inputs extends `${infer First},${infer Rest}` ? [First, Rest] : [Inputs, undefined]) extends [
      infer First extends string,
      infer Rest,
    ]
    ? Conflicts<S, LookupAll<Bindings, Letters<First>>> extends true
      ? undefined
      : Contract<Rest, Output, Others, Bind<Bindings, Letters<First>, S>>
    : undefined
  : Inputs extends undefined
    ? LookupAll<Bindings, Letters<Output>>
    : undefined;

type ShowAll<Shapes> = Shapes extends readonly [infer First, ...infer Rest]
  ? `${Show<First>}${Rest extends [] ? "" : " and "}${ShowAll<Rest>}`
  : "";

export type Einsum<Pattern extends string, Shapes extends readonly unknown[]> = Pattern extends `${string}...${string}`
  ? Shape
  : [Pattern, number extends Shapes["length"] ? false : true] extends [`${infer Inputs}->${infer Output}`, true]
    ? Contract<Inputs, Output, Shapes> extends infer Result extends unknown[]
      ? Result
      : `${Pattern} does not fit ${ShowAll<Shapes>}`
    : Shape;

type Flush<Names extends string[], Word extends string> = Word extends "" | "1" ? Names : [...Names, Word];

/** The names of each axis. `Open` holds those since an opening parenthesis. */
type Groups<
  Text,
  Word extends string = "",
  Open = undefined,
  Done extends unknown[] = [],
> = Text extends `${infer First}${infer Rest}`
  ? First extends " " | "(" | ")"
    ? Open extends string[]
      ? First extends ")"
        ? Groups<Rest, "", undefined, [...Done, Flush<Open, Word>]>
        : Groups<Rest, "", Flush<Open, Word>, Done>
      : Groups<Rest, "", First extends "(" ? [] : undefined, Word extends "" ? Done : [...Done, Flush<[], Word>]>
    : Groups<Rest, `${Word}${First}`, Open, Done>
  : Done;

type Unbound<Names extends unknown[], Given> = Exclude<Names[number], keyof Given>;

type GivenCount<Names, Given> = Count<{
  [Place in keyof Names]: Names[Place] extends keyof Given ? Given[Names[Place]] : 1;
}>;

/** Binds the one name of each group that is not given. Undefined if a size does not split. */
type Split<Before, S, Given, Bindings> = [Before, S] extends [
  [infer Names extends unknown[], ...infer Rest],
  readonly [infer Size, ...infer Sizes],
]
  ? (
      [Unbound<Names, Given>] extends [never]
        ? Differs<Size, GivenCount<Names, Given>>
        : LeavesRemainder<Size, GivenCount<Names, Given>>
    ) extends true
    ? undefined
    : Split<
        Rest,
        Sizes,
        Given,
        Bindings | Pairs<Record<Unbound<Names, Given> & string, Quotient<Size, GivenCount<Names, Given>>>>
      >
  : { bindings: Bindings };

type Pairs<Given> = { [Name in keyof Given]: [Name, Given[Name]] }[keyof Given];

type Merge<After, Bindings> = { [Place in keyof After]: Count<LookupAll<Bindings, After[Place]>> };

export type Rearrange<S, Pattern extends string, Given> = Pattern extends `${string}...${string}`
  ? Shape
  : Pattern extends `${infer Before}->${infer After}`
    ? [Conflicts<S, Blurred<Groups<`${Before} `>>>, Split<Groups<`${Before} `>, S, Given, Pairs<Given>>] extends [
        false,
        { bindings: infer Bindings },
      ]
      ? Merge<Groups<`${After} `>, Bindings>
      : `${Pattern} does not fit ${Show<S>}`
    : Shape;
