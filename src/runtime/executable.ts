// A loaded entry point, whichever back end runs it.
import type { Signature } from "../abi/signature.ts";
import type { Donation } from "./donation.ts";
import type { Storage, StoredLeaf } from "./storage.ts";

/** A value of the language. Records are objects; tuples, arrays and lists are arrays. */
export type Tree<Tensor> = Tensor | string | readonly Tree<Tensor>[] | { readonly [field: string]: Tree<Tensor> };

/** Makes the object that stands for one tensor of a result. */
export type Wrap<Tensor> = (storage: Storage, shape: readonly number[]) => Tensor;

export type Eventual<T> = T | Promise<T>;

/** On a device that can only be awaited, a call gives a promise. */
export interface EventualExecutable {
  readonly signature: Signature;
  /**
   * Takes the values of the signature's sizes and the leaves of its parameters, which have been checked and which it
   * neither changes nor keeps, unless they are donated. Throws what a failed effect threw.
   */
  run<Tensor>(
    sizes: readonly number[],
    leaves: readonly StoredLeaf[],
    wrap: Wrap<Tensor>,
    donation?: Donation,
  ): Eventual<Tree<Tensor>>;
}

export interface Executable extends EventualExecutable {
  run<Tensor>(
    sizes: readonly number[],
    leaves: readonly StoredLeaf[],
    wrap: Wrap<Tensor>,
    donation?: Donation,
  ): Tree<Tensor>;
}
