// Dimensions and shapes as a user would write them.
import { type Atom, asAtom, asConstant, type Dim, type DimName, multiply, type Shape, type Term } from "./dim.ts";

export const showName = (name: DimName): string => name.split("#")[0];

const isInfix = (atom: Atom | undefined): boolean => atom?.kind === "div" || atom?.kind === "mod";

function showAtom(atom: Atom): string {
  if (atom.kind === "variable") return showName(atom.key);
  const [left, right] = [showTerms(atom.left), showTerms(atom.right)];
  if (!isInfix(atom)) return `${atom.kind === "min" ? "Min" : "Max"}(${left}, ${right})`;
  const divisor = asAtom(atom.right);
  const isPlain = (asConstant(atom.right) ?? -1) >= 0 || (divisor && !isInfix(divisor));
  const shownRight = isPlain ? right : `(${right})`;
  // A dividend must not be negative in source, so `-N % M` is shown as the padding idiom that it comes from.
  if (atom.kind === "mod" && left.startsWith("-")) {
    const inner = showAtom({ ...atom, left: multiply(atom.left, -1) });
    return `(${shownRight} - ${inner}) % ${shownRight}`;
  }
  const symbol = atom.kind === "div" ? "/" : "%";
  return `${atom.left.terms.length > 1 || left.startsWith("-") ? `(${left})` : left} ${symbol} ${shownRight}`;
}

function showMagnitude({ coefficient, factors }: Term): string {
  const scale = Math.abs(coefficient) === 1 && factors.length > 0 ? [] : [`${Math.abs(coefficient)}`];
  const isAlone = scale.length + factors.length === 1;
  return [...scale, ...factors.map((f) => (isInfix(f) && !isAlone ? `(${showAtom(f)})` : showAtom(f)))].join(" * ");
}

function showTerms({ terms }: Dim): string {
  const added = terms.filter((term) => term.coefficient > 0);
  const taken = terms.filter((term) => term.coefficient < 0);
  if (added.length === 0) return taken.length === 0 ? "0" : `-${taken.map(showMagnitude).join(" - ")}`;
  // `H - K + 1` reads better than `H + 1 - K`.
  const offset = added.length > 1 && added.at(-1)?.factors.length === 0 ? added.splice(-1) : [];
  const difference = [added.map(showMagnitude).join(" + "), ...taken.map(showMagnitude)].join(" - ");
  return [difference, ...offset.map(showMagnitude)].join(" + ");
}

const spellings = new WeakMap<Dim, string>();

/** The same dimension, which is shown as this text until something is computed from it or substituted into it. */
export function spelled(dim: Dim, text: string): Dim {
  const copy = { ...dim };
  spellings.set(copy, text);
  return copy;
}

export const showDim = (dim: Dim): string => spellings.get(dim) ?? showTerms(dim);

export const showShape = (shape: Shape): string => `[${shape.map(showDim).join(", ")}]`;
