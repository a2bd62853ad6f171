// Carries a value's type from one run of the checker to the next, in which each record is declared anew.
import type { Namespace } from "../check/items.ts";
import type { Scope } from "../check/scope.ts";
import { showType } from "../check/types/show.ts";
import { partsOf } from "../check/types/substitute.ts";
import type { GenericValue, RecordDeclaration, Type } from "../check/types/type.ts";
import { showName } from "../dims/show.ts";

/** Equal for two declarations exactly when the values of one are values of the other. */
function outlineOf({ name, generics, fields, linear }: RecordDeclaration): string {
  const recordsIn = (type: Type): unknown => [
    type.kind === "record" && outlineOf(type.declaration),
    type.kind === "record" ? typesAmong(type.arguments).map(recordsIn) : partsOf(type).map(recordsIn),
  ];
  const parts = fields.map((field) => `${field.name} ${field.buffer} ${showType(field.type)} ${recordsIn(field.type)}`);
  return `${name} ${linear}<${generics.map((generic) => `${generic.kind} ${showName(generic.name)}`)}>{${parts}}`;
}

const typesAmong = (values: readonly GenericValue[]) =>
  values.flatMap((value) => (value.kind === "type" ? value.type : []));

function namespacesOf({ namespace, session }: Scope): Set<Namespace> {
  const found = new Set([namespace, session.library]);
  for (const { own, imports } of found) {
    for (const imported of imports) found.add(imported.namespace);
    for (const entry of own.values()) if (entry.kind === "module") found.add(entry.namespace);
  }
  return found;
}

function successorOf(scope: Scope, old: RecordDeclaration): RecordDeclaration | undefined {
  const outline = outlineOf(old);
  const alike = [...namespacesOf(scope)].flatMap(({ own }) => {
    const entry = own.get(old.name);
    const type = entry?.kind === "type" ? entry.declaration()?.type : undefined;
    return type?.kind === "record" && outlineOf(type.declaration) === outline ? [type.declaration] : [];
  });
  return alike.find(({ span }) => span.file.path === old.span.file.path) ?? alike[0];
}

/** A record that has since been defined with other fields keeps its old ones, as a type of its own. */
export class Carrier {
  private readonly declarations = new Map<string, RecordDeclaration>();

  constructor(private readonly scope: Scope) {}

  carry(type: Type): Type {
    switch (type.kind) {
      case "record": {
        const values = type.arguments.map((value) =>
          value.kind === "type" ? { ...value, type: this.carry(value.type) } : value,
        );
        return { ...type, declaration: this.declarationFor(type.declaration), arguments: values };
      }
      case "tuple":
        return { ...type, items: type.items.map((item) => this.carry(item)) };
      case "array":
      case "list":
        return { ...type, element: this.carry(type.element) };
      case "sized":
        return { ...type, inner: this.carry(type.inner) };
      default:
        return type;
    }
  }

  private declarationFor(old: RecordDeclaration): RecordDeclaration {
    const key = `${old.span.file.path} ${outlineOf(old)}`;
    const declaration = this.declarations.get(key) ??
      successorOf(this.scope, old) ?? {
        ...old,
        name: old.name.replace(/^(earlier )?/, "earlier "),
        fields: old.fields.map((field) => ({ ...field, type: this.carry(field.type) })),
      };
    this.declarations.set(key, declaration);
    return declaration;
  }
}
