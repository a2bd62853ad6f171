// Writes the integers, names and sections of the Wasm binary format.

export class Bytes {
  private buffer = new Uint8Array(64);
  private length = 0;

  private makeRoom(extra: number): void {
    if (this.length + extra <= this.buffer.length) return;
    const larger = new Uint8Array(2 * this.length + extra);
    larger.set(this.buffer);
    this.buffer = larger;
  }

  byte(value: number): this {
    this.makeRoom(1);
    this.buffer[this.length++] = value;
    return this;
  }

  raw(values: ArrayLike<number>): this {
    this.makeRoom(values.length);
    this.buffer.set(values, this.length);
    this.length += values.length;
    return this;
  }

  /** LEB128, below 2^32. */
  unsigned(value: number): this {
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.byte((rest & 0x7f) | 0x80);
    return this.byte(rest);
  }

  /** Signed LEB128. */
  signed(value: bigint): this {
    let rest = value;
    for (; rest < -0x40n || rest >= 0x40n; rest >>= 7n) this.byte(Number(rest & 0x7fn) | 0x80);
    return this.byte(Number(rest & 0x7fn));
  }

  /** The length of the contents, then the contents. */
  sized(contents: Uint8Array): this {
    return this.unsigned(contents.length).raw(contents);
  }

  name(text: string): this {
    return this.sized(new TextEncoder().encode(text));
  }

  list<Item>(items: readonly Item[], write: (item: Item, index: number) => void): this {
    this.unsigned(items.length);
    items.forEach(write);
    return this;
  }

  section(id: number, write: (section: Bytes) => void): this {
    const section = new Bytes();
    write(section);
    return this.byte(id).sized(section.contents());
  }

  contents(): Uint8Array<ArrayBuffer> {
    return this.buffer.subarray(0, this.length);
  }
}
