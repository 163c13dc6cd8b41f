// The service's API. Paths are relative, so the dashboard also works behind a path prefix.

import { plainly } from "./wording.js";

const KEY = "wxaudit-key";

export const storedKey = () => sessionStorage.getItem(KEY);
export const storeKey = (key) => (key ? sessionStorage.setItem(KEY, key) : sessionStorage.removeItem(KEY));
export const authorization = (key = storedKey()) => (key ? { Authorization: `Bearer ${key}` } : {});
export const token = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Refusal extends Error {
  /** `status` is 0 where nothing answered. */
  constructor(status, text) {
    super(plainly(status, text));
    this.status = status;
    this.mayPass = [0, 408, 423, 429, 500, 502, 503, 504].includes(status);
  }
}

/** A `body` that is text is sent as it is. A `key` is tried without replacing the stored one. */
export async function request(method, path, body, { key, once, signal } = {}) {
  const used = key ?? storedKey();
  const headers = {
    ...authorization(used),
    ...(body && { "Content-Type": "application/json" }),
    ...(once && { "Idempotency-Key": once }),
  };
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(`v1/${path}`, { method, headers, body: text, signal }).catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401 && !key && used === storedKey()) {
    storeKey(null);
    dispatchEvent(new CustomEvent("keyrefused", { detail: { hadKey: Boolean(used) } }));
  }
  throw new Refusal(response?.status ?? 0, await response?.text());
}

export const post = async (path, body, settings) => (await request("POST", path, body, settings)).json();
export const pathOf = (...steps) => steps.map(encodeURIComponent).join("/");

/** Options go as they were typed, so that the service sees a key that is given twice. */
export function withOptions(body, typed) {
  try {
    JSON.parse(typed.trim() || "null");
  } catch (error) {
    throw new Error(`The options are not valid JSON: ${error.message}`);
  }
  const pairs = Object.entries(body).map(([name, value]) => `"${name}":${JSON.stringify(value)}`);
  return `{${[...pairs, `"options":${typed.trim() || "null"}`].join(",")}}`;
}

export async function get(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return (await request("GET", `${path}?${given}`)).json();
}

/** Follows a list's cursor. */
export async function list(path, query = {}, most = Infinity) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, { ...query, cursor, limit: Math.min(most - items.length, 1000) });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && items.length < most);
  return { items, hasMore: Boolean(cursor) };
}
