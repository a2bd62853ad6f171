// Writing to a tensor's memory, which no backward pass may then rely on.
import { arrayTypes, showSizes } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { copyOn } from "./devices.ts";
import { asScalar, elementsOf } from "./elements.ts";
import { showKind } from "./engine/form.ts";
import { AutogradError } from "./errors.ts";
import { mode, within } from "./history.ts";
import { convert, spread } from "./library/operations.ts";
import { asTensor } from "./library/roles.ts";
import { Tensor } from "./tensor.ts";

/** Inside `noGrad` a write goes through, since a graph that was abandoned cannot be told from one that is pending. */
export function refuseIfNeeded(operation: string, target: Tensor): void {
  const { history, storage } = target;
  if (!mode.isRecording) return;
  const producer = history?.origin === "step" && history.step.isPending ? history.step.plan?.name : undefined;
  const reader = storage.watch?.readers ? storage.watch.operation : producer;
  if (reader === undefined) return;
  throw new AutogradError(
    `\`${operation}\` cannot write to ${showKind(target)}: the pending backward pass of \`${reader}\` needs it. ` +
      "Call `backward` first; if that pass will never run, write inside `noGrad`",
  );
}

function invalidate({ storage }: Tensor): void {
  const { watch } = storage;
  if (!watch) return;
  storage.watch = undefined;
  watch.isStale = true;
  watch.onWrite?.();
}

/**
 * The two have one element type and one number of elements. Tensors on a GPU may share a block unawares, so there the
 * target's storage takes another block, which its views see too.
 */
export function overwrite(target: Tensor, from: Tensor): void {
  const { storage } = target;
  if (mode.trace) mode.trace.writes(target, from);
  else if (storage.device === "cpu") from.storage.copyInto(storage.data());
  else storage.replaceWith(copyOn(storage.device, from.storage));
  invalidate(target);
}

/** Takes the elements of a tensor of the same shape, from any device, converted to the target's type. No gradient passes. */
export function copy(self: unknown, given: unknown): Tensor {
  const [target, from] = [asTensor("copy", self), asTensor("copy", given)];
  if (from.kind !== target.kind && `${from.shape}` !== `${target.shape}`) {
    const message = `cannot copy shape ${showSizes(from.shape)} into shape ${showSizes(target.shape)}`;
    throw new ShapeError(message, { operation: "copy" });
  }
  refuseIfNeeded("copy", target);
  const { dtype } = target;
  overwrite(target, from.dtype === dtype ? from : within({ isRecording: false }, () => convert(from, dtype)));
  return target;
}

export function fill(self: unknown, given: unknown): Tensor {
  const [target, value] = [asTensor("fill", self), asScalar(given)];
  refuseIfNeeded("fill", target);
  if (mode.trace || target.device !== "cpu") {
    overwrite(target, spread(new Tensor([value], [], target.device, target.dtype), target.shape));
    return target;
  }
  const data = target.storage.data();
  const [element] = elementsOf(target.dtype, [value]);
  if (data instanceof arrayTypes.i64) data.fill(BigInt(element));
  else data.fill(Number(element));
  invalidate(target);
  return target;
}
