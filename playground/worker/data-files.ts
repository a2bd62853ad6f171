// The files of examples/ that a program in the playground can load.

export const dataFiles = [
  "data/penguins.csv",
  "data/seattle-weather.csv",
  "fashion-mnist/train-images-idx3-ubyte.gz",
  "fashion-mnist/train-labels-idx1-ubyte.gz",
  "fashion-mnist/t10k-images-idx3-ubyte.gz",
  "fashion-mnist/t10k-labels-idx1-ubyte.gz",
] as const;

/** Where the site keeps one. Some servers would have the browser unpack a file whose name ends in `.gz`. */
export const addressOf = (path: string): string => `examples/${path.replace(/\.gz$/, ".bin")}`;
