// Seeded choices of rows. Each depends only on its arguments, so a resumed run needs no saved generator.

/** The finaliser of MurmurHash3. No two words give the same result. */
function mix(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

const goldenRatio = 0x9e3779b9;

/** `0..count` in order. */
export function ascending(count: number): Uint32Array {
  const order = new Uint32Array(count);
  for (let place = 0; place < count; place++) order[place] = place;
  return order;
}

/** Picks the `count` places of `total` that have the least hashes. The PyTorch script picks the same ones. */
export function picking(count: number, total: number, seed: number): (place: number) => boolean {
  const hash = (place: number) => mix(place + Math.imul(seed + 1, goldenRatio));
  const limit = count < total ? ascending(total).map(hash).sort()[count] : Infinity;
  return (place) => hash(place) < limit;
}

/** `0..count` after a Fisher-Yates shuffle. */
export function shuffled(count: number, seed: number, epoch: number): Uint32Array {
  const order = ascending(count);
  const start = mix(mix(seed) + epoch + 1);
  for (let place = count - 1; place > 0; place--) {
    const other = mix(start + Math.imul(place, goldenRatio)) % (place + 1);
    const moved = order[place];
    order[place] = order[other];
    order[other] = moved;
  }
  return order;
}
