// Where a tensor's elements live: in JavaScript's memory, or in the block of a back end that computed them.
import { arrayTypes, type DType, type Elements, type HostTensor } from "../base/dtype.ts";
import { usedAfterDonation } from "./error.ts";

export type GpuName = "cuda" | "webgpu";

/** The memory of a back end. */
export interface AddressSpace {
  /** Absent for the host's own memory. */
  readonly device?: GpuName;
  /** A number that every element is known to lie below, and none below 0. It spares a device a read-back. */
  indexLimit?: number;
  read(address: number, into: Elements): void;
  /** As `read`, where that cannot wait. */
  download?(into: Elements): void | Promise<void>;
  /** Told when a storage no longer needs its block, if the space is that one block. */
  release?(): void;
}

/** Lets recorded operations learn that the elements which they saw have since been written to. */
export interface Watch {
  /** How many pending backward passes need the elements, and the operation of the latest. */
  readers: number;
  operation: string;
  isStale: boolean;
  /** Told of the first write. */
  readonly onWrite?: () => void;
}

/** Frees a buffer with no wait for the collector: one that is sent to a closed port is detached, and then dropped. */
function free(buffer: ArrayBufferLike): void {
  const { port1 } = new MessageChannel();
  port1.close();
  port1.postMessage(undefined, [buffer]);
}

/** Elements with no shape, so that views can share them. */
export class Storage {
  watch: Watch | undefined = undefined;
  /** Whether nothing else can refer to the buffer of `elements`. */
  private isSoleOwner = false;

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
    /** Whether the elements stay in their block when they are only read. */
    private readonly isPlaced = false,
  ) {}

  /** Shares the array. */
  static of(dtype: DType, elements: Elements): Storage {
    return new Storage(dtype, elements.length, elements, undefined, 0, undefined);
  }

  /** Takes over an array that no caller has seen. */
  static owning(dtype: DType, elements: Elements): Storage {
    const storage = Storage.of(dtype, elements);
    storage.isSoleOwner = elements.byteLength === elements.buffer.byteLength;
    return storage;
  }

  static leased(dtype: DType, length: number, space: AddressSpace, address: number, lease: object): Storage {
    return new Storage(dtype, length, undefined, space, address, lease);
  }

  static placed(dtype: DType, length: number, space: AddressSpace, address: number, lease: object): Storage {
    return new Storage(dtype, length, undefined, space, address, lease, true);
  }

  get device(): GpuName | "cpu" {
    return this.space?.device ?? "cpu";
  }

  /** Whether it has been donated. */
  get isSpent(): boolean {
    return !this.elements && !this.space;
  }

  /** The elements, to read or to write. From the first call on they live in JavaScript's memory. */
  data(): Elements {
    this.isSoleOwner = false;
    if (!this.elements) {
      const elements = this.fetch();
      this.spend();
      this.elements = elements;
    }
    return this.elements;
  }

  /** The elements, or a copy of them: only to read. */
  read(): Elements {
    return this.isPlaced && !this.elements ? this.fetch() : this.data();
  }

  /** Shows the elements to `copy`, which must not keep them. Then it is spent, and if possible their memory is freed. */
  drain(copy: (elements: Elements) => void): void {
    const { isSoleOwner } = this;
    const elements = this.read();
    copy(elements);
    this.spend();
    if (isSoleOwner) free(elements.buffer);
  }

  /** Gives up the elements. */
  spend(): void {
    this.space?.release?.();
    this.elements = this.space = this.lease = undefined;
  }

  /** Gives up its block on a device for that of `other`, which is then spent. Both have one type and length. */
  replaceWith(other: Storage): void {
    this.spend();
    [this.space, this.address, this.lease] = [other.space, other.address, other.lease];
    other.space = other.lease = undefined;
  }

  /** Passes the block on to a new storage, and is then spent. */
  move(dtype: DType, length: number): Storage {
    const heir = new Storage(dtype, length, undefined, this.space, this.address, this.lease);
    this.space = this.lease = undefined;
    return heir;
  }

  /** `target` has the same type and length. Elements that are in a block stay there. */
  copyInto(target: Elements): void {
    const settable: { set(from: ArrayLike<unknown>): void } = target;
    if (this.space && !this.elements) this.space.read(this.address, target);
    else settable.set(this.data());
  }

  /** A copy of what is in the block. */
  fetch(): Elements {
    if (!this.space) usedAfterDonation("this tensor");
    const elements = new arrayTypes[this.dtype](this.length);
    this.space.read(this.address, elements);
    return elements;
  }
}

/** What calls take and give. The public `Tensor` is one. Results of one shape share a `shape` array: never write to it. */
export interface StoredTensor {
  readonly storage: Storage;
  readonly shape: readonly number[];
  /** Set by `donate`. */
  readonly isDonated?: boolean;
}

export const storedTensor = (storage: Storage, shape: readonly number[]): StoredTensor => ({ storage, shape });

export const fromHost = ({ dtype, shape, data }: HostTensor): StoredTensor =>
  storedTensor(Storage.of(dtype, data), shape);

export const toHost = ({ storage, shape }: StoredTensor): HostTensor => ({
  dtype: storage.dtype,
  shape,
  data: storage.read(),
});

/** Gives what `build` makes with a `toHost` that works on every device, once the elements have all arrived. */
export async function withHostTensors<T>(build: (convert: typeof toHost) => T | Promise<T>): Promise<T> {
  const downloads: Promise<void>[] = [];
  const built = await build((tensor) => {
    const { dtype, length, space } = tensor.storage;
    if (!space?.download) return toHost(tensor);
    const data = new arrayTypes[dtype](length);
    downloads.push(Promise.resolve(space.download(data)));
    return { dtype, shape: tensor.shape, data };
  });
  await Promise.all(downloads);
  return built;
}

/** A sequence is an array, and a box is the leaf that it hides. */
export type StoredLeaf = StoredTensor | string | readonly StoredLeaf[];
