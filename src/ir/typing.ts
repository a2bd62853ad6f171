// The typing rule of each op, as `ops.ts` states it. Shapes agree only when they are written alike.
import { type LeafType, leafTypes } from "../abi/layout.ts";
import { arrayTypes, type DType, isFloat, isStoredOnly } from "../base/dtype.ts";
import { invariant, present } from "../base/invariant.ts";
import * as dims from "../dims/dim.ts";
import { asConstant, type Shape, sameShape } from "../dims/dim.ts";
import { type Domain, type ElementwiseSignature, elementwise } from "./elementwise.ts";
import {
  type Block,
  convolutionRoles,
  type IrFunction,
  isTiled,
  type Op,
  type OpKind,
  type OpOf,
  type Range,
  tensorType,
  type Value,
} from "./ops.ts";
import { capturesOf } from "./traverse.ts";
import { convolutionShape, dtypeOf, elementTypeOf, mapTypeDims, sameType, shapeOf, typesOf } from "./types.ts";

export interface Typed {
  readonly operands: readonly Value[];
  readonly results: readonly Value[];
  readonly functions: ReadonlyMap<string, IrFunction>;
}

/** Checks the operands, and gives the types that the results must have. */
type Rule<K extends OpKind> = (op: OpOf<K>, typed: Typed) => readonly LeafType[];

const [bool, index] = [tensorType("bool"), tensorType("i64")];

export function expectTypes(values: readonly Value[], types: readonly LeafType[], what: string): void {
  invariant(values.length === types.length, `there are ${values.length} ${what}, not ${types.length}`);
  const wrong = values.findIndex(({ type }, k) => !sameType(type, types[k]));
  invariant(wrong < 0, `number ${wrong} of the ${what} has the wrong type`);
}

function expectBlock(block: Block, parameters: readonly LeafType[], results: readonly LeafType[]): void {
  expectTypes(block.parameters, parameters, "parameters");
  expectTypes(block.results, results, "results of the block");
}

const inDomain: Record<Domain, (dtype: DType) => boolean> = {
  any: (dtype) => !isStoredOnly(dtype),
  number: (dtype) => dtype !== "bool" && !isStoredOnly(dtype),
  float: (dtype) => dtype === "f32" || dtype === "f64",
  bits: (dtype) => !isFloat(dtype),
  i32: (dtype) => dtype === "i32",
};

function dtypeIn(domain: Domain, x: Value): DType {
  invariant(inDomain[domain](dtypeOf(x)), `${dtypeOf(x)} is outside the domain "${domain}"`);
  return dtypeOf(x);
}

function expectAxes(x: Value, axes: readonly number[]): void {
  const isValid = (axis: number, k: number) => axis in shapeOf(x) && axes.indexOf(axis) === k;
  invariant(axes.every(isValid), `[${axes}] are not distinct axes`);
}

/** The declared result, once it has the operand's element type and the given rank. */
function declared({ operands: [x], results: [result] }: Typed, rank = shapeOf(result).length): LeafType[] {
  invariant(shapeOf(result).length === rank, `the result's rank is not ${rank}`);
  return [tensorType(dtypeOf(x), shapeOf(result))];
}

function expectCoercible(from: LeafType, to: LeafType): void {
  if (from.kind === "tensor" && to.kind === "tensor") {
    invariant(from.dtype === to.dtype && from.shape.length === to.shape.length, "the element type or rank changes");
  } else if (from.kind === "sequence" && to.kind === "sequence") expectCoercible(from.element, to.element);
  else invariant(from.kind === to.kind, `a ${from.kind} is no ${to.kind}`);
}

function partAt(x: Value, ranges: readonly Range[]): LeafType {
  invariant(ranges.length === shapeOf(x).length, "each axis needs one range");
  invariant(!ranges.some(({ step }) => step.key === "0"), "a step is zero");
  const shape = ranges.map(({ size }) => size);
  return tensorType(dtypeOf(x), shape);
}

function partsAt(x: Value, ids: readonly Value[]): LeafType {
  invariant(ids.length > 0 && ids.length <= shapeOf(x).length, "the index tensors do not fit the rank");
  const picked: Shape = shapeOf(ids[0]);
  expectTypes(ids, Array(ids.length).fill(tensorType("i64", picked)), "index tensors");
  return tensorType(dtypeOf(x), [...picked, ...shapeOf(x).slice(ids.length)]);
}

/** A rule for an op with a fixed number of operands. */
const taking =
  <O extends Op>(count: number, rule: (op: O, typed: Typed) => readonly LeafType[]) =>
  (op: O, typed: Typed): readonly LeafType[] => {
    invariant(typed.operands.length === count, `it takes ${count} operands`);
    return rule(op, typed);
  };

function withElement(_: Op, { operands: [sequence, element] }: Typed): LeafType[] {
  expectTypes([element], [elementTypeOf(sequence)], "elements");
  return [sequence.type];
}

