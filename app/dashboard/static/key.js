// Signing in, and the name of the team that is.

import { get, request, storedKey, storeKey } from "./api.js";
import { button, el, field, form, go, primary, route, tools } from "./dom.js";

let needsKey = document.documentElement.dataset.access === "keyed";

export const lacksKey = () => needsKey && !storedKey();
const changed = () => dispatchEvent(new Event("keychanged"));

addEventListener("keyrefused", () => {
  needsKey = true;
  changed();
});

export async function showTeam() {
  const label = document.getElementById("team");
  label.hidden = !needsKey || lacksKey();
  label.textContent ||= "Key";
  if (!label.hidden) label.textContent = `Team ${(await get("team")).name}`;
}

export function keyView(page) {
  async function submit(given) {
    const key = given.key.trim();
    if (!/^[ -~]+$/.test(key)) throw new Error("That is not an API key.");
    await request("GET", "team", undefined, { key });
    storeKey(key);
    if (location.hash === route("key")) go();
    else changed();
  }
  const input = el("input", { name: "key", type: "password", required: true, autocomplete: "off" });
  const signOut = storedKey() && button("Sign out", () => (storeKey(null), changed()));
  page.show(
    form(
      { class: "card narrow" },
      submit,
      el("h1", {}, storedKey() ? "Change the key" : "Sign in"),
      el("p", { class: "note" }, "Whoever runs the service makes a key with “wxaudit keys create”. It is kept only in this tab."),
      field("API key", input),
      tools(primary("Continue"), signOut),
    ),
  );
  input.focus();
}
