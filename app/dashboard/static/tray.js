// The uploads in progress, above every page.

import { button, el, link, redraw, tools } from "./dom.js";
import { forget, isSameFile, lacking, resume, resumeWithoutProfile, transfers } from "./transfers.js";
import { bytes } from "./wording.js";

const tray = document.getElementById("transfers");
const FOLLOW = { audits: "audit", batches: "batch", comparisons: "comparison", profiles: "profile" };
const total = (parts, name) => parts.reduce((sum, part) => sum + part[name], 0);

function chooseAgain(transfer) {
  function onchange({ target }) {
    const chosen = [...target.files];
    const found = lacking(transfer).filter((part) => (part.file = chosen.find((file) => isSameFile(file, part))));
    target.value = "";
    if (!found.length) throw new Error("That is not the file that was being sent, or it has changed since.");
    return lacking(transfer).length ? draw() : resume(transfer);
  }
  const names = lacking(transfer).map((part) => part.name).join(", ");
  return el("label", {}, `Choose ${names} again, and the upload goes on where it stopped. `, el("input", { type: "file", multiple: true, onchange }));
}

function row(transfer) {
  const { id, kind, parts, state, problem } = transfer;
  const name = parts[0].name + (parts.length > 1 ? ` and ${parts.length - 1} more` : "");
  if (state === "done") {
    const follow = link(`Follow the ${FOLLOW[kind]}`, kind, ...(kind === "profiles" ? [] : [transfer.made]));
    return el("div", { "data-id": id }, tools(el("span", {}, `Sent ${name}.`), follow, button("Dismiss", () => forget(transfer))));
  }
  const retry = transfer.lacksProfile ? button("Go on without the profile", () => resumeWithoutProfile(transfer)) : button("Try again", () => resume(transfer));
  const again = state === "stopped" && (lacking(transfer).length ? chooseAgain(transfer) : retry);
  return el(
    "div",
    { "data-id": id },
    tools(el("span", {}, `${state === "sending" ? "Sending" : "Stopped"}: ${name}`), again, button("Cancel the upload", () => forget(transfer))),
    problem && el("p", { class: "problem fail", role: "alert" }, problem),
    el("progress", { "aria-label": "Upload" }),
    el("small", { class: "sent" }),
  );
}

/** Progress is set in place, since a button that is redrawn under the pointer loses its click. */
function draw() {
  redraw(tray, transfers.map(row));
  transfers.forEach(({ parts, state, isRetrying }, index) => {
    if (state === "done") return;
    const [sent, size] = [total(parts, "sent"), total(parts, "size")];
    const lost = state === "sending" && isRetrying ? ". The connection was lost; trying again." : "";
    tray.children[index].querySelector("progress").value = sent / (size || 1);
    tray.children[index].querySelector(".sent").textContent = `${bytes(sent)} of ${bytes(size)}${lost}`;
  });
}

export function showTransfers(isSignedIn) {
  tray.hidden = !isSignedIn;
  draw();
}

addEventListener("transferred", draw);
