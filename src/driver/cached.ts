// Takes code from the cache, or compiles it and puts it there. Of the processes on one host, only one compiles.
import type { Effects } from "../runtime/effects.ts";
import { inTurn } from "../runtime/world.ts";
import type { CodeCache, Compiler } from "./host.ts";

export function cachedCode<Code>(
  cache: CodeCache<Code> | undefined,
  key: readonly string[],
  effects: Effects,
  compile: () => ReturnType<Compiler<Code>>,
): Code {
  if (!cache) return compile().executable;
  const restored = () => {
    const kept = cache.read(key);
    return kept && cache.restore(kept, effects);
  };
  const compiled = () => {
    const { executable, artifact } = compile();
    if (artifact) cache.write(key, artifact);
    return executable;
  };
  return restored() ?? inTurn(key, () => restored() ?? compiled());
}
