// Completes a shader for one way of binding its buffers: the declarations, and the functions that load and store.
//
// Memory is bound as words, whatever it holds, so that any buffers can share a binding.

import { indices } from "../../base/lists.ts";
import { loadedAs, storedBytes } from "../../codegen/loop/expression.ts";
import type { Stored } from "../../codegen/loop/ir.ts";
import { accessor, fromWords, givenWord, isWide, type Shader, type ShaderBuffer, typeName } from "./shader.ts";

export interface Binding {
  /** Positions among the shader's buffers. */
  readonly members: readonly number[];
  /** Whether each member has a start of its own in `given`, in words. If not, all start at 0. */
  readonly isJoint: boolean;
}

/** `given` opens with a word of 0 and the number of blocks. Its `words` start after 16 bytes. */
export const headerWords = 4;

export const startWord = ({ scalars }: Shader, buffer: number): number => 2 * scalars.length + buffer;

export const givenBytes = (shader: Shader): number =>
  4 * headerWords + 16 * Math.max(1, Math.ceil(startWord(shader, shader.buffers.length) / 4));

export const isWritten = ({ buffers }: Shader, { members }: Binding): boolean =>
  members.some((member) => buffers[member].stores.length > 0);

/** WGSL stores no less than a word, so a store of less is atomic; and then so must be every access to that binding. */
function cellOf(members: readonly ShaderBuffer[]): "u32" | "atomic<u32>" | "vec4u" {
  const bytesOf = (stored: Stored, lanes: readonly number[]) => lanes.map((count) => count * storedBytes[stored]);
  if (members.some(({ stored, stores }) => bytesOf(stored, stores).some((bytes) => bytes < 4))) return "atomic<u32>";
  const sizes = members.flatMap(({ stored, loads, stores }) => bytesOf(stored, [...loads, ...stores]));
  return sizes.every((bytes) => bytes === 16) ? "vec4u" : "u32";
}

/** One buffer in its binding. */
interface Memory {
  readonly name: string;
  readonly cell: ReturnType<typeof cellOf>;
  readonly start: string;
  readonly stored: Stored;
}

/** Declares `at`, the first word of an access, and `shift`, its first bit in that word. */
function locate({ start, stored }: Memory, lanes: number): string[] {
  const bytes = storedBytes[stored];
  if (bytes >= 4) return [`let at = ${start}u32(index)${bytes > 4 ? " * 2u" : ""};`];
  const at = `let at = ${start}u32(index) / ${4 / bytes}u;`;
  return bytes * lanes < 4 ? [at, `let shift = u32(index) % ${4 / bytes}u * ${8 * bytes}u;`] : [at];
}

function loading(memory: Memory, lanes: number): string[] {
  const { name, cell, stored } = memory;
  const [type, bytes] = [loadedAs(stored), storedBytes[stored]];
  const word = (position: number) => {
    if (cell === "vec4u") return `words[${position}]`;
    const place = `${name}[at${position > 0 ? ` + ${position}u` : ""}]`;
    return cell === "u32" ? place : `atomicLoad(&${place})`;
  };
  const values = indices(lanes).map((lane) => {
    const first = (lane * bytes) >> 2;
    if (bytes >= 4) return fromWords(type, (position) => word(first + position));
    const [whole, bit] = [bytes * lanes < 4 ? `(${word(0)} >> shift)` : word(first), (8 * lane * bytes) % 32];
    if (stored === "i16") return `i32(${whole} << ${16 - bit}u) >> 16u`;
    return `i32((${whole} >> ${bit}u) & ${2 ** (8 * bytes) - 1}u)`;
  });
  return [
    ...locate(memory, lanes),
    ...(cell === "vec4u" ? [`let words = ${name}[at / 4u];`] : []),
    `return ${lanes > 1 ? `${typeName(type, lanes)}(${values.join(", ")})` : values[0]};`,
  ];
}

function wordsOfValue(stored: Stored, lanes: number): string[] {
  const bytes = storedBytes[stored];
  const values = indices(lanes).map((lane) => (lanes > 1 ? `value[${lane}]` : "value"));
  if (isWide(stored)) return values.flatMap((value) => [`${value}.x`, `${value}.y`]);
  if (bytes === 4) return values.map((value) => `bitcast<u32>(${value})`);
  const parts = values.map(
    (value, lane) => `((u32(${value}) & ${2 ** (8 * bytes) - 1}u) << ${(8 * lane * bytes) % 32}u)`,
  );
  return indices(Math.ceil((lanes * bytes) / 4)).map((word) =>
    parts.slice((4 / bytes) * word, (4 / bytes) * (word + 1)).join(" | "),
  );
}

function storing(memory: Memory, lanes: number): string[] {
  const { name, cell, stored } = memory;
  const [words, bytes] = [wordsOfValue(stored, lanes), storedBytes[stored] * lanes];
  const located = locate(memory, lanes);
  if (cell === "vec4u") return [...located, `${name}[at / 4u] = vec4u(${words.join(", ")});`];
  if (bytes < 4) {
    // Only this thread changes these bits, so flipping those that differ is right whatever happens to the others.
    const differing = `(atomicLoad(&${name}[at]) & (${2 ** (8 * bytes) - 1}u << shift)) ^ ((${words[0]}) << shift)`;
    return [...located, `atomicXor(&${name}[at], ${differing});`];
  }
  const stores = words.map((word, position) => {
    const place = `${name}[at${position > 0 ? ` + ${position}u` : ""}]`;
    return cell === "u32" ? `${place} = ${word};` : `atomicStore(&${place}, ${word});`;
  });
  return [...located, ...stores];
}

const definition = (head: string, lines: readonly string[]): string => `${head} {\n  ${lines.join("\n  ")}\n}`;

function bindingSource(shader: Shader, binding: Binding, position: number): string[] {
  const [name, cell] = [`memory${position}`, cellOf(binding.members.map((member) => shader.buffers[member]))];
  const access = isWritten(shader, binding) ? "read_write" : "read";
  const accessors = binding.members.flatMap((member) => {
    const { stored, loads, stores } = shader.buffers[member];
    const memory = { name, cell, stored, start: binding.isJoint ? `${givenWord(startWord(shader, member))} + ` : "" };
    const type = (lanes: number) => typeName(loadedAs(stored), lanes);
    return [
      ...loads.map((lanes) =>
        definition(`fn ${accessor("load", member, lanes)}(index: i32) -> ${type(lanes)}`, loading(memory, lanes)),
      ),
      ...stores.map((lanes) =>
        definition(`fn ${accessor("store", member, lanes)}(index: i32, value: ${type(lanes)})`, storing(memory, lanes)),
      ),
    ];
  });
  return [`@group(0) @binding(${position + 1}) var<storage, ${access}> ${name}: array<${cell}>;`, ...accessors];
}

/** `given` is binding 0, and `bindings` follow it. */
export function completeSource(shader: Shader, bindings: readonly Binding[]): string {
  const words = `@align(16) words: array<vec4u, ${givenBytes(shader) / 16 - 1}>,`;
  return `${[
    `// ${shader.name}`,
    definition("struct Given", ["zero: u32,", "blocks: i32,", words]),
    "@group(0) @binding(0) var<uniform> given: Given;",
    ...bindings.flatMap((binding, position) => bindingSource(shader, binding, position)),
    shader.source,
  ].join("\n\n")}\n`;
}
