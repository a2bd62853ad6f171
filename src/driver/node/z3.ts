// Z3 as the prover's solver. It is slow to start, so it loads on the first question that the cache cannot answer.
import type { Solver } from "../../dims/solver.ts";

/** Answers by script. They repeat, because the solver's version is pinned and its effort is counted in steps. */
export interface AnswerCache {
  get(script: string): string | undefined;
  set(script: string, answer: string): void;
}

async function start(): Promise<(script: string) => string> {
  const { Z3, em } = await (await import("z3-solver")).init();
  return (script) => {
    const config = Z3.mk_config();
    const context = Z3.mk_context(config);
    try {
      // The package's own wrapper runs this on a worker thread, which would keep the process alive.
      return em.ccall("Z3_eval_smtlib2_string", "string", ["number", "string"], [context, script]);
    } finally {
      Z3.del_context(context);
      Z3.del_config(config);
    }
  };
}

let started: ReturnType<typeof start> | undefined;

export const z3Solver = (cache: AnswerCache): Solver => ({
  async run(script) {
    let answer = cache.get(script);
    if (answer === undefined) {
      started ??= start();
      answer = (await started)(script);
      cache.set(script, answer);
    }
    return answer;
  },
});
