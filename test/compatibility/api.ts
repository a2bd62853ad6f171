// The exports of each entry of the package, from the declarations that ship.
import { readFileSync } from "node:fs";
import ts from "typescript5";

interface Entry {
  readonly types: string;
  readonly browser?: Entry;
}

const printer = ts.createPrinter({ removeComments: true });

const show = (node: ts.Node): string =>
  printer
    .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
    .replace(/import\("[^"]*"\)\.|^(export |declare )+|;$/g, "")
    .replace(/\s+/g, " ");

const isPublic = (member: ts.NamedDeclaration): boolean =>
  !(ts.getCombinedModifierFlags(member) & ts.ModifierFlags.NonPublicAccessibilityModifier) &&
  !(member.name && ts.isPrivateIdentifier(member.name));

/** The public parts of a declaration, each with the text that stands for it. */
function partsOf(name: string, declaration: ts.Declaration): { line: string; nodes: readonly ts.Node[] }[] {
  if (!ts.isClassDeclaration(declaration) && !ts.isInterfaceDeclaration(declaration))
    return [{ line: show(declaration), nodes: [declaration] }];
  const generics = declaration.typeParameters ? `<${declaration.typeParameters.map(show).join(", ")}>` : "";
  const bases = declaration.heritageClauses ?? [];
  const heading = [ts.isClassDeclaration(declaration) ? "class" : "interface", name + generics, ...bases.map(show)];
  const members: readonly ts.NamedDeclaration[] = declaration.members;
  return [
    { line: heading.join(" ").replace(/ +/g, " "), nodes: bases },
    ...members.filter(isPublic).map((member) => ({ line: `${name} { ${show(member)} }`, nodes: [member] })),
  ];
}

/** A type that computes, as the shape rules do, is held by the tests of those rules, and may be written another way. */
const computes = (declaration: ts.Declaration): boolean =>
  ts.isTypeAliasDeclaration(declaration) && declaration.typeParameters !== undefined;

/** Which entry exports which name; then each declaration once, with the types that it mentions, exported or not. */
export function listApi(): string[] {
  const { exports }: { exports: Record<string, Entry> } = JSON.parse(readFileSync("package.json", "utf8"));
  const entries = Object.entries(exports).flatMap(([path, { types, browser }]) => [
    { entry: `"quoin${path.slice(1)}"`, types },
    ...(browser ? [{ entry: `"quoin${path.slice(1)}" in a browser`, types: browser.types }] : []),
  ]);
  const options = { module: ts.ModuleKind.NodeNext, noLib: true, types: [] };
  const program = ts.createProgram(
    entries.map(({ types }) => types),
    options,
  );
  const checker = program.getTypeChecker();
  const original = (symbol: ts.Symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const lines: string[] = [];
  const reached = new Set<ts.Declaration>();

  /** Only this member is public, and not all of the type that has it. */
  function reachMember(owner: ts.Node, name: string): void {
    const declarations = checker.getTypeAtLocation(owner).getProperty(name)?.declarations;
    for (const declaration of declarations ?? []) reached.add(declaration);
  }

  for (const { entry, types } of entries) {
    const file = program.getSourceFile(types);
    const module = file && checker.getSymbolAtLocation(file);
    if (!module) throw new Error(`${types} is no module`);
    for (const symbol of checker.getExportsOfModule(module)) {
      lines.push(`${entry} exports ${symbol.name}`);
      for (const declaration of original(symbol).declarations ?? []) {
        if (ts.isBindingElement(declaration)) reachMember(declaration.parent, symbol.name);
        else reached.add(declaration);
      }
    }
  }

  function reach(node: ts.Node): void {
    if (ts.isIndexedAccessTypeNode(node) && /^\w+\["\w+"\]$/.test(node.getText())) {
      reachMember(node.objectType, JSON.parse(node.indexType.getText()));
      return;
    }
    const isMention = ts.isIdentifier(node) && !ts.isParameter(node.parent);
    const symbol = isMention ? checker.getSymbolAtLocation(node) : undefined;
    for (const declaration of (symbol && original(symbol).declarations) ?? []) {
      const isItem =
        ts.isVariableDeclaration(declaration) || (declaration.parent && ts.isSourceFile(declaration.parent));
      if (isItem && !computes(declaration)) reached.add(declaration);
    }
    ts.forEachChild(node, reach);
  }

  for (const declaration of reached) {
    for (const { line, nodes } of partsOf(ts.getNameOfDeclaration(declaration)?.getText() ?? "", declaration)) {
      lines.push(line);
      nodes.forEach(reach);
    }
  }
  return lines;
}
