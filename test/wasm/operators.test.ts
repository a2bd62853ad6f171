import { describe } from "vitest";
import { testLoopIr } from "../support/loop-cases.ts";
import { wasmBackend } from "../support/wasm.ts";

describe("the loop IR in Wasm", () => testLoopIr(wasmBackend));
