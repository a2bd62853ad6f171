// Messages between the prompt and its evaluator. Tensors travel beside a message, in pieces, so that any size can.
import type { ChildProcess } from "node:child_process";
import { DefaultDeserializer, DefaultSerializer } from "node:v8";
import { bytesOf } from "../../base/bytes.ts";
import { arrayTypes } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";

type Port = Pick<ChildProcess, "send"> & { on(event: "message", listener: (packet: Packet) => void): unknown };

type Packet =
  | { readonly kind: "array"; readonly type: string; readonly byteLength: number }
  /** Of the latest array. */
  | { readonly kind: "piece"; readonly offset: number; readonly bytes: Uint8Array }
  | { readonly kind: "message"; readonly bytes: Uint8Array };

const pieceBytes = 2 ** 22;

class Packer extends DefaultSerializer {
  readonly arrays: ArrayBufferView[] = [];

  _writeHostObject(array: ArrayBufferView): void {
    this.arrays.push(array);
  }
}

class Unpacker extends DefaultDeserializer {
  constructor(
    bytes: Uint8Array,
    private readonly arrays: ArrayBufferView[],
  ) {
    super(bytes);
  }

  _readHostObject(): ArrayBufferView | undefined {
    return this.arrays.shift();
  }
}

export class Channel<Outgoing, Incoming> {
  constructor(
    private readonly port: Port,
    receive: (message: Incoming) => void,
  ) {
    const arrays: ArrayBufferView[] = [];
    port.on("message", (packet) => {
      if (packet.kind === "array") {
        const type = present(
          Object.values(arrayTypes).find(({ name }) => name === packet.type),
          "array type",
        );
        arrays.push(new type(packet.byteLength / type.BYTES_PER_ELEMENT));
      } else if (packet.kind === "piece") bytesOf(arrays[arrays.length - 1]).set(packet.bytes, packet.offset);
      else {
        const unpacker = new Unpacker(packet.bytes, arrays);
        unpacker.readHeader();
        receive(unpacker.readValue());
      }
    });
  }

  /** What is sent to a process that has ended is dropped: its end is noticed elsewhere. */
  async send(message: Outgoing): Promise<void> {
    const post = (packet: Packet) => new Promise((done) => this.port.send(packet, done));
    const packer = new Packer();
    packer.writeHeader();
    packer.writeValue(message);
    for (const array of packer.arrays) {
      // A `Buffer` goes by the name of the array that it extends.
      await post({ kind: "array", type: Reflect.get(array, Symbol.toStringTag), byteLength: array.byteLength });
      for (let offset = 0; offset < array.byteLength; offset += pieceBytes) {
        await post({ kind: "piece", offset, bytes: bytesOf(array).subarray(offset, offset + pieceBytes) });
      }
    }
    await post({ kind: "message", bytes: packer.releaseBuffer() });
  }
}
