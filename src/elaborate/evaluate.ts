// The evaluator: runs the checked tree at compile time, and emits IR for whatever is known only at run time.
import { arrayTypes, type ComputeType, computeTypeOf, type Elements } from "../base/dtype.ts";
import { invariant, present, unreachable } from "../base/invariant.ts";
import { intrinsicOperands } from "../check/intrinsic-names.ts";
import type { Expression, Statement, Step, Subscript } from "../check/tree.ts";
import { compose } from "../check/types/substitute.ts";
import type { Type } from "../check/types/type.ts";
import { asConstant, one } from "../dims/dim.ts";
import type { Value } from "../ir/ops.ts";
import { shapeOf } from "../ir/types.ts";
import { type Pick, read, replace, type Selector } from "./access.ts";
import { apply, call, close, constantOf } from "./calls.ts";
import { conform, type Datum, itemTypeOf, leafOf, leavesOf, open, pack, sequencesOf, sizesOf } from "./datum.ts";
import type { Emitter } from "./emitter.ts";
import { branch, forLoop, jump, whileLoop } from "./flow.ts";
import type { Frame } from "./frame.ts";
import { tensorOf } from "./layout.ts";
import { intrinsics } from "./rules/intrinsics.ts";
import { Use } from "./rules/use.ts";

function elementsOf(dtype: ComputeType, values: readonly (number | bigint)[]): Elements {
  return dtype === "i64" ? BigInt64Array.from(values, BigInt) : new arrayTypes[dtype](values.map(Number));
}

function constant(b: Emitter, type: Type, values: readonly (number | bigint)[]): Value {
  const { dtype, shape } = tensorOf(type);
  const computed = computeTypeOf(dtype);
  if (shape.length === 0) return b.scalar(computed, values[0]);
  const sizes = shape.map(asConstant);
  // A literal's sizes can be symbols that a condition has proved equal to its own.
  if (sizes.every((size) => size !== undefined)) return b.constant(computed, sizes, elementsOf(computed, values));
  return b.reshape(b.constant(computed, [values.length], elementsOf(computed, values)), shape);
}

function collection(b: Emitter, type: Type, items: readonly Datum[]): Value[] {
  if (type.kind !== "tensor") return sequencesOf(b, itemTypeOf(type), items);
  const { dtype, shape } = tensorOf(type);
  const rows = items.map((item) => b.reshape(b.convert(leafOf(item), dtype), shape.with(0, one)));
  return [rows.length === 0 ? b.full(dtype, shape, 0) : b.concat(rows, 0)];
}

function picksOf(frame: Frame, subscripts: readonly Subscript[], writing: boolean): Pick[] {
  const { b } = frame;
  const indices = subscripts.map((part) => (part.kind === "at" ? leafOf(evaluate(frame, part.index)) : undefined));
  // A read at positions that the data give stays a gather, which `tabulate` can turn into one gather for all rounds.
  const firstSlice = indices.includes(undefined) ? indices.indexOf(undefined) : indices.length;
  const gathers = !writing && indices.every((index) => !index || shapeOf(index).length === 0);
  return subscripts.map((part, axis) => {
    if (part.kind === "slice") return { kind: "slice", start: frame.size(part.start), length: frame.size(part.length) };
    const ids = b.convert(present(indices[axis], "subscript"), "i64");
    const isGathered = shapeOf(ids).length > 0 || (gathers && axis < firstSlice && !b.knownSize(ids));
    return isGathered ? { kind: "ids", ids } : { kind: "at", position: b.sizeOf(ids, "i", true) };
  });
}

function selectorOf(frame: Frame, step: Step, writing: boolean): Selector {
  if (step.kind === "field") return step;
  if (step.kind === "subscripts") return { kind: "subscripts", picks: picksOf(frame, step.subscripts, writing) };
  return { kind: "item", index: frame.b.sizeOf(leafOf(evaluate(frame, step.index)), "i", true) };
}

