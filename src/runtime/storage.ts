// Where a tensor's elements live: in JavaScript's memory, or in the block of a back end that computed them.
import { arrayTypes, type DType, type Elements, type HostTensor } from "../base/dtype.ts";

/** The memory of a back end. */
export interface AddressSpace {
  read(address: number, into: Elements): void;
}

/** Elements with no shape, so that views can share them. */
export class Storage {
  private constructor(
    readonly dtype: DType,
    /** In elements. */
    readonly length: number,
    /** Absent while the elements are only in a back end's memory. */
    public elements: Elements | undefined,
    /** Where `address` is valid. A back end that can point into `elements` notes their address here. */
    public space: AddressSpace | undefined,
    public address: number,
    /** The block at `address` is reused once nothing refers to this object. */
    private lease: object | undefined,
  ) {}

  /** Shares the array. */
  static of(dtype: DType, elements: Elements): Storage {
    return new Storage(dtype, elements.length, elements, undefined, 0, undefined);
  }

  static leased(dtype: DType, length: number, space: AddressSpace, address: number, lease: object): Storage {
    return new Storage(dtype, length, undefined, space, address, lease);
  }

  /** The elements, to read or to write. From the first call on they live in JavaScript's memory. */
  data(): Elements {
    if (!this.elements) {
      const elements = new arrayTypes[this.dtype](this.length);
      this.space?.read(this.address, elements);
      this.elements = elements;
      this.space = undefined;
      if (this.lease) this.lease = undefined;
    }
    return this.elements;
  }
}

/** What calls take and give. The public `Tensor` is one. Results of one shape share a `shape` array: never write to it. */
export interface StoredTensor {
  readonly storage: Storage;
  readonly shape: readonly number[];
}

export const storedTensor = (storage: Storage, shape: readonly number[]): StoredTensor => ({ storage, shape });

export const fromHost = ({ dtype, shape, data }: HostTensor): StoredTensor =>
  storedTensor(Storage.of(dtype, data), shape);

export const toHost = ({ storage, shape }: StoredTensor): HostTensor => ({
  dtype: storage.dtype,
  shape,
  data: storage.data(),
});
