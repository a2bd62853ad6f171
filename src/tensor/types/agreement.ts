// Stops the build, and shows the name, if something has a type and no definition, or a definition and no type.
import type * as untyped from "../index.ts";
import type { Functions } from "./functions.ts";
import type * as exported from "./index.ts";
import type { Tensor } from "./tensor.ts";

type Lacking<Wanted, Present> = Exclude<Extract<Wanted, string>, Present>;

type None<Names extends never> = Names;

type Members = keyof typeof untyped.methods | keyof untyped.Tensor;

type Hidden = "history" | "kind" | "knownKind";

/** @internal */
export type Agreement = [
  undeclaredMembers: None<Lacking<Members, keyof Tensor | Hidden>>,
  undefinedMembers: None<Lacking<keyof Tensor, Members>>,
  undeclaredFunctions: None<Lacking<keyof typeof untyped.functions, keyof Functions>>,
  undefinedFunctions: None<Lacking<keyof Functions, keyof typeof untyped.functions>>,
  unexportedFunctions: None<Lacking<keyof Functions, keyof typeof exported>>,
];
