// TypeScript declarations of a program's functions, with their shapes: for a built module, and for `compileFile<T>()`.
import { arrayTypes, type DType } from "../base/dtype.ts";
import type { SourceFile } from "../base/source.ts";
import { fieldsOf, itself, substituteType } from "../check/types/substitute.ts";
import {
  dtypeOf,
  type Element,
  type Family,
  type GenericValue,
  type RecordDeclaration,
  type RecordType,
  type Substitution,
  type TensorType,
  type Type,
} from "../check/types/type.ts";
import { asConstant, asVariable, type Dim } from "../dims/dim.ts";
import { showName } from "../dims/show.ts";
import type { Host } from "../driver/host.ts";
import { type Axes, isRun } from "../shapes/axes.ts";
import { banner, describeFunction, stemOf } from "./banner.ts";
import { type BuildSettings, type BuiltFiles, type Chosen, ensureCallable, prepareEntries } from "./entries.ts";
import { givenGenerics, Unfit } from "./fixing.ts";
import { Names } from "./names.ts";
import { type ModuleTyping, moduleEnding, modulePrelude, programPrelude, typeScriptWords } from "./typescript.ts";

export interface Declared extends Chosen {
  readonly fixed: Substitution;
  /** The parameters that may be left out. */
  readonly optional: ReadonlySet<string>;
}

/** An argument may take more forms than a result has. */
type Side = "argument" | "result";

/** How `Tensor` is told its elements. */
type ElementSpelling = (dtype: DType) => string;

const constraints: Record<Family, string> = {
  any: "DType",
  Num: 'Exclude<DType, "bool">',
  Float: '"f16" | "bf16" | "f32" | "f64"',
  Int: '"u8" | "i16" | "i32" | "i64"',
};

/** The type parameters of one function or record. A generic becomes one where an argument first shows it. */
class Parameters {
  private readonly declared = new Map<string, { readonly name: string; readonly constraint: string }>();

  constructor(
    private readonly names: Names,
    /** A record's parameters are given to it, so nothing is inferred. */
    private readonly isInferred: boolean,
  ) {}

  declare(generic: string, constraint: string): string {
    const name = this.names.take(showName(generic).replace(/\[(\d+)\]/, "$1"));
    this.declared.set(generic, { name, constraint });
    return name;
  }

  /** Later mentions infer nothing, or `tsc` would take two different sizes for a union of both. */
  mention(generic: string, constraint: string, side: Side): string | undefined {
    const known = this.declared.get(generic)?.name;
    if (!this.isInferred || side === "result") return known;
    return known ? `NoInfer<${known}>` : this.declare(generic, constraint);
  }

  toString(): string {
    const list = Array.from(this.declared.values(), ({ name, constraint }) => `${name} extends ${constraint}`);
    return list.length > 0 ? `<${list.join(", ")}>` : "";
  }
}

interface Place {
  readonly side: Side;
  readonly parameters: Parameters;
  /** Sizes that each value decides for itself. */
  readonly hidden: ReadonlySet<string>;
}

const propertyName = (name: string): string =>
  /^[A-Za-z_]\w*$/.test(name) && name !== "new" ? name : JSON.stringify(name);

class Writer {
  private readonly names = new Names(typeScriptWords);
  private readonly records = {
    argument: new Map<RecordDeclaration, string>(),
    result: new Map<RecordDeclaration, string>(),
  };
  readonly interfaces: string[] = [];

  constructor(
    private readonly spell: ElementSpelling,
    private readonly isAsynchronous: boolean,
  ) {}

  private size(dim: Dim, { side, parameters, hidden }: Place): string {
    const name = asVariable(dim);
    const parameter = name === undefined || hidden.has(name) ? undefined : parameters.mention(name, "number", side);
    return `${asConstant(dim) ?? parameter ?? "number"}`;
  }

  private shape(axes: Axes, place: Place): string {
    const any = "readonly number[]";
    const runs = axes.filter(isRun);
    if (runs.length > 1 || runs.some(({ kind }) => kind === "splice")) return any;
    const parts = axes.map((axis) =>
      isRun(axis) ? `...${place.parameters.mention(axis.key, any, place.side) ?? "number[]"}` : this.size(axis, place),
    );
    return `[${parts.join(", ")}]`;
  }

  private element(element: Element, { side, parameters }: Place): string {
    if (element.kind !== "variable") return this.spell(dtypeOf(element) ?? "i64");
    return parameters.mention(element.name, constraints[element.family], side) ?? constraints[element.family];
  }

  private tensor({ element, shape }: TensorType, place: Place): string {
    const sizes = this.shape(shape, place);
    if (place.side === "result") return `Tensor<${sizes}, ${this.element(element, place)}>`;
    if (element.kind === "index") return `Indices<${sizes}>`;
    if (shape.length > 0) return `TensorArgument<${sizes}, ${this.element(element, place)}>`;
    return dtypeOf(element) === "bool" ? "Truth" : "Scalar";
  }

