// The files that a program loads by literal paths, read when it is built and written into the C as constants.
import { createHash } from "node:crypto";
import { type Effect, sizesOfEffect } from "../../abi/effect.ts";
import type { Layout } from "../../abi/layout.ts";
import { literal } from "../../backends/native/print/expressions.ts";
import { alignedBytes, quoted } from "../../backends/native/print/strings.ts";
import { bytesOf } from "../../base/bytes.ts";
import { type HostTensor, isStoredOnly } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import { typeOf } from "../../codegen/loop/expression.ts";
import type { Host } from "../../driver/host.ts";
import { Effects } from "../../runtime/effects.ts";
import { RuntimeError } from "../../runtime/error.ts";
import { fromLeaves, isList, isTensor, type Value } from "../../runtime/value.ts";
import { declaration, type Structs, scalarTypes } from "./structs.ts";
import { arrayOf, type Contents, type Tables } from "./tables.ts";

/** A byte takes up to four characters, and compilers need several times the file's size in memory. */
const maxBytes = 96 * 2 ** 20;

export class Weights {
  readonly data: string[] = [];
  private readonly effects: Effects;
  private readonly known = new Map<string, Contents>();
  /** Tensors by their bytes' digest, so that a file which several functions load is held once. */
  private readonly arrays = new Map<string, string>();
  private bytes = 0;

  constructor(
    private readonly host: Host,
    private readonly structs: Structs,
    private readonly tables: Tables,
  ) {
    this.effects = new Effects(host);
  }

  /** An effect's row in its table. One on a file comes with its `operands`. */
  effect(effect: Effect, operands: readonly string[] | undefined): string {
    const { host, tables } = this;
    const { action } = effect;
    if (!operands || !("folder" in action)) return tables.effect(effect);
    if (action.kind === "exists" || host.fileKind(host.resolve(action.folder, operands[0]))) {
      return tables.effect(effect, this.read(effect, operands));
    }
    const pieces = [`cannot read "${operands[0]}": there was no such file when the program was built`];
    return tables.effect({ ...effect, action: { kind: "fail", pieces } });
  }

  /** Sizes that the program decides are taken from the file for now, and compared when it runs. */
  private read(effect: Effect, operands: readonly string[]): Contents {
    const key = JSON.stringify([effect.action, effect.result, operands]);
    const known = this.known.get(key);
    if (known) return known;
    const sizes = sizesOfEffect(effect);
    const result: Layout = sizes.length > 0 ? { kind: "sized", sizes, inner: effect.result } : effect.result;
    const value = fromLeaves(result, this.effects.performOn({ ...effect, result }, [], operands));
    const [type, written] = [this.structs.typeOf(result, "tuple"), this.initialiser(result, value, effect)];
    const symbol = this.tables.define(
      "contents",
      (name) => `static ${declaration(type, `const ${name}`)} = ${written};`,
    );
    const contents = { name: operands[0], symbol };
    this.known.set(key, contents);
    return contents;
  }

  private tensor({ dtype, shape, data }: HostTensor, effect: Effect): string {
    if (shape.length === 0) {
      const scalar = dtype === "f32" || dtype === "f64" || dtype === "i64" ? dtype : "i32";
      return isStoredOnly(dtype) ? `${data[0]}` : literal(typeOf(scalar), data[0]);
    }
    const bytes = bytesOf(data);
    const digest = createHash("sha256").update(bytes).digest("hex");
    let symbol = this.arrays.get(digest);
    if (!symbol) {
      this.bytes += bytes.length;
      if (this.bytes > maxBytes) {
        const notes = ["help: take the weights as an argument; the C program can then map them from any file"];
        throw new RuntimeError(`a C file holds at most ${maxBytes / 2 ** 20} MiB of data`, effect.place, { notes });
      }
      symbol = `weights${this.arrays.size}`;
      this.arrays.set(digest, symbol);
      this.data.push(`static ${alignedBytes(symbol, bytes)}`);
    }
    return `{(const ${scalarTypes[dtype]} *)${symbol}, {${shape.join(", ")}}}`;
  }

  private initialiser(layout: Layout, value: Value, effect: Effect): string {
    if (layout.kind === "sized") return this.initialiser(layout.inner, value, effect);
    if (typeof value === "string") return quoted(value);
    if (layout.kind === "tensor" && isTensor(value)) return this.tensor(value, effect);
    const braced = (parts: readonly string[]) => `{${parts.join(", ") || "0"}}`;
    if (layout.kind === "record" && !isList(value)) {
      const fields = new Map<string, Value>(Object.entries(value));
      return braced(
        layout.fields.map(({ name, layout: inner }) => this.initialiser(inner, fields.get(name) ?? [], effect)),
      );
    }
    invariant(isList(value) && (layout.kind === "tuple" || layout.kind === "array"), "a value must fit its layout");
    if (layout.kind === "tuple")
      return braced(value.map((item, at) => this.initialiser(layout.items[at], item, effect)));
    const items = value.map((item) => this.initialiser(layout.element, item, effect));
    const type = declaration(this.structs.typeOf(layout.element, "tuple"), "const");
    return `{${arrayOf(type, items) ?? 0}, ${items.length}}`;
  }
}
