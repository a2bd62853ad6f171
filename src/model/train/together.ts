// What the processes of one run must settle between them. Each reads the table for itself; process 0 alone looks into
// the run folder, so the others need not be able to see it.
import { type ByteSource, sourceOf } from "../../data/source.ts";
import { announceJson, currentWorld } from "../../runtime/world.ts";

/** Fails unless every process has encoded the same rows in the same way, for the same model. */
export function agreeOnRun(parts: Readonly<Record<string, unknown>>): void {
  currentWorld()?.meet({
    deed: "starts training",
    parts: Object.entries(parts).map(([name, value]) => [name, JSON.stringify(value) ?? "none"]),
    help: "give every process the same model file, the same table and the same options",
  });
}

/** What `find` gives on process 0, which alone calls it. The others sleep until then. */
export async function fromFirstProcess<T>(deed: string, find: () => T | Promise<T>): Promise<T> {
  const world = currentWorld();
  if (!world) return find();
  const found = world.index === 0 ? await find() : undefined;
  world.meet({ deed, parts: [] });
  // Process 0 has found it.
  return announceJson(world, found) as T;
}

/** As `fromFirstProcess`, for the contents of a file. */
export function sourceFromFirstProcess(open: () => ByteSource): ByteSource {
  const world = currentWorld();
  if (!world) return open();
  const source = world.index === 0 ? open() : undefined;
  const bytes = source?.read(0, source.length) ?? new Uint8Array();
  world.meet({ deed: "waits for a file", parts: [] });
  return sourceOf(world.announce(bytes));
}
