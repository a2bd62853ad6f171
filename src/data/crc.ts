// CRC-32, the checksum of zip archives, four bytes at a step.

let tables: Int32Array | undefined;

/** Entry `256 * n + byte` is the remainder of that byte followed by `n` zero bytes. */
function makeTables(): Int32Array {
  const made = new Int32Array(4 * 256);
  for (let entry = 0; entry < made.length; entry++) {
    let remainder = entry < 256 ? entry : made[entry - 256];
    for (let bit = 0; bit < 8; bit++) remainder = (remainder >>> 1) ^ (remainder & 1 ? 0xedb88320 : 0);
    made[entry] = remainder;
  }
  return made;
}

/** `before` is the checksum of all that came before these bytes. */
export function crc32(bytes: Uint8Array, before: number): number {
  tables ??= makeTables();
  const table = tables;
  let crc = ~before;
  let at = 0;
  for (; at + 4 <= bytes.length; at += 4) {
    crc ^= bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
    crc =
      table[768 + (crc & 255)] ^
      table[512 + ((crc >>> 8) & 255)] ^
      table[256 + ((crc >>> 16) & 255)] ^
      table[crc >>> 24];
  }
  for (; at < bytes.length; at++) crc = (crc >>> 8) ^ table[(crc ^ bytes[at]) & 255];
  return ~crc >>> 0;
}
