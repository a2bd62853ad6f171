import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Heap } from "../../src/backends/wasm/heap.ts";
import { Residents } from "../../src/backends/wasm/residents.ts";
import { compile, donate, load, RuntimeError, ShapeError, save, Tensor, tensor } from "../../src/index.ts";
import { fromStorage } from "../../src/tensor/tensor.ts";
import { folderWith } from "../support/folder.ts";
import { backends, requireBackend } from "../support/programs.ts";

const source = `
type Layer<N> is { keys: f32[N], values: f32[N] };

fn put<N>(cache: f32[N], at: index<N>, value: f32) -> f32[N] { let mut next = cache; next[at] = value; next }
fn put_and_read<N>(cache: f32[N], other: f32[N], at: index<N>) -> (f32[N], f32) {
    let mut next = cache;
    for turn in 0..2 { next[at] += other[at]; }
    (next, sum(other))
}
fn halve<N>(x: f32[N]) -> f32[N] = x / 2.0
fn twice<N>(x: f32[N]) -> (f32[N], f32[N]) = (x, x)
fn fail<N>(cache: f32[N]) -> f32[N] { assert(N == 0, "stop"); cache }

fn note<N>(layer: Layer<N>, at: index<N>) -> Layer<N> {
    let mut next = layer;
    next.keys[at] += 1.0;
    next.values[at] += sum(next.keys[..at + 1]);
    next
}
fn by_subscript<N, L>(cache: [Layer<N>; L], at: index<N>) -> [Layer<N>; L] {
    let mut next = cache;
    for l in 0..L {
        next[l].keys[at] += 1.0;
        next[l].values[at] += sum(next[l].keys[..at + 1]);
    }
    next
}
fn by_call<N, L>(cache: [Layer<N>; L], at: index<N>) -> [Layer<N>; L] {
    let mut next = cache;
    for l in 0..L { next[l] = note(next[l], at); }
    next
}
fn by_tabulate<N, L>(cache: [Layer<N>; L], at: index<N>) -> [Layer<N>; L] = tabulate(L, |l| note(cache[l], at))
fn keeping_both<N, L>(cache: [Layer<N>; L], at: index<N>) -> ([Layer<N>; L], [Layer<N>; L]) = (cache, by_call(cache, at))
`;

type Layer = { keys: Tensor; values: Tensor };
type Step = (cache: Layer[], at: number) => Layer[];
interface Functions {
  put(cache: Tensor, at: number, value: number): Tensor;
  put_and_read(cache: Tensor, other: Tensor, at: number): [Tensor, Tensor];
  halve(x: Tensor): Tensor;
  twice(x: Tensor): [Tensor, Tensor];
  fail(x: Tensor): Tensor;
  by_subscript: Step;
  by_call: Step;
  by_tabulate: Step;
  keeping_both(cache: Layer[], at: number): [Layer[], Layer[]];
}

const zeros = (length: number) => new Tensor(new Float32Array(length), [length], "cpu", "f32");

/** Which memory a tensor has, without moving it. */
function memoryOf({ storage: { space, address } }: Tensor): unknown {
  expect(space).toBeDefined();
  return space && "elements" in space ? space.elements : address;
}

