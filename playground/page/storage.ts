// What the browser keeps between visits. It may refuse, and then things last only as long as the page.

const prefix = "quoin-playground/";

export class Store {
  /** What the browser would not take. `undefined` is a removal. */
  private readonly unsaved = new Map<string, string | undefined>();

  constructor(private readonly onRefused: () => void) {}

  read(key: string): string | undefined {
    if (this.unsaved.has(key)) return this.unsaved.get(key);
    try {
      return localStorage.getItem(prefix + key) ?? undefined;
    } catch {
      return undefined;
    }
  }

  write(key: string, value: string | undefined): void {
    try {
      if (value === undefined) localStorage.removeItem(prefix + key);
      else localStorage.setItem(prefix + key, value);
      this.unsaved.delete(key);
    } catch {
      if (this.unsaved.size === 0) this.onRefused();
      this.unsaved.set(key, value);
    }
  }

  keys(): string[] {
    const all = new Set([...savedKeys(), ...this.unsaved.keys()]);
    return [...all].filter((key) => this.read(key) !== undefined);
  }

  /** Tells of what another tab writes. */
  watch(onChange: (key: string) => void): void {
    addEventListener("storage", ({ key }) => {
      if (key?.startsWith(prefix)) onChange(key.slice(prefix.length));
    });
  }
}

function savedKeys(): string[] {
  try {
    return Object.keys(localStorage).flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
  } catch {
    return [];
  }
}
