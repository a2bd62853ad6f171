// Prints a device program as C, on runtime/gpu.c and runtime/registers.c.
import type { Body, DeviceFunction, DeviceProgram, Port, Register, Step } from "../../abi/device-program.ts";
import { sizesOfEffect } from "../../abi/effect.ts";
import type { Layout } from "../../abi/layout.ts";
import { alignedBytes, quoted } from "../../backends/native/print/strings.ts";
import { fromBase64 } from "../../base/base64.ts";
import type { DType } from "../../base/dtype.ts";
import { InternalError } from "../../base/invariant.ts";
import type { Place } from "../../base/source.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import { elementName, formulaOf, placeText } from "../c/tables.ts";
import type { Scalars } from "./scalars.ts";

/** What the C runtime must know to carry a leaf between the frame and a register. */
interface Crossing {
  /** How many sequences lie around it. */
  readonly depth: number;
  readonly form: "text" | "tensor" | "scalar" | "boxed scalar";
  readonly dtype: DType;
  /** The scalars inside a box are the host's, whatever the port says. */
  readonly isInBox: boolean;
}

function crossings(layout: Layout, depth = 0, isBoxed = false, isInBox = false): Crossing[] {
  const scalar = (dtype: DType): Crossing => ({ depth, form: isBoxed ? "boxed scalar" : "scalar", dtype, isInBox });
  switch (layout.kind) {
    case "tensor":
      return [layout.shape.length > 0 ? { ...scalar(layout.dtype), form: "tensor" } : scalar(layout.dtype)];
    case "text":
      return [{ ...scalar("u8"), form: "text" }];
    case "record":
      return layout.fields.flatMap((field) => crossings(field.layout, depth, isBoxed, isInBox));
    case "tuple":
      return layout.items.flatMap((item) => crossings(item, depth, isBoxed, isInBox));
    case "array":
      return crossings(layout.element, depth + 1, false, isInBox);
    case "sized":
      return [...layout.sizes.map(() => scalar("i64")), ...crossings(layout.inner, depth, true, true)];
  }
}

function described({ depth, form, dtype, isInBox }: Crossing, { side }: Port): string {
  const name = form === "scalar" ? `${side === "host" || isInBox ? "host" : "gpu"} scalar` : form;
  return `${depth}, AS_${name.toUpperCase().replace(" ", "_")}, ${elementName(dtype)}`;
}

const allCrossings = (layouts: readonly Layout[]): Crossing[] => layouts.flatMap((layout) => crossings(layout));

const r = (register: Register): string => `r${register}`;
const words = (items: readonly string[]): string => (items.length > 0 ? `(i64[]){${items.join(", ")}}` : "0");
const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
const at = (place: Place): string => `gpu->place = ${placeText(place)};`;

/** The next values may be the present ones in another order, so all are read before any is assigned. */
function assign(to: readonly Register[], from: readonly Register[]): string[] {
  if (to.length <= 1) return to.map((register) => `${r(register)} = ${r(from[0])};`);
  const moves = to.map((register, position) => `${r(register)} = next[${position}];`);
  return ["{", `  const i64 next[] = {${from.map(r).join(", ")}};`, `  ${moves.join(" ")}`, "}"];
}

/** What the programs of one build share. */
export interface Linking {
  readonly scalars: Scalars;
  /** The place among the build's kernels of one of the program's. */
  kernel(position: number): number;
  /** Starts every name. */
  readonly prefix: string;
}

type Lines = string | readonly string[];

class FunctionPrinter {
  private readonly sizeNames = new Map<DimName, string>();

  constructor(
    private readonly program: DeviceProgram,
    private readonly linking: Linking,
  ) {}

  /** It finds its sizes and parameters in `passed`, and leaves its results in `results`. */
  print(head: string, { registers, sizes, parameters, steps, results }: DeviceFunction): string {
    const body = [
      ...sizes.map((name, position) => `${this.size(name)} = passed[${position}];`),
      ...parameters.map(({ register }, position) => `${r(register)} = passed[${sizes.length + position}];`),
      ...this.steps(steps),
      ...results.map(({ register }, position) => `results[${position}] = ${r(register)};`),
    ];
    const declare = (type: string, names: readonly string[]) =>
      names.length > 0 ? [`${type} ${names.map((name) => `${name} = 0`).join(", ")};`] : [];
    const locals = [
      ...declare("double", [...this.sizeNames.values()]),
      ...declare("i64", [...Array(registers).keys()].map(r)),
    ];
    return [`${head} {`, ...indented([...locals, ...body]), "}"].join("\n");
  }

