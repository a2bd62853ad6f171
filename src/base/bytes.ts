// Other views of the memory of a typed array. None of them copies.

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export const bytesOf = (array: ArrayBufferView): Uint8Array =>
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

/** An array of wide elements may have more bytes than one array of bytes can. */
export function bytePieces({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array[] {
  const most = 2 ** 30;
  return Array.from(
    { length: Math.ceil(byteLength / most) },
    (_, piece) => new Uint8Array(buffer, byteOffset + piece * most, Math.min(most, byteLength - piece * most)),
  );
}
