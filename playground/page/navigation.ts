// Which program is open. The address always leads to it, and the browser's Back button to the one before.
import { notify } from "./chrome.ts";
import { fitsInLink, programLink, readLink, stepLink } from "./link.ts";
import { ownProgram, type Program, type Shelf, tour } from "./shelf.ts";
import type { Store } from "./storage.ts";

/** Browsers limit how often a page may change its address. */
const addressDelay = 400;

export class Navigation {
  current: Program = tour[0];
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly store: Store,
    private readonly shelf: Shelf,
    private readonly onOpen: (program: Program) => void,
  ) {
    addEventListener("popstate", () => this.followAddress());
  }

  /** After a reload the entry in the history knows its program, whose stored text is never older than the address. */
  async followAddress(): Promise<void> {
    clearTimeout(this.timer);
    const known = this.shelf.find(history.state);
    const link = await readLink(location.hash);
    const isUnstored = known && link.kind === "program" && !this.shelf.isEdited(known);
    if (known && !isUnstored) return this.open(known);
    const last = this.shelf.find(this.store.read("last")) ?? tour[0];
    switch (link.kind) {
      case "none":
        return this.open(last);
      case "refused":
        return this.open(last, link.reason);
      case "step": {
        const named = tour.find(({ step }) => step?.name === link.name);
        return named ? this.open(named) : this.open(last, "This link names a step that the tour does not have.");
      }
      case "program": {
        const text = link.text.replace(/\r\n?/g, "\n");
        const same = [...tour, ...this.shelf.own()].find((program) => this.shelf.textOf(program) === text);
        return this.open(same ?? ownProgram(text));
      }
    }
  }

  pick(program: Program): void {
    history.pushState(program.id, "");
    this.open(program);
  }

  edited(text: string): void {
    this.shelf.save(this.current, text);
    // An emptied program is not stored, and must not fall back on what it began as.
    if (!this.current.step) this.current = { ...this.current, original: "" };
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.writeAddress(), addressDelay);
  }

  /** Undefined if the program is too long for one. */
  async link(): Promise<string | undefined> {
    const { current, shelf } = this;
    const text = shelf.textOf(current);
    if (!fitsInLink(text)) return undefined;
    const fragment = text === current.step?.program ? stepLink(current.step.name) : await programLink(text);
    return new URL(fragment, location.href).href;
  }

  private open(program: Program, complaint?: string): void {
    notify(complaint);
    this.current = program;
    this.onOpen(program);
    if (!complaint) this.store.write("last", program.id);
    void this.writeAddress();
  }

  private async writeAddress(): Promise<void> {
    const { current } = this;
    const link = await this.link();
    if (current.id === this.current.id) history.replaceState(current.id, "", link ?? "#");
  }
}
