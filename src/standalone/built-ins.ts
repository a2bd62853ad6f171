// Node's own modules, out of sight of bundlers. In the runtime's bundle, every import of one reads `builtIns.get`.

export const builtIns = {
  get: (name: string): unknown => {
    throw new Error(`${name} was wanted before it was loaded`);
  },
};
