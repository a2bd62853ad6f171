// From a table to tensors, and what is said of a table that does not fit its model.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { render } from "../../src/base/render.ts";
import { nodeHost } from "../../src/driver/node/host.ts";
import { checkAgainstData } from "../../src/model/encode/check.ts";
import { prepare } from "../../src/model/encode/prepare.ts";
import { picking, shuffled } from "../../src/model/encode/shuffle.ts";
import { examplesOf } from "../../src/model/train/epochs.ts";
import { scorers } from "../../src/model/train/metrics.ts";
import { folderWith } from "../support/folder.ts";
import { csvOf, jobIn, modelFile, type Parts } from "./runs.ts";

function encoded(table: string, parts: Parts) {
  const prepared = prepare(nodeHost, jobIn(folderWith({ "t.csv": table }), modelFile(parts)));
  const { x, y } = examplesOf(prepared);
  return { ...prepared, x: [...x.data], y: Array.from<number | bigint>(y.data).map(Number) };
}

const inOrder = { shuffle: false, split: 0.8 };
const classes = (count: number) => ({
  layers: ["input auto", `dense ${count} linear`],
  train: { loss: "cross_entropy" },
});

describe("encoding", () => {
  test("is fitted on the training rows alone", () => {
    const table = "a,kind,same,y\n1,dog,0.1,10\n3,cat,0.1,30\n1,dog,0.1,10\n3,cat,0.1,30\n102,emu,0.6,0\n";
    const { x, y, warnings } = encoded(table, { dataset: { ...inOrder, normalize: true } });
    expect(x).toEqual([-1, 0, 1, 0, 1, 1, 0, 0, -1, 0, 1, 0, 1, 1, 0, 0, 100, 0, 0, 0.5]);
    expect(y).toEqual([-1, 1, -1, 1, -2]);
    expect(warnings.map(({ message }) => message)).toEqual([
      expect.stringContaining('row 6, column `kind`: no training row has "emu"'),
    ]);
  });

  test("takes features and several targets in the order in which they are named", () => {
    const dataset = { split: 1, features: '["B", "a"]', target: '["z", "y"]' };
    const { x, y } = encoded("a,note,b,y,z\n1,?,2,3,4\n5,,6,7,8\n", { dataset, layers: ["input 2", "dense 2 linear"] });
    expect([x, y]).toEqual([
      [2, 1, 6, 5],
      [4, 3, 8, 7],
    ]);
  });

  const gaps = "a,kind,y\n1,p,1\nNA,q,2\n5,,3\n9,p,?\n6,q,5\n1000,p,6\n";

  test("`missing = mean` fills from the training rows, and leaves out a row with no target", () => {
    const { x, y } = encoded(gaps, { dataset: { ...inOrder, missing: "mean" } });
    expect(x).toEqual([1, 1, 0, 4, 0, 1, 5, 0, 0, 6, 0, 1, 1000, 1, 0]);
    expect(y).toEqual([1, 2, 3, 5, 6]);
  });

  test("`missing = drop` leaves out every row with a gap", () => {
    expect(encoded(gaps, { dataset: { ...inOrder, missing: "drop" } }).y).toEqual([1, 5, 6]);
  });

  test("whole numbers become classes in the order of their values", () => {
    const { encoding, y } = encoded("a,y\n1,10\n2,-1\n3,9\n4,10\n", { dataset: { split: 1 }, ...classes(3) });
    expect([encoding.target, y]).toEqual([{ kind: "classes", name: "y", classes: [-1, 9, 10] }, [2, 0, 1, 2]]);
  });

  test("labels that a number would not keep stay as they are written", () => {
    const classesOf = (labels: readonly string[], source = 'csv("t.csv")') =>
      encoded(
        csvOf("a,y", 3, (row) => [row, labels[row]]),
        { dataset: { split: 1, source }, ...classes(3) },
      ).encoding.target;
    const long = ["12345678901234567890", "12345678901234567891", "5"];
    expect(classesOf(["007", "01", "1"])).toMatchObject({ classes: ["007", "01", "1"] });
    expect(classesOf(long)).toMatchObject({ classes: long });
    expect(classesOf(["007", "01", "1"], 'csv("t.csv", numbers=["y"])')).toMatchObject({ classes: [1, 7] });
  });

  test.each(["Sizes, in Ulm, and Bonn", "Body,Place,Result", "Report\nBody,Place,Result"])(
    "finds the header under %j, which is as wide as the table",
    (title) => {
      const { x, y, warnings } = encoded(`${title}\na,kind,y\n1,p,2\n3,q,4\n`, { dataset: { split: 1 } });
      expect([...x, ...y]).toEqual([1, 1, 0, 3, 0, 1, 2, 4]);
      expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining("above the table")]);
    },
  );

  test("finds the header of a table of words, and takes no row of data for it", () => {
    const table = "Mushrooms, survey, 2024\ncap,odour,y\nx,a,e\nb,a,p\nx,n,e\n";
    expect(encoded(table, { dataset: { split: 1 }, ...classes(2) }).y).toEqual([0, 1, 0]);
    expect(() => encoded(table, { dataset: { target: '"e"' }, ...classes(2) })).toThrow("no column `e`");
  });

  test("takes a column that varies only by rounding for a constant", () => {
    const table = csvOf("a,y", 4, (row) => [row % 2 ? 0.1 + 0.2 : 0.3, row]);
    for (const input of encoded(table, { dataset: { split: 1, normalize: true } }).x) expect(input).toBeCloseTo(0, 12);
  });

  test("says nothing of codes and dates that are declared to be numbers", () => {
    const table = csvOf("date,zip,y", 10, (row) => [45_000 + row, `0${row}1`, row]);
    expect(encoded(table, { dataset: { source: 'csv("t.csv", numbers=["date", "zip"])' } }).warnings).toEqual([]);
  });

  test("`bce` takes two words, or probabilities", () => {
    const parts = {
      dataset: { split: 1, normalize: true },
      layers: ["input 1", "dense 1 sigmoid"],
      train: { loss: "bce" },
    };
    expect(encoded("a,y\n1,yes\n2,no\n", parts).y).toEqual([1, 0]);
    expect(encoded("a,y\n1,0.25\n2,1\n", parts).y).toEqual([0.25, 1]);
  });

  test("the split has the share that is asked for, and follows the seed", () => {
    const table = csvOf("a,y", 100, (row) => [row, row]);
    const [first, again, other] = [1, 1, 2].map((seed) =>
      encoded(table, { dataset: { split: 0.29 }, train: { seed } }),
    );
    expect([first.train.length, new Set(first.y).size]).toEqual([29, 100]);
    expect(again.y).toEqual(first.y);
    expect(other.y).not.toEqual(first.y);
  });

  test("shuffles favour no place", () => {
    const [firsts, picked] = [new Array(5).fill(0), new Array(5).fill(0)];
    for (let round = 0; round < 5000; round++) {
      firsts[shuffled(5, 7, round)[0]]++;
      picked[[0, 1, 2, 3, 4].findIndex(picking(1, 5, round))]++;
    }
    // Each count is 1000, with a standard deviation of 28.
    for (const count of [...firsts, ...picked]) expect(Math.abs(count - 1000)).toBeLessThan(130);
  });
});

