// Adds functions, types, constants and imports to a session. Each replaces its namesake, also for those that use it.
import { type Diagnostic, isError } from "../base/diagnostic.ts";
import { type Span, textOf } from "../base/source.ts";
import { CompileError } from "../driver/errors.ts";
import type { Host } from "../driver/host.ts";
import { extentOf } from "../ide/program/syntax.ts";
import type * as ast from "../syntax/ast.ts";
import { checkSession, type Surroundings } from "./checking.ts";
import type { Change, Definition, Memory } from "./memory.ts";

export const isWithin = ({ span }: Diagnostic, { file, start, end }: Span): boolean =>
  span.file === file && start <= span.start && span.start <= end;

/** The methods of a plain `implement` are replaced one by one. */
function definitionsOf(host: Host, syntax: ast.Declaration): Definition[] {
  const keyed = (key: string, part = syntax) => ({ key, syntax: part, isSetAside: false });
  if (syntax.kind === "import") {
    // The session is one file in the working folder, and this import may come from a file that was loaded.
    const value = host.beside(syntax.span.file, syntax.path.value);
    return [keyed(syntax.alias?.text ?? `import "${value}"`, { ...syntax, path: { ...syntax.path, value } })];
  }
  if (syntax.kind !== "implement") return [keyed(syntax.name.text)];
  const spelled = ({ span }: ast.Type) => textOf(span).replace(/\s/g, "");
  const target = syntax.target.kind === "named" ? syntax.target.name.text : spelled(syntax.target);
  if (syntax.protocol) return [keyed(`${spelled(syntax.protocol)} for ${target}`)];
  return syntax.methods.map((method) => keyed(`${target}.${method.name.text}`, { ...syntax, methods: [method] }));
}

function isFaultOf({ syntax }: Definition, diagnostic: Diagnostic): boolean {
  if (syntax.kind !== "implement" || syntax.protocol) return isWithin(diagnostic, extentOf(syntax));
  const head = { ...extentOf(syntax), end: (syntax.where.at(-1) ?? syntax.target).span.end };
  return [head, ...syntax.methods.map(extentOf)].some((span) => isWithin(diagnostic, span));
}

const setAsideWarning = ({ key }: Definition, fault: Diagnostic): Diagnostic => ({
  ...fault,
  severity: "warning",
  notes: [...fault.notes, `note: \`${key}\` is set aside until it checks again`],
});

/** Throws a `CompileError` if a new definition has an error. */
export async function define(
  surroundings: Surroundings,
  memory: Memory,
  declarations: readonly ast.Declaration[],
): Promise<{ change: Change; warnings: Diagnostic[] }> {
  const added = declarations.flatMap((syntax) => definitionsOf(surroundings.host, syntax));
  const older = memory.definitions.items.filter(({ key }) => !added.some((definition) => definition.key === key));
  const rereads = declarations.some(({ kind }) => kind === "import");
  const faults = new Map<Definition, Diagnostic>();
  for (;;) {
    const items = [...older.map((definition) => ({ ...definition, isSetAside: faults.has(definition) })), ...added];
    const definitions = { items, sources: rereads ? new Map() : memory.definitions.sources };
    const { diagnostics, sources } = await checkSession(surroundings, { ...memory, definitions });
    const errors = diagnostics.filter(isError);
    const known = faults.size;
    for (const definition of older) {
      const fault = errors.find((error) => isFaultOf(definition, error));
      if (fault && !faults.has(definition)) faults.set(definition, fault);
    }
    if (faults.size > known) continue;
    const isNew = (diagnostic: Diagnostic) =>
      added.some((definition) => isFaultOf(definition, diagnostic)) ||
      (rereads && sources.has(diagnostic.span.file.path));
    if (errors.length > 0) throw new CompileError(diagnostics.filter((each) => errors.includes(each) || isNew(each)));
    const setAside = [...faults].flatMap(([definition, fault]) =>
      definition.isSetAside ? [] : setAsideWarning(definition, fault),
    );
    // A `let` would go on hiding a constant of its name, or a function if it is one itself.
    const hidden = added.filter(
      ({ key, syntax }) => syntax.kind === "const" || memory.names.get(key)?.kind === "function",
    );
    return {
      change: { definitions: { items, sources }, names: new Map(hidden.map(({ key }) => [key, undefined])) },
      warnings: [...diagnostics.filter(isNew), ...setAside],
    };
  }
}
