// Writes an outline as Quoin's type declarations.

import { showSizes } from "../../base/dtype.ts";
import type { Outline } from "./outline.ts";

const lineWidth = 100;

/** Names that the language keeps for its own types. */
const builtIn = /^(Bool|Int\d*|Float\d*|Nat|Num|Tensor|List|Key|Shape|Dim|Min|Max|Self)$/;

/** `SelfAttn` for `self_attn`. */
function typeNameOf(field: string): string {
  const name = (field.match(/[a-z\d]+/gi) ?? []).map((word) => word[0].toUpperCase() + word.slice(1)).join("");
  return /^[A-Z]\w/.test(name) && !builtIn.test(name) ? name : `Part${name}`;
}

const singular = (name: string): string => (/^\w{2,}[^s]s$/.test(name) ? name.slice(0, -1) : `${name}Item`);

function recordDeclaration(name: string, fields: readonly string[]): string {
  const short = `type ${name} is { ${fields.join(", ")} };`;
  return short.length <= lineWidth
    ? short
    : `type ${name} is {\n${fields.map((field) => `    ${field},\n`).join("")}};`;
}

export class Declarations {
  /** Each comes after those that it uses. */
  readonly texts: string[] = [];
  private readonly names = new Map<string, string>();
  private readonly copies = new Map<string, number>();

  /** The type as an annotation. A record in it is declared under `name`, or one that comes from it. */
  write(outline: Outline, name: string): string {
    switch (outline.kind) {
      case "tensor":
        return outline.dtype + (outline.shape.length > 0 ? showSizes(outline.shape) : "");
      case "text":
        return "str";
      case "array":
        return `[${this.write(outline.element, singular(name))}; ${outline.length}]`;
      case "tuple": {
        const items = outline.items.map((item) => this.write(item, singular(name)));
        return `(${items.join(", ")}${items.length === 1 ? "," : ""})`;
      }
      case "record": {
        const fields = outline.fields.map(
          (field) => `${field.name}: ${this.write(field.outline, typeNameOf(field.name))}`,
        );
        return this.declare(builtIn.test(name) ? `${name}Item` : name, fields);
      }
    }
  }

  private declare(wanted: string, fields: readonly string[]): string {
    const key = `${wanted} ${fields}`;
    const known = this.names.get(key);
    if (known) return known;
    const copy = (this.copies.get(wanted) ?? 0) + 1;
    this.copies.set(wanted, copy);
    const name = copy === 1 ? wanted : `${wanted}_${copy}`;
    this.names.set(key, name);
    this.texts.push(recordDeclaration(name, fields));
    return name;
  }
}
