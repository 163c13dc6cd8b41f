// What a view may do, until the user leaves it.

import { empty, heading, link, notice, redraw } from "./dom.js";

const POLL_MS = 1500;

export function pageUntil(signal, path, query) {
  const main = document.getElementById("view");
  let wake = () => {};
  let isStale = false;
  const page = {
    signal,
    query: Object.fromEntries(new URLSearchParams(query)),
    show: (...parts) => signal.aborted || redraw(main, parts),

    /** Puts a choice in the address, so that Back and a reload keep it. */
    keep(choices) {
      const given = Object.entries(Object.assign(page.query, choices)).filter(([, value]) => value);
      if (signal.aborted) return;
      history.replaceState(null, "", given.length ? `${path}?${new URLSearchParams(given)}` : path);
      page.refresh();
    },

    refresh() {
      isStale = true;
      wake();
    },

    /** Repeats `draw` until it returns false, and rides out a service that restarts. */
    async poll(draw, pause = POLL_MS) {
      while (!signal.aborted) {
        let trouble = "";
        isStale = false;
        try {
          if (!document.hidden && (await draw()) === false) return notice("offline", "");
        } catch (error) {
          if (error.status === 404) return page.show(heading("Not found"), empty(error.message, " ", link("See all audits.", "audits")));
          trouble = error.mayPass ? `${error.message} This page may be out of date, and keeps trying.` : error.message;
        }
        if (!signal.aborted) notice("offline", trouble);
        if (!isStale) await new Promise((resolve) => setTimeout((wake = resolve), trouble ? POLL_MS : pause));
      }
    },
  };
  for (const event of ["visibilitychange", "online", "submitted"]) addEventListener(event, page.refresh, { signal });
  return page;
}
