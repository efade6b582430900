// Text only ever goes into the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

/** Leaves the same words alone, or a screen reader would say them again. */
export function write(node, text = "") {
  if (node.textContent !== text) node.textContent = text;
}

/** Adds to a list, and scrolls to its end. */
export function log(list, entry) {
  list.append(entry);
  list.scrollTop = list.scrollHeight;
  return entry;
}

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

const UNITS = { d: 86_400_000, h: 3_600_000, min: 60_000 };

export function duration(ms, digits) {
  const [unit, size] = Object.entries(UNITS).find(([, size]) => ms >= 2 * size) ?? ["s", 1000];
  return `${digits ? (ms / size).toFixed(digits) : Number((ms / size).toFixed(2))} ${unit}`;
}

/** Lets work go on in the background, and shows what goes wrong in it. */
export async function run(work) {
  try {
    await work;
  } catch (error) {
    if (error.name !== "AbortError") write($("problem"), error.message);
  }
}

/** Handles something that the user does, which also ends the last complaint. */
export function on(target, type, act) {
  target.addEventListener(type, (event) => {
    if (type === "submit") event.preventDefault();
    write($("problem"));
    run(Promise.resolve(event).then(act));
  });
}
