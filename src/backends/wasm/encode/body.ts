// One function's instructions and locals, as they are written.
import { present } from "../../../base/invariant.ts";
import { ProgramTooLarge } from "../../../base/limits.ts";
import type { Local } from "../../../codegen/loop/ir.ts";
import { functionLimits } from "../layout.ts";
import { Bytes } from "./bytes.ts";
import { emptyBlockType, op, type ValueType, valueTypeOf, valueTypes } from "./opcodes.ts";

/** Where the module has put the things that a function refers to. */
export interface Links {
  /** The index of a function of the module, or of a service as `quoin.NAME`. */
  readonly functions: ReadonlyMap<string, number>;
  /** The number by which `task` knows each kernel. */
  readonly kernels: ReadonlyMap<string, number>;
  /** How far into the module's constants each one lies. */
  readonly dataOffsets: readonly number[];
}

const tooLarge = (limit: string): ProgramTooLarge =>
  new ProgramTooLarge(`this program is too large for WebAssembly, where a function may hold ${limit}`);

export class Body {
  readonly bytes = new Bytes();
  /** How many blocks are open. */
  depth = 0;
  private readonly types: ValueType[];
  private readonly indices: Map<Local, number>;
  /** The locals of the innermost scope. */
  private inScope = new Set<number>();
  private readonly spare: Record<ValueType, number[]> = { i32: [], i64: [], f32: [], f64: [], v128: [] };

  constructor(
    readonly links: Links,
    private readonly parameters: readonly Local[],
  ) {
    this.types = parameters.map(({ type }) => valueTypeOf(type));
    this.indices = new Map(parameters.map((local, index) => [local, index]));
  }

  /** An instruction, with its unsigned immediates. */
  emit(opcode: number, ...immediates: readonly number[]): void {
    if (opcode > 0xff) this.bytes.byte(opcode >> 16).unsigned(opcode & 0xffff);
    else this.bytes.byte(opcode);
    for (const immediate of immediates) this.bytes.unsigned(immediate);
  }

  call(name: string): void {
    this.emit(op.call, present(this.links.functions.get(name), `function ${name}`));
  }

  /** Sixteen picks from the bytes of the two vectors on the stack. */
  shuffleBytes(picks: readonly number[]): void {
    this.emit(op["i8x16.shuffle"], ...picks);
  }

  block(opcode: number, write: () => void): void {
    this.emit(opcode, emptyBlockType);
    this.depth++;
    this.scope(write);
    this.depth--;
    this.emit(op.end);
  }

  /** Locals that `write` declares are reused afterwards: an engine's time at each branch grows with their number. */
  scope(write: () => void): void {
    const outer = this.inScope;
    this.inScope = new Set();
    write();
    for (const index of this.inScope) this.spare[this.types[index]].push(index);
    this.inScope = outer;
  }

  /** Frees a local of the innermost scope before that ends. */
  retire(local: Local): void {
    const index = this.indexOf(local);
    this.inScope.delete(index);
    this.spare[this.types[index]].push(index);
  }

  /** Pops the stack into a new local. */
  declare(local: Local): Local {
    const type = valueTypeOf(local.type);
    const index = this.spare[type].pop() ?? this.types.push(type) - 1;
    this.inScope.add(index);
    this.indices.set(local, index);
    this.set(local);
    return local;
  }

  get(local: Local): void {
    this.emit(op["local.get"], this.indexOf(local));
  }

  set(local: Local): void {
    this.emit(op["local.set"], this.indexOf(local));
  }

  private indexOf(local: Local): number {
    return present(this.indices.get(local), `declaration of ${local.name}`);
  }

  finish(): Uint8Array {
    const whole = new Bytes();
    whole.list(this.types.slice(this.parameters.length), (type) => whole.unsigned(1).byte(valueTypes[type]));
    const bytes = whole.raw(this.bytes.contents()).byte(op.end).contents();
    if (this.types.length > functionLimits.locals) throw tooLarge(`${functionLimits.locals} values at once`);
    if (bytes.length > functionLimits.bytes) throw tooLarge(`${functionLimits.bytes} bytes of code`);
    return bytes;
  }
}
