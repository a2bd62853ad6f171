// Arguments that a caller gives up: the call may write to their memory, and its results may take that memory over.
import type { DType } from "../base/dtype.ts";
import type { StoredLeaf } from "./executable.ts";
import type { Storage, StoredTensor } from "./storage.ts";

const sizeKey = (dtype: DType, length: number): string => `${dtype} ${length}`;

/** What one call was given. */
export class Donation {
  /** How often each donated storage occurs among the leaves, donated or not. */
  private readonly uses = new Map<Storage, number>();
  private readonly heirsWanted = new Map<string, number>();
  private readonly handedOver = new Map<unknown, Storage>();

  constructor(donated: readonly StoredTensor[], leaves: readonly StoredLeaf[]) {
    for (const { storage } of donated) {
      const key = sizeKey(storage.dtype, storage.length);
      this.uses.set(storage, 0);
      this.heirsWanted.set(key, (this.heirsWanted.get(key) ?? 0) + 1);
    }
    this.count(leaves);
  }

  private count(leaf: StoredLeaf): void {
    if (typeof leaf === "string") return;
    if (!("storage" in leaf)) {
      for (const item of leaf) this.count(item);
      return;
    }
    const uses = this.uses.get(leaf.storage);
    if (uses !== undefined) this.uses.set(leaf.storage, uses + 1);
  }

  /**
   * Lets the call write to the memory of a storage, which lies at `place`. That is refused if another argument would
   * see the writes, and the call then works on a copy.
   */
  handOver(storage: Storage, place: unknown): boolean {
    if (this.uses.get(storage) !== 1) return false;
    this.handedOver.set(place, storage);
    return true;
  }

  /** The storage for a result that lies at `place`, if that memory was handed over. */
  inherit(place: unknown, dtype: DType, length: number): Storage | undefined {
    return this.handedOver.get(place)?.move(dtype, length);
  }

  /** Whether a result stands for a donated tensor, and so is likely to be donated in its turn. Ask once for each. */
  isHeir(dtype: DType, length: number): boolean {
    const key = sizeKey(dtype, length);
    const wanted = this.heirsWanted.get(key) ?? 0;
    if (wanted > 0) this.heirsWanted.set(key, wanted - 1);
    return wanted > 0;
  }

  /** Whether the call succeeded or not, what it was given may have changed. */
  end(): void {
    for (const storage of this.uses.keys()) storage.spend();
  }
}
