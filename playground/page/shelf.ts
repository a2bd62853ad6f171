// The programs that a visitor can pick from. Each keeps its own edits, so picking one never costs another.
import { type Step, steps } from "../tour/steps.ts";
import type { Store } from "./storage.ts";

export interface Program {
  /** Where its edits are stored. */
  readonly id: string;
  /** Its text before any edit. */
  readonly original: string;
  readonly step?: Step;
}

export const tour: readonly Program[] = steps.map((step) => ({
  id: `tour/${step.name}`,
  original: step.program,
  step,
}));

const longestTitle = 40;

/** Ids sort by age. */
export const ownProgram = (original: string): Program => ({
  id: `own/${Date.now().toString(36)}-${Math.random().toString(36).slice(2, 6)}`,
  original,
});

export class Shelf {
  constructor(private readonly store: Store) {}

  /** The visitor's own programs that have been edited, oldest first. */
  own(): Program[] {
    const ids = this.store.keys().filter((key) => key.startsWith("own/"));
    return ids.sort().map((id) => ({ id, original: "" }));
  }

  find(id: unknown): Program | undefined {
    return [...tour, ...this.own()].find((program) => program.id === id);
  }

  textOf({ id, original }: Program): string {
    return this.store.read(id) ?? original;
  }

  isEdited(program: Program): boolean {
    return this.store.read(program.id) !== undefined;
  }

  /** A step that is as it was, or a program that is empty, needs no keeping. */
  save({ id, step }: Program, text: string): void {
    this.store.write(id, text === (step?.program ?? "") ? undefined : text);
  }

  titleOf(program: Program): string {
    const { step } = program;
    if (step) return `${steps.indexOf(step) + 1}. ${step.title}${this.isEdited(program) ? " (edited)" : ""}`;
    const line = /[^\s#/].*/.exec(this.textOf(program))?.[0] ?? "Untitled";
    return line.length > longestTitle ? `${line.slice(0, longestTitle).trimEnd()}…` : line;
  }
}
