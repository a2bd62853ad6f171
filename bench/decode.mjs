#!/usr/bin/env node
// Decodes with examples/llama.qn, to show what `donate` and `place` spare a step. See README.md.
import { NativeMachine, NativeMemory } from "../dist/backends/native/machine.js";
import { Heap } from "../dist/backends/wasm/heap.js";
import { Compilation } from "../dist/driver/pipeline.js";
import { compileFile, donate, Tensor, tensor } from "../dist/index.js";

const [vocabulary, width, hidden, heads, groups, headSize, layers] = [4096, 256, 704, 4, 2, 64, 4];
const capacities = [512, 32768];
const backends = process.argv.length > 2 ? process.argv.slice(2) : ["native", "wasm"];

let bytesCrossed = 0;
let compiles = 0;

function watch(prototype, method, note) {
  const original = prototype[method];
  prototype[method] = function (...values) {
    note(...values);
    return original.apply(this, values);
  };
}

const countBytes = (_address, elements) => (bytesCrossed += elements.byteLength);
watch(Heap.prototype, "read", countBytes);
watch(Heap.prototype, "write", countBytes);
watch(NativeMemory.prototype, "read", countBytes);
watch(NativeMachine.prototype, "write", countBytes);
watch(Compilation.prototype, "executable", () => compiles++);

const sizeOf = (shape) => shape.reduce((a, b) => a * b);
const filled = (shape, element) => new Tensor(new Float32Array(sizeOf(shape)).map(element), shape, "cpu", "f32");

let weightBytes = 0;
function layer(...shape) {
  weightBytes += 4 * sizeOf(shape);
  return { weight: filled(shape, () => (shape.length === 1 ? 1 : 0.1 * (Math.random() - 0.5))) };
}

const weights = {
  embed_tokens: layer(vocabulary, width),
  norm: layer(width),
  layers: Array.from({ length: layers }, () => ({
    input_layernorm: layer(width),
    post_attention_layernorm: layer(width),
    self_attn: {
      q_proj: layer(heads * headSize, width),
      k_proj: layer(groups * headSize, width),
      v_proj: layer(groups * headSize, width),
      o_proj: layer(width, heads * headSize),
    },
    mlp: { gate_proj: layer(hidden, width), up_proj: layer(hidden, width), down_proj: layer(width, hidden) },
  })),
};
const frequencies = tensor(Array.from({ length: headSize / 2 }, (_, pair) => 10000 ** ((-2 * pair) / headSize)));

const addressesOf = (caches) => caches.flatMap(({ keys, values }) => [keys.storage.address, values.storage.address]);

/** The first step, which reads a prompt and copies the empty caches in, is left out of the figures. */
function measure(decode, model, give, capacity, tokens) {
  const empty = filled([groups, capacity, headSize], () => 0);
  const step = (caches, used, ids) =>
    decode(model, model.embed_tokens, { eps: 1e-5, frequencies }, give(caches), used, ids)[1];
  let caches = step(Array(layers).fill({ keys: empty, values: empty }), 0, [1, 2, 3, 4]);
  const [times, bytesBefore] = [[], bytesCrossed];
  let moves = 0;
  for (let token = 0; token < tokens; token++) {
    const [before, began] = [addressesOf(caches), performance.now()];
    caches = step(caches, 4 + token, [token]);
    times.push(performance.now() - began);
    if (addressesOf(caches).some((address, position) => address === 0 || address !== before[position])) moves++;
  }
  return { time: Math.min(...times), crossed: (bytesCrossed - bytesBefore) / tokens, moves };
}

const megabytes = (bytes) => (bytes / 2 ** 20).toFixed(2);
const row = (name, ...cells) => console.log(name.padEnd(24) + cells.map((cell) => `${cell}`.padStart(15)).join(""));

console.log(`${layers} layers, ${megabytes(weightBytes)} MiB of weights\n`);
row("", "cache, MiB", "best step, ms", "over the first", "crossed, MiB", "cache moved");
for (const backend of backends) {
  const program = await compileFile(new URL("../examples/llama.qn", import.meta.url), { backend });
  const placed = program.place(weights);
  const ways = [
    ["donate and place", placed, donate, 500],
    ["place alone", placed, (caches) => caches, 30],
    ["donate alone", weights, donate, 30],
  ];
  compiles = 0;
  measure(program.functions.decode, placed, donate, capacities[0], 500);
  console.log(`${backend}: a prompt and 500 tokens compiled ${compiles} time(s)`);
  let first;
  for (const [name, model, give, tokens] of ways) {
    for (const capacity of capacities) {
      const { time, crossed, moves } = measure(program.functions.decode, model, give, capacity, tokens);
      first ??= time;
      const cache = megabytes(layers * 2 * groups * capacity * headSize * 4);
      const cells = [time.toFixed(2), `${(time / first).toFixed(2)}x`, megabytes(crossed), `${moves} of ${tokens}`];
      row(`${backend}, ${name}`, cache, ...cells);
    }
  }
}
