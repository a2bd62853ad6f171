// Questions about values that come with no type: from a file, or from a caller in JavaScript.

export const isSize = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;

export const isObject = (value: unknown): value is Readonly<Record<string, unknown>> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
