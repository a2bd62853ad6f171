// Elaboration: from a checked program and an entry point to the tensor IR.
import type { Parameter, Requirement, Signature } from "../abi/signature.ts";
import { present } from "../base/invariant.ts";
import { placeOf } from "../base/source.ts";
import type { CheckedProgram, FunctionDefinition } from "../check/tree.ts";
import { namesIn, partsOf, substituteClaim } from "../check/types/substitute.ts";
import { type GenericValue, nothing, type Substitution, type Type } from "../check/types/type.ts";
import { type DimName, DimOverflow, variable } from "../dims/dim.ts";
import { conjunctsOf, type Proposition, variablesIn } from "../dims/proposition.ts";
import { showName } from "../dims/show.ts";
import type { Program, Value } from "../ir/ops.ts";
import { namesOfAxes } from "../shapes/axes.ts";
import { call, defaultOf } from "./calls.ts";
import { check } from "./checks.ts";
import { link, Part } from "./constants.ts";
import { absent, storable } from "./datum.ts";
import { Emitter } from "./emitter.ts";
import { functionBody } from "./flow.ts";
import { Frame, Unit } from "./frame.ts";
import { layoutOf, leafTypesOf } from "./layout.ts";
import { truthOf } from "./rules/arithmetic.ts";

export { layoutOf };

export interface Entry {
  /** With no name: the top-level statements, and then `main` if there is one. */
  readonly name?: string;
  /** Every generic that is not a dimension, and the dimensions that are to be static. */
  readonly fixed?: Substitution;
  /** The parameters that take their defaults, and so are not in the signature. */
  readonly defaulted?: ReadonlySet<string>;
  /** Whether several processes will run the code together. If not, a collective is its own operand. */
  readonly isShared?: boolean;
}

/** The function whose parameters and result are those of an entry. */
export function entryDefinition(program: CheckedProgram, name?: string): FunctionDefinition | undefined {
  return name === undefined ? (program.functions.get("main") ?? program.topLevel) : program.functions.get(name);
}

function addRecordSizes(type: Type, found: Set<string>): void {
  if (type.kind === "record") namesIn(type, found);
  else for (const part of partsOf(type)) addRecordSizes(part, found);
}

/** The sizes that an entry is specialised to: axes and those of records, which hold weights, or all of them under `@jit`. */
export function staticSizes({
  attributes,
  generics,
  parameters,
  axisSizes = new Set(),
}: FunctionDefinition): Set<string> {
  const sizes = generics.flatMap(({ kind, name }) => (kind === "dim" || kind === "axes" ? [name] : []));
  if (attributes.has("jit")) return new Set([...sizes, ...parameters.flatMap(({ binding }) => binding.size ?? [])]);
  const found = new Set<string>();
  for (const { binding } of parameters) addRecordSizes(binding.type, found);
  return new Set([...sizes.filter((name) => found.has(name)), ...axisSizes]);
}

/** Run-time sizes for a run of axes whose rank alone is fixed. */
export function axesOfRank(name: string, rank: number): GenericValue {
  return { kind: "axes", axes: Array.from({ length: rank }, (_, k) => variable(`${showName(name)}[${k}]#${name}`)) };
}

function sizesIn(value: GenericValue, found: Set<DimName>): void {
  if (value.kind === "dim") namesOfAxes([value.dim], found);
  else if (value.kind === "axes") namesOfAxes(value.axes, found);
  else namesIn(value.kind === "type" ? value.type : { kind: "tensor", element: value.element, shape: [] }, found);
}

/** Builds the entry's function, and learns its signature on the way. */
class EntryBuilder {
  private readonly frame: Frame;
  private readonly sizes = new Set<DimName>();
  private readonly parameters: Parameter[] = [];
  private readonly leaves: Value[] = [];
  private readonly requirements: Requirement[] = [];

  constructor(
    private readonly unit: Unit,
    private readonly definition: FunctionDefinition,
    private readonly entry: Entry,
  ) {
    this.frame = new Frame(unit, { generics: entry.fixed ?? new Map(), locals: new Map(), callers: [] });
  }

  private bindGenerics(): void {
    const { frame, definition } = this;
    const ofParameters = new Set(definition.parameters.map(({ binding }) => binding.size));
    for (const { kind, name } of definition.generics) {
      if (frame.generics.has(name) || ofParameters.has(name)) continue;
      if (kind !== "dim") frame.b.refuse("E1305", `cannot infer \`${showName(name)}\` of \`${definition.name}\``);
      frame.defineSize(name, variable(name));
    }
    for (const value of frame.generics.values()) sizesIn(value, this.sizes);
  }

