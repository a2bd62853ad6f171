// Finds, for a form, the function of the language that serves it and every other form that differs only in sizes.
//
// No operation states its own shape rule. Each axis of each operand gets a name of its own, and the checker runs with
// every claim granted that holds for the sizes at hand. Those claims are the rule: other sizes that meet them need
// neither the checker nor the compiler. Where two sizes should be equal and one of them is 1, that one becomes a
// literal 1, which is how the language broadcasts. If anything else fails, the checker sees the sizes as numbers, and
// its complaint is the error.
import type { Layout, TensorType } from "../../abi/layout.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { invariant, present } from "../../base/invariant.ts";
import {
  type Atom,
  add,
  asConstant,
  asVariable,
  type Dim,
  evaluate,
  fromAtom,
  mentions,
  product,
  substitute,
  subtract,
  unlessOverflow,
  variable,
  variablesOf,
} from "../../dims/dim.ts";
import { Facts } from "../../dims/facts.ts";
import {
  compare,
  conjunctsOf,
  holds,
  keyOf,
  mapDims,
  type Proposition,
  showProposition,
  variablesIn,
} from "../../dims/proposition.ts";
import { showDim, showName } from "../../dims/show.ts";
import { refusal } from "../errors.ts";
import { axisName, type Form, type Kind, kindOf, literalBody, showKind, sizesOf, tupleOf, withSizes } from "./form.ts";
import { type Draft, sourceOf, typeOf } from "./source.ts";

type Sizes = ReadonlyMap<string, number>;

export interface Variant {
  /** What the sizes of a form must meet. */
  readonly guards: readonly Proposition[];
  readonly results: readonly TensorType[];
  readonly source: string;
}

const withoutMarks = (dim: Dim): Dim => substitute(dim, (name) => variable(showName(name)));

const meets = (claim: Proposition, sizes: Sizes): boolean =>
  unlessOverflow(() => holds(claim, (name) => present(sizes.get(name), `size ${name}`)), false);

function tensorsOf(layout: Layout): TensorType[] {
  if (layout.kind === "tuple") return layout.items.flatMap(tensorsOf);
  invariant(layout.kind === "tensor", "an operation gives tensors");
  return [{ ...layout, shape: layout.shape.map(withoutMarks) }];
}

/** The normal form moves multiples of a divisor out of its dividend, which in source must not be negative. */
function spell(dim: Dim, facts: Facts): string {
  const spelledAtom = (atom: Atom): Dim => {
    const divisor = atom.kind === "div" ? asConstant(atom.right) : undefined;
    if (atom.kind !== "div" || !divisor) return fromAtom(atom);
    const moved = Math.ceil(-facts.bounds(atom.left).low / divisor);
    if (!(moved > 0 && Number.isFinite(moved))) return fromAtom(atom);
    return subtract(variable(`((${spell(add(atom.left, moved * divisor), facts)}) / ${divisor})`), moved);
  };
  return showDim(
    add(...dim.terms.map(({ coefficient, factors }) => product([coefficient, ...factors.map(spelledAtom)]))),
  );
}

/** What is known of a form's sizes. Each equality takes a name out of use, so that kernels see equal sizes as one. */
class Constraints {
  readonly guards: Proposition[] = [];
  private readonly meanings = new Map<string, Dim>();

  constructor(
    private readonly form: Form,
    private readonly sizes: Sizes,
  ) {}

  add(guard: Proposition): void {
    this.guards.push(guard);
    const claim = mapDims(guard, this.reduced);
    if (claim.kind !== "compare" || claim.relation !== "==") return;
    const order = [...this.sizes.keys()];
    const [choice] = [[claim.left, claim.right] as const, [claim.right, claim.left] as const]
      .flatMap(([side, meaning]) => {
        const name = asVariable(side);
        return name === undefined || mentions(meaning, name) ? [] : [{ name, meaning }];
      })
      .sort((a, b) => order.indexOf(b.name) - order.indexOf(a.name));
    if (!choice) return;
    const replace = (name: string) => (name === choice.name ? choice.meaning : undefined);
    for (const [name, meaning] of this.meanings) this.meanings.set(name, substitute(meaning, replace));
    this.meanings.set(choice.name, choice.meaning);
  }

  private readonly reduced = (dim: Dim): Dim => substitute(dim, (name) => this.meanings.get(name));

  private get facts(): Facts {
    return Facts.none.assume(...this.guards.map((guard) => mapDims(guard, this.reduced)));
  }

