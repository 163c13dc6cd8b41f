// The service's files, shown in the page or saved under the names that the service gives them.

import { request } from "./api.js";
import { button, el } from "./dom.js";

/** The address lasts until the user leaves the page. A plain link could not carry the API key. */
export async function fetchFile(page, path) {
  const response = await request("GET", path);
  const address = URL.createObjectURL(await response.blob());
  page.signal.addEventListener("abort", () => URL.revokeObjectURL(address));
  const [, name] = /filename\*=UTF-8''(.+)/.exec(response.headers.get("Content-Disposition")) ?? [];
  return { address, name: decodeURIComponent(name ?? path.split("/").at(-1)) };
}

export function downloadButton(page, text, path, label) {
  async function save() {
    const { address, name } = await fetchFile(page, path);
    el("a", { href: address, download: name }).click();
  }
  return button(`↓ ${text}`, save, label);
}
