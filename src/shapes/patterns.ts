// The shape rules of `einsum` and `rearrange`, whose patterns are read at compile time.
import { type Dim, one, product } from "../dims/dim.ts";
import { showDim } from "../dims/show.ts";
import { type Axes, isFixed, productOf, showAxes } from "./axes.ts";
import { accept, attempt, type Context, type Outcome, refuse } from "./fault.ts";
import { broadcast, divideEvenly, insistEqual, insistPositive, limitRank, rule } from "./rules.ts";

/** The label that stands for any number of axes. */
export const ellipsis = "...";

export interface EinsumPattern {
  readonly inputs: readonly (readonly string[])[];
  readonly output: readonly string[];
}

const badPattern = (pattern: string, reason: string): never =>
  refuse({ code: "E1303", message: `bad pattern "${pattern}": ${reason}` });

const repeated = (names: readonly string[]): string | undefined =>
  names.find((name, position) => names.indexOf(name) !== position);

export const parseEinsum = (pattern: string): Outcome<EinsumPattern> =>
  attempt(() => {
    const [left, right, ...surplus] = pattern.replace(/\s/g, "").split("->");
    if (surplus.length > 0) badPattern(pattern, "it has more than one `->`");
    const labelsOf = (text: string): string[] => {
      const labels: string[] = text.match(/\.\.\.|./gu) ?? [];
      const stray = labels.find((label) => label !== ellipsis && !/\p{L}/u.test(label));
      if (stray) badPattern(pattern, `\`${stray}\` is not a letter`);
      if (labels.indexOf(ellipsis) !== labels.lastIndexOf(ellipsis)) badPattern(pattern, "an operand has `...` twice");
      return labels;
    };
    const inputs = left.split(",").map(labelsOf);
    const all = inputs.flat();
    const once = all.filter((label) => label !== ellipsis && all.indexOf(label) === all.lastIndexOf(label));
    const output =
      right === undefined ? [...(all.includes(ellipsis) ? [ellipsis] : []), ...once.sort()] : labelsOf(right);
    const unknown = output.find((label) => !all.includes(label));
    if (unknown) badPattern(pattern, `\`${unknown}\` is in the result but in no operand`);
    if (repeated(output)) badPattern(pattern, `the result has \`${repeated(output)}\` twice`);
    return { inputs, output };
  });

/** Gives each of `count` items its axis, but the item at `spread` all the axes that are left over. */
function align(pattern: string, x: Axes, count: number, spread: number): Axes[] {
  const extra = x.length - count;
  const parts = Array.from({ length: count }, (_, item) =>
    x.slice(item + (item > spread ? extra : 0), item + 1 + (item >= spread ? extra : 0)),
  );
  if ((spread < 0 ? extra !== 0 : extra < -1) || parts.some((part, item) => item !== spread && !isFixed(part))) {
    const named = spread < 0 ? `${count}` : `at least ${count - 1}`;
    refuse({ code: "E1301", message: `"${pattern}" does not fit ${showAxes(x)}`, label: `it names ${named} axes` });
  }
  return parts;
}

export const einsum = (context: Context, pattern: string, shapes: readonly Axes[]): Outcome<Axes> =>
  rule(context, () => {
    const { inputs, output } = accept(parseEinsum(pattern));
    if (inputs.length !== shapes.length) {
      refuse({ code: "E1103", message: `"${pattern}" takes ${inputs.length} operands, not ${shapes.length}` });
    }
    const message = () => `"${pattern}" does not fit ${shapes.map(showAxes).join(" and ")}`;
    const sizes = new Map<string, Axes>();
    for (const [operand, labels] of inputs.entries()) {
      for (const [item, axes] of align(pattern, shapes[operand], labels.length, labels.indexOf(ellipsis)).entries()) {
        const label = labels[item];
        const known = sizes.get(label);
        if (!known) sizes.set(label, axes);
        else if (label === ellipsis) sizes.set(label, accept(broadcast(context, known, axes)));
        else insistEqual(context, productOf(known), productOf(axes), "E1312", message, `\`${label}\`: `);
      }
    }
    return output.flatMap((label) => sizes.get(label) ?? []);
  });