const plain = csvOf("a,kind,y", 10, (row) => [row, "pq"[row % 2], row % 3]);

test.each<[string, string, Parts, string[]]>([
  ["an absent target", plain, { dataset: { target: '"knid"' } }, ["E1751", "t.csv", "did you mean `kind`"]],
  [
    "another width",
    plain,
    { layers: ["input 2", "dense 1 linear"] },
    ["E1754", "[model M]", "3 = 1 number column + 2 for the words of `kind`"],
  ],
  [
    "more classes than outputs",
    plain,
    classes(2),
    ["E1755", "3 classes, but the model has 2 outputs", "`dense 3 linear`"],
  ],
  [
    "three classes under bce",
    plain,
    { layers: ["input 3", "dense 1 sigmoid"], train: { loss: "bce" } },
    ["E1755", "loss = cross_entropy"],
  ],
  [
    "more outputs than targets",
    plain,
    { layers: ["input 3", "dense 2 linear"] },
    ["E1755", "2 outputs, but there is 1 target"],
  ],
  [
    "words for a regression",
    plain,
    { dataset: { target: '"kind"' } },
    ["E1755", 'row 2, column `kind`: "p" is a word'],
  ],
  ["a fraction for a class", "a,y\n1,1\n2,2.5\n", classes(2), ["E1755", "row 3, column `y`: 2.5 is no class"]],
  ["one class", "a,y\n1,p\n2,p\n", classes(2), ["E1755", "has one class"]],
  ["a missing cell", "a,y\n1,2\n\n?,3\n4,\n", {}, ["E1752", "row 4, column `a`", "1 more row has", "missing = drop"]],
  ["an empty feature", "a,b,y\n1,,2\n3,,4\n", {}, ["W2151", "`b` has no value in any row, so it is left out"]],
  [
    "a feature that only test rows have",
    "a,b,y\n1,,2\n3,4,5\n",
    { dataset: { ...inOrder, missing: "mean" } },
    ["E1752", 'features = ["a"]'],
  ],
  ["a mistyped class", "a,y\n1,p\n2,p\n3,pp\n4,q\n5,q\n", classes(2), ["E1755", 'only row 4 has "pp"']],
  ["a stray word", plain.replace("\n7,", "\nseven,"), {}, ["E1750", "row 9, column `a`", "seven"]],
  ["a number beyond 32 bits", plain.replace("\n7,", "\n1e39,"), {}, ["E1750", "row 9, column `a`"]],
  [
    "an id",
    csvOf("name,a,y", 10, (row) => [`n${row}`, row, row]),
    {},
    ["E1753", "`name` has 10 different words", 'features = ["a"]'],
  ],
  ["a number for each row", csvOf("id,a,y", 10, (row) => [row, 1, row]), {}, ["W2151", "`id` only numbers the rows"]],
  ["ids in no order", csvOf("CustomerID,a,y", 10, (row) => [(row * 7) % 10, 1, row]), {}, ["W2151", "only numbers"]],
  [
    "dates saved as day numbers",
    csvOf("Order date,a,y", 10, (row) => [45_000 + row, 1, row]),
    {},
    ["W2151", "row 2, column `Order date`: 45000 looks like a date (2023-03-15)", 'features = ["a"]'],
  ],
  ["codes", "zip,y\n90210,1\n00501,2\n", {}, ["W2151", "row 3, column `zip`: 00501 looks like a code", 'text=["zip"]']],
  ["a word that means missing", "region,y\nEU,1\nNA,2\n", {}, ["E1752", 'if "NA" is a word', "na=[]"]],
  ["a column of remarks", "a,y,\n1,2,\n3,4,odd\n5,6,\n", {}, ["E1752", "only 1 of 3 rows", 'features = ["a"]']],
  [
    "a column that costs most rows",
    "a,y,note\n1,2,\n3,4,odd\n5,6,\n",
    { dataset: { missing: "drop", split: 1 } },
    ["W2151", "`note` has a value in only 1 of 3 rows, so most rows are left out"],
  ],
  [
    "a target out of reach",
    plain,
    { dataset: inOrder, layers: ["input 3", "dense 1 sigmoid"] },
    ["W2151", "row 4", "never give 2"],
  ],
  ["no feature", "y\n1\n2\n", {}, ["E1751", "no column to learn from"]],
  ["one row", "a,y\n1,2\n", {}, ["E1756", "leaves 0 to train on"]],
  [
    "a last batch of one",
    plain,
    { layers: ["input 3", "batchnorm", "dense 1"], train: { batch: 7 } },
    ["W2150", "[train]", "left out"],
  ],
  [
    "a class that never trains",
    "a,y\n1,p\n2,p\n3,q\n4,q\n5,r\n",
    { ...classes(3), dataset: inOrder },
    ["W2151", "`r`", "shuffle = true"],
  ],
  ["two spellings", "a,y\nRed,1\nred.,2\n", { dataset: { split: 1 } }, ["W2151", 'kept apart from "Red"']],
])("the check reports %s", (_, table, parts, facts) => {
  const folder = folderWith({ "t.csv": table });
  const found = checkAgainstData(nodeHost, jobIn(folder, modelFile(parts)).module);
  expect(found.map(({ span }) => span.file.path)).toEqual([join(folder, "m.kyn")]);
  for (const fact of facts) expect(render(found[0])).toContain(fact);
});

test("the check says nothing of a table that is not there", () => {
  expect(checkAgainstData(nodeHost, jobIn(folderWith(), modelFile()).module)).toEqual([]);
});

test("metrics", () => {
  const series = [{ name: "y", actual: Float64Array.of(1, 2, 6), predicted: Float64Array.of(2, 2, 3) }];
  const scores = (["mae", "mse", "rmse", "r2"] as const).map((name) => scorers[name]({ series }));
  expect(scores).toEqual([4 / 3, 10 / 3, Math.sqrt(10 / 3), 1 - 10 / 14].map((value) => expect.closeTo(value, 12)));
  const confused = (counts: number[][]) => ({ series: [], confusion: { classes: [], counts } });
  expect(
    scorers.accuracy(
      confused([
        [5, 1],
        [2, 2],
      ]),
    ),
  ).toBe(0.7);
  expect(
    scorers.f1(
      confused([
        [5, 1],
        [2, 2],
      ]),
    ),
  ).toBeCloseTo(4 / 7, 12);
  expect(
    scorers.f1(
      confused([
        [5, 1, 0],
        [2, 2, 0],
        [0, 0, 0],
      ]),
    ),
  ).toBeCloseTo((10 / 13 + 4 / 7) / 2, 12);
});