const rules: { [K in OpKind]: Rule<K> } = {
  constant: taking(0, ({ data }, { results: [result] }) => {
    invariant(data instanceof arrayTypes[dtypeOf(result)], "the data are of another element type");
    invariant(asConstant(dims.product(shapeOf(result))) === data.length, "the data do not fill the shape");
    return [result.type];
  }),
  text: taking(0, () => [{ kind: "text" }]),
  undefined: taking(0, (_, { results }) => [results[0].type]),
  iota: taking(0, (_, { results }) => [tensorType("i64", shapeOf(results[0]).slice(0, 1))]),
  size: taking(0, () => [index]),
  bindSize(_, { operands }) {
    expectTypes(operands, [index], "operands");
    return [];
  },
  map(op, { operands }) {
    const { arity, domain, compares }: ElementwiseSignature = elementwise[op.function];
    const like = present(operands.at(-1), "operand");
    const types = Array<LeafType>(arity).fill(tensorType(dtypeIn(domain, like), shapeOf(like)));
    const mask = tensorType("bool", shapeOf(like));
    expectTypes(operands, op.function === "select" ? types.with(0, mask) : types, "operands");
    return [compares ? mask : like.type];
  },
  convert: taking(1, (_, { operands: [x], results }) => [tensorType(dtypeOf(results[0]), shapeOf(x))]),
  reshape: taking(1, (_, typed) => declared(typed)),
  coerce: taking(1, (_, { operands: [x], results: [result] }) => {
    expectCoercible(x.type, result.type);
    return [result.type];
  }),
  permute: taking(1, ({ axes }, { operands: [x] }) => {
    expectAxes(x, axes);
    invariant(axes.length === shapeOf(x).length, "an axis is left out");
    const shape = axes.map((axis) => shapeOf(x)[axis]);
    return [tensorType(dtypeOf(x), shape)];
  }),
  broadcast: taking(1, (_, typed) => {
    const [from, to] = [shapeOf(typed.operands[0]), shapeOf(typed.results[0])];
    const fits = from.every((size, axis) => size.key === "1" || size.key === to[axis]?.key);
    invariant(fits, "an axis is neither 1 nor the result's");
    return declared(typed, from.length);
  }),
  slice: taking(1, ({ ranges }, { operands: [x] }) => [partAt(x, ranges)]),
  window: taking(1, ({ axis }, { operands: [x], results: [result] }) => {
    expectAxes(x, [axis]);
    const taps = present(shapeOf(result).at(-1), "axis of taps");
    return [tensorType(dtypeOf(x), [...shapeOf(x).with(axis, shapeOf(result)[axis]), taps])];
  }),
  stopGradient: taking(1, (_, { operands }) => typesOf(operands)),
  pad: taking(2, ({ before }, typed) => {
    const [x, fill] = typed.operands;
    expectTypes([fill], [tensorType(dtypeOf(x))], "fills");
    invariant(before.length === shapeOf(x).length, "each axis needs one offset");
    return declared(typed, before.length);
  }),
  concat({ axis }, { operands }) {
    const first = present(operands[0], "operand");
    expectAxes(first, [axis]);
    const lengths = operands.map((part) => shapeOf(part)[axis]);
    const ofLength = (length: dims.Dim) => tensorType(dtypeOf(first), shapeOf(first).with(axis, length));
    expectTypes(operands, lengths.map(ofLength), "operands");
    return [ofLength(dims.add(...lengths))];
  },
  update({ ranges }, { operands: [x, ...parts] }) {
    expectTypes(parts, [partAt(x, ranges)], "parts");
    return [x.type];
  },
  gather: (_, { operands: [x, ...ids] }) => [partsAt(x, ids)],
  scatter({ combine }, { operands: [x, parts, ...ids] }) {
    if (combine === "add") dtypeIn("number", x);
    expectTypes([parts], [partsAt(x, ids)], "parts");
    return [x.type];
  },
  reduce: taking(1, ({ reduction, axes }, { operands: [x] }) => {
    expectAxes(x, axes);
    invariant(axes.length > 0 && axes.every((axis, k) => k === 0 || axis > axes[k - 1]), "the axes do not rise");
    const shape = shapeOf(x).map((size, axis) => (axes.includes(axis) ? dims.one : size));
    return [tensorType(dtypeIn(reduction === "sum" || reduction === "product" ? "number" : "any", x), shape)];
  }),
  cumulate: taking(1, ({ axis }, { operands: [x] }) => {
    expectAxes(x, [axis]);
    return [tensorType(dtypeIn("number", x), shapeOf(x))];
  }),
  argsort: taking(1, (_, { operands: [x], results: [result] }) => {
    expectAxes(x, [0]);
    dtypeIn("any", x);
    return [tensorType("i64", [...shapeOf(x).slice(0, -1), ...shapeOf(result).slice(-1)])];
  }),
  dot: taking(2, (_, { operands: [a, b] }) => {
    const [left, right] = [shapeOf(a), shapeOf(b)];
    invariant(left.length >= 2 && dtypeOf(a) === dtypeOf(b), "the operands are no matrices of one type");
    invariant(sameShape(left.toSpliced(-2, 1), right.slice(0, -1)), "the batch or the inner sizes differ");
    return [tensorType(dtypeIn("number", a), [...left.slice(0, -1), ...right.slice(-1)])];
  }),
  convolve: taking(2, ({ solveFor, sizes }, { operands }) => {
    const types = convolutionRoles.map((role) =>
      tensorType(dtypeIn("number", operands[0]), convolutionShape(sizes, role)),
    );
    const solved = convolutionRoles.indexOf(solveFor);
    expectTypes(operands, types.toSpliced(solved, 1), "operands");
    return [types[solved]];
  }),
  composite({ composite, body }, { operands }) {
    const [x] = operands;
    invariant(capturesOf(body).values.size === 0, "the body captures a value");
    if (isTiled(composite)) {
      // The body's own instructions hold the operands to their shapes.
      expectBlock(body, typesOf(operands), typesOf(body.results.slice(0, 1)));
      return typesOf(body.results);
    }
    const extra = composite.name === "normalize" ? [tensorType(dtypeOf(x))] : [];
    expectTypes(operands, [tensorType(dtypeIn("float", x), shapeOf(x)), ...extra], "operands");
    expectAxes(x, composite.axes);
    expectBlock(body, typesOf(operands), [x.type]);
    return [x.type];
  },
  sequence(_, { operands, results: [result] }) {
    expectTypes(operands, Array(operands.length).fill(elementTypeOf(result)), "elements");
    return [result.type];
  },
  fill: taking(1, (_, { operands: [element] }) => [{ kind: "sequence", element: element.type }]),
  length: taking(1, (_, { operands: [sequence] }) => {
    elementTypeOf(sequence);
    return [index];
  }),
  get: taking(1, (_, { operands: [sequence] }) => [elementTypeOf(sequence)]),
  set: taking(2, withElement),
  push: taking(2, withElement),
  box: taking(1, () => [{ kind: "box" }]),
  unbox(_, { operands, results }) {
    expectTypes(operands, [{ kind: "box" }], "operands");
    return [results[0].type];
  },
  effect({ effect }, { operands }) {
    expectTypes(operands, effect.operands.flatMap(leafTypes), "operands");
    return leafTypes(effect.result);
  },
  assert({ failure }, { operands }) {
    invariant(failure.action.kind === "fail", "the failure does not fail");
    expectTypes(operands, [bool, ...failure.operands.flatMap(leafTypes)], "operands");
    return [];
  },
  if({ whenTrue, whenFalse }, { operands }) {
    expectTypes(operands, [bool], "operands");
    for (const block of [whenTrue, whenFalse]) expectBlock(block, [], typesOf(whenTrue.results));
    return typesOf(whenTrue.results);
  },
  for({ body }, { operands }) {
    expectBlock(body, typesOf(operands), typesOf(operands));
    return typesOf(operands);
  },
  while({ body }, { operands }) {
    const carried = typesOf(operands.slice(1));
    expectTypes(operands, [bool, ...carried], "operands");
    expectBlock(body, carried, [bool, ...carried]);
    return carried;
  },
  tabulate: taking(0, ({ size, body }) => {
    expectTypes(body.parameters, [], "parameters");
    return body.results.map((result) => tensorType(dtypeOf(result), [size, ...shapeOf(result)]));
  }),
  call({ callee, sizes }, { operands, functions }) {
    const target = present(functions.get(callee), `function ${callee}`);
    invariant(sizes.length === target.sizes.length, `${callee} takes ${target.sizes.length} sizes`);
    const atCall = ({ type }: Value) =>
      mapTypeDims(type, (dim) => dims.substitute(dim, (name) => sizes[target.sizes.indexOf(name)]));
    expectTypes(operands, target.body.parameters.map(atCall), "operands");
    return target.body.results.map(atCall);
  },
  vjp({ body }, { operands }) {
    const [primals, results] = [typesOf(body.parameters), typesOf(body.results)];
    expectTypes(operands, [...primals, ...results.slice(0, operands.length - primals.length)], "operands");
    return [...results, ...primals];
  },
  jvp({ body }, { operands }) {
    const [primals, results] = [typesOf(body.parameters), typesOf(body.results)];
    expectTypes(operands, [...primals, ...primals], "operands");
    return [...results, ...results];
  },
};

export function resultTypes<K extends OpKind>(op: OpOf<K> & { kind: K }, typed: Typed): readonly LeafType[] {
  return rules[op.kind](op, typed);
}
