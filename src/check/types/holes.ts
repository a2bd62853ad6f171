// Types of which a part is not known yet, as an expression is told what is expected of it.
import { type Dim, variable } from "../../dims/dim.ts";
import { type Axes, run } from "../../shapes/axes.ts";
import { namesIn, namesInSize } from "./substitute.ts";
import type { Element, Generic, GenericValue, Type } from "./type.ts";

export const hole = "_#hole";

const unknownSize: Dim = variable(hole);

export const unknownAxes: Axes = [run(hole)];

export const unknownType: Type = { kind: "variable", name: hole };

export const isHole = (element: Element): boolean =>
  element.kind === "variable"
    ? element.name === hole
    : element.kind === "index" && namesInSize(element.bound).has(hole);

export const hasHoles = (type: Type): boolean => namesIn(type).has(hole);

export function holeFor(generic: Generic): GenericValue {
  switch (generic.kind) {
    case "dim":
      return { kind: "dim", dim: unknownSize };
    case "axes":
      return { kind: "axes", axes: unknownAxes };
    case "element":
      return { kind: "element", element: { kind: "variable", name: hole, family: generic.family } };
    case "type":
      return { kind: "type", type: unknownType };
  }
}
