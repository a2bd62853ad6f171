// Counted buffers at run time, as `abi/memory.ts` lays them out. Written in the loop IR, so that every CPU back end has them.
import { handleSlots, headerBytes, slotBytes } from "../../abi/memory.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";

type Field = keyof typeof handleSlots;

export const i64 = (value: number): Expression => e.constant(e.typeOf("i64"), value);
const nowhere = e.constant(e.pointerType, 0);
export const isNowhere = (pointer: Expression): Expression => e.equal(pointer, nowhere);

export const field = (handle: Expression, name: Field): Expression => e.load("i64", handle, handleSlots[name]);

export const setField = (code: Code, handle: Expression, name: Field, value: Expression): void =>
  code.store("i64", handle, handleSlots[name], e.convert(value, "i64"));

export const dataOf = (handle: Expression): Expression => e.convert(field(handle, "data"), "pointer");

export const lengthOf = (sequence: Expression): Expression =>
  e.shiftRight(field(sequence, "bytes"), Math.log2(slotBytes));

/** Calls `visit` with each handle that a sequence holds, and its place. */
function forEachChild(code: Code, handle: Expression, visit: (child: Expression, place: Expression) => void): void {
  code.if(e.notEqual(field(handle, "holdsHandles"), 0), () =>
    code.for(0, e.convert(lengthOf(handle), "size"), 1, (place) =>
      visit(code.let(e.convert(e.load("i64", dataOf(handle), place), "pointer"), "child"), place),
    ),
  );
}

export const retain = (code: Code, handle: Expression, times = i64(1)): void =>
  setField(code, handle, "count", e.add(field(handle, "count"), times));

/** Does nothing with nowhere, which stands in a sequence for an element that was taken out. */
export function release(code: Code, held: Expression): void {
  const write = ({ handle }: { handle: Expression }): void => {
    code.if(isNowhere(handle), () => code.return());
    retain(code, handle, i64(-1));
    code.if(e.equal(field(handle, "count"), 0), () => {
      forEachChild(code, handle, (child) => release(code, child));
      code.service("free", handle);
    });
  };
  code.routine("release", { handle: held }, write, "host");
}

/** A handle with one reference and `used` bytes of uninitialised data, or nowhere. The operands are `i64`. */
export function create(code: Code, used: Expression, room: Expression, nests: Expression): Expression {
  const write = ({ bytes, capacity, holdsHandles }: Record<"bytes" | "capacity" | "holdsHandles", Expression>) => {
    // Never less than a slot: an undefined box may be opened as a scalar.
    const handle = code.service("allocate", e.add(e.max(capacity, slotBytes), headerBytes));
    code.if(e.not(isNowhere(handle)), () => {
      const fields = { count: i64(1), data: e.offset(handle, headerBytes), bytes, capacity, holdsHandles };
      for (const name of ["count", "data", "bytes", "capacity", "holdsHandles"] as const)
        setField(code, handle, name, fields[name]);
    });
    return handle;
  };
  return code.routine("create", { bytes: used, capacity: room, holdsHandles: nests }, write, "host");
}

/** Trades a reference for the only one to an equal buffer with room for `extra` more bytes, or for nowhere. */
export function own(code: Code, held: Expression, extra = 0): Expression {
  const copy = ({ handle, capacity }: Record<"handle" | "capacity", Expression>) => {
    const bytes = code.let(field(handle, "bytes"), "bytes");
    const fresh = create(code, bytes, capacity, field(handle, "holdsHandles"));
    code.if(e.not(isNowhere(fresh)), () => {
      code.copy(dataOf(fresh), dataOf(handle), e.convert(bytes, "size"));
      forEachChild(code, fresh, (child) => retain(code, child));
      release(code, handle);
    });
    return fresh;
  };
  const handle = code.variable(held, "owned");
  const wanted = e.add(field(held, "bytes"), extra);
  const isShared = e.notEqual(field(held, "count"), 1);
  code.if(extra > 0 ? e.or(isShared, e.less(field(held, "capacity"), wanted)) : isShared, () => {
    const capacity = extra > 0 ? e.multiply(wanted, 2) : wanted;
    code.set(handle, code.routine("duplicate", { handle: held, capacity }, copy, "host"));
  });
  return handle;
}

/** As `own`, and for every handle inside too: what an entry returns is shared with nothing. */
export function detach(code: Code, held: Expression): Expression {
  const write = ({ handle }: { handle: Expression }) => {
    const owned = own(code, handle);
    code.if(isNowhere(owned), () => code.return(nowhere));
    forEachChild(code, owned, (child, place) => {
      const detached = code.call("detach", [child], e.pointerType);
      code.if(isNowhere(detached), () => code.return(nowhere));
      code.store("i64", dataOf(owned), place, e.convert(detached, "i64"));
    });
    return owned;
  };
  return code.routine("detach", { handle: held }, write, "host");
}
