// Carries calls across the boundary of a CPU back end, in both directions: entries in, and effects out.
import { type Effect, sizesOfEffect } from "../../abi/effect.ts";
import type { Manifest } from "../../abi/manifest.ts";
import { slotBytes } from "../../abi/memory.ts";
import type { Signature } from "../../abi/signature.ts";
import type { HostTensor } from "../../base/dtype.ts";
import { InternalError, isStackOverflow } from "../../base/invariant.ts";
import type { Donation } from "../donation.ts";
import type { Effects } from "../effects.ts";
import { RuntimeError } from "../error.ts";
import type { Executable, Tree, Wrap } from "../executable.ts";
import type { StoredLeaf } from "../storage.ts";
import { viewedTensor } from "../value.ts";
import { Decoder, type Reader } from "./decode.ts";
import { Encoder, type Form, formsOf } from "./encode.ts";
import type { Machine } from "./machine.ts";

const hostTensor: Wrap<HostTensor> = (storage, shape) => ({ dtype: storage.dtype, shape, data: storage.data() });

/** The modules of a back end share their frame and their list of blocks. */
let isRunning = false;

class Marshalled implements Executable {
  readonly signature: Signature;
  /** The arguments of the call in progress. */
  lent: readonly StoredLeaf[] | undefined;
  private readonly slots: readonly number[];
  private readonly forms: readonly Form[];
  private readonly encoder: Encoder;
  private readonly decoder: Decoder;
  private readonly result: Reader;
  private readonly handlers: (() => void)[] = [];
  private lastSizes: readonly number[] | undefined;
  private failure: { readonly thrown: unknown } | undefined;

  constructor(
    private readonly manifest: Manifest,
    private readonly machine: Machine,
    private readonly effects: Effects,
  ) {
    this.signature = manifest.signature;
    this.slots = Array.from({ length: manifest.frameSlots }, (_, slot) => machine.frame + slot * slotBytes);
    this.forms = this.signature.parameters.flatMap(({ layout }) => formsOf(layout));
    this.encoder = new Encoder(machine, "lent");
    this.decoder = new Decoder(machine, "owned");
    this.result = this.decoder.reader(this.signature.result);
  }

  run<Tensor>(
    sizes: readonly number[],
    leaves: readonly StoredLeaf[],
    wrap: Wrap<Tensor>,
    donation?: Donation,
  ): Tree<Tensor> {
    const { machine, slots, forms } = this;
    if (isRunning) throw new RuntimeError(`\`${this.signature.name}\` was called while another call was printing`);
    isRunning = true;
    this.encoder.donation = this.decoder.donation = donation;
    try {
      if (sizes !== this.lastSizes) {
        for (const [position, name] of this.signature.sizes.entries()) this.decoder.setSize(name, sizes[position]);
        this.lastSizes = sizes;
      }
      for (let size = 0; size < sizes.length; size++) machine.setInteger(slots[size], sizes[size]);
      for (let leaf = 0; leaf < forms.length; leaf++) {
        this.encoder.write(slots[sizes.length + leaf], forms[leaf], leaves[leaf]);
      }
      // The machine may run a collection, and an argument's block must not be recycled while it is being read.
      this.lent = leaves;
      if (machine.run(this.perform) === 0) return this.result(slots, wrap);
      throw this.failure ? this.failure.thrown : new InternalError("compiled code failed without saying why");
    } catch (thrown) {
      throw isStackOverflow(thrown)
        ? new RuntimeError("the recursion is too deep for the stack", this.signature.place)
        : thrown;
    } finally {
      isRunning = false;
      this.lent = this.failure = this.encoder.donation = this.decoder.donation = undefined;
      machine.release();
    }
  }

  /** An exception cannot pass through compiled code, so it waits here until that has returned. */
  private readonly perform = (index: number): number => {
    try {
      this.handlers[index] ??= this.handler(this.manifest.effects[index]);
      this.handlers[index]();
      return 0;
    } catch (thrown) {
      this.failure = { thrown };
      return 1;
    }
  };

  private handler(effect: Effect): () => void {
    const { machine, slots } = this;
    const isViewed = effect.action.kind === "collective";
    const [decoder, encoder] = [new Decoder(machine, isViewed ? "viewed" : "borrowed"), new Encoder(machine, "given")];
    const [names, forms] = [sizesOfEffect(effect), formsOf(effect.result)];
    const operands = decoder.readers(effect.operands, names.length);
    return () => {
      const sizes = names.map((_, position) => machine.getInteger(slots[position]));
      for (const [position, name] of names.entries()) decoder.setSize(name, sizes[position]);
      const values = operands.map((operand) => operand(slots, isViewed ? viewedTensor : hostTensor));
      for (const [position, leaf] of this.effects.performOn(effect, sizes, values).entries()) {
        encoder.write(slots[position], forms[position], leaf);
      }
    };
  }
}

export const marshalled = (manifest: Manifest, machine: Machine, effects: Effects): Executable =>
  new Marshalled(manifest, machine, effects);
