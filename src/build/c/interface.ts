// What a C program sees: the header, and the functions that it declares.
import { type Layout, unsized } from "../../abi/layout.ts";
import type { Signature } from "../../abi/signature.ts";
import { identifierOf, Names } from "../names.ts";
import { cWords, declaration, Structs } from "./structs.ts";

export const isNothing = (layout: Layout): boolean => layout.kind === "tuple" && layout.items.length === 0;

const isScalar = (layout: Layout): boolean => layout.kind === "tensor" && layout.shape.length === 0;

function ownsMemory(layout: Layout): boolean {
  const inner = unsized(layout);
  if (inner.kind === "record") return inner.fields.some((field) => ownsMemory(field.layout));
  return inner.kind === "tuple" ? inner.items.some(ownsMemory) : !isScalar(inner);
}

const statuses = {
  OK: "",
  BAD_ARGUMENT: "An argument does not fit, and nothing has run.",
  FAILED: "A check in the program failed, or memory ran out.",
  BUSY: "Another thread is using the session. This leaves no message.",
};

/** What sets the sessions of one platform apart. */
export interface Sessions {
  howToBuild(prefix: string): string;
  /** The `int` that opens one, and the comment on that. */
  readonly parameter: string;
  readonly opening: string;
  /** The runtime's functions. */
  readonly open: string;
  readonly close: string;
  /** One more of those, which takes a session first and gives a status. */
  readonly extra?: Readonly<Record<"name" | "comment" | "parameters" | "operands", string>>;
}

export const threadedSessions: Sessions = {
  howToBuild: (prefix) =>
    `Compile the .c file with GCC or Clang, as C, and link it: cc -O2 main.c ${prefix}.c -pthread`,
  parameter: "threads",
  opening: `/// Calls use up to \`threads\` threads, the caller's included; 0 is one for each core. Gives NULL if \`threads\` is negative
/// or memory has run out. Worker threads start when they are first needed, and last as long as the process.`,
  open: "open_session",
  close: "close_session",
};

export interface Exported {
  /** Writes the definitions, given the symbol of the function's table and the expression for its kernels. */
  define(table: string, kernels: string): string;
}

export class Interface {
  readonly structs: Structs;
  private readonly names: Names;
  private readonly own: Record<"session" | "status" | "open" | "close" | "error", string>;
  private readonly declarations: string[] = [];
  private readonly extraDefinitions: string[] = [];

  /** `internal` matches the names that the rest of the C file uses. */
  constructor(
    private readonly prefix: string,
    internal: RegExp,
    private readonly sessions: Sessions,
  ) {
    this.names = new Names(internal);
    this.structs = new Structs(prefix, this.names);
    const [session, status, open, close, error] = ["session", "status", "open", "close", "error"].map((name) =>
      this.name(name),
    );
    this.own = { session, status, open, close, error };
    if (!sessions.extra) return;
    const { name, comment, parameters, operands } = sessions.extra;
    const head = `${status} ${this.name(name)}(${session} *session, ${parameters})`;
    this.declarations.push(`${comment}\n${head};`);
    this.extraDefinitions.push(`${head} { return (${status})${name}((Session *)session, ${operands}); }`);
  }

  /** Names that are taken first are those that nothing else can displace. */
  name(wanted: string): string {
    return this.names.take(`${this.prefix}_${wanted}`);
  }

  /** Scalars, strings, tensors and arrays are passed by value; records and tuples, which may be large, by pointer. */
  add(name: string, symbol: string, { parameters, result }: Signature, comment: readonly string[]): Exported {
    const { session, status } = this.own;
    const labels = new Names(new RegExp(`^(session|result)$|${cWords.source}`));
    const passed = parameters.map(({ name: label, layout }, position) => {
      const type = this.structs.typeOf(layout, `${name}_${label}`);
      const isByPointer = ["record", "tuple"].includes(unsized(layout).kind);
      const address = `${isByPointer ? "" : "&"}argument${position}`;
      return { type: isByPointer ? `const ${type} *` : type, label: labels.take(label), address };
    });
    const resultType = isNothing(result) ? undefined : this.resultType(name, result);
    const out = resultType ? [declaration(resultType, "*result")] : [];
    const head = (labelOf: (label: string, position: number) => string) => {
      const list = passed.map(({ type, label }, position) => declaration(type, labelOf(label, position)));
      return `${status} ${symbol}(${[`${session} *session`, ...list, ...out].join(", ")})`;
    };
    const freeing = ownsMemory(result) && `void ${this.name(`${name}_free`)}(${out})`;
    const lines = [...comment.map((line) => `/// ${line}`.trimEnd()), `${head((label) => label)};`];
    this.declarations.push(
      [...this.structs.drain(), [...lines, ...(freeing ? [`${freeing};`] : [])].join("\n")].join("\n\n"),
    );
    return {
      define: (table, kernels) => `${head((_, position) => `argument${position}`)} {
  const void *arguments[] = {${passed.map(({ address }) => address).join(", ") || 0}};
  return (${status})call_function((Session *)session, &${table}, ${kernels}, arguments, ${resultType ? "result" : 0});
}${freeing ? `\n\n${freeing} { free_result(&${table}, result); }` : ""}`,
    };
  }

  /** Tuples of one form share a struct, and each function still has a name of its own for it. */
  private resultType(name: string, result: Layout): string {
    const type = this.structs.typeOf(result, `${name}_result`);
    if (unsized(result).kind !== "tuple" || type === identifierOf(`${this.prefix}_${name}_result`)) return type;
    const alias = this.name(`${name}_result`);
    this.declarations.push(...this.structs.drain(), `typedef ${type} ${alias};`);
    return alias;
  }

  header(banner: string): string {
    const { session, status, open, close, error } = this.own;
    const upper = this.prefix.toUpperCase();
    const constants = Object.entries(statuses).map(
      ([name, meaning]) => `  ${upper}_${name},${meaning && ` // ${meaning}`}`,
    );
    return `${banner}
//
// ${this.sessions.howToBuild(this.prefix)}
//
// A tensor is its elements, contiguous and row-major, and its shape. \`f16\` and \`bf16\` are their bits, and \`index<N>\` is
// an int64_t. An array is its items and their number. A string is UTF-8. Every size and index is checked at each call.
//
// Arguments are only read, and not kept. A result is yours until you pass it to the function's own \`_free\`; it may
// outlive the session, and be an argument of later calls. After a failure it is all zeros, which \`_free\` accepts.
#ifndef QUOIN_BUILD_${this.prefix}_H
#define QUOIN_BUILD_${this.prefix}_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ${status} {
${constants.join("\n")}
} ${status};

/// Holds the memory that calls reuse. It serves one call at a time; threads that call at once need one each.
typedef struct ${session} ${session};

${this.sessions.opening}
${session} *${open}(int ${this.sessions.parameter});
void ${close}(${session} *session);

/// Why the session's last call failed, or "". It is valid until the next call.
const char *${error}(const ${session} *session);

${this.declarations.join("\n\n")}

#ifdef __cplusplus
}
#endif

#endif
`;
  }

  sessionDefinitions(): string {
    const { session, open, close, error } = this.own;
    const { parameter } = this.sessions;
    return [
      `${session} *${open}(int ${parameter}) { return (${session} *)${this.sessions.open}(${parameter}); }`,
      `void ${close}(${session} *session) { ${this.sessions.close}((Session *)session); }`,
      `const char *${error}(const ${session} *session) { return session_error((const Session *)session); }`,
      ...this.extraDefinitions,
    ].join("\n");
  }
}
