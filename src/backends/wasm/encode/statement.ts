// Encodes loop IR statements.
import { InternalError, present, unreachable } from "../../../base/invariant.ts";
import { indices } from "../../../base/lists.ts";
import * as e from "../../../codegen/loop/expression.ts";
import type { Access, Expression, Local, Statement } from "../../../codegen/loop/ir.ts";
import { declaredBy, outline } from "../../../codegen/loop/outline.ts";
import { functionLimits, operandAddress, parameterAddress } from "../layout.ts";
import { addressOf } from "./address.ts";
import type { Body } from "./body.ts";
import { apply, gather, hold, push } from "./expression.ts";
import { byteWidths, laneTypeOf, numberTypeOf, op, storeLane, stores } from "./opcodes.ts";

type StatementOf<Kind> = Extract<Statement, { kind: Kind }>;

/** A shorter list of statements keeps its locals to its end. */
const longList = 256;

/** For each position, the locals of the list itself that no later statement mentions. */
function lastMentions(statements: readonly Statement[]): Local[][] {
  const last = new Map<Local, number>();
  for (const [position, statement] of statements.entries()) {
    for (const local of outline([statement], []).captured) if (last.has(local)) last.set(local, position);
    const declared = statement.kind !== "for" && declaredBy(statement);
    if (declared) last.set(declared, position);
  }
  const ending = statements.map((): Local[] => []);
  for (const [local, position] of last) ending[position].push(local);
  return ending;
}

/** `exit` is the depth just inside the block that a `break` leaves. */
export function writeStatements(body: Body, statements: readonly Statement[], exit?: number): void {
  const ending = statements.length >= longList ? lastMentions(statements) : undefined;
  for (const [position, statement] of statements.entries()) {
    if (statement.kind === "declare") {
      body.scope(() => push(body, statement.value));
      body.declare(statement.local);
    } else if (statement.kind === "call" || statement.kind === "service") {
      body.scope(() => writeCall(body, statement));
      if (statement.result) body.declare(statement.result);
    } else {
      body.scope(() => writeStep(body, statement, exit));
    }
    for (const local of ending?.[position] ?? []) body.retire(local);
  }
}

function storeAt(body: Body, address: number, value: Expression): void {
  apply(body, stores[numberTypeOf(value.type.scalar)], [e.size(0), value], 0, address);
}

function callWith(body: Body, callee: string, operands: readonly Expression[]): void {
  for (const [position, operand] of operands.entries()) {
    if (position < functionLimits.parameters) push(body, operand);
    else storeAt(body, parameterAddress(position), operand);
  }
  body.call(callee);
}

function writeCall(body: Body, statement: StatementOf<"call" | "service">): void {
  // As an `f64`, a byte count reaches JavaScript without becoming a BigInt.
  const isAllocation = statement.kind === "service" && statement.service === "allocate";
  const operands = statement.operands.map((operand) => (isAllocation ? e.convert(operand, "f64") : operand));
  callWith(body, statement.kind === "call" ? statement.callee : `quoin.${statement.service}`, operands);
}

function writeStep(body: Body, statement: Exclude<Statement, { kind: "call" | "service" }>, exit?: number): void {
  switch (statement.kind) {
    case "declare":
    case "assign":
      push(body, statement.value);
      body.set(statement.local);
      break;
    case "store":
      writeStore(body, statement.access, statement.value);
      break;
    case "copy":
      apply(body, op["memory.copy"], [statement.to, statement.from, statement.bytes], 0, 0);
      break;
    case "prefetch":
      break;
    case "if": {
      const { condition, whenTrue, whenFalse } = statement;
      const otherwise = whenFalse.length > 0 ? () => writeStatements(body, whenFalse, exit) : undefined;
      writeIf(body, condition, () => writeStatements(body, whenTrue, exit), otherwise);
      break;
    }
    case "for":
      writeFor(body, statement);
      break;
    case "loop":
      body.block(op.block, () =>
        body.block(op.loop, () => {
          writeStatements(body, statement.body, body.depth - 1);
          body.emit(op.br, 0);
        }),
      );
      break;
    case "break":
      body.emit(op.br, body.depth - present(exit, "loop around a break"));
      break;
    case "return":
      apply(body, op.return, statement.value ? [statement.value] : []);
      break;
    case "launch":
      writeLaunch(body, statement);
      break;
    case "barrier":
    case "exchange":
      throw new InternalError(`only a GPU has a ${statement.kind}`);
    default:
      unreachable(statement);
  }
}

function writeIf(body: Body, condition: Expression, whenTrue: () => void, whenFalse?: () => void): void {
  const known = e.known(condition);
  if (known !== undefined) {
    (known ? whenTrue : whenFalse)?.();
    return;
  }
  push(body, condition);
  body.block(op.if, () => {
    body.scope(whenTrue);
    if (!whenFalse) return;
    body.emit(op.else);
    whenFalse();
  });
}

/** Tested at the bottom: V8 hoists invariant work only out of a body that is sure to run. */
function writeFor(body: Body, { counter, from, to, step, body: statements }: StatementOf<"for">): void {
  push(body, from);
  body.declare(counter);
  const goesOn = e.less(counter, hold(body, to));
  push(body, goesOn);
  body.block(op.if, () =>
    body.block(op.loop, () => {
      writeStatements(body, statements, body.depth - 1);
      push(body, e.add(counter, step));
      body.set(counter);
      apply(body, op.br_if, [goesOn], 0);
    }),
  );
}

function writeStore(body: Body, access: Access, value: Expression): void {
  const { stored, count } = access;
  const { base, displacement } = addressOf(access);
  const { lanes } = value.type;
  if (lanes === 1) {
    apply(body, stores[stored], [base, value], 0, displacement);
    return;
  }
  const [width, laneWidth] = [e.storedBytes[stored], byteWidths[laneTypeOf(value.type)]];
  const operands = [hold(body, base), hold(body, value)];
  const storeAll = () => {
    for (const operand of operands) push(body, operand);
    if (width < laneWidth) {
      push(body, operands[1]);
      const starts = indices(lanes).map((lane) => lane * laneWidth);
      gather(body, width, starts);
    }
    if (width * lanes in storeLane) body.emit(storeLane[width * lanes], 0, displacement, 0);
    else body.emit(op["v128.store"], 0, displacement);
  };
  if (!count) {
    storeAll();
    return;
  }
  const wanted = hold(body, count);
  const storeFrom = (lane: number) => {
    apply(body, storeLane[width], operands, 0, displacement + lane * width, (lane * laneWidth) / width);
    if (lane + 2 < lanes) writeIf(body, e.less(lane + 1, wanted), () => storeFrom(lane + 1));
  };
  writeIf(body, e.equal(wanted, lanes), storeAll, () => storeFrom(0));
}

function writeLaunch(body: Body, { kernel, tasks, operands }: StatementOf<"launch">): void {
  const zero = e.size(0);
  const count = hold(body, tasks);
  const runHere = () => callWith(body, kernel, [zero, zero, ...operands]);
  writeIf(body, e.equal(count, 1), runHere, () => {
    for (const [position, operand] of operands.entries()) storeAt(body, operandAddress(position), operand);
    push(body, e.size(present(body.links.kernels.get(kernel), `kernel ${kernel}`)));
    push(body, count);
    body.call("quoin.launch");
  });
}
