// Forms, and dialogs that hold one.

import { button, complaint, el, fill } from "./dom.js";

/** @param {string} label @param {Partial<HTMLInputElement>} properties */
export function field(label, properties) {
  const input = el("input", properties);
  return properties.type === "checkbox"
    ? el("label", {}, input, ` ${label}`)
    : el("label", {}, label, input);
}

/**
 * What `submit` throws is shown in the form.
 * @param {import("./dom.js").Child[]} content
 * @param {HTMLButtonElement[]} buttons the first submits
 * @param {(entered: (name: string) => string) => Promise<unknown>} submit
 */
export function form(content, buttons, submit) {
  const problem = complaint();
  const element = el("form", {}, ...content, problem, el("div", { className: "row" }, ...buttons));
  let busy = false;

  element.onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    const data = new FormData(element);
    busy = true;
    fill(problem);
    try {
      await submit((name) => String(data.get(name) ?? ""));
    } catch (error) {
      fill(problem, complaint(error).textContent);
    }
    busy = false;
  };
  return element;
}

/** Escape closes it too. @param {string} title @param {(close: () => void) => Node} contentOf */
export function openDialog(title, contentOf) {
  const dialog = el("dialog", { ariaLabel: title, onclose: () => dialog.remove() });
  fill(
    dialog,
    el("h2", {}, title),
    contentOf(() => dialog.close()),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {string} title @param {string} verb @param {import("./dom.js").Child[]} content
 * @param {(entered: (name: string) => string) => Promise<unknown>} submit
 */
export function ask(title, verb, content, submit) {
  openDialog(title, (close) =>
    form(
      content,
      [el("button", { className: "primary" }, verb), button("Cancel", close)],
      async (entered) => {
        await submit(entered);
        close();
      },
    ),
  );
}