  private fields(type: RecordType, place: Place): string[] {
    return fieldsOf(type).map((field) => `readonly ${propertyName(field.name)}: ${this.type(field.type, place)}`);
  }

  /** A record whose generics are all sizes is an interface. Any other is spelt out where it is used. */
  private record(type: RecordType, place: Place): string {
    const { declaration } = type;
    const sizes = type.arguments.flatMap((value: GenericValue) => (value.kind === "dim" ? value.dim : []));
    if (sizes.length < type.arguments.length) return `{ ${this.fields(type, place).join("; ")} }`;
    // Both sides, because weights that no function returns still need a type for `load`.
    for (const side of ["result", "argument"] as const) {
      if (this.records[side].has(declaration)) continue;
      const name = this.names.take(declaration.name + (side === "argument" ? "Argument" : ""));
      this.records[side].set(declaration, name);
      const parameters = new Parameters(this.names.child(), false);
      for (const generic of declaration.generics) parameters.declare(generic.name, "number = number");
      const general: RecordType = { kind: "record", declaration, arguments: declaration.generics.map(itself) };
      const fields = this.fields(general, { side, parameters, hidden: new Set() });
      this.interfaces.push(
        `export interface ${name}${parameters} {\n${fields.map((field) => `  ${field};\n`).join("")}}`,
      );
    }
    const given = sizes.map((dim) => this.size(dim, place));
    return this.records[place.side].get(declaration) + (given.length > 0 ? `<${given.join(", ")}>` : "");
  }

  private type(type: Type, place: Place): string {
    const access = place.side === "argument" ? "readonly " : "";
    switch (type.kind) {
      case "tensor":
        return this.tensor(type, place);
      case "text":
        return "string";
      case "tuple":
        return `${access}[${type.items.map((item) => this.type(item, place)).join(", ")}]`;
      case "record":
        return this.record(type, place);
      case "array":
      case "list":
        return `${place.side === "argument" ? "ReadonlyArray" : "Array"}<${this.type(type.element, place)}>`;
      case "sized":
        return this.type(type.inner, { ...place, hidden: new Set([...place.hidden, ...type.sizes]) });
      case "never":
        return "never";
      case "variable":
      case "function":
      case "invalid":
        return "unknown";
    }
  }

  function({ name, definition, fixed, optional }: Declared): string {
    const [parameters, names] = [new Parameters(this.names.child(), true), new Names(typeScriptWords)];
    const typeOf = (type: Type, side: Side) =>
      this.type(substituteType(type, fixed), { side, parameters, hidden: new Set() });
    const lastNeeded = definition.parameters.findLastIndex(({ binding }) => !optional.has(binding.name));
    const list = definition.parameters.map(({ binding }, position) => {
      const type = typeOf(binding.type, "argument");
      const label = names.take(binding.name);
      if (position > lastNeeded) return `${label}?: ${type}`;
      return `${label}: ${type}${optional.has(binding.name) ? " | undefined" : ""}`;
    });
    const given = typeOf(definition.result, "result");
    const result = this.isAsynchronous ? `Promise<${given}>` : given;
    const comment = describeFunction(name, definition, fixed).map((line) => `   * ${line}`.trimEnd());
    return ["  /**", ...comment, "   */", `  ${propertyName(name)}${parameters}(${list.join(", ")}): ${result};`].join(
      "\n",
    );
  }
}

function declarations(functions: readonly Declared[], spell: ElementSpelling, isAsynchronous = false): string[] {
  const writer = new Writer(spell, isAsynchronous);
  const members = functions.map((each) => writer.function(each));
  return [...writer.interfaces, `export interface Functions {\n${members.join("\n")}\n}`];
}

const joined = (parts: readonly string[]): string => `${parts.join("\n\n")}\n`;

/** The `index.d.ts` of `--target js` and `wgsl`. */
export function moduleDeclarations(file: SourceFile, functions: readonly Declared[], typing: ModuleTyping): string {
  const declared = declarations(functions, (dtype) => arrayTypes[dtype].name, typing.isAsynchronous);
  return joined([banner(file), modulePrelude, ...declared, typing.init, moduleEnding]);
}

/** `--target dts`. Generics stay open, since `compileFile` compiles what each call needs. */
export async function buildDeclarations(host: Host, file: SourceFile, settings: BuildSettings): Promise<BuiltFiles> {
  const functions = await prepareEntries(host, file, settings, (chosen): Declared => {
    ensureCallable(chosen);
    const { definition, program, name } = chosen;
    if (!program.functions.has(name)) throw new Unfit(name, "`compileFile` does not run top-level statements");
    const optional = new Set(definition.parameters.flatMap((each) => (each.default ? each.binding.name : [])));
    return { ...chosen, optional, fixed: givenGenerics(definition, settings.parameters ?? new Map()) };
  });
  const text = joined([banner(file), programPrelude, ...declarations(functions, (dtype) => `"${dtype}"`)]);
  return new Map([[`${settings.name ?? stemOf(file)}.d.ts`, text]]);
}
