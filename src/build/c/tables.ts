// Writes the tables of runtime/tables.h: dimensions, types and effects as constant C data.
import { type Action, type Effect, sizesOfEffect } from "../../abi/effect.ts";
import type { Layout } from "../../abi/layout.ts";
import type { Requirement, Signature } from "../../abi/signature.ts";
import { quoted } from "../../backends/native/print/strings.ts";
import type { DType } from "../../base/dtype.ts";
import type { Place } from "../../base/source.ts";
import { type Atom, asVariable, type Dim, type DimName, linearIn, variable, variablesOf } from "../../dims/dim.ts";
import { isNatural } from "../../dims/proposition.ts";
import { showDim, showName } from "../../dims/show.ts";
import { showLayout } from "../../runtime/files/load.ts";
import { formsOf } from "../../runtime/marshal/encode.ts";
import { membersOf, type Structs } from "./structs.ts";

/** A C initialiser, without the members that are absent. */
export const initialiser = (members: Readonly<Record<string, string | number | undefined>>): string =>
  `{${Object.entries(members)
    .flatMap(([name, value]) => (value === undefined ? [] : `.${name} = ${value}`))
    .join(", ")}}`;

/** C has no empty array. */
export const arrayOf = (type: string, items: readonly string[]): string | undefined =>
  items.length > 0 ? `(${type}[]){${items.join(", ")}}` : undefined;

export const placeText = ({ file, line, column }: Place): string => quoted(`${file}:${line}:${column}`);

export const elementName = (dtype: DType): string => `OF_${dtype.toUpperCase()}`;

/** In doubles. `checked` wraps each product and each sum, any of which could be rounded. */
export function formulaOf(
  { terms }: Dim,
  sizeOf: (name: DimName) => string,
  checked = (value: string) => value,
): string {
  const factor = (atom: Atom) =>
    atom.kind === "variable"
      ? sizeOf(atom.key)
      : `dim_${atom.kind}(${formulaOf(atom.left, sizeOf, checked)}, ${formulaOf(atom.right, sizeOf, checked)})`;
  const products = terms.map(({ coefficient, factors }) => {
    if (factors.length === 0) return `${coefficient}.0`;
    return checked([...(coefficient === 1 ? [] : [`${coefficient}.0`]), ...factors.map(factor)].join(" * "));
  });
  return products.length > 0 ? products.reduce((sum, product) => checked(`${sum} + ${product}`)) : "0";
}

const outcomes: Record<Requirement["relation"], string> = {
  "==": "=",
  "!=": "<>",
  "<": "<",
  "<=": "<=",
  ">": ">",
  ">=": ">=",
};

/** What a file that was read at build time is to the running program: a constant of the effect's result type. */
export interface Contents {
  readonly name: string;
  readonly symbol: string;
}

/** Every action on a file has become a constant, or a failure, by the time that its effect is written. */
const effectKinds: Record<Action["kind"], string> = {
  write: "DO_WRITE",
  format: "DO_FORMAT",
  fail: "DO_FAIL",
  progress: "DO_PROGRESS",
  load: "DO_LOAD",
  exists: "DO_LOAD",
  hasTensor: "DO_LOAD",
  save: "DO_FAIL",
  clock: "DO_CLOCK",
  encode: "DO_ENCODE",
  decode: "DO_DECODE",
  sameText: "DO_COMPARE",
  // A build is compiled for one process, and so has neither.
  world: "DO_FAIL",
  collective: "DO_FAIL",
};

export class Tables {
  /** Each refers only to those before it. */
  readonly definitions: string[] = [];
  private readonly sizeNumbers = new Map<DimName, number>();
  private readonly symbols = new Map<string, string>();

  constructor(private readonly structs: Structs) {}

  /** What the runtime must know of the sizes. It is complete only once everything else has been written. */
  sizeTables(): string {
    const names = [...this.sizeNumbers.keys()];
    return [
      `enum { SIZE_COUNT = ${names.length + 1} };`,
      `static const char *const size_names[] = {${[...names.map(showName), ""].map(quoted).join(", ")}};`,
      `static const char size_is_signed[] = {${[...names.map((name) => Number(!isNatural(name))), 0].join(", ")}};`,
    ].join("\n");
  }

  /** Equal definitions are written once. */
  define(stem: string, write: (symbol: string) => string): string {
    const key = write("");
    const known = this.symbols.get(key);
    if (known) return known;
    const symbol = `${stem}${this.symbols.size}`;
    this.symbols.set(key, symbol);
    this.definitions.push(write(symbol));
    return symbol;
  }

  private size(name: DimName): number {
    const number = this.sizeNumbers.get(name) ?? this.sizeNumbers.size;
    this.sizeNumbers.set(name, number);
    return number;
  }

