// Shows the view that the address names.

import { auditView } from "./audit.js";
import { auditsView } from "./audits.js";
import { batchesView, batchView } from "./batches.js";
import { compareView } from "./compare.js";
import { comparisonsView, comparisonView, seasonView } from "./comparisons.js";
import { alertOf, empty, heading, notice, reported, route } from "./dom.js";
import { explorerView } from "./explorer.js";
import { historyView } from "./history.js";
import { keyView, lacksKey, showTeam } from "./key.js";
import { modelsView } from "./models.js";
import { pageUntil } from "./page.js";
import { profilesView } from "./profiles.js";
import { scheduleView } from "./schedule.js";
import { schedulesView } from "./schedules.js";
import { showTransfers } from "./tray.js";
import { sentence } from "./wording.js";

/** For each section, the view of its list and the view of one item. */
const VIEWS = new Map([
  ["models", [modelsView, historyView]],
  ["audits", [auditsView, auditView]],
  ["explore", [null, explorerView]],
  ["batches", [batchesView, batchView]],
  ["comparisons", [comparisonsView, comparisonView]],
  ["season", [null, seasonView]],
  ["profiles", [profilesView]],
  ["schedules", [schedulesView, scheduleView]],
  ["compare", [null, compareView]],
  ["key", [keyView]],
]);

const noView = (page) => page.show(heading("Not found"), empty("There is no such page."));
let leaving = new AbortController();

const navigate = reported(async (event) => {
  leaving.abort();
  leaving = new AbortController();
  alertOf("");
  notice("offline", "");
  const [path, query] = (location.hash.length > 2 ? location.hash : route("models")).split("?");
  const page = pageUntil(leaving.signal, path, query);
  const [name, ...steps] = path.slice(2).split("/").map(decodeURIComponent);
  for (const tab of document.querySelectorAll(".bar nav a")) {
    tab.ariaCurrent = tab.hash === route(name) ? "page" : null;
  }
  document.title = VIEWS.has(name) ? `${sentence(name)} · wxaudit` : "wxaudit";
  page.show();
  if (event) document.getElementById("view").focus({ preventScroll: true });
  showTeam().catch(() => {}); // the view says what is wrong
  showTransfers(!lacksKey());
  const view = lacksKey() ? keyView : VIEWS.get(name)?.[Math.min(steps.length, 1)];
  await (view ?? noView)(page, ...steps);
});

for (const kind of ["hashchange", "keychanged"]) addEventListener(kind, navigate);
// A file dropped beside its target would otherwise replace the dashboard.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
navigate();