/** Reshape to `split`, permute by `order`, and reshape to `result`. A run counts as one entry of `order`. */
export interface Rearrangement {
  readonly split: Axes;
  readonly order: readonly number[];
  readonly result: Axes;
}

interface Group {
  readonly names: readonly string[];
  /** A bare `...`, which keeps its axes apart. */
  readonly isSpread: boolean;
}

function groupsOf(pattern: string, side: string): Group[] {
  return (side.match(/\([^()]*\)|[^\s()]+|\S/g) ?? []).map((item) => {
    if (item === "(" || item === ")") badPattern(pattern, "its parentheses must pair up, and cannot nest");
    const names = (item.match(/[^\s()]+/g) ?? []).filter((name) => name !== "1");
    const stray = names.find((name) => name !== ellipsis && !/^[\p{L}_][\p{L}\p{N}_]*$/u.test(name));
    if (stray) badPattern(pattern, `\`${stray}\` is not a name`);
    return { names, isSpread: item === ellipsis };
  });
}

function parseRearrangement(pattern: string): [before: Group[], after: Group[]] {
  const sides = pattern.split("->");
  if (sides.length !== 2) badPattern(pattern, "it needs exactly one `->`");
  const [before, after] = sides.map((side) => groupsOf(pattern, side));
  const [left, right] = [before, after].map((groups) => groups.flatMap((group) => group.names));
  const twice = repeated(left) ?? repeated(right);
  if (twice) badPattern(pattern, `\`${twice}\` is on one side twice`);
  const lone = [...left, ...right].find((name) => !left.includes(name) || !right.includes(name));
  if (lone) badPattern(pattern, `\`${lone}\` is on one side only`);
  if (before.some((group) => !group.isSpread && group.names.includes(ellipsis))) {
    badPattern(pattern, "`...` cannot be in parentheses on the left");
  }
  return [before, after];
}

export const rearrange = (
  context: Context,
  pattern: string,
  x: Axes,
  given: ReadonlyMap<string, Dim>,
): Outcome<Rearrangement> =>
  attempt(() => {
    const [before, after] = parseRearrangement(pattern);
    const names = before.flatMap((group) => group.names);
    const unused = [...given.keys()].find((name) => !names.includes(name));
    if (unused) refuse({ code: "E1103", message: `"${pattern}" has no axis called \`${unused}\`` });

    const sizes = new Map<string, Axes>(Array.from(given, ([name, size]) => [name, [size]]));
    const parts = align(
      pattern,
      x,
      before.length,
      before.findIndex((group) => group.isSpread),
    );
    for (const [item, group] of before.entries()) {
      if (group.isSpread) {
        sizes.set(ellipsis, parts[item]);
        continue;
      }
      const size = productOf(parts[item]);
      const known = product(group.names.map((name) => given.get(name) ?? one));
      const open = group.names.filter((name) => !given.has(name));
      const message = () => `cannot split ${showDim(size)} into (${group.names.join(" ")}) in ${showAxes(x)}`;
      if (open.length > 1) {
        refuse({ code: "E1305", message: message(), notes: [`help: give all sizes but one, as in \`${open[0]}=2\``] });
      }
      if (open.length === 0) insistEqual(context, size, known, "E1313", message);
      else {
        insistPositive(context, known, "the size that an axis is split by");
        sizes.set(open[0], [divideEvenly(context, size, known, message)]);
      }
    }

    const axesOf = (name: string): Axes => sizes.get(name) ?? [];
    const owners = names.flatMap((name) => axesOf(name).map(() => name));
    const order = after
      .flatMap((group) => group.names)
      .flatMap((name) => axesOf(name).map((_, offset) => owners.indexOf(name) + offset));
    const result = after.flatMap((group) =>
      group.isSpread ? axesOf(ellipsis) : [context.facts.simplify(productOf(group.names.flatMap(axesOf)))],
    );
    return { split: names.flatMap(axesOf), order, result: accept(limitRank(context, result)) };
  });
