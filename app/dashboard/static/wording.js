// Times, numbers and the service's refusals, in the pages' own words.

export const LABELS = {
  profile: "Profile",
  model: "Model",
  cron: "When",
  timezone: "Time zone",
  forecast: "Forecast files",
  reference: "Reference files",
  truth: "Truth files",
  offset_hours: "Hours from the due time to the run's time",
  cycle_hours: "Hours between the model's cycles",
  deadline_hours: "Hours to wait for the files",
  settle_seconds: "Seconds that the files must be unchanged",
  min_files: "Files in a whole forecast",
  watch_hours: "Hours to watch for late or mended files",
  expect: "What a whole run holds",
  options: "Options",
  notify: "Chat and e-mail addresses",
  notify_on: "Send a notice",
  webhook_url: "Webhook",
  time: "Run's time",
  start: "From",
  end: "To",
  search: "Search",
  since: "From",
  until: "To",
};
const FIELD = new RegExp(`(^|; )(?:query\\.)?(${Object.keys(LABELS).join("|")})(?:\\.[\\w-]+)*: `, "g");
const OWN_WORDS = {
  0: "The service cannot be reached.",
  401: "That key is unknown or revoked.",
  500: "The service failed. Its log has the cause.",
};

/** The service puts names between backticks, for terminals. */
export const unmarked = (message) => message?.replace(/`([^`]+)`/g, "“$1”");

export function plainly(status, text) {
  if (status in OWN_WORDS) return OWN_WORDS[status];
  try {
    return unmarked(JSON.parse(text).detail)
      .replace(FIELD, (_, before, name) => `${before}${LABELS[name]}: `)
      .replace(/^body: /, "")
      .replace(/ \(WXAUDIT_\w+\)/, "")
      .replace("a prefix in WXAUDIT_SOURCE_ROOTS", "one of the service's source roots");
  } catch {
    return status === 413 ? "That is more than the service accepts." : OWN_WORDS[0];
  }
}

const VARIABLES = {
  u: "eastward wind",
  v: "northward wind",
  u10: "10 m eastward wind",
  v10: "10 m northward wind",
  t2m: "2 m temperature",
  mslp: "sea-level pressure",
};

export const words = (name) => name.replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const utc = (time) => (time ? new Date(time).toISOString().slice(0, 16).replace("T", " ") : "");
export const count = (amount, noun) => `${amount} ${noun}${amount === 1 ? "" : "s"}`;
export const some = (names, most = 3) => names.slice(0, most).join(", ") + (names.length > most ? " and more" : "");
export const kinds = (findings) => [...new Set(findings)].map(words).join(", ");
export const units = (text) => (text === "1" ? "" : text.replace(/(?<=\b[ms])2\b/g, "²"));
export const quantity = ({ check, variable }) =>
  sentence(words(variable ? `${check}, ${VARIABLES[variable] ?? variable}` : check));

export function number(value) {
  if (value == null) return "";
  const size = Math.abs(value);
  const isPlain = size === 0 || (size >= 1e-3 && size < 1e6);
  return isPlain ? String(Number(value.toPrecision(3))) : value.toExponential(2);
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 4);
  return `${number(size / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function ago(time) {
  const hours = (Date.now() - Date.parse(time)) / 36e5;
  if (hours < 1) return "within the hour";
  return `${hours < 48 ? count(Math.floor(hours), "hour") : count(Math.floor(hours / 24), "day")} ago`;
}
