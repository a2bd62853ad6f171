// Turns users' names into identifiers of C or TypeScript that are all different, and none of them a reserved word.

/** Letters, digits and `_` stay. Any other character is spelt by its number. */
export const identifierOf = (name: string): string =>
  name
    .replace(/[-. ]/g, "_")
    .replace(/\W/gu, (character) => `u${character.codePointAt(0)?.toString(16).padStart(4, "0")}`)
    .replace(/^(?=\d|$)/, "n");

export class Names {
  private readonly taken = new Set<string>();

  constructor(
    private readonly reserved: RegExp,
    private readonly outer?: Names,
  ) {}

  /** An inner scope, which hides none of this one's names. */
  child(): Names {
    return new Names(this.reserved, this);
  }

  private has(name: string): boolean {
    return this.taken.has(name) || (this.outer?.has(name) ?? false);
  }

  take(wanted: string): string {
    const plain = identifierOf(wanted);
    const first = this.reserved.test(plain) ? `${plain}_` : plain;
    let name = first;
    for (let count = 2; this.has(name); count++) name = `${plain}_${count}`;
    this.taken.add(name);
    return name;
  }
}
