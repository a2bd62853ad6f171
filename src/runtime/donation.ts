// Arguments that a caller gives up: the call may write to their memory, and its results may take that memory over.
import type { DType } from "../base/dtype.ts";
import type { Storage, StoredLeaf, StoredTensor } from "./storage.ts";

const sizeKey = (dtype: DType, length: number): string => `${dtype} ${length}`;

/** How often each donated storage occurs among the leaves, donated or not. */
function usesOf(donated: readonly StoredTensor[], leaves: readonly StoredLeaf[]): Map<Storage, number> {
  const uses = new Map<Storage, number>();
  for (const { storage } of donated) uses.set(storage, 0);
  const count = (leaf: StoredLeaf): void => {
    if (typeof leaf === "string") return;
    if (!("storage" in leaf)) {
      for (const item of leaf) count(item);
      return;
    }
    const known = uses.get(leaf.storage);
    if (known !== undefined) uses.set(leaf.storage, known + 1);
  };
  count(leaves);
  return uses;
}

function countsBySize(donated: readonly StoredTensor[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { storage } of donated) {
    const key = sizeKey(storage.dtype, storage.length);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}

/** What one call was given. A GPU only ends it, so its tables are made when they are first asked for. */
export class Donation {
  private uses: Map<Storage, number> | undefined;
  private heirsWanted: Map<string, number> | undefined;
  private handedOver: Map<unknown, Storage> | undefined;

  constructor(
    private readonly donated: readonly StoredTensor[],
    private readonly leaves: readonly StoredLeaf[],
  ) {}

  /**
   * Lets the call write to the memory of a storage, which lies at `place`. That is refused if another argument would
   * see the writes, and the call then works on a copy.
   */
  handOver(storage: Storage, place: unknown): boolean {
    this.uses ??= usesOf(this.donated, this.leaves);
    if (this.uses.get(storage) !== 1) return false;
    this.handedOver ??= new Map();
    this.handedOver.set(place, storage);
    return true;
  }

  /** The storage for a result that lies at `place`, if that memory was handed over. */
  inherit(place: unknown, dtype: DType, length: number): Storage | undefined {
    return this.handedOver?.get(place)?.move(dtype, length);
  }

  /** Whether a result stands for a donated tensor, and so is likely to be donated in its turn. Ask once for each. */
  isHeir(dtype: DType, length: number): boolean {
    this.heirsWanted ??= countsBySize(this.donated);
    const key = sizeKey(dtype, length);
    const wanted = this.heirsWanted.get(key) ?? 0;
    if (wanted > 0) this.heirsWanted.set(key, wanted - 1);
    return wanted > 0;
  }

  /** Whether the call succeeded or not, what it was given may have changed. */
  end(): void {
    for (const { storage } of this.donated) storage.spend();
  }
}
