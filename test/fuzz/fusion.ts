// The worker that compares programs made for the fusion rules, as Wasm, with the interpreter.
import { wasmMachine } from "../support/machines.ts";
import { fusionTrial } from "../support/random-fusion.ts";
import { work } from "./worker.ts";

await work((seed) => {
  const fault = fusionTrial(seed, wasmMachine);
  if (fault) throw new Error(fault);
  return true;
});
