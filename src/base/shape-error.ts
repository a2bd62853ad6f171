// The error that the TypeScript API throws for tensors that do not fit.

export class ShapeError extends Error {
  override readonly name = "ShapeError";
}
