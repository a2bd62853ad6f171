// The effects of a built program, whose literal paths name files in the build's folder.
import type { Effect } from "../abi/effect.ts";
import { type EffectHost, Effects } from "../runtime/effects.ts";
import { inMemory, type Leaf, type Value } from "../runtime/value.ts";

export class BuiltEffects extends Effects {
  /** A function that loads its weights does so at every call, and need not read them every time. */
  private readonly loaded = new Map<Effect, { readonly sizes: string; readonly leaves: Leaf[] }>();

  constructor(
    host: EffectHost,
    private readonly folder: string,
  ) {
    super(host);
  }

  override performOn(effect: Effect, sizes: readonly number[], values: readonly Value[]): Leaf[] {
    const { action } = effect;
    if (action.kind === "save") this.loaded.clear();
    if (!("literal" in action) || action.literal === undefined) return super.performOn(effect, sizes, values);
    const known = this.loaded.get(effect);
    if (known?.sizes === sizes.join()) return known.leaves;
    const moved = { ...effect, action: { ...action, folder: this.folder } };
    const leaves = super.performOn(moved, sizes, values.with(0, action.literal)).map(inMemory);
    if (action.kind === "load") this.loaded.set(effect, { sizes: sizes.join(), leaves });
    return leaves;
  }
}
