"""Writes cases in the form that suite.ts reads: a JSON index, and one file with the elements of every tensor."""
import json
import os
import pathlib
import re
import sys

import numpy as np

WHOLE = os.environ.get("QUOIN_WHOLE") == "1"


def is_wanted(name):
    return re.search(os.environ.get("ORACLE_ONLY", ""), name) is not None


class Suite:
    def __init__(self):
        self.folder = pathlib.Path(sys.argv[1])
        self.elements = open(self.folder / "elements", "wb")
        self.cases = []

    def tensor(self, values, dtype, relative=0.0, absolute=0.0, unsettled=()):
        stored = "f64" if dtype == "f64" else "i64" if dtype in ("i32", "i64") else "f32"
        values = np.asarray(values).astype({"f32": np.float32, "f64": np.float64, "i64": np.int64}[stored])
        start = self.elements.tell()
        self.elements.write(values.tobytes())
        return dict(dtype=dtype, shape=values.shape, stored=stored, start=start, end=self.elements.tell(),
                    relative=relative, absolute=absolute, unsettled=unsettled)

    def add(self, group, name, parameters, result, body, samples, sizes=(), where=""):
        self.cases.append(dict(group=group, name=name, parameters=list(parameters.items()), sizes=list(sizes),
                               result=result, where=where, body=body, samples=samples))

    def close(self, **more):
        self.elements.close()
        (self.folder / "index.json").write_text(json.dumps(dict(cases=self.cases, **more)))
