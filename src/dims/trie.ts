// A persistent map from strings: an update copies one short path and shares the rest.

const levels = 3;
const bitsPerLevel = 4;

export interface Trie<T> {
  readonly children?: readonly (Trie<T> | undefined)[];
  readonly entries?: ReadonlyMap<string, T>;
}

function hashOf(key: string): number {
  let hash = 0;
  for (let position = 0; position < key.length; position++) hash = (Math.imul(hash, 31) + key.charCodeAt(position)) | 0;
  return hash;
}

const slotOf = (hash: number, level: number): number => (hash >>> (level * bitsPerLevel)) % 2 ** bitsPerLevel;

export function lookUp<T>(trie: Trie<T>, key: string): T | undefined {
  const hash = hashOf(key);
  let node: Trie<T> | undefined = trie;
  for (let level = 0; level < levels; level++) node = node?.children?.[slotOf(hash, level)];
  return node?.entries?.get(key);
}

export function withEntry<T>(trie: Trie<T>, key: string, value: T): Trie<T> {
  const hash = hashOf(key);
  const update = (node: Trie<T> | undefined, level: number): Trie<T> => {
    if (level === levels) return { entries: new Map(node?.entries).set(key, value) };
    const children = node?.children?.slice() ?? [];
    children[slotOf(hash, level)] = update(children[slotOf(hash, level)], level + 1);
    return { children };
  };
  return update(trie, 0);
}