  private size(name: DimName): string {
    const local = this.sizeNames.get(name) ?? `n${this.sizeNames.size}`;
    this.sizeNames.set(name, local);
    return local;
  }

  private readonly dim = (dim: Dim): string =>
    formulaOf(
      dim,
      (name) => this.size(name),
      (value) => `exact(gpu, ${value})`,
    );
  private readonly whole = (dim: Dim): string => `(i64)(${this.dim(dim)})`;

  private steps(steps: readonly Step[]): string[] {
    // The table pairs each kind with its own step, which an indexed call cannot express.
    return steps.flatMap((step) => (this.printers[step.kind] as (step: Step) => Lines)(step));
  }

  private body({ steps, results }: Body, into: readonly Register[]): string[] {
    return indented([...this.steps(steps), ...assign(into, results)]);
  }

  private readonly printers: { [K in Step["kind"]]: (step: Step & { readonly kind: K }) => Lines } = {
    allocate: ({ result, bytes, heir, place }) => {
      const fresh = `new_buffer(gpu, ${bytes.map(this.dim).reduce((a, b) => `dim_max(${a}, ${b})`)})`;
      const inherited = heir === undefined ? "" : `HANDLE(${r(heir)})->count == 1 ? retained(${r(heir)}) : `;
      return [at(place), `${r(result)} = ${inherited}${fresh};`];
    },
    constant: ({ result, constant }) => {
      const name = `${this.linking.prefix}constant${constant}`;
      return `${r(result)} = keep(gpu, ${name}, sizeof ${name} - 1);`;
    },
    own: ({ result, source, place }) => [at(place), `${r(result)} = own_buffer(gpu, ${r(source)});`],
    retain: ({ register }) => `retained(${r(register)});`,
    release: ({ register }) => `drop(gpu, ${r(register)});`,
    launch: ({ kernel, groups, buffers, scalars }) => {
      const values = scalars.map((operand) => ("size" in operand ? this.whole(operand.size) : r(operand.register)));
      const operands = words([...buffers.map(r), ...values]);
      return `launch(gpu, gpu_kernels, ${this.linking.kernel(kernel)}, ${this.dim(groups)}, ${operands});`;
    },
    product: () => {
      throw new InternalError("a build has no library to offer a product to");
    },
    compute: ({ result, lines }) => {
      const value = this.linking.scalars.call(lines, (input) =>
        input.kind === "size" ? this.whole(input.size) : r(input.register),
      );
      return `${r(result)} = ${value};`;
    },
    read: ({ result, source, dtype }) => `${r(result)} = read_scalar(gpu, ${elementName(dtype)}, ${r(source)});`,
    upload: ({ result, source, dtype, place }) => [
      at(place),
      `${r(result)} = upload_scalar(gpu, ${elementName(dtype)}, ${r(source)});`,
    ],
    bindSize: ({ name, source }) => `${this.size(name)} = ${r(source)};`,
    text: ({ result, text }) =>
      `${r(result)} = copy_of(&gpu->session, ${quoted(text)}, ${new TextEncoder().encode(text).length});`,
    sequence: ({ result, elements, isCounted }) =>
      `${r(result)} = new_sequence(gpu, ${elements.length}, ${elements.length}, ${isCounted}, ${words(elements.map(r))});`,
    fill: ({ result, element, length, isCounted, place }) => [
      at(place),
      `${r(result)} = filled(gpu, ${this.dim(length)}, ${isCounted}, ${r(element)});`,
    ],
    length: ({ result, sequence }) => `${r(result)} = LENGTH(${r(sequence)});`,
    get: ({ result, sequence, index, vacates }) =>
      `${r(result)} = item_at(${r(sequence)}, ${this.whole(index)}, ${vacates});`,
    set: ({ result, sequence, index, element }) => {
      const position = index ? this.whole(index) : `LENGTH(${r(sequence)})`;
      return `${r(result)} = with_item(gpu, ${r(sequence)}, ${position}, ${r(element)});`;
    },
    move: ({ result, source }) => assign([result], [source]),
    effect: ({ effect: number, operands, results }) => {
      const effect = this.program.effects[number];
      const sizes = sizesOfEffect(effect).map((name) => `(i64)${this.size(name)}`);
      const [given, taken] = [allCrossings(effect.operands), crossings(effect.result)];
      const slots = [
        ...sizes,
        ...operands.map((port, k) => `to_slot(gpu, ${r(port.register)}, ${described(given[k], port)})`),
      ];
      const stays = effect.action.kind === "load";
      const lines = [
        at(effect.place),
        // A clock is read when the work before it has been done, and not when it has been queued.
        ...(effect.action.kind === "clock" ? ["finish(gpu);"] : []),
        ...(slots.length > 0
          ? [`const i64 slots[] = {${slots.join(", ")}};`, "memcpy(gpu->session.frame, slots, sizeof slots);"]
          : []),
        `service_effect(&gpu->session.runtime, ${number});`,
        ...given.flatMap(({ depth, form }, k) =>
          depth === 0 && form === "scalar" ? [] : `drop(gpu, slots[${sizes.length + k}]);`,
        ),
        ...results.map(
          (port, k) =>
            `${r(port.register)} = from_slot(gpu, gpu->session.frame[${k}], ${described(taken[k], port)}, ${stays});`,
        ),
      ];
      return ["{", ...indented(lines), "}"];
    },
    if: ({ condition, whenTrue, whenFalse, results }) => [
      `if (${r(condition)}) {`,
      ...this.body(whenTrue, results),
      "} else {",
      ...this.body(whenFalse, results),
      "}",
    ],
    for: ({ index, from, to, initial, carried, body }) => {
      const counter = this.size(index);
      const head = `for (${counter} = ${this.dim(from)}; ${counter} < ${this.dim(to)}; ${counter}++) {`;
      return [...assign(carried, initial), head, ...this.body(body, carried), "}"];
    },
    while: ({ initial, carried, body }) => [
      ...assign(carried, initial),
      `while (${r(carried[0])}) {`,
      ...this.body(body, carried),
      "}",
    ],
    call: ({ callee, sizes, operands, results, mostDepth, place }) => {
      const passed = words([...sizes.map(this.whole), ...operands.map(r)]);
      const lines = [
        at(place),
        `limit_depth(gpu, depth, ${mostDepth});`,
        `i64 given[${results.length + 1}];`,
        `${this.linking.prefix}function${callee}(gpu, depth + 1, ${passed}, given);`,
        ...results.map((register, position) => `${r(register)} = given[${position}];`),
      ];
      return ["{", ...indented(lines), "}"];
    },
  };
}

