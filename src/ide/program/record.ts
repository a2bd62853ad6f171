// What the checker said of one part of a program, and what that part rests on.
import type { Span } from "../../base/source.ts";
import type { Entry, Namespace } from "../../check/items.ts";
import { lastNameOf, type Path, type Use } from "../../check/names.ts";
import type { Observer, Referent } from "../../check/observer.ts";
import { findItem, type Scope } from "../../check/scope.ts";
import { Ledger } from "../../check/session.ts";
import { fieldsOf } from "../../check/types/substitute.ts";
import type { Type } from "../../check/types/type.ts";
import type * as ast from "../../syntax/ast.ts";

/** What the checker knew when it came to a name that stands at the cursor. */
export class Probe {
  /** The last search for the name. Scopes go on to gain names, so those that it saw are kept. */
  search?: { readonly scope: Scope; readonly use: Use; readonly names: readonly [string, Entry][] };
  /** The type among whose fields it was looked for. */
  owner?: Type;
  /** The scope of the last thing before it, for where the checker gives up too soon to look for the name. */
  nearest?: { readonly scope: Scope; readonly start: number };

  constructor(readonly name: ast.Name) {}

  passing(scope: Scope, { file, start }: Span): void {
    const { span } = this.name;
    if (file === span.file && start <= span.start && start >= (this.nearest?.start ?? 0))
      this.nearest = { scope, start };
  }
}

interface Meaning {
  readonly entry: Entry | undefined;
  /** Functions cannot see a top-level variable, but their errors speak of it. */
  readonly isVariable: boolean;
}

const meaningOf = (namespace: Namespace, name: string): Meaning => ({
  entry: findItem(namespace, name),
  isVariable: namespace.variables?.has(name) ?? false,
});

/** The entries that linking makes are new each time, and are told apart by what they hold. */
function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  if (a?.kind === "module" && b?.kind === "module") return a.namespace === b.namespace;
  if (a?.kind === "ambiguous" && b?.kind === "ambiguous") return a.paths.join() === b.paths.join();
  return a === b || (a?.kind === "broken" && b?.kind === "broken");
}

export class PartRecord implements Observer {
  readonly ledger: Ledger = new Ledger(this);
  readonly names = new Map<string, { readonly span: Span; readonly referent: Referent }>();
  readonly types = new Map<ast.Expression, Type>();
  /** It took for undecided what the solver has yet to be asked. */
  isProvisional = false;
  private readonly meanings = new Map<Namespace, Map<string, Meaning>>();
  private seesEveryName = false;

  constructor(private readonly probe?: Probe) {}

  named(span: Span, referent: Referent): void {
    const key = `${span.start} ${referent.kind === "field"} ${span.file.path}`;
    // A lambda that fails at one use still has the types of another.
    if (referent.kind !== "broken" || !this.names.has(key)) this.names.set(key, { span, referent });
  }

  sought(scope: Scope, path: Path, use: Use, found: Entry | undefined): void {
    const { probe } = this;
    probe?.passing(scope, path.span);
    if (probe?.name.text === path.name) probe.search = { scope, use, names: [...scope.visibleNames()] };
    // A variable called `index` is not what that word means in a type. A type may stand before a dot, as a value does.
    const isMeant = found && (use.suits(found) || found.kind === "broken" || found.kind === "type");
    if (isMeant) this.named(lastNameOf(path).span, found);
  }

  selected(scope: Scope, name: ast.Name, type: Type): void {
    const { probe } = this;
    probe?.passing(scope, name.span);
    if (probe?.name.text === name.text) probe.owner = type;
    const field = type.kind === "record" && fieldsOf(type).find((each) => each.name === name.text);
    if (field) this.named(name.span, { kind: "field", field });
  }

  typed(scope: Scope, syntax: ast.Expression, type: Type): void {
    this.probe?.passing(scope, syntax.span);
    if (type.kind !== "invalid") this.types.set(syntax, type);
  }

  consulted(namespace: Namespace, name?: string): void {
    if (name === undefined) {
      this.seesEveryName = true;
      return;
    }
    const meanings = this.meanings.get(namespace) ?? new Map<string, Meaning>();
    this.meanings.set(namespace, meanings);
    if (!meanings.has(name)) meanings.set(name, meaningOf(namespace, name));
  }

  /** Whether checking the same text again would say the same. */
  stands(haveNamesChanged: boolean): boolean {
    if (this.isProvisional || (this.seesEveryName && haveNamesChanged)) return false;
    for (const [namespace, meanings] of this.meanings) {
      for (const [name, then] of meanings) {
        const now = meaningOf(namespace, name);
        if (!isSame(then.entry, now.entry) || then.isVariable !== now.isVariable) return false;
      }
    }
    return true;
  }
}
