// Text and data as C string literals, which are compiled many times faster than lists of numbers.

const bytesPerLine = 48;

/** An escape always has three digits, so that no digit after it can join it. `?` could start a trigraph. */
const spellings = Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return /[ -~]/.test(character) && !/["\\?]/.test(character) ? character : `\\${byte.toString(8).padStart(3, "0")}`;
});

function literalOf(bytes: Uint8Array): string {
  const parts = ['"'];
  for (const byte of bytes) parts.push(spellings[byte]);
  parts.push('"');
  return parts.join("");
}

export const quoted = (text: string): string => literalOf(new TextEncoder().encode(text));

/** The definition of a constant that is aligned as a block is. */
export function alignedBytes(name: string, bytes: Uint8Array): string {
  const lines = [`const char ${name}[] __attribute__((aligned(64))) = ""`];
  for (let start = 0; start < bytes.length; start += bytesPerLine) {
    lines.push(literalOf(bytes.subarray(start, start + bytesPerLine)));
  }
  return `${lines.join("\n  ")};`;
}
