// The part of an address after `#`, which names a step of the tour or holds a whole program. No server ever sees it.

export type Link =
  | { readonly kind: "none" }
  | { readonly kind: "step"; readonly name: string }
  | { readonly kind: "program"; readonly text: string }
  | { readonly kind: "refused"; readonly reason: string };

const maxBytes = 1_000_000;

export const stepLink = (name: string): string => `#tour=${name}`;

/** The zlib format ends in a checksum, so a link that was cut or changed never gives another program. */
export async function programLink(text: string): Promise<string> {
  const packed = await new Response(
    new Blob([text]).stream().pipeThrough(new CompressionStream("deflate")),
  ).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return `#code=${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

export const fitsInLink = (text: string): boolean => new Blob([text]).size <= maxBytes;

async function unpack(code: string): Promise<Link> {
  const binary = atob(decodeURIComponent(code).replaceAll("-", "+").replaceAll("_", "/"));
  const packed = new Blob([Uint8Array.from(binary, (character) => character.charCodeAt(0))]);
  const reader = packed.stream().pipeThrough(new DecompressionStream("deflate")).getReader();
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let [text, bytes] = ["", 0];
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    bytes += piece.value.length;
    if (bytes > maxBytes) return { kind: "refused", reason: "This link holds a program of more than a megabyte." };
    text += decoder.decode(piece.value, { stream: true });
  }
  return { kind: "program", text: text + decoder.decode() };
}

const damaged: Link = {
  kind: "refused",
  reason: "This link is damaged, so its program cannot be read. It may have been cut short: ask for it again.",
};

export async function readLink(fragment: string): Promise<Link> {
  if (fragment.length <= 1) return { kind: "none" };
  const [, kind, value] = /^#(tour|code)=(.+)$/s.exec(fragment) ?? [];
  if (kind === "tour") return { kind: "step", name: value };
  return kind === "code" ? unpack(value).catch(() => damaged) : damaged;
}