  private bindParameters(): void {
    const { frame } = this;
    const defaults = new Map(
      this.definition.parameters.flatMap(({ binding, default: value }) =>
        value && this.entry.defaulted?.has(binding.name) ? [[binding, value] as const] : [],
      ),
    );
    // The shape of an earlier parameter may mention a later one that is a size.
    for (const [binding, value] of defaults) {
      if (binding.size && (value.kind === "size" || value.kind === "constant"))
        frame.bind(binding, defaultOf(frame, value));
    }
    for (const { binding } of this.definition.parameters) {
      frame.at(binding.span);
      const fallback = defaults.get(binding);
      if (fallback) {
        frame.bind(binding, defaultOf(frame, fallback));
        continue;
      }
      const type = storable(frame.b, frame.type(binding.type));
      const leaves = leafTypesOf(type).map((leaf) => ({ type: leaf }));
      const defines = binding.size !== undefined && !frame.generics.has(binding.size) ? binding.size : undefined;
      if (defines) {
        frame.defineSize(defines, variable(defines));
        this.sizes.add(defines);
      }
      this.parameters.push({ name: binding.name, layout: layoutOf(type), ...(defines && { defines }) });
      this.leaves.push(...leaves);
      frame.bind(binding, { type, leaves });
    }
  }

  /** Leaves what it can to the caller, and checks the rest. Gives false if a requirement is known to fail. */
  private establish(claim: Proposition, text: string): boolean {
    const { b } = this.frame;
    const truth = truthOf(b, claim);
    const known = b.knownNumber(truth);
    if (known === 1) return true;
    if (claim.kind === "compare" && [...variablesIn(claim)].every((name) => this.sizes.has(name))) {
      this.requirements.push({ left: claim.left, relation: claim.relation, right: claim.right, text });
      if (known === undefined) return true;
    }
    check(b, truth, [`\`${this.definition.name}\` requires ${text}`], true);
    return known === undefined;
  }

  /** Binds the generics and the parameters. Gives false if a requirement is known to fail. */
  private prepare(): boolean {
    const { frame, definition } = this;
    this.bindGenerics();
    this.bindParameters();
    frame.at(definition.span);
    return definition.requirements.every(({ claim, text }) =>
      conjunctsOf(substituteClaim(claim, frame.generics)).every((part) => this.establish(part, text)),
    );
  }

  private get resultType(): Type {
    return storable(this.unit.b, this.frame.type(this.definition.result));
  }

  private run(): readonly Value[] {
    const { frame, definition } = this;
    const { program } = this.unit;
    const { span } = definition;
    const result = { kind: "aggregate", items: [], type: nothing, span } as const;
    functionBody(frame, { ...result, kind: "block", statements: program.entryGuards(definition), result }, nothing);
    if (this.entry.name === undefined && definition !== program.topLevel) {
      call(frame, program.topLevel, new Map(), [], nothing);
    }
    frame.at(span);
    const values = definition.parameters.map(({ binding }) => frame.read(binding));
    return call(frame, definition, frame.generics, values, this.resultType).leaves;
  }

  private get signature(): Signature {
    const { name, span } = this.definition;
    const { parameters, requirements } = this;
    const result = layoutOf(this.resultType);
    return { name, place: placeOf(span), sizes: [...this.sizes], parameters, requirements, result };
  }

  signatureAlone(): Signature {
    this.prepare();
    return this.signature;
  }

  program(): Program {
    const { b, pending, part } = this.unit;
    const block = this.unit.build(part, () => (this.prepare() ? this.run() : absent(b, this.resultType)));
    const { signature } = this;
    // Building one function may ask for more, which this then reaches too.
    const outlined = new Map(Array.from(pending, ([callee, build]) => [callee, build()]));
    const { prelude, linked } = link(b, part, outlined);
    const body = { ...block, parameters: this.leaves, instructions: [...prelude, ...block.instructions] };
    const entry = { name: signature.name, sizes: signature.sizes, body, span: this.definition.span };
    return { signature, entry, functions: new Map(linked.map((fn) => [fn.name, fn])) };
  }
}

function withBuilder<T>(program: CheckedProgram, entry: Entry, use: (builder: EntryBuilder) => T): T {
  const definition = present(entryDefinition(program, entry.name), `function ${entry.name}`);
  const unit = new Unit(program, new Emitter(definition.span), new Part("entry", definition), entry.isShared);
  try {
    return use(new EntryBuilder(unit, definition, entry));
  } catch (error) {
    if (error instanceof DimOverflow) unit.b.refuse("E1002", error.message);
    throw error;
  }
}

/** The signature that `elaborate` would give, at no cost for the body. */
export function signatureOf(program: CheckedProgram, entry: Entry = {}): Signature {
  return withBuilder(program, entry, (builder) => builder.signatureAlone());
}

/** Throws a `DiagnosticError` where the program cannot be run, as when it reaches a placeholder. */
export function elaborate(program: CheckedProgram, entry: Entry = {}): Program {
  return withBuilder(program, entry, (builder) => builder.program());
}