function execute(frame: Frame, statement: Statement): void {
  switch (statement.kind) {
    case "let":
      frame.bind(statement.binding, evaluate(frame, statement.value));
      break;
    case "assign": {
      const part = evaluate(frame, statement.value);
      const path = statement.path.map((step) => selectorOf(frame, step, true));
      frame.at(statement.span);
      const whole = frame.read(statement.binding);
      frame.locals.set(statement.binding, conform(frame.b, replace(frame.b, whole, path, part).leaves, whole.type));
      break;
    }
    case "for":
      forLoop(frame, statement);
      break;
    case "while":
      whileLoop(frame, statement);
      break;
    case "evaluate":
      evaluate(frame, statement.value);
      break;
    default:
      unreachable(statement);
  }
}

/** The node's type may mention sizes that its operands define, so it is asked for only after they are evaluated. */
function leavesFor(frame: Frame, node: Expression): readonly Value[] {
  const { b } = frame;
  const operand = (part: Expression): Datum => {
    const datum = evaluate(frame, part);
    frame.at(node.span);
    return datum;
  };
  const optional = (part: Expression | undefined): Datum | undefined => part && operand(part);
  frame.at(node.span);
  switch (node.kind) {
    case "constant":
      return [constant(b, frame.type(node.type), node.values)];
    case "text":
      return [b.text(node.value)];
    case "size": {
      const size = frame.size(node.value);
      const { dtype } = tensorOf(frame.type(node.type));
      const value = b.convert(b.size(size), dtype);
      return [dtype === "i32" && asConstant(size) === undefined ? b.equalTo(value, size) : value];
    }
    case "local":
      return frame.read(node.binding).leaves;
    case "aggregate":
      return leavesOf(node.items.map(operand));
    case "collection": {
      const items = node.items.map(operand);
      return collection(b, frame.type(node.type), items);
    }
    case "access": {
      const whole = operand(node.value);
      const selector = selectorOf(frame, node.step, false);
      frame.at(node.span);
      return read(b, whole, selector).leaves;
    }
    case "call": {
      if (node.callee.isConstant) return constantOf(frame, node.callee);
      const values = node.arguments.map(optional);
      const substitution = compose(node.substitution, frame.generics);
      return call(frame, node.callee, substitution, values, frame.type(node.type), node.arguments).leaves;
    }
    case "intrinsic": {
      const values = node.operands.map(optional);
      const use = new Use(frame, frame.type(node.type), intrinsicOperands[node.name], values, node.operands);
      return use.run(intrinsics[node.name]);
    }
    case "lambda":
      return [close(frame, node)];
    case "apply": {
      const callee = operand(node.callee);
      return apply(frame, callee, node.arguments.map(operand)).leaves;
    }
    // `conform` does what these two ask for.
    case "convert":
    case "coerce":
      return operand(node.value).leaves;
    case "pack": {
      const { leaves } = operand(node.value);
      const type = frame.type(node.type);
      invariant(type.kind === "sized", "only a sized value is packed");
      const sizes = node.sizes.map((size) => frame.size(size));
      return pack(b, type, sizes, leaves).leaves;
    }
    case "open": {
      const sized = operand(node.value);
      const sizes = sizesOf(b, sized, node.sizes);
      for (const [k, name] of node.sizes.entries()) frame.defineSize(name, sizes[k]);
      return open(b, sized, sizes).leaves;
    }
    case "block":
      for (const statement of node.statements) execute(frame, statement);
      return evaluate(frame, node.result).leaves;
    case "if":
      return branch(frame, node).leaves;
    case "break":
    case "continue":
      throw jump(node.kind);
    case "return":
      throw jump("return", operand(node.value));
    case "placeholder":
      return b.refuse(
        "E1105",
        "the program reaches a placeholder",
        "note: a placeholder passes `quoin check`, but it has no value to run with",
        "help: write the missing body or value",
      );
    default:
      return unreachable(node);
  }
}

export function evaluate(frame: Frame, node: Expression): Datum {
  const leaves = leavesFor(frame, node);
  if (node.type.kind === "never") throw jump("stop");
  frame.at(node.span);
  return conform(frame.b, leaves, frame.type(node.type));
}
