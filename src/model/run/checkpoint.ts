// A checkpoint: one safetensors file with the state of training, and in its metadata what that state belongs to.

import { isObject } from "../../base/untyped.ts";
import { readSafetensors } from "../../data/safetensors.ts";
import { DataError, type Entries } from "../../data/source.ts";
import { type Backend, backendChoices, type Host } from "../../driver/host.ts";
import { joinNames } from "../../runtime/files/contents.ts";
import { naming, saveValue } from "../../runtime/files/index.ts";
import { isList, isTensor, type Value } from "../../runtime/value.ts";
import type { Learner } from "../train/epochs.ts";
import type { History, State } from "../train/fit.ts";
import { sourceFromFirstProcess } from "../train/together.ts";
import {
  formatVersion,
  historyForm,
  number,
  parseVersioned,
  type Recipe,
  recipeForm,
  record,
  text,
} from "./manifest.ts";

export interface Origin {
  readonly recipe: Recipe;
  /** Of the encoded rows. */
  readonly sha256: string;
  readonly backend: Backend["name"];
  /** How long training has taken so far. */
  readonly seconds: number;
}

export interface Checkpoint extends Origin {
  readonly history: History;
  /** Reads the tensors that `like` has. */
  state(like: Learner<Value>): State;
}

export function writeCheckpoint(
  host: Host,
  path: string,
  origin: Origin,
  { history, net, optimizer, keptNet }: State,
): void {
  saveValue(host, path, { run: JSON.stringify({ formatVersion, ...origin, history }), net, optimizer, kept: keptNet });
}

/** The tree that has the form of `like`, and the tensors of the file. */
function filled(like: Value, name: string, entries: Entries): Value {
  if (typeof like === "string") return like;
  if (isList(like)) return like.map((item, place) => filled(item, joinNames(name, place), entries));
  if (!isTensor(like)) {
    const fields = Object.entries(like).map(([field, item]) => [field, filled(item, joinNames(name, field), entries)]);
    return Object.fromEntries(fields);
  }
  const entry = entries.get(name);
  if (typeof entry !== "object" || entry.dtype !== like.dtype || `${entry.shape}` !== `${like.shape}`) {
    throw new DataError(`it is damaged: \`${name}\` is missing or has another type`);
  }
  return entry.read();
}

const runForm = record({
  recipe: recipeForm,
  sha256: text,
  backend: (name) => (backendChoices.some((choice) => choice === name) ? undefined : ""),
  seconds: number,
  history: historyForm,
});

export function readCheckpoint(host: Host, path: string): Checkpoint {
  const reading = <T>(action: () => T) => naming(`resume from "${path}"`, undefined, action);
  const entries = reading(() =>
    readSafetensors(sourceFromFirstProcess(() => host.open(host.resolve(undefined, path)))),
  );
  const run = reading(() => parseVersioned<Origin & { history: History }>(`${entries.get("run")}`, runForm));
  return {
    ...run,
    state: ({ net, optimizer }) =>
      reading(() => ({
        history: run.history,
        net: filled(net, "net", entries),
        optimizer: filled(optimizer, "optimizer", entries),
        keptNet: filled(net, "kept", entries),
      })),
  };
}

/** Says what keeps this checkpoint from leading where an unbroken run of `recipe` on these rows would. */
export function changesSince(checkpoint: Checkpoint, recipe: Recipe, sha256: string): string[] {
  const done = checkpoint.history.train.length;
  // Only `onecycle` looks at the number of epochs; `cosine` carries a length of its own.
  const mayEndElsewhere = recipe.scheduler?.kind !== "onecycle" && recipe.epochs >= done;
  const before = new Map(Object.entries(checkpoint.recipe));
  const changes = Object.entries(recipe).flatMap(([name, value]) =>
    name === "epochs" && mayEndElsewhere ? [] : differences(name, before.get(name), value),
  );
  return changes.length === 0 && checkpoint.sha256 !== sha256 ? ["the data are not those that it trained on"] : changes;
}

function differences(name: string, before: unknown, now: unknown): string[] {
  if (JSON.stringify(before) === JSON.stringify(now)) return [];
  if (isObject(before) && isObject(now) && before.kind === now.kind) {
    return Object.keys(now).flatMap((field) => differences(`${name}.${field}`, before[field], now[field]));
  }
  const shown = (value: unknown) =>
    Array.isArray(value) ? `[${value.join(", ")}]` : isObject(value) ? `${value.kind ?? "set"}` : `${value ?? "none"}`;
  return [`\`${name}\` was ${shown(before)}, and is now ${shown(now)}`];
}
