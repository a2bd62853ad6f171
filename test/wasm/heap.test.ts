import fc from "fast-check";
import { expect, test } from "vitest";
import { Heap } from "../../src/backends/wasm/heap.ts";

const gibibyte = 2 ** 30;

test("live blocks are aligned, lie inside the memory and never overlap", () => {
  const heap = new Heap();
  const step = fc.record({ bytes: fc.oneof(fc.nat(300), fc.nat(40_000), fc.nat(2 ** 25)), frees: fc.option(fc.nat()) });
  const property = fc.property(fc.array(step, { maxLength: 200, size: "max" }), (steps) => {
    heap.reset();
    const live: { start: number; end: number }[] = [];
    for (const { bytes, frees } of steps) {
      const start = heap.allocate(bytes);
      const end = start + Math.max(bytes, 64);
      expect(start % 64).toBe(0);
      expect(start > 0 && end + 16 <= heap.memory.buffer.byteLength).toBe(true);
      expect(live.some((other) => other.start < end && start < other.end)).toBe(false);
      live.push({ start, end });
      if (frees !== null && frees % 3 > 0) heap.free(live.splice(frees % live.length, 1)[0].start);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("the small block that was freed last is reused first", () => {
  const heap = new Heap();
  const [first, second] = [heap.allocate(100), heap.allocate(100)];
  heap.free(first);
  heap.free(second);
  expect([heap.allocate(100), heap.allocate(128)]).toEqual([second, first]);
});

test("freed blocks, large and small, merge to serve another size", () => {
  const heap = new Heap();
  const blocks = [gibibyte, 100, gibibyte, 5000, gibibyte].map((bytes) => heap.allocate(bytes));
  expect(heap.allocate(2.5 * gibibyte)).toBe(0);
  for (const at of [2, 0, 3, 4, 1]) heap.free(blocks[at]);
  expect(heap.allocate(3.9 * gibibyte)).toBe(blocks[0]);
});

test.each([4 * gibibyte, 2 ** 62, -1, Number.NaN])("there is no room for %d bytes", (bytes) => {
  expect(new Heap().allocate(bytes)).toBe(0);
});

test("a reset frees every block, but not what is pinned", () => {
  const heap = new Heap();
  const pinned = heap.pin(1000);
  const first = heap.allocate(3 * gibibyte);
  expect(first).toBeGreaterThanOrEqual(pinned + 1000);
  heap.reset();
  expect(heap.allocate(3 * gibibyte)).toBe(first);
  heap.unpin(pinned, 1000);
  heap.reset();
  expect(heap.allocate(64)).toBe(pinned);
});
