// A count as it stood at each snapshot.

import { count, el, faint, time } from "./dom.js";

/** @param {string} tag @param {Record<string, string>} attributes @param {...Node} children */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Each snapshot has the same width, since commits come in bursts. The axis begins at zero.
 * @param {string} name @param {{ms: number, value: number}[]} points
 */
export function chart(name, points) {
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return faint("No snapshot states this.");
  const most = points.reduce((high, { value }) => Math.max(high, value), 0);
  const steps = points
    .map(({ value }, i) => `V${(100 - (96 * value) / (most || 1)).toFixed(2)}H${i + 1}`)
    .join("");
  const range = `${count(last.value)} now, ${count(most)} at most`;
  const picture = shape(
    "svg",
    {
      viewBox: `0 0 ${points.length} 100`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${name}: ${range}`,
    },
    shape("path", { class: "area", d: `M0 100${steps}V100` }),
    shape("path", { class: "line", d: `M0 100${steps}` }),
  );
  const captions = [time(first.ms), "by snapshot", time(last.ms)].map((text) =>
    el("span", {}, text),
  );
  return el("figure", {}, faint(range), picture, el("figcaption", {}, ...captions));
}
