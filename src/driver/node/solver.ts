// Z3, with its answers kept on disk: it costs half a second to start.
import { diskCache } from "./cache.ts";
import { z3Solver } from "./z3.ts";

const cache = diskCache("solver");

export const cachedSolver = z3Solver({
  get(script) {
    const answer = cache.read([script]);
    return answer && new TextDecoder().decode(answer);
  },
  set: (script, answer) => cache.write([script], new TextEncoder().encode(answer)),
});