describe.for(backends)("on %s", (backend) => {
  const open = (context: Parameters<typeof requireBackend>[1]) => {
    requireBackend(backend, context);
    return compile<Functions>(source, { backend, threads: 1 });
  };

  test("a donated tensor is updated in place, and it and its views are spent", async (context) => {
    const { put } = (await open(context)).functions;
    const first = put(donate(zeros(4)), 0, 5);
    const [memory, view] = [memoryOf(first), fromStorage(first.storage, [2, 2])];
    const second = put(donate(first), 2, 7);
    expect(memoryOf(second)).toBe(memory);
    expect(() => put(first, 0, 0)).toThrow("argument `cache` of `put` was donated to an earlier call");
    for (const spent of [first, view]) expect(() => spent.toVector()).toThrow(RuntimeError);
    expect(put(second, 1, 6).toVector()).toEqual([5, 6, 7, 0]);
    expect(second.toVector()).toEqual([5, 0, 7, 0]);
  });

  test.for(["by_subscript", "by_call", "by_tabulate"] as const)(
    "%s updates each layer's cache in place",
    async (name, context) => {
      const step = (await open(context)).functions[name];
      const shared = zeros(3);
      let cache = step(donate([0, 1, 2].map(() => ({ keys: shared, values: shared }))), 0);
      const memories = () => cache.flatMap(({ keys, values }) => [keys, values].map(memoryOf));
      const before = memories();
      expect(new Set(before).size).toBe(6);
      for (const at of [1, 2]) {
        cache = step(donate(cache), at);
        // The interpreter reuses an element only where the sequence is written back.
        if (backend === "interp" && name === "by_tabulate") return;
        for (const [position, memory] of memories().entries()) expect(memory).toBe(before[position]);
      }
      for (const { keys, values } of cache)
        expect([keys.toVector(), values.toVector()]).toEqual([
          [1, 1, 1],
          [1, 2, 3],
        ]);
    },
  );

  test("what is not donated, or is still needed, does not change", async (context) => {
    const { by_call, keeping_both } = (await open(context)).functions;
    const [kept, given] = by_call(donate([0, 1].map(() => ({ keys: zeros(2), values: zeros(2) }))), 0);
    const [before, after] = keeping_both(donate(by_call([kept, donate(given)], 0)), 1);
    expect(kept.keys.toVector()).toEqual([1, 0]);
    for (const { keys } of before) expect(keys.toVector()).toEqual([2, 0]);
    for (const { keys } of after) expect(keys.toVector()).toEqual([2, 1]);
  });

  test("memory that another argument or result shares is not written through", async (context) => {
    const { put, put_and_read, twice } = (await open(context)).functions;
    for (const second of [donate, <T>(value: T) => value]) {
      const x = put(donate(zeros(2)), 0, 1);
      const [next, total] = put_and_read(donate(x), second(x), 0);
      expect([next.toVector(), total.item()]).toEqual([[3, 0], 1]);
      expect(() => x.data()).toThrow("was donated");
    }
    const [one, other] = twice(donate(put(donate(zeros(2)), 0, 1)));
    expect([put(donate(one), 1, 2).toVector(), other.toVector()]).toEqual([
      [1, 2],
      [1, 0],
    ]);
  });

  test("a call that is refused spends nothing, and one that stops spends what it was given", async (context) => {
    const { put, fail } = (await open(context)).functions;
    const x = tensor([1, 2]);
    expect(() => put(donate(x), 2, 0)).toThrow(ShapeError);
    expect(x.toVector()).toEqual([1, 2]);
    expect(() => fail(donate(x))).toThrow("stop");
    expect(() => x.toVector()).toThrow("was donated");
  });

  test("placed tensors are copies, which stay where they are when they are passed or read", async (context) => {
    const { functions, place } = await open(context);
    const original = tensor([2, 4]);
    const placed = place({ layers: [{ w: original }], tied: original, name: "net", rate: 0.5 });
    original.fill(0);
    const { storage } = placed.tied;
    const where = [storage.space, storage.address];
    expect(placed).toMatchObject({ name: "net", rate: 0.5 });
    expect(placed.layers[0].w.storage).toBe(storage);
    expect(functions.put(placed.tied, 0, 9).toVector()).toEqual([9, 4]);
    expect(placed.tied.toVector()).toEqual([2, 4]);
    expect(storage.space === where[0] && storage.address === where[1]).toBe(true);
    expect(functions.halve(placed.tied.fill(6)).toVector()).toEqual([3, 3]);
    expect(functions.halve(place(donate(placed)).tied).toVector()).toEqual([3, 3]);
    expect(() => placed.tied.toVector()).toThrow("was donated");
  });

  test("a loaded checkpoint that is donated to `place` is not held twice, and arrays that were read stay whole", async (context) => {
    const { functions, place } = await open(context);
    const folder = folderWith();
    const path = join(folder, "model.safetensors");
    await save(path, { unseen: tensor([2, 4]), seen: tensor([6, 8]), tied: { weight: "unseen" } });
    const loaded = await load<{ unseen: Tensor; seen: Tensor; tied: { weight: Tensor } }>(path);
    const [unseen, seen] = [loaded.unseen.storage.elements, loaded.seen.data()];
    const placed = place(donate(loaded));
    expect(placed.tied.weight.storage).toBe(placed.unseen.storage);
    expect(functions.halve(placed.unseen).toVector()).toEqual([1, 2]);
    expect(functions.halve(placed.seen).toVector()).toEqual([3, 4]);
    expect([...seen]).toEqual([6, 8]);
    if (backend === "wasm") expect(unseen).toHaveLength(0);
    if (backend === "native") expect(placed.unseen.storage.elements).toBe(unseen);
    expect(() => loaded.tied.weight.toVector()).toThrow("was donated");
  });
});

test("what cannot be looked into is refused", () => {
  expect(() => donate({ weights: Promise.resolve(tensor([1])) })).toThrow("found a Promise");
});

test("on Wasm, dropped results do not pile up inside a loop, and kept ones keep their values", async () => {
  const { put } = (await compile<Functions>(source, { backend: "wasm", threads: 1 })).functions;
  const length = 2 ** 18;
  const kept = put(donate(zeros(length)), 1, 3);
  const addresses = Array.from({ length: 200 }, () => put(donate(zeros(length)), 0, 1).storage.address);
  expect(Math.max(...addresses) - Math.min(...addresses)).toBeLessThan(40 * 4 * length);
  expect(put(donate(kept), 0, 2).toVector().slice(0, 3)).toEqual([2, 3, 0]);
});

test("on Wasm, caches that are used in turn come to stay in the memory", () => {
  const heap = new Heap();
  const residents = new Residents(heap);
  const bytes = 2 ** 23;
  const fresh = () => {
    const block = heap.allocate(64 + bytes);
    return residents.keep(block, block + 64, "u8", bytes);
  };
  const endCall = <T>(result: T) => {
    residents.afterCall();
    heap.reset();
    return result;
  };
  let caches = Array.from({ length: 8 }, () => endCall(fresh()));
  const copiedIn = [0, 1, 2].map(() => {
    const before = caches;
    caches = caches.map((cache) => endCall(residents.locate(cache) === undefined ? fresh() : cache));
    return caches.filter((cache, position) => cache !== before[position]).length;
  });
  expect(copiedIn[0]).toBeGreaterThan(0);
  expect(copiedIn[2]).toBe(0);
});
