// An entry point as a JavaScript function: it checks its arguments, picks the code for their sizes, and runs it.
import type { Signature } from "../abi/signature.ts";
import { present } from "../base/invariant.ts";
import type { DimName } from "../dims/dim.ts";
import { Arguments } from "./arguments.ts";
import { Donation } from "./donation.ts";
import type { Executable, Tree, Wrap } from "./executable.ts";

export interface Entry<Tensor> {
  /** With every size that the arguments may decide still a name. */
  readonly signature: Signature;
  /** Sizes for the arguments to leave open, by the names that users see. */
  readonly given?: Readonly<Record<string, number>>;
  readonly wrap: Wrap<Tensor>;
  /** Asked only when the arguments' extents differ from the last call's. Its code may have fixed some of the sizes. */
  select(sizes: ReadonlyMap<DimName, number>): Executable;
}

interface Selection {
  readonly sizes: ReadonlyMap<DimName, number>;
  readonly executable: Executable;
  readonly passed: readonly number[];
}

export function entryFunction<Tensor>(entry: Entry<Tensor>): (...values: unknown[]) => Tree<Tensor> {
  const checked = new Arguments(entry.signature, entry.given);
  let selection: Selection | undefined;
  return (...values) => {
    const leaves = checked.read(values);
    const { sizes } = checked;
    if (selection?.sizes !== sizes) {
      const executable = entry.select(sizes);
      const passed = executable.signature.sizes.map((name) => present(sizes.get(name), `size ${name}`));
      selection = { sizes, executable, passed };
    }
    if (!checked.donated) return selection.executable.run(selection.passed, leaves, entry.wrap);
    const donation = new Donation(checked.donated, leaves);
    try {
      return selection.executable.run(selection.passed, leaves, entry.wrap, donation);
    } finally {
      donation.end();
    }
  };
}
