// A file's text, in pieces that end where lines do.
import { limits } from "../../base/limits.ts";
import { type ByteSource, ensureWithin, head, startsWith } from "../source.ts";
import { TableError } from "./table.ts";

const pieceBytes = 2 ** 16;

/** The encoding that the start of the file shows, if it does. */
export function markedEncoding(source: ByteSource): string | undefined {
  const start = head(source, 256);
  if (startsWith(start, [0xef, 0xbb, 0xbf])) return "utf-8";
  if (startsWith(start, [0xff, 0xfe])) return "utf-16le";
  if (startsWith(start, [0xfe, 0xff])) return "utf-16be";
  // With no mark, UTF-16 still shows by the zero byte of each digit and delimiter.
  const zeros = (side: number) => start.filter((byte, position) => byte === 0 && position % 2 === side).length;
  if (zeros(1) > start.length / 8 && zeros(0) < zeros(1) / 4) return "utf-16le";
  if (zeros(0) > start.length / 8 && zeros(1) < zeros(0) / 4) return "utf-16be";
  return undefined;
}

export class EncodingError extends TableError {
  constructor(message: string) {
    super(message, [["to name its encoding", 'encoding="windows-1252"']]);
  }
}

/** Every piece ends in a line break, and none parts a carriage return from its line feed. */
export function* piecesOf(source: ByteSource, encoding: string): Generator<string, void> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const decode = (bytes?: Uint8Array) => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      throw new EncodingError(`it is not valid ${encoding.toUpperCase()} text`);
    }
  };
  let held: string[] = [];
  for (let offset = 0; offset < source.length; offset += pieceBytes) {
    const text = decode(source.read(offset, Math.min(pieceBytes, source.length - offset)));
    const end = text.lastIndexOf("\n") + 1 || text.slice(0, -1).lastIndexOf("\r") + 1;
    if (end > 0) {
      // Joining makes one flat string, which is quicker to scan than a concatenation.
      yield [...held, text.slice(0, end)].join("");
      held = [];
    }
    held.push(text.slice(end));
    ensureWithin(limits.rowBytes, (held.length - 1) * pieceBytes, "one of its lines");
  }
  yield [...held, decode(), "\n"].join("");
}
