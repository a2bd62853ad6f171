// Making and adding up arrays, in the ways that JavaScript has no word for.

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

/** The numbers from 0 up to `count`, which is left out. */
export const indices = (count: number): number[] => times(count, (index) => index);

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
