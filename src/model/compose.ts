// Composition: brings in the blocks of imported files, and puts each param's value where it is used.
import { limits } from "../base/limits.ts";
import type { SourceFile, Span } from "../base/source.ts";
import { closestName, listNames } from "../base/spelling.ts";
import { UsageError } from "../driver/errors.ts";
import type { Host } from "../driver/host.ts";
import type { Log } from "./log.ts";
import { parse, parseLooseValue } from "./syntax/parser.ts";
import type { Block, Entry, Line, Program, Value } from "./syntax/tree.ts";

export type Sources = Pick<Host, "readSource" | "beside" | "resolve">;

/** Each param's value as source text. */
export type Overrides = ReadonlyMap<string, string>;

const titleOf = ({ keyword, name }: Block) => `${keyword.text} ${name?.text ?? ""}`;

/** A file's own blocks take the place of imported ones of the same title. Its params join theirs, and come last. */
export function gatherImports(root: Program, sources: Sources, log: Log): Program {
  const gathered = new Map<string, readonly Block[]>();
  const identity = (path: string) => sources.resolve(undefined, path);

  function gather({ file, imports, blocks }: Program, importers: readonly SourceFile[]): readonly Block[] {
    const chain = [...importers, file];
    const imported = imports.flatMap(({ text, span }) => {
      const path = sources.beside(file, text);
      const repeated = chain.findIndex((earlier) => identity(earlier.path) === identity(path));
      if (repeated >= 0 || chain.length > limits.modelImportDepth) {
        const circle = [...chain.slice(Math.max(0, repeated)).map((link) => link.path), path].join(" → ");
        const fault = repeated >= 0 ? `form a cycle: ${circle}` : `nest more than ${limits.modelImportDepth} deep`;
        return log.report("E1706", span, `these imports ${fault}`) ?? [];
      }
      const known = gathered.get(identity(path));
      if (known) return known;
      const source = sources.readSource(path);
      if (!source) {
        const note = "note: an import's path starts at the folder of the file that holds it";
        return log.report("E1706", span, `cannot read the imported file "${path}"`, note) ?? [];
      }
      const found = gather(parse(source, log), chain);
      gathered.set(identity(path), found);
      return found;
    });
    const own = new Set(blocks.filter(({ keyword }) => keyword.text !== "params").map(titleOf));
    return [...new Set(imported.filter((block) => !own.has(titleOf(block)))), ...blocks];
  }

  return { ...root, imports: [], blocks: gather(root, []) };
}

export const entriesOf = ({ blocks }: Program, keyword: string): Entry[] =>
  blocks.flatMap((block) =>
    block.keyword.text === keyword ? block.lines.filter((line) => line.kind === "entry") : [],
  );

/** A param that only a sweep names stands for its first value. */
function definitionsOf(program: Program, overrides: Overrides): Map<string, Value> {
  const definitions = new Map<string, Value>();
  const axes = entriesOf(program, "sweep");
  for (const { key, value } of axes) definitions.set(key.text, { kind: "invalid", span: value.span });
  for (const { key, value } of entriesOf(program, "params")) definitions.set(key.text, value);
  for (const [name, text] of overrides) {
    if (!definitions.has(name)) {
      const names = [...definitions.keys()];
      const near = closestName(name, names);
      const hint = near ? `did you mean \`${near}\`?` : `it has ${listNames(names) || "none"}`;
      throw new UsageError(`"${program.file.path}" has no param \`${name}\`; ${hint}`);
    }
    definitions.set(name, parseLooseValue(text));
  }
  for (const { key, value } of axes.toReversed()) {
    if (overrides.has(key.text) || definitions.get(key.text)?.kind !== "invalid") continue;
    let list: Value | undefined = value;
    for (let hops = 0; list?.kind === "param" && hops < definitions.size; hops++) list = definitions.get(list.name);
    if (list?.kind === "list" && list.items.length > 0) definitions.set(key.text, list.items[0]);
  }
  return definitions;
}

export function substituteParams(program: Program, overrides: Overrides, log: Log): Program {
  const definitions = definitionsOf(program, overrides);
  const used = new Set<string>();
  const names = [...definitions.keys()];
  const swept = entriesOf(program, "sweep").map(({ key }) => key.text);
  let substitutions = 0;

  /** A param's value takes the span of its use, `at`, which is where it fits or does not. Those left `open` stay params. */
  function resolve(value: Value, within: readonly string[], at?: Span, open: readonly string[] = []): Value {
    const span = at ?? value.span;
    switch (value.kind) {
      case "list":
        return { ...value, span, items: value.items.map((item) => resolve(item, within, at, open)) };
      case "call": {
        const given = value.arguments.map(({ key, value }) => ({
          key: key && { ...key, span: at ?? key.span },
          value: resolve(value, within, at, open),
        }));
        return { ...value, span, name: { ...value.name, span: at ?? value.name.span }, arguments: given };
      }
      case "param": {
        const { name } = value;
        const definition = definitions.get(name);
        used.add(name);
        if (open.includes(name)) return { ...value, span };
        if (!definition) log.unknown("param", name, value.span, names, "E1707");
        else if (within.includes(name)) log.report("E1707", value.span, `the param \`${name}\` depends on itself`);
        else if (within.length <= limits.modelImportDepth && ++substitutions <= limits.substitutions) {
          return resolve(definition, [...within, name], span, open);
        } else if (!log.failed) log.report("E1707", span, "these params use one another too deeply");
        return { kind: "invalid", span };
      }
      default:
        return { ...value, span };
    }
  }

  function resolveLine(line: Line, { keyword }: Block): Line {
    if (line.kind === "layer") return { ...line, values: line.values.map((value) => resolve(value, [])) };
    if (keyword.text === "sweep") {
      // A value such as `adam(lr=$rate)` must follow the other axes, which only each point of the grid settles.
      const others = swept.filter((name) => name !== line.key.text);
      return { ...line, value: resolve(line.value, [], undefined, others) };
    }
    const definition = keyword.text === "params" ? definitions.get(line.key.text) : undefined;
    return { ...line, value: definition ? resolve(definition, [line.key.text]) : resolve(line.value, []) };
  }

  const blocks = program.blocks.map((block) => ({
    ...block,
    lines: block.lines.map((line) => resolveLine(line, block)),
  }));
  const declared = entriesOf(program, "params").map(({ key }) => key.text);
  const onlySwept: Entry[] = [];
  for (const entry of entriesOf(program, "sweep")) {
    const { text, span } = entry.key;
    if (declared.includes(text)) {
      const message = `nothing uses \`$${text}\`, so its values all give the same run`;
      if (!used.has(text)) log.within("sweep").report("W2105", span, message);
    } else if (!used.has(text) && declared.length === 0) {
      const advice = `help: write \`$${text}\` in the place of the value that is to vary`;
      log.within("sweep").report("E1707", span, `unknown param \`${text}\`: nothing uses \`$${text}\``, advice);
    } else if (!used.has(text)) log.within("sweep").unknown("param", text, span, declared, "E1707");
    else if (!onlySwept.some(({ key }) => key.text === text)) {
      onlySwept.push({ ...entry, value: resolve({ kind: "param", name: text, span }, []) });
    }
  }
  const implied = onlySwept.map((entry): Block => {
    const { span } = entry.key;
    return { keyword: { text: "params", span }, name: null, lines: [entry], span };
  });
  return { ...program, blocks: [...blocks, ...implied] };
}
