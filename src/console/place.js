// Where the console is, as the URL's fragment has it: #/KIND/WAREHOUSE/NAME/...

import { el } from "./dom.js";

/** @typedef {{kind: string, warehouse: string, names: string[]}} Place */

/** @returns {Place} */
export function currentPlace() {
  const [kind = "", warehouse = "", ...names] = location.hash
    .split("/")
    .slice(1)
    .map(decodeURIComponent);
  return { kind, warehouse, names };
}

/** @param {Place} place */
export function hashOf({ kind, warehouse, names }) {
  return `#/${[kind, warehouse, ...names].map(encodeURIComponent).join("/")}`;
}

/** Loads it anew if the console is there already. @param {Place} place */
export function go(place) {
  if (location.hash === hashOf(place)) refresh();
  else location.hash = hashOf(place);
}

export function refresh() {
  window.dispatchEvent(new HashChangeEvent("hashchange"));
}

/** @param {Place} place */
export function link(place, text = place.names.at(-1) ?? place.warehouse) {
  return el("a", { href: hashOf(place) }, text);
}

/** A warehouse is the namespace with no levels. @param {Place} place @returns {Place} */
export function above({ warehouse, names }, depth = names.length - 1) {
  return { kind: "namespace", warehouse, names: names.slice(0, depth) };
}

/** The way down to it, its name, and what can be done to it. @param {Place} place @param {...import("./dom.js").Child} actions */
export function heading(place, ...actions) {
  const steps = place.names.map((_, depth) => link(above(place, depth)));
  const trail = el(
    "nav",
    { className: "trail", ariaLabel: "Path" },
    el("a", { href: "#/" }, "Warehouses"),
    ...steps,
  );
  trail.append(`this ${place.names.length ? place.kind : "warehouse"}`);
  return el("div", {}, trail, title(place.names.at(-1) ?? place.warehouse, ...actions));
}

/** @param {string} text @param {...import("./dom.js").Child} actions */
export function title(text, ...actions) {
  return el("div", { className: "title" }, el("h1", { tabIndex: -1 }, text), ...actions);
}
