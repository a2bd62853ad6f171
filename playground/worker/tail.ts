// The end of a text that may grow without limit.

const maxLines = 2000;
const maxCharacters = 100_000;

export interface Excerpt {
  readonly text: string;
  /** How many characters came before it, and were let go. */
  readonly dropped: number;
}

export class Tail {
  private text = "";
  private dropped = 0;

  append({ text, dropped }: Excerpt): void {
    if (dropped > 0) this.drop(this.text.length);
    this.dropped += dropped;
    this.text += text;
    if (this.text.length > 2 * maxCharacters) this.trim();
  }

  read(): Excerpt {
    this.trim();
    return { text: this.text, dropped: this.dropped };
  }

  private trim(): void {
    const { text } = this;
    const earliest = Math.max(0, text.length - maxCharacters);
    let start = text.length;
    for (let lines = 0; lines < maxLines && start > earliest; lines++) {
      const previous = start > 1 ? text.lastIndexOf("\n", start - 2) + 1 : 0;
      // Lines are kept whole, unless the last is too long by itself.
      if (previous < earliest && lines > 0) break;
      start = Math.max(previous, earliest);
    }
    this.drop(start);
  }

  private drop(count: number): void {
    this.text = this.text.slice(count);
    this.dropped += count;
  }
}
