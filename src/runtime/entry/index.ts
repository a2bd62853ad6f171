// An entry point as a JavaScript function: it checks its arguments, picks the code for their sizes, and runs it.
import type { Signature } from "../../abi/signature.ts";
import { present } from "../../base/invariant.ts";
import type { DimName } from "../../dims/dim.ts";
import { Donation } from "../donation.ts";
import { UnreadTensor } from "../error.ts";
import type { Eventual, EventualExecutable, Executable, Tree, Wrap } from "../executable.ts";
import { Arguments } from "./arguments.ts";

export interface Entry<Tensor, Code extends EventualExecutable = Executable> {
  /** With every size that the arguments may decide still a name. */
  readonly signature: Signature;
  /** Sizes for the arguments to leave open, by the names that users see. */
  readonly given?: Readonly<Record<string, number>>;
  readonly wrap: Wrap<Tensor>;
  /** Asked only when the arguments' extents differ from the last call's. Its code may have fixed some of the sizes. */
  select(sizes: ReadonlyMap<DimName, number>): Code;
}

interface Selection {
  readonly sizes: ReadonlyMap<DimName, number>;
  readonly executable: EventualExecutable;
  readonly passed: readonly number[];
}

export type Callable<Tensor> = (...values: unknown[]) => Eventual<Tree<Tensor>>;

export function entryFunction<Tensor>(entry: Entry<Tensor>): (...values: unknown[]) => Tree<Tensor>;
export function entryFunction<Tensor>(entry: Entry<Tensor, EventualExecutable>): Callable<Tensor>;
export function entryFunction<Tensor>(entry: Entry<Tensor, EventualExecutable>): Callable<Tensor> {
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
    let hasBegun = true;
    try {
      return selection.executable.run(selection.passed, leaves, entry.wrap, donation);
    } catch (fault) {
      hasBegun = !(fault instanceof UnreadTensor);
      throw fault;
    } finally {
      if (hasBegun) donation.end();
    }
  };
}

/** For an asynchronous device: every fault is a rejection, and an argument that the host must look at is read first. */
export const promising =
  <Tensor>(call: Callable<Tensor>) =>
  async (...values: unknown[]): Promise<Tree<Tensor>> => {
    for (;;) {
      try {
        return call(...values);
      } catch (fault) {
        if (!(fault instanceof UnreadTensor)) throw fault;
        await fault.fetch();
      }
    }
  };
