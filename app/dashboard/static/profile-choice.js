// A form's choice among the team's profiles, which follows those that come and go.

import { list } from "./api.js";
import { el } from "./dom.js";

/** `chosen` gives the profile's id or null, and refuses one that has been deleted meanwhile. */
export function profileChoice(label = "Profile (optional)", isOffered = (profile) => profile.is_usable) {
  const hint = el("small", { role: "status" });
  const choice = el("select", { onchange: () => hint.replaceChildren() }, el("option", { value: "" }, "None"));

  async function refill() {
    const offered = (await list("profiles")).items.filter(isOffered);
    for (const option of [...choice.options].filter(({ value }) => value && !offered.some(({ id }) => id === value))) {
      if (option.selected) hint.textContent = `The profile ${option.text} has been deleted, so none is chosen.`;
      option.remove();
    }
    const known = new Set([...choice.options].map(({ value }) => value));
    choice.append(...offered.filter(({ id }) => !known.has(id)).map(({ id, name }) => el("option", { value: id }, name)));
  }

  async function chosen() {
    const before = choice.value;
    if (before) await refill();
    if (choice.value !== before) throw new Error(`${hint.textContent} Choose another, or start again without one.`);
    return before || null;
  }

  /** Shows a stored choice, whose name may not be known yet. */
  async function choose(id) {
    const isListed = () => [...choice.options].some(({ value }) => value === id);
    if (id && !isListed()) choice.append(el("option", { value: id }, "…"));
    choice.value = id ?? "";
    const profile = id && (await list("profiles")).items.find((each) => each.id === id);
    if (profile) [...choice.options].find(({ value }) => value === id).text = profile.name;
  }

  const refresh = () => refill().catch(() => {}); // the page's own requests report an outage
  choice.addEventListener("focus", refresh);
  return { field: el("div", { class: "field" }, el("label", { class: "field" }, el("span", {}, label), choice), hint), choice, choose, chosen, refresh };
}
