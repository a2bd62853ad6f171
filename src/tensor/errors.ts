// The errors of the eager library. Each names its operation, and the types of the tensors that it was given.
import { type Diagnostic, DiagnosticError } from "../base/diagnostic.ts";
import { ShapeError } from "../base/shape-error.ts";
import { MustWait, RuntimeError, UnreadTensor } from "../runtime/error.ts";
import { type Device, type Kind, showKind } from "./engine/form.ts";

/** A gradient cannot be taken, or a write would spoil one. */
export class AutogradError extends Error {
  override readonly name = "AutogradError";
}

/** A function that is being traced did something that a compiled program cannot repeat. */
export class TraceError extends Error {
  override readonly name = "TraceError";
}

/** A device is not there, tensors are on different ones, or a device cannot do what was asked. */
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

export const mixed = (operation: string, operands: readonly Kind[], [first, second]: Iterable<Device>): DeviceError =>
  new DeviceError(
    `${showCall(operation, operands)}: it cannot mix tensors on \`${first}\` and on \`${second}\`: move one with \`to\``,
  );

/** What stopped a kernel, without its place in source that the user never wrote. */
export function failure(operation: string, fault: unknown, operands: readonly Kind[]): unknown {
  if (!(fault instanceof RuntimeError || fault instanceof DiagnosticError)) return fault;
  const { message: reason, notes = [] } = fault instanceof DiagnosticError ? fault.diagnostic : fault;
  const message = `${showCall(operation, operands)}: ${reason}`;
  if (fault instanceof DiagnosticError || fault instanceof MustWait || fault instanceof UnreadTensor)
    return new DeviceError([message, ...notes].join("\n"));
  return /\bindex\b/.test(fault.message)
    ? new ShapeError(message, { kind: "InvalidOperation", operation })
    : new RuntimeError(message, undefined, fault);
}
