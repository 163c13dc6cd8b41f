// Builds elements. Strings only ever become text nodes, so users' names stay text.

import { words } from "./wording.js";

const FOCUSABLE = "a[href]:not([tabindex='-1']), button, summary, input, select, textarea, iframe";
const flat = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), reported(value));
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...flat(children));
  return element;
}

export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Leaves what looks the same alone, and otherwise keeps the focus at its place in its row. */
export function redraw(holder, ...children) {
  const fresh = el("div", {}, children);
  if (holder.drawn === fresh.innerHTML) return;
  holder.drawn = fresh.innerHTML;
  const active = holder.contains(document.activeElement) && document.activeElement;
  const row = active && active.closest("[data-id]");
  const index = active && [...(row ?? holder).querySelectorAll(FOCUSABLE)].indexOf(active);
  holder.replaceChildren(...fresh.childNodes);
  if (!active || active === holder) return;
  const again = row ? holder.querySelector(`[data-id="${CSS.escape(row.dataset.id)}"]`) : holder;
  const same = again?.querySelectorAll(FOCUSABLE)[index] ?? again?.querySelector(FOCUSABLE);
  (same ?? document.getElementById("view")).focus({ preventScroll: true });
}

export function notice(id, message) {
  Object.assign(document.getElementById(id), { textContent: message, hidden: !message });
}

export const alertOf = (message) => notice("alert", message);

export function reported(action) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      alertOf(error.message);
    }
  };
}

/** It does nothing more until it has ended. Disabling the control would drop the focus. */
function oneAtATime(action) {
  return async (event) => {
    const control = event.currentTarget;
    event.preventDefault();
    // The second click of a double one may land on whatever has replaced the button.
    if (control.ariaBusy || event.detail > 1) return;
    control.ariaBusy = "true";
    alertOf("");
    try {
      await action(event);
    } finally {
      control.ariaBusy = null;
    }
  };
}

export const route = (...steps) => `#/${steps.map(encodeURIComponent).join("/")}`;
export const go = (...steps) => (location.hash = route(...steps));
export const link = (text, ...steps) => el("a", { href: route(...steps) }, text);
export const badge = (state, text = words(state)) => el("span", { class: `badge ${state}` }, text);
export const button = (text, action, label) =>
  el("button", { type: "button", onclick: oneAtATime(action), "aria-label": label }, text);
export const primary = (text) => el("button", { class: "primary" }, text);
export const field = (label, input, hint) => el("label", { class: "field" }, el("span", {}, label), input, hint && el("small", {}, hint));
export const tools = (...children) => el("div", { class: "tools" }, children);
export const small = (...children) => flat(children).length > 0 && el("small", {}, children);
export const empty = (...text) => el("p", { class: "empty" }, text);
export const heading = (title, ...more) => el("div", { class: "heading" }, el("h1", {}, title), tools(more));

export function select(label, choices, onchange, chosen) {
  const options = choices.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  return el("select", { "aria-label": label, onchange }, options);
}

export const entries = (element) => Object.fromEntries(new FormData(element));

export function form(attributes, submit, ...children) {
  const element = el("form", { ...attributes, onsubmit: oneAtATime(() => submit(entries(element))) }, children);
  return element;
}

/** Resolves to the dialog's inputs, or to null if the user turns back. */
export function ask(question, action, ...children) {
  const back = el("button", { type: "button", onclick: () => dialog.close() }, "Go back");
  const choices = tools(back, el("button", { class: "primary", value: "yes" }, action));
  const inputs = el("form", { method: "dialog", class: "card" }, el("h3", {}, question), children, choices);
  const dialog = document.body.appendChild(el("dialog", { "aria-label": question }, inputs));
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes" ? entries(inputs) : null);
    }),
  );
}

/** Each column is [title, class, cell of an item]. A `stacked` table has no columns on a phone. */
export function table(columns, items, kind) {
  const cells = (item) => columns.map(([, kind, cell]) => el("td", { class: kind }, cell(item)));
  const rows = items.map((item) => el("tr", { "data-id": item.id }, cells(item)));
  const head = el("tr", {}, columns.map(([title, kind]) => el("th", { class: kind }, title)));
  return el("div", { class: "scroll" }, el("table", { class: kind }, el("thead", {}, head), el("tbody", {}, rows)));
}
