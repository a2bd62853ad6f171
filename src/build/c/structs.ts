// The C types of a program's values. Layouts that lie alike and are named alike share one.
import type { Layout } from "../../abi/layout.ts";
import type { DType } from "../../base/dtype.ts";
import { Names } from "../names.ts";

export const scalarTypes: Record<DType, string> = {
  bool: "bool",
  u8: "uint8_t",
  i16: "int16_t",
  i32: "int32_t",
  i64: "int64_t",
  f16: "uint16_t",
  bf16: "uint16_t",
  f32: "float",
  f64: "double",
};

const keywords =
  "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class co_await " +
  "co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete do " +
  "double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable " +
  "namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast " +
  "requires restrict return short signed sizeof static static_assert static_cast struct switch template this " +
  "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t " +
  "while xor xor_eq";

/** What the compiler or the C library may have defined by the time that the header is read. */
const macros =
  "complex errno imaginary linux noreturn stderr stdin stdout unix I (?:sa|si|sigev)_\\w+ st_[acm]time u?int\\d+_t [A-Z][A-Z\\d_]{2,} _[_A-Z]\\w*";

export const cWords = new RegExp(`^(?:${`${keywords} ${macros}`.replaceAll(" ", "|")})$`);

export const declaration = (type: string, name: string): string =>
  type.endsWith("*") ? type + name : `${type} ${name}`;

export interface Member {
  /** As the program knows it. A tuple's items have none. */
  readonly name?: string;
  readonly identifier: string;
  readonly layout: Layout;
}

export function membersOf(layout: Extract<Layout, { kind: "record" | "tuple" }>): Member[] {
  if (layout.kind === "tuple") return layout.items.map((item, at) => ({ identifier: `item${at}`, layout: item }));
  const names = new Names(cWords);
  return layout.fields.map((field) => ({ ...field, identifier: names.take(field.name) }));
}

export class Structs {
  private readonly byBody = new Map<string, string>();
  private definitions: string[] = [];

  constructor(
    private readonly prefix: string,
    private readonly names: Names,
  ) {}

  /** The definitions that have been needed since the last time. */
  drain(): string[] {
    const { definitions } = this;
    this.definitions = [];
    return definitions;
  }

  /** `hint` names a tuple, which has no name of its own. */
  typeOf(layout: Layout, hint: string): string {
    switch (layout.kind) {
      case "tensor": {
        const [element, rank] = [scalarTypes[layout.dtype], layout.shape.length];
        if (rank === 0) return element;
        const name = `${layout.dtype}_${rank}d`;
        return this.struct(name, name, [`const ${element} *data`, `int64_t shape[${rank}]`]);
      }
      case "text":
        return "const char *";
      case "record":
      case "tuple": {
        const name = layout.kind === "record" ? layout.name : hint;
        const members = membersOf(layout).map(({ identifier, layout: inner }) =>
          declaration(this.typeOf(inner, `${name}_${identifier}`), identifier),
        );
        // C has no empty struct.
        return this.struct(name, layout.kind === "record" ? name : "", members.length > 0 ? members : ["char unused"]);
      }
      case "array": {
        const item = this.typeOf(layout.element, `${hint}_item`);
        const stem = item.endsWith("*") ? "str" : item.replace(`${this.prefix}_`, "").replace(/_t$/, "");
        const items = item.endsWith("*") ? `${item}const *items` : `const ${item} *items`;
        return this.struct(`${stem}_array`, "", [items, "int64_t length"]);
      }
      case "sized":
        return this.typeOf(layout.inner, hint);
    }
  }

  private struct(wanted: string, identity: string, members: readonly string[]): string {
    const key = `${identity} ${members}`;
    const known = this.byBody.get(key);
    if (known) return known;
    const name = this.names.take(`${this.prefix}_${wanted}`);
    this.byBody.set(key, name);
    const lines = members.map((member) => `  ${member};\n`);
    this.definitions.push(`typedef struct ${name} {\n${lines.join("")}} ${name};`);
    return name;
  }
}