  private readonly show = (dim: Dim): string =>
    [...variablesOf(dim)].every((name) => this.sizes.has(name)) ? spell(this.reduced(dim), this.facts) : "?";

  get draft(): Draft {
    const { operands, body } = this.form;
    return {
      generics: [...this.sizes.keys()].filter((name) => !this.meanings.has(name)),
      parameters: operands.map(({ dtype, shape }, operand) =>
        showKind({ dtype, shape: shape.map((_, axis) => this.show(variable(axisName(operand, axis)))) }),
      ),
      body: withSizes(body, (name) => this.show(variable(name))),
    };
  }

  variant(results: readonly TensorType[]): Variant {
    const open = this.facts.about(this.sizes.keys(), Number.POSITIVE_INFINITY).toReversed();
    const result = tupleOf(results.map(({ dtype, shape }) => showKind({ dtype, shape: shape.map(this.show) })));
    const source = sourceOf(this.draft, result, open.map(showProposition));
    return { guards: this.guards, results, source };
  }
}

/** The claim that one side of an equality is 1, if that is so. */
function unitIn(claim: Proposition, sizes: Sizes): Proposition | undefined {
  if (claim.kind !== "compare" || claim.relation !== "==") return undefined;
  const unit = [claim.left, claim.right].find((side) => sizes.get(asVariable(side) ?? "") === 1);
  return unit && compare(unit, "==", 1);
}

function derive(form: Form, sizes: Sizes): Variant | undefined {
  const constraints = new Constraints(form, sizes);
  for (;;) {
    const demanded = new Map<string, Proposition>();
    let unit: Proposition | undefined;
    const grant = (given: Proposition): boolean => {
      const claims = conjunctsOf(mapDims(given, withoutMarks));
      if (unit || claims.some((claim) => [...variablesIn(claim)].some((name) => !sizes.has(name)))) return false;
      const broken = claims.find((claim) => !meets(claim, sizes));
      if (broken) unit = unitIn(broken, sizes);
      else for (const claim of claims) demanded.set(keyOf(claim), claim);
      return !broken;
    };
    const type = typeOf(constraints.draft, Facts.granting(grant));
    for (const claim of demanded.values()) constraints.add(claim);
    if (unit) constraints.add(unit);
    else return "code" in type ? undefined : constraints.variant(tensorsOf(type));
  }
}

const literalDraft = (form: Form): Draft => ({
  generics: [],
  parameters: form.operands.map(showKind),
  body: literalBody(form),
});

/** Serves these sizes alone. */
export const literalSource = (form: Form, results: readonly Kind[]): string =>
  sourceOf(literalDraft(form), tupleOf(results.map(showKind)));

function complaintAbout(form: Form): Diagnostic {
  const type = typeOf(literalDraft(form));
  invariant("code" in type, `\`${form.body}\` checks with sizes that are numbers, and not with names`);
  return type;
}

const mostFamilies = 4096;
const families = new Map<string, Variant[]>();

/** Throws the checker's complaint, as that of the operation `name`. */
export function variantOf(name: string, form: Form, sizes: Sizes = sizesOf(form)): Variant {
  const key = `${form.operands.map(({ dtype, shape }) => dtype + shape.length)} ${form.body}`;
  const family = families.get(key) ?? [];
  const known = family.find(({ guards }) => guards.every((guard) => meets(guard, sizes)));
  if (known) return known;
  const variant = derive(form, sizes);
  if (!variant) throw refusal(name, complaintAbout(form), form.operands);
  if (families.size >= mostFamilies) families.clear();
  families.set(key, [...family, variant]);
  return variant;
}

/** Undefined if the operands' elements decide a size. */
export function resultsOf(name: string, form: Form): Kind[] | undefined {
  const sizes = sizesOf(form);
  const { results } = variantOf(name, form, sizes);
  const measure = (dim: Dim) => evaluate(dim, (size) => present(sizes.get(size), `size ${size}`));
  const isKnown = (dim: Dim) => [...variablesOf(dim)].every((size) => sizes.has(size));
  if (!results.every(({ shape }) => shape.every(isKnown))) return undefined;
  return results.map(({ dtype, shape }) => {
    const kind = unlessOverflow(() => kindOf(dtype, shape.map(measure), form.device), undefined);
    if (kind && Number.isSafeInteger(kind.count)) return kind;
    throw refusal(name, { code: "E1002", message: "the result would have more than 2^53 elements" }, form.operands);
  });
}
