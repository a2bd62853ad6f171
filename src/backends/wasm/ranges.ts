// A set of free addresses, from which the lowest run that fits is taken.

export class Ranges {
  /** Starts and ends by turns, rising. No two ranges touch. */
  constructor(private readonly bounds: number[]) {}

  copy(): Ranges {
    return new Ranges(this.bounds.slice());
  }

  /** Gives 0 if no range is long enough. */
  take(bytes: number): number {
    const { bounds } = this;
    for (let at = 0; at < bounds.length; at += 2) {
      const start = bounds[at];
      if (start + bytes > bounds[at + 1]) continue;
      if (start + bytes === bounds[at + 1]) bounds.splice(at, 2);
      else bounds[at] += bytes;
      return start;
    }
    return 0;
  }

  /** Takes a run that lies inside one range. */
  remove(start: number, bytes: number): void {
    const { bounds } = this;
    const at = this.firstFrom(start + 1) - 2;
    const before = bounds[at] < start ? [bounds[at], start] : [];
    const after = start + bytes < bounds[at + 1] ? [start + bytes, bounds[at + 1]] : [];
    bounds.splice(at, 2, ...before, ...after);
  }

  /** The place in `bounds` of the first range that starts at or after an address. */
  private firstFrom(start: number): number {
    const { bounds } = this;
    let [low, high] = [0, bounds.length / 2];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (bounds[2 * middle] < start) low = middle + 1;
      else high = middle;
    }
    return 2 * low;
  }

  give(start: number, bytes: number): void {
    const { bounds } = this;
    const next = this.firstFrom(start);
    const joinsPrevious = next > 0 && bounds[next - 1] === start;
    const joinsNext = next < bounds.length && bounds[next] === start + bytes;
    if (joinsPrevious && joinsNext) bounds.splice(next - 1, 2);
    else if (joinsPrevious) bounds[next - 1] += bytes;
    else if (joinsNext) bounds[next] = start;
    else bounds.splice(next, 0, start, start + bytes);
  }
}
