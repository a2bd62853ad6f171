// The state of the evaluator: one unit for the program, and one frame for each call that is being inlined.
import { present } from "../base/invariant.ts";
import type { Span } from "../base/source.ts";
import type { Binding, CheckedProgram, FunctionDefinition, Lambda } from "../check/tree.ts";
import { substituteSize, substituteType } from "../check/types/substitute.ts";
import type { GenericValue, Substitution, Type } from "../check/types/type.ts";
import type { Dim } from "../dims/dim.ts";
import { isNatural } from "../dims/proposition.ts";
import type { Block, IrFunction, Value } from "../ir/ops.ts";
import type { Part } from "./constants.ts";
import { conform, type Datum, leafOf } from "./datum.ts";
import type { Emitter } from "./emitter.ts";
import type { Region } from "./flow.ts";

export interface Caller {
  readonly definition: FunctionDefinition;
  readonly generics: Substitution;
}

export interface Environment {
  /** Generics and sizes, as the IR has them. */
  readonly generics: Substitution;
  readonly locals: ReadonlyMap<Binding, Datum>;
  /** The functions whose inlined bodies this code lies in, outermost first. */
  readonly callers: readonly Caller[];
  /** In the library's code, the user's call: that is where its instructions and its failures are placed. */
  readonly site?: Span;
}

export interface Closure {
  readonly lambda: Lambda;
  readonly environment: Environment;
}

export class Unit {
  /** A closure's leaf is never an operand: it is only a key to this table. */
  readonly closures = new WeakMap<Value, Closure>();
  /** The functions that stay functions, by what they are specialised to. */
  readonly outlined = new Map<FunctionDefinition, Map<string, Part>>();
  /** Builds each of those functions, in turn, so that the stack does not grow with a chain of calls. */
  readonly pending = new Map<Part, () => IrFunction>();
  readonly constants = new Map<FunctionDefinition, Part>();
  /** For each function, the operations that its inlined copies have taken. */
  readonly spentOn = new Map<FunctionDefinition, number>();
  /** How many calls are being inlined now. */
  depth = 0;
  /** How many have been inlined in all. */
  inlined = 0;
  /** How many of those were turns of a recursion. */
  unrolled = 0;
  /** The operations that those turns have taken, counted at the outermost one when it ends. */
  spentUnrolling = 0;
  /** While a recursion is being unrolled, the builder's count of operations at its first turn. */
  unrollingSince?: number;

  constructor(
    readonly program: CheckedProgram,
    readonly b: Emitter,
    /** What is being built. */
    public part: Part,
    readonly isShared = false,
  ) {}

  /** Builds a part, which no derivative around its first use reaches into. */
  build(part: Part, results: () => readonly Value[]): Block {
    const [outer, derivatives] = [this.part, this.b.derivatives];
    [this.part, this.b.derivatives] = [part, 0];
    part.block = this.b.block([], results);
    [this.part, this.b.derivatives] = [outer, derivatives];
    return part.block;
  }
}

export class Frame implements Environment {
  readonly b: Emitter;
  readonly generics: Map<string, GenericValue>;
  readonly locals: Map<Binding, Datum>;
  readonly callers: readonly Caller[];
  readonly site?: Span;
  /** The innermost code that a jump can leave. */
  region?: Region;

  constructor(
    readonly unit: Unit,
    { generics, locals, callers, site }: Environment,
  ) {
    this.b = unit.b;
    this.generics = new Map(generics);
    this.locals = new Map(locals);
    this.callers = callers;
    this.site = site;
  }

  /** Places the instructions that come next. */
  at(span: Span): void {
    this.b.span = this.site ?? span;
  }

  type(type: Type): Type {
    return substituteType(type, this.generics);
  }

  size(size: Dim): Dim {
    return substituteSize(size, this.generics);
  }

  defineSize(name: string, dim: Dim): void {
    this.generics.set(name, { kind: "dim", dim });
  }

  read(binding: Binding): Datum {
    return present(this.locals.get(binding), `variable ${binding.name}`);
  }

  /** Gives a binding its value, and its size if it has one. */
  bind(binding: Binding, { leaves }: Datum): void {
    if (binding.size === undefined) {
      this.locals.set(binding, conform(this.b, leaves, this.type(binding.type)));
      return;
    }
    const given = this.generics.get(binding.size);
    const value = leafOf({ type: binding.type, leaves });
    const size = given?.kind === "dim" ? given.dim : this.b.sizeOf(value, binding.name, isNatural(binding.size));
    this.defineSize(binding.size, size);
    const datum = conform(this.b, leaves, this.type(binding.type));
    this.locals.set(binding, { ...datum, leaves: [this.b.equalTo(leafOf(datum), size)] });
  }
}