  private sizes(names: readonly DimName[]): string {
    return `(const int[]){${[...names.map((name) => this.size(name)), -1].join(", ")}}`;
  }

  private dim(dim: Dim): string {
    const names = [...variablesOf(dim)];
    const formula = formulaOf(dim, (name) => `sizes[${this.size(name)}]`);
    const value = this.define(
      "formula",
      (symbol) => `static double ${symbol}(const double *sizes) { return ${formula}; }`,
    );
    const members = initialiser({
      text: quoted(showDim(dim)),
      value,
      mentions: this.sizes(names),
      linear: quoted(names.map((name) => (linearIn(dim, name) ? "y" : "n")).join("")),
      is_plain: asVariable(dim) === undefined ? undefined : "true",
    });
    return `&${this.define("dimension", (symbol) => `static const Dim ${symbol} = ${members};`)}`;
  }

  private details(layout: Layout, type: string): Record<string, string | number | undefined> {
    switch (layout.kind) {
      case "tensor":
        return {
          element: elementName(layout.dtype),
          count: layout.shape.length,
          shape: arrayOf(
            "const Dim *const",
            layout.shape.map((dim) => this.dim(dim)),
          ),
          bound: layout.bound && this.dim(layout.bound),
        };
      case "text":
        return {};
      case "record":
      case "tuple": {
        const fields = membersOf(layout).map(({ name, identifier, layout: inner }) =>
          initialiser({
            name: name && quoted(name),
            type: this.type(inner),
            offset: `offsetof(${type}, ${identifier})`,
          }),
        );
        return { count: fields.length, fields: arrayOf("const Field", fields) };
      }
      case "array": {
        const { length, element } = layout;
        const text = quoted(length ? `an array of ${showDim(length)}` : "an array");
        return { text, length: length && this.dim(length), inner: this.type(element) };
      }
      case "sized":
        return { count: layout.sizes.length, own: this.sizes(layout.sizes), inner: this.type(layout.inner) };
    }
  }

  type(layout: Layout): string {
    const type = this.structs.typeOf(layout, "tuple");
    const members = initialiser({
      kind: layout.kind.toUpperCase(),
      text: quoted(showLayout(layout)),
      bytes: `sizeof(${type})`,
      leaves: quoted(
        formsOf(layout)
          .map((form) => (form === "scalar" ? "s" : "h"))
          .join(""),
      ),
      ...this.details(layout, type),
    });
    return `&${this.define("type", (symbol) => `static const Type ${symbol} = ${members};`)}`;
  }

  effect(effect: Effect, contents?: Contents): string {
    const { action, operands, result, place } = effect;
    const pieces = ("pieces" in action ? action.pieces : []).map((piece) =>
      typeof piece === "string"
        ? initialiser({ text: quoted(piece), length: new TextEncoder().encode(piece).length })
        : initialiser({ precision: piece.precision ?? -1 }),
    );
    return initialiser({
      kind: action.kind === "fail" && action.isRefusal ? "DO_REFUSE" : effectKinds[action.kind],
      place: placeText(place),
      sizes: this.sizes(sizesOfEffect(effect)),
      piece_count: pieces.length || undefined,
      pieces: arrayOf("const Piece", pieces),
      operands: arrayOf(
        "const Type *const",
        operands.map((layout) => this.type(layout)),
      ),
      file: contents && `&(const Field)${initialiser({ name: quoted(contents.name), type: this.type(result) })}`,
      contents: contents && `&${contents.symbol}`,
    });
  }

  /** `passedSizes` of the signature's sizes are those of the kernels. */
  function(name: string, signature: Signature, passedSizes: number, hasResult: boolean): string {
    const parameters = signature.parameters.map(({ name, layout, defines }) =>
      initialiser({ name: quoted(name), type: this.type(layout), defines: defines && this.dim(variable(defines)) }),
    );
    const requirements = signature.requirements.map(({ left, relation, right, text }) =>
      initialiser({
        left: this.dim(left),
        right: this.dim(right),
        holds_if: quoted(outcomes[relation]),
        text: quoted(text),
      }),
    );
    const members = initialiser({
      name: quoted(name),
      place: placeText(signature.place),
      sizes: this.sizes(signature.sizes),
      passed_sizes: passedSizes,
      parameter_count: parameters.length,
      requirement_count: requirements.length,
      parameters: arrayOf("const Field", parameters),
      requirements: arrayOf("const Requirement", requirements),
      result: hasResult ? this.type(signature.result) : undefined,
    });
    return this.define("function", (symbol) => `static const Function ${symbol} = ${members};`);
  }
}