/** `entry` is a function as `abi/memory.ts` has it: all that it takes and gives lies on the host. */
export function printHost(program: DeviceProgram, linking: Linking) {
  const { prefix } = linking;
  const { signature, functions, effects, constants } = program;
  const [{ sizes, parameters, results }] = functions;
  const heads = functions.map(
    (_, k) => `static void ${prefix}function${k}(Gpu *gpu, int depth, const i64 *passed, i64 *results)`,
  );
  const [given, taken] = [allCrossings(signature.parameters.map(({ layout }) => layout)), crossings(signature.result)];
  const entry = `${prefix}entry`;
  const passed = [
    ...sizes.map((_, k) => `frame[${k}]`),
    ...parameters.map((port, k) => `from_slot(gpu, frame[${sizes.length + k}], ${described(given[k], port)}, false)`),
  ];
  const entering = [
    "Gpu *gpu = begin_on_gpu(runtime);",
    `i64 *frame = (i64 *)slots, passed[${passed.length + 1}], results[${results.length + 1}];`,
    ...passed.map((value, k) => `passed[${k}] = ${value};`),
    `${prefix}function0(gpu, 0, passed, results);`,
    ...results.map((port, k) => `frame[${k}] = to_slot(gpu, results[${k}], ${described(taken[k], port)});`),
    "finish(gpu);",
    "return 0;",
  ];
  const sections = [
    ...constants.map((bytes, k) => `static ${alignedBytes(`${prefix}constant${k}`, fromBase64(bytes))}`),
    heads.map((head) => `${head};`).join("\n"),
    ...functions.map((each, k) => new FunctionPrinter(program, linking).print(heads[k], each)),
    [`static i32 ${entry}(Runtime *runtime, pointer slots) {`, ...indented(entering), "}"].join("\n"),
  ];
  const ofEffects = effects.flatMap((effect) => [
    sizesOfEffect(effect).length + allCrossings(effect.operands).length,
    crossings(effect.result).length,
  ]);
  return { sections, entry, frameSlots: Math.max(passed.length, results.length, ...ofEffects) };
}
