// A cache whose key is a run of values, looked up one value at a time so that no string has to be built.

export class Branch<T> {
  value: T | undefined = undefined;
  private lastKey: unknown = this;
  private last: Branch<T> = this;
  private children: Map<unknown, Branch<T>> | undefined = undefined;

  constructor(private readonly memo: Memo<T>) {}

  next(key: unknown): Branch<T> {
    if (key === this.lastKey) return this.last;
    this.children ??= new Map();
    let child = this.children.get(key);
    if (!child) {
      child = new Branch(this.memo);
      this.memo.size++;
      this.children.set(key, child);
    }
    this.lastKey = key;
    this.last = child;
    return child;
  }
}

/** Forgets everything once it has `capacity` branches, so that ever new keys do not fill the memory. */
export class Memo<T> {
  size = 0;
  private top = new Branch<T>(this);

  constructor(private readonly capacity: number) {}

  get root(): Branch<T> {
    if (this.size > this.capacity) this.clear();
    return this.top;
  }

  clear(): void {
    [this.top, this.size] = [new Branch(this), 0];
  }
}
