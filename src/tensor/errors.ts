// The errors of the eager library. Each names its operation, and the types of the tensors that it was given.
import type { Diagnostic } from "../base/diagnostic.ts";
import { ShapeError } from "../base/shape-error.ts";
import { RuntimeError } from "../runtime/error.ts";
import { type Kind, showKind } from "./engine/form.ts";

/** A gradient cannot be taken, or a write would spoil one. */
export class AutogradError extends Error {
  override readonly name = "AutogradError";
}

/** A function that is being traced did something that a compiled program cannot repeat. */
export class TraceError extends Error {
  override readonly name = "TraceError";
}

/** A device is not there, or tensors are on different ones. */
export class DeviceError extends Error {
  override readonly name = "DeviceError";
}

const mostShown = 6;

export function showCall(operation: string, operands: readonly Kind[]): string {
  const shown = operands.slice(0, mostShown).map(showKind).join(", ");
  return `\`${operation}\`${shown && ` of ${shown}`}${operands.length > mostShown ? ", …" : ""}`;
}

/** What was given to an operation is no shape, or does not fill one. */
export const malformed = (operation: string, message: string): ShapeError =>
  new ShapeError(`\`${operation}\`: ${message}`, { kind: "InvalidOperation", operation });

/** The checker's complaint. */
export function refusal(
  operation: string,
  { code, message, label }: Pick<Diagnostic, "code" | "message" | "label">,
  operands: readonly Kind[],
): ShapeError {
  const isMismatch = code.startsWith("E13") && code !== "E1302";
  return new ShapeError(`${showCall(operation, operands)}: ${message}${label ? `: ${label}` : ""}`, {
    kind: isMismatch ? "Mismatch" : "InvalidOperation",
    code,
    operation,
  });
}

/** What stopped a kernel, without its place in source that the user never wrote. */
export function failure(operation: string, fault: RuntimeError, operands: readonly Kind[]): Error {
  const message = `${showCall(operation, operands)}: ${fault.message}`;
  return /\bindex\b/.test(fault.message)
    ? new ShapeError(message, { kind: "InvalidOperation", operation })
    : new RuntimeError(message, undefined, fault);
}
