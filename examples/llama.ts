// Drives llama.qn, a token at a time, on a checkpoint in Hugging Face's layout.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type CompileOptions, compileFile, donate, load, Tensor, tensor } from "quoin";

/** What the decoder reads of config.json. */
interface Config {
  num_hidden_layers: number;
  hidden_size: number;
  num_attention_heads: number;
  num_key_value_heads?: number;
  head_dim?: number;
  rms_norm_eps: number;
  rope_theta?: number;
  rope_scaling?: Rope | null;
  rope_parameters?: Rope;
  tie_word_embeddings?: boolean;
  eos_token_id?: number | number[] | null;
  attention_bias?: boolean;
  mlp_bias?: boolean;
  model_type?: string;
}

interface Rope {
  rope_type?: string;
  rope_theta?: number;
  factor: number;
  low_freq_factor: number;
  high_freq_factor: number;
  original_max_position_embeddings: number;
}

type Caches = { keys: Tensor; values: Tensor }[];

/** WebGPU gives promises, so every call is awaited. */
type Given<Result> = Result | Promise<Result>;

interface Decoder {
  decode(
    model: object,
    head: unknown,
    settings: object,
    caches: Caches,
    used: number,
    ids: number[],
  ): Given<[Tensor, Caches]>;
  sample(logits: Tensor, temperature: number, seed: number): Given<Tensor>;
}

/** The angle by which each pair of a head's elements turns from one position to the next. */
function frequenciesOf(config: Config, headSize: number): number[] {
  const rope = config.rope_parameters ?? config.rope_scaling;
  const base = rope?.rope_theta ?? config.rope_theta ?? 10000;
  const plain = Array.from({ length: headSize / 2 }, (_, pair) => base ** ((-2 * pair) / headSize));
  if (!rope || rope.rope_type === "default") return plain;
  if (rope.rope_type !== "llama3") throw new Error(`the decoder has no rope scaling ${JSON.stringify(rope)}`);
  // Llama 3 slows the pairs that turn only a few times within the context that it was first trained on.
  return plain.map((frequency) => {
    const turns = (rope.original_max_position_embeddings * frequency) / (2 * Math.PI);
    const share = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
    const kept = Math.min(Math.max(share, 0), 1);
    return frequency * (kept + (1 - kept) / rope.factor);
  });
}

export async function loadLlama(folder: string, options: CompileOptions = {}) {
  const config: Config = JSON.parse(readFileSync(join(folder, "config.json"), "utf8"));
  if ((config.model_type ?? "llama") !== "llama" || config.attention_bias || config.mlp_bias) {
    throw new Error(`${folder} does not hold a plain Llama, with no biases`);
  }
  const program = await compileFile<Decoder>(new URL("llama.qn", import.meta.url), options);
  const { decode, sample } = program.functions;
  const checkpoint = await load<{ model: { embed_tokens?: object }; lm_head?: object }>(folder);
  const { model, lm_head } = program.place(donate(checkpoint));
  // Of two tied tensors, a checkpoint may hold either.
  if (config.tie_word_embeddings) model.embed_tokens ??= lm_head;
  const head = config.tie_word_embeddings ? model.embed_tokens : lm_head;
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  const settings = { eps: config.rms_norm_eps, frequencies: program.place(tensor(frequenciesOf(config, headSize))) };

  /** Starts a text of at most `capacity` tokens. The function that it gives reads more, and gives the next one's logits. */
  function start(capacity: number): (ids: number[]) => Promise<Tensor> {
    const shape = [config.num_key_value_heads ?? config.num_attention_heads, capacity, headSize];
    const empty = new Tensor(new Float32Array(shape[0] * capacity * headSize), shape, "cpu", "f32");
    let caches: Caches = Array(config.num_hidden_layers).fill({ keys: empty, values: empty });
    let used = 0;
    return async (ids) => {
      const [logits, next] = await decode(model, head, settings, donate(caches), used, ids);
      [caches, used] = [next, used + ids.length];
      return logits;
    };
  }

  async function* generate(prompt: number[], count: number, temperature = 0, seed = 0): AsyncGenerator<number> {
    // The capacity is compiled in, so texts of about one length share their code.
    const read = start(1024 * Math.ceil((prompt.length + count) / 1024));
    for (let ids = prompt, made = 0; made < count; made++) {
      const token = await sample(await read(ids), temperature, seed * 2 ** 32 + made);
      ids = [Number((await token.read())[0])];
      if ([config.eos_token_id].flat().includes(ids[0])) return;
      yield ids[0];
    }
  }

  return { start, generate };
}
