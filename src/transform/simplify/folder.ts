// A builder that applies rewrite rules to what it is asked to emit, and emits nothing twice.
import type { LeafType } from "../../abi/layout.ts";
import type { Span } from "../../base/source.ts";
import { Builder } from "../../ir/builder.ts";
import { type Element, readElement } from "../../ir/interpreter/elements.ts";
import type { Block, Instruction, Op, OpKind, OpOf, Value } from "../../ir/ops.ts";
import { dtypeOf } from "../../ir/types.ts";

/** Gives a simpler value for `op` on `operands`, or `undefined`. The caller coerces it to `type`. */
export type Rule<K extends OpKind> = (
  b: Folder,
  op: OpOf<K>,
  operands: readonly Value[],
  type: LeafType,
) => Value | undefined;

export type Rules = { readonly [K in OpKind]?: Rule<K> };

const views: ReadonlySet<OpKind> = new Set(["reshape", "coerce", "permute", "broadcast"]);
/** Two of these are never one: they have effects, hold blocks, or give room to be written in place. */
const unrepeatable: ReadonlySet<OpKind> = new Set(["undefined", "bindSize", "effect", "assert", "call"]);
const comparedConstantBytes = 256;

function typeKey(type: LeafType): string {
  if (type.kind === "tensor") return `${type.dtype}[${type.shape.map(({ key }) => key)}]`;
  return type.kind === "sequence" ? `<${typeKey(type.element)}>` : type.kind;
}

export class Folder extends Builder {
  private readonly definitions = new Map<Value, Instruction>();
  private readonly shared = new Set<Value>();
  private readonly numbers = new Map<object, number>();
  /** What has been computed, for each block that is open. */
  private scopes = [new Map<string, Value>()];
  /** Whether a derivative is still to be taken of what is being emitted. */
  isDifferentiated = false;

  constructor(
    span: Span,
    private readonly rules: Rules,
  ) {
    super(span);
  }

  /** The instruction that gave a value, if it is of that kind. */
  definition<K extends OpKind>(value: Value, kind: K): Instruction<OpOf<K>> | undefined {
    const instruction = this.definitions.get(value);
    // The comparison of kinds does not narrow a generic type.
    return instruction?.op.kind === kind ? (instruction as Instruction<OpOf<K>>) : undefined;
  }

  /** The same, but only if nothing else uses the value, so that computing it another way repeats no work. */
  soleDefinition<K extends OpKind>(value: Value, kind: K): Instruction<OpOf<K>> | undefined {
    return this.shared.has(value) ? undefined : this.definition(value, kind);
  }

  markShared(value: Value): void {
    this.shared.add(value);
    const instruction = this.definitions.get(value);
    if (instruction && views.has(instruction.op.kind)) this.markShared(instruction.operands[0]);
  }

  /** The one constant that all of a tensor's elements are. */
  literal(value: Value): Element | undefined {
    const instruction = this.definitions.get(value);
    if (!instruction) return undefined;
    const { op, operands } = instruction;
    if (op.kind === "constant" && op.data.length === 1) return readElement(dtypeOf(value), op.data, 0);
    return views.has(op.kind) ? this.literal(operands[0]) : undefined;
  }

  override emit(op: Op, operands: readonly Value[], types: readonly LeafType[]): Value[] {
    if (types.length !== 1) return super.emit(op, operands, types);
    const simpler = this.apply(op.kind, op, operands, types[0]);
    if (simpler) return [this.coerce(simpler, types[0])];
    const key = this.keyOf(op, operands, types[0]);
    const known = key && this.scopes.findLast((scope) => scope.has(key))?.get(key);
    if (known) {
      this.markShared(known);
      return [known];
    }
    const results = super.emit(op, operands, types);
    this.definitions.set(results[0], { op, operands, results, span: this.span });
    if (key) this.scopes.at(-1)?.set(key, results[0]);
    return results;
  }

  override block(types: readonly LeafType[], build: (parameters: Value[]) => readonly Value[]): Block {
    this.scopes.push(new Map());
    const block = super.block(types, build);
    this.scopes.pop();
    return block;
  }

  /** What `build` emits reuses nothing from around it. */
  isolated<T>(build: () => T): T {
    const outer = this.scopes;
    this.scopes = [];
    const built = build();
    this.scopes = outer;
    return built;
  }

  private apply<K extends OpKind>(kind: K, op: OpOf<K>, operands: readonly Value[], type: LeafType): Value | undefined {
    const rule: Rule<K> | undefined = this.rules[kind];
    return rule?.(this, op, operands, type);
  }

  private readonly numberOf = (item: object): number => {
    const number = this.numbers.get(item) ?? this.numbers.size;
    this.numbers.set(item, number);
    return number;
  };

  private opKey(op: Op): string | undefined {
    switch (op.kind) {
      case "constant": {
        const { buffer, byteOffset, byteLength } = op.data;
        const isSmall = byteLength <= comparedConstantBytes;
        return isSmall ? `bytes ${new Uint8Array(buffer, byteOffset, byteLength)}` : `table ${this.numberOf(op.data)}`;
      }
      case "map":
        return op.function;
      case "reshape":
      case "broadcast":
      case "convert":
        return op.kind;
      case "get":
        return `get ${op.index.key}`;
      case "composite":
        return JSON.stringify(op.composite);
      default:
        if (unrepeatable.has(op.kind) || op.kind === "if" || "body" in op) return undefined;
        // A dimension's key says all that its terms do.
        return JSON.stringify(op, (name, part) => (name === "terms" ? undefined : part));
    }
  }

  private keyOf(op: Op, operands: readonly Value[], type: LeafType): string | undefined {
    const key = this.opKey(op);
    return key && `${key}(${operands.map(this.numberOf)})${typeKey(type)}`;
  }
}
