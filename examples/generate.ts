// Continues a text with a Llama checkpoint.
//
//     npx tsx examples/generate.ts FOLDER "Once upon a time" [--tokens 200] [--temperature 0.7] [--seed 0]
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Tokenizer } from "@huggingface/tokenizers";
import { loadLlama } from "./llama.ts";

const option = (fallback: string) => ({ type: "string", default: fallback }) as const;

try {
  const options = { tokens: option("200"), temperature: option("0.7"), seed: option("0") };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const [folder = "SmolLM2-135M", prompt = "Once upon a time"] = positionals;
  const [tokens, temperature, seed] = [values.tokens, values.temperature, values.seed].map(Number);
  if (![tokens, temperature, seed].every((number) => number >= 0)) throw new Error("each option takes a number");
  if (!existsSync(join(folder, "config.json"))) {
    const fetch = "hf download HuggingFaceTB/SmolLM2-135M --local-dir SmolLM2-135M";
    throw new Error(`there is no checkpoint in ${folder}: \`${fetch}\` fetches one`);
  }
  const tokenizer = new Tokenizer(JSON.parse(readFileSync(join(folder, "tokenizer.json"), "utf8")), {});
  const llama = await loadLlama(folder);

  const { ids } = tokenizer.encode(prompt);
  let shown = 0;
  for await (const id of llama.generate([...ids], tokens, temperature, seed)) {
    ids.push(id);
    // A token may end in the middle of a character, which then waits for the next.
    const text = tokenizer.decode(ids, { skip_special_tokens: true, clean_up_tokenization_spaces: false });
    if (text.endsWith("\uFFFD")) continue;
    process.stdout.write(text.slice(shown));
    shown = text.length;
  }
  console.log();
} catch (fault) {
  console.error(`error: ${fault instanceof Error ? fault.message : fault}`);
  process.exitCode = 1;
}
