// Bytes as text, for data that must survive JSON.

/** A call can take only so many arguments. */
const bytesAtOnce = 8192;

export function toBase64(bytes: Uint8Array): string {
  let characters = "";
  for (let start = 0; start < bytes.length; start += bytesAtOnce) {
    characters += String.fromCharCode(...bytes.subarray(start, start + bytesAtOnce));
  }
  return btoa(characters);
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let position = 0; position < bytes.length; position++) bytes[position] = characters.charCodeAt(position);
  return bytes;
}
