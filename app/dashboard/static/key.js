// Signing in, and the name of the team that is.

import { get, request, storedKey, storeKey } from "./api.js";
import { button, el, field, form, go, primary, route, tools } from "./dom.js";
import { forgetAll } from "./transfers.js";

const [TEAM, WHY] = ["wxaudit-team", "wxaudit-signed-out"];
const REVOKED = "You were signed out because your key has been revoked. Whoever runs the service can make a new one.";

let needsKey = document.documentElement.dataset.access === "keyed";

export const lacksKey = () => needsKey && !storedKey();
const changed = () => dispatchEvent(new Event("keychanged"));

/** Forms, files and the address may all hold a team's things. Only a new page is sure to have none. */
function startAfresh(key, team, why = "") {
  forgetAll();
  storeKey(key);
  sessionStorage.setItem(TEAM, team);
  sessionStorage.setItem(WHY, why);
  history.replaceState(null, "", route());
  location.reload();
}

const signOut = (why) => startAfresh(null, "", why);

addEventListener("keyrefused", ({ detail }) => {
  if (detail.hadKey) return signOut(REVOKED);
  if (!needsKey) return signOut("The service now needs an API key.");
  return changed();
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
    const { name } = await (await request("GET", "team", undefined, { key })).json();
    if (!lacksKey() && name !== sessionStorage.getItem(TEAM)) return startAfresh(key, name);
    storeKey(key);
    sessionStorage.setItem(TEAM, name);
    sessionStorage.removeItem(WHY);
    return location.hash === route("key") ? go() : changed();
  }
  const input = el("input", { name: "key", type: "password", required: true, autocomplete: "off" });
  const why = sessionStorage.getItem(WHY);
  page.show(
    form(
      { class: "card narrow" },
      submit,
      el("h1", {}, storedKey() ? "Change the key" : "Sign in"),
      why && el("p", { class: "problem warn", role: "status" }, why),
      el("p", { class: "note" }, "Whoever runs the service makes a key with “wxaudit keys create”. It is kept only in this tab."),
      field("API key", input),
      tools(primary("Continue"), storedKey() && button("Sign out", () => signOut())),
    ),
  );
  input.focus();
}
