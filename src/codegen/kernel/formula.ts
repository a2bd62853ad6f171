// What a kernel computes at one point of its loops: a graph of scalar operations. Equal formulas are one object, and each
// knows the loops that it depends on, which is all that a schedule needs in order to share and to hoist work.
import type { DType } from "../../base/dtype.ts";
import { type Atom, type Dim, type DimName, variable, variablesOf } from "../../dims/dim.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import type { Reduction, Value } from "../../ir/ops.ts";

export type Definition =
  | { readonly kind: "literal"; readonly value: number | bigint }
  /** A rank-0 value, which the host function holds. */
  | { readonly kind: "scalar"; readonly source: Value }
  /** A polynomial, as an `i64`, an `i32` or an `f64`. The operands are as for `load`. */
  | { readonly kind: "index"; readonly index: Dim }
  /** The operands are the looked-up indices that the offset mentions, by their `lookupName`. */
  | { readonly kind: "load"; readonly source: Value; readonly offset: Dim }
  | { readonly kind: "map"; readonly function: Elementwise }
  | { readonly kind: "convert" }
  /** Binds loops of its own, outermost first. They may have the names of loops that the result does not depend on. */
  | { readonly kind: "reduce"; readonly reduction: Reduction; readonly over: readonly DimName[] };

export type Formula = Definition & {
  readonly id: number;
  readonly dtype: DType;
  readonly operands: readonly Formula[];
  readonly loops: ReadonlySet<DimName>;
};

export type FormulaOf<K extends Formula["kind"]> = Extract<Formula, { kind: K }>;

/** No size of the IR starts with these characters. */
export const loopName = (hint: string): DimName => `$${hint}`;
export const isLoop = (name: DimName): boolean => name.startsWith("$");
export const lookupName = (index: Formula): DimName => `@${index.id}`;

/** Whether a factor of a position mentions a loop or a looked-up index. */
export const varies = ({ key }: Atom): boolean => /[$@]/.test(key);

export class Formulas {
  private readonly byKey = new Map<string, Formula>();
  private readonly lookups = new Map<DimName, Formula>();
  private readonly sourceNumbers = new Map<Value, number>();

  make(definition: Definition, dtype: DType, operands: readonly Formula[] = []): Formula {
    const key = `${definition.kind} ${dtype} ${this.detailOf(definition)} ${operands.map(({ id }) => id)}`;
    let formula = this.byKey.get(key);
    if (!formula) {
      const loops = new Set<DimName>();
      for (const operand of operands) for (const name of operand.loops) loops.add(name);
      const position = positionOf(definition);
      if (position) for (const name of this.loopsIn([position])) loops.add(name);
      if (definition.kind === "reduce") for (const name of definition.over) loops.delete(name);
      formula = { id: this.byKey.size, dtype, operands, loops, ...definition };
      this.byKey.set(key, formula);
    }
    return formula;
  }

  load(source: Value, dtype: DType, offset: Dim): FormulaOf<"load"> {
    // `make` keeps the kind that it is given.
    return this.make({ kind: "load", source, offset }, dtype, this.lookupsIn(offset)) as FormulaOf<"load">;
  }

  /** A variable that stands for an index which is only known once it has been computed. */
  lookup(index: Formula): Dim {
    this.lookups.set(lookupName(index), index);
    return variable(lookupName(index));
  }

  lookupsIn(position: Dim): Formula[] {
    return [...variablesOf(position)].flatMap((name) => this.lookups.get(name) ?? []);
  }

  loopsIn(positions: readonly Dim[]): Set<DimName> {
    const loops = new Set<DimName>();
    for (const position of positions) {
      for (const name of variablesOf(position)) {
        if (isLoop(name)) loops.add(name);
        else for (const loop of this.lookups.get(name)?.loops ?? []) loops.add(loop);
      }
    }
    return loops;
  }

  private detailOf(definition: Definition): string {
    switch (definition.kind) {
      case "literal":
        return Object.is(definition.value, -0) ? "-0" : `${definition.value}`;
      case "index":
        return definition.index.key;
      case "scalar":
      case "load": {
        const number = this.sourceNumbers.get(definition.source) ?? this.sourceNumbers.size;
        this.sourceNumbers.set(definition.source, number);
        return `${number} ${positionOf(definition)?.key}`;
      }
      case "map":
        return definition.function;
      case "convert":
        return "";
      case "reduce":
        return `${definition.reduction} ${definition.over}`;
    }
  }
}

/** The polynomial through which a formula depends on loops directly. */
export const positionOf = (formula: Definition): Dim | undefined =>
  formula.kind === "index" ? formula.index : formula.kind === "load" ? formula.offset : undefined;

/** The formulas under `roots`, operands first, without going into those that `enters` refuses. */
export function reachable(roots: readonly Formula[], enters: (formula: Formula) => boolean = () => true): Formula[] {
  const found = new Set<Formula>();
  const visit = (formula: Formula): void => {
    if (found.has(formula) || !enters(formula)) return;
    formula.operands.forEach(visit);
    found.add(formula);
  };
  roots.forEach(visit);
  return [...found];
}

export const dependsOn = (formula: Formula, loops: readonly DimName[]): boolean =>
  loops.some((name) => formula.loops.has(name));

const costlyFunctions: Partial<Record<Elementwise, number>> = {
  divide: 5,
  sqrt: 6,
  rsqrt: 10,
  exp: 16,
  sigmoid: 22,
  expm1: 24,
  log: 24,
  tanh: 24,
  erf: 24,
  log1p: 28,
  sin: 32,
  cos: 32,
  tan: 40,
  remainder: 40,
  power: 80,
  randomBits: 100,
};

/** In units of one vector addition. */
export const functionCost = (name: Elementwise): number => costlyFunctions[name] ?? 1;

/** The cost of one formula, its operands aside. */
function ownCost(formula: Formula): number {
  if (formula.kind === "map") return functionCost(formula.function);
  return formula.kind === "literal" || formula.kind === "scalar" ? 0 : 1;
}

export const totalCost = (formulas: readonly Formula[]): number =>
  formulas.reduce((total, formula) => total + ownCost(formula), 0);
