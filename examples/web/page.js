// Classifies the test images in the page, with the module that `quoin build` wrote.
import { init, load } from "./build/index.js";

const names = "T-shirt,trousers,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot".split(",");
const pixels = 28 * 28;

const [{ functions, threads }, images, labels] = await Promise.all([
  init(),
  load("../fashion-mnist/t10k-images-idx3-ubyte.gz"),
  load("../fashion-mnist/t10k-labels-idx1-ubyte.gz"),
]);

const imageAt = (row) => images.data.subarray(row * pixels, (row + 1) * pixels);
const likeliest = (chances) => chances.indexOf(Math.max(...chances));
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const byId = (id) => document.getElementById(id);

function draw(canvas, row) {
  const colours = Uint8ClampedArray.from([...imageAt(row)].flatMap((grey) => [grey, grey, grey, 255]));
  canvas.getContext("2d").putImageData(new ImageData(colours, 28), 0, 0);
  return canvas;
}

function choose(row) {
  const chances = functions.classify({ data: imageAt(row), shape: [1, 28, 28] }).data;
  draw(byId("chosen"), row);
  byId("verdict").textContent = `Guess: ${names[likeliest(chances)]}. Label: ${names[labels.data[row]]}.`;
  byId("chances").replaceChildren(
    ...names.flatMap((name, kind) => [
      element("span", { textContent: name }),
      element("progress", { value: chances[kind], ariaLabel: name }),
      element("output", { value: `${Math.round(100 * chances[kind])}%` }),
    ]),
  );
  for (const [other, button] of [...byId("gallery").children].entries()) button.ariaPressed = other === row;
}

for (let row = 0; row < 36; row++) {
  const button = element("button", { ariaLabel: `Image ${row + 1}`, onclick: () => choose(row) });
  button.append(draw(element("canvas", { width: 28, height: 28 }), row));
  byId("gallery").append(button);
}
choose(0);

const all = functions.classify(images).data;
const right = labels.data.filter((label, row) => likeliest(all.subarray(10 * row, 10 * row + 10)) === label).length;
byId("summary").textContent =
  `The model gets ${right} of ${labels.shape[0]} test images right, in this page, on ${threads} thread${threads > 1 ? "s" : ""}.`;
