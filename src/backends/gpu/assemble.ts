// Makes a value of the language from what registers hold. A layout is turned into closures once.
import { type Layout, leafTypes } from "../../abi/layout.ts";
import type { DType } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import type { Tree } from "../../runtime/executable.ts";
import { asScalar, asSequence, remembering, type Scope, sizeOf } from "./frame.ts";
import type { Held } from "./references.ts";

/** With an `indexLimit`, the elements are indices below it. */
export type Make<Tensor> = (held: Held, dtype: DType, shape: readonly number[], indexLimit?: number) => Tensor;

/** Takes as many leaves as its layout has. */
type Assembler = <Tensor>(take: () => Held, scope: Scope, make: Make<Tensor>) => Tree<Tensor>;

export function inTurn(leaves: readonly Held[]): () => Held {
  let next = 0;
  return () => leaves[next++];
}

export function assembler(layout: Layout, isBoxed = false): Assembler {
  const scalar = (held: Held) => (isBoxed ? asSequence(held).items[0] : held);
  switch (layout.kind) {
    case "tensor": {
      const { dtype, shape: dims, bound } = layout;
      const [sizes, limit] = [dims.map(sizeOf), bound && sizeOf(bound)];
      const shape = remembering(dims, (scope) => sizes.map((size) => size(scope)));
      return (take, scope, make) =>
        make(dims.length === 0 ? scalar(take()) : take(), dtype, shape(scope), limit?.(scope));
    }
    case "text":
      return (take) => {
        const text = take();
        invariant(typeof text === "string", "a text's register must hold a string");
        return text;
      };
    case "record": {
      const fields = layout.fields.map(({ name, layout: field }) => ({ name, assemble: assembler(field, isBoxed) }));
      const blank = Object.fromEntries(fields.map(({ name }) => [name, ""]));
      return <Tensor>(take: () => Held, scope: Scope, make: Make<Tensor>) => {
        const record: Record<string, Tree<Tensor>> = { ...blank };
        for (const { name, assemble } of fields) record[name] = assemble(take, scope, make);
        return record;
      };
    }
    case "tuple": {
      const items = layout.items.map((item) => assembler(item, isBoxed));
      return (take, scope, make) => items.map((assemble) => assemble(take, scope, make));
    }
    case "array": {
      const [element, types] = [assembler(layout.element), leafTypes(layout.element)];
      const stated = layout.length && sizeOf(layout.length);
      return (take, scope, make) => {
        const columns = types.map(() => asSequence(take()).items);
        const length = columns[0]?.length ?? stated?.(scope) ?? 0;
        return Array.from({ length }, (_, row) => element(inTurn(columns.map((items) => items[row])), scope, make));
      };
    }
    case "sized": {
      const inner = assembler(layout.inner, true);
      return (take, scope, make) => {
        const sizes = layout.sizes.map(() => scalar(take()));
        for (const [k, name] of layout.sizes.entries()) scope.sizes.set(name, Number(asScalar(sizes[k])));
        const value = inner(take, scope, make);
        return layout.showsSizes ? [...sizes.map((size) => make(size, "i64", [])), value] : value;
      };
    }
  }
}
