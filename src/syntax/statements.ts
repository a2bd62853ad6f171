// The grammar of statements and blocks.
import type * as ast from "./ast.ts";
import { type Cursor, Failure } from "./cursor.ts";
import { parseArguments, parseExpression, parseHead, parseIf, parseMatch } from "./expressions.ts";
import type { TokenKind } from "./lexer.ts";
import { parsePattern } from "./patterns.ts";
import { atDeclaration, recover } from "./recovery.ts";
import { parseType } from "./types.ts";

const compoundAssignments: Partial<Record<TokenKind, ast.Assignment["operator"]>> = {
  "+=": "+",
  "-=": "-",
  "*=": "*",
  "/=": "/",
};

export function parseAttributes(cursor: Cursor): ast.Attribute[] {
  const attributes: ast.Attribute[] = [];
  while (cursor.at("@")) {
    const { start } = cursor.advance();
    const name = cursor.name("an attribute's name");
    const list = cursor.at("(") && cursor.adjacent ? parseArguments(cursor) : [];
    attributes.push({ name, arguments: list, span: cursor.from(start) });
  }
  return attributes;
}

function needsSemicolon(statement: ast.Statement | undefined): boolean {
  const kind = statement?.kind === "expression" ? statement.expression.kind : statement?.kind;
  return kind !== undefined && !["if", "match", "block", "for", "while"].includes(kind);
}

export function parseBlock(cursor: Cursor): ast.Block {
  const outer = cursor.enter();
  const { setting } = cursor;
  const { start } = cursor.expect("{");
  cursor.setting = "statement";
  const statements: ast.Statement[] = [];
  let terminated = false;
  for (;;) {
    // Beside a statement that only a `;` or the `}` can follow, `//(` is a comment.
    if (terminated || !needsSemicolon(statements.at(-1)) || cursor.quotientStartsLine) cursor.wantOperand();
    if (cursor.accept("}")) break;
    terminated = cursor.accept(";");
    if (terminated) continue;
    const first = cursor.token;
    const statement = cursor.guard(() => {
      const attributes = parseAttributes(cursor);
      const outdented = () => cursor.indentAt(cursor.token.start) <= cursor.indentAt(cursor.itemStart);
      if (cursor.at("end") || (atDeclaration(cursor) && cursor.token.startsLine && outdented())) {
        throw unclosed(cursor, start);
      }
      return parseStatement(cursor, attributes);
    });
    if (statement instanceof Failure && statement.unclosed) {
      if (cursor.isLenient) break;
      throw statement;
    }
    statements.push(statement instanceof Failure ? recover(cursor, first, statement, "block") : statement);
  }
  cursor.setting = setting;
  cursor.leave(outer);
  const span = cursor.from(start);
  const last = statements.at(-1);
  if (last?.kind === "expression" && !terminated)
    return { kind: "block", statements: statements.slice(0, -1), result: last, span };
  if (last?.kind !== "broken") return { kind: "block", statements, span };
  const expression: ast.Invalid = { kind: "invalid", span: last.span };
  return {
    kind: "block",
    statements,
    result: { kind: "expression", attributes: [], expression, span: last.span },
    span,
  };
}

function unclosed(cursor: Cursor, open: number): Failure {
  return new Failure(cursor.failure("this `{` is never closed", cursor.span(open, open + 1)).diagnostic, true);
}

/** Reads a statement up to its `;`, which it leaves. */
export function parseStatement(cursor: Cursor, attributes: readonly ast.Attribute[]): ast.Statement {
  const { kind, start } = cursor.token;
  if (atDeclaration(cursor)) cursor.fail(`\`${kind}\` can only stand at the top level of a file`);
  if (kind === "if" || kind === "match" || kind === "{") {
    const expression = kind === "if" ? parseIf(cursor) : kind === "match" ? parseMatch(cursor) : parseBlock(cursor);
    return { kind: "expression", attributes, expression, span: expression.span };
  }
  if (cursor.accept("for")) {
    const pattern = parsePattern(cursor);
    cursor.expect("in");
    const source = parseHead(cursor);
    return { kind: "for", attributes, pattern, source, body: parseBlock(cursor), span: cursor.from(start) };
  }
  if (cursor.accept("while")) {
    const condition = parseHead(cursor);
    return { kind: "while", attributes, condition, body: parseBlock(cursor), span: cursor.from(start) };
  }
  const statement = kind === "let" ? parseLet(cursor, attributes) : parseSimpleStatement(cursor, attributes);
  if (!cursor.at("}") && !(cursor.at("end") && kind !== "let")) demandSemicolon(cursor);
  return statement;
}

/** A `;` that is missing at the end of a line spoils nothing else, so what stands before it is kept. */
export function demandSemicolon(cursor: Cursor): void {
  if (cursor.at(";")) return;
  const failure = cursor.missing("`;`");
  const { start, end } = failure.diagnostic.span;
  if (start !== end) throw failure;
  cursor.report(failure);
}

function parseLet(cursor: Cursor, attributes: readonly ast.Attribute[]): ast.Let {
  const { start } = cursor.advance();
  const pattern = parsePattern(cursor);
  const type = cursor.accept(":") ? parseType(cursor) : undefined;
  const value = cursor.accept("=") ? parseExpression(cursor) : undefined;
  if (!type && !value) cursor.expected("`:` or `=`");
  return { kind: "let", attributes, pattern, type, value, span: cursor.from(start) };
}

function parseSimpleStatement(cursor: Cursor, attributes: readonly ast.Attribute[]): ast.Statement {
  const { kind, start } = cursor.token;
  if (kind === "break" || kind === "continue") {
    cursor.advance();
    return { kind, attributes, span: cursor.from(start) };
  }
  if (cursor.accept("return")) {
    cursor.wantOperand();
    const bare = cursor.at(";") || cursor.at("}") || cursor.at(",");
    return { kind: "return", attributes, value: bare ? undefined : parseExpression(cursor), span: cursor.from(start) };
  }
  const expression = parseExpression(cursor);
  const operator = compoundAssignments[cursor.token.kind];
  if (!operator && !cursor.at("=")) return { kind: "expression", attributes, expression, span: cursor.from(start) };
  cursor.advance();
  const value = parseExpression(cursor);
  return { kind: "assign", attributes, target: expression, operator, value, span: cursor.from(start) };
}

/** An arm may be an assignment or a jump, which stands in a block of its own. */
export function parseArmBody(cursor: Cursor): ast.Expression {
  cursor.wantOperand();
  if (cursor.at("{")) return parseBlock(cursor);
  const statement = parseSimpleStatement(cursor, []);
  return statement.kind === "expression"
    ? statement.expression
    : { kind: "block", statements: [statement], span: statement.span };
}
