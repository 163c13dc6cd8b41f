// Sends files through tus, then asks for their audit, batch, profile or comparison.
// It outlives the page that began it.
// What a reload would lose is kept in the tab's storage; a browser keeps no file, only its name.

import { authorization, pathOf, post, Refusal, request, token, withOptions } from "./api.js";

const STORED = "wxaudit-transfers";
const CHUNK_BYTES = 64 * 2 ** 20;
/** About half an hour of trying. Any progress starts the count again. */
const RETRY_MS = [0, 1000, 2000, ...Array(360).fill(5000)];
const [WRONG_OFFSET, QUEUE_FULL] = [409, 429];

export const transfers = JSON.parse(sessionStorage.getItem(STORED) ?? "[]").map((each) => ({ ...each, state: "stopped" }));

function changed() {
  const lasting = transfers.filter(({ state }) => state !== "done");
  sessionStorage.setItem(STORED, JSON.stringify(lasting, (name, value) => (["file", "upload"].includes(name) ? undefined : value)));
  dispatchEvent(new Event("transferred"));
}

export const isSameFile = (a, b) => a.name === b.name && a.size === b.size && a.lastModified === b.lastModified;
export const lacking = (transfer) => transfer.parts.filter((part) => !part.dataset && !part.file);
const refusalOf = ({ originalResponse }) => new Refusal(originalResponse?.getStatus() ?? 0, originalResponse?.getBody());

/** The id of the dataset that one file becomes. */
function send(transfer, part) {
  return new Promise((resolve, reject) => {
    const id = () => upload.url.split("/").at(-1);
    const upload = new tus.Upload(part.file, {
      endpoint: new URL("v1/uploads", document.baseURI).href,
      metadata: { filename: part.name },
      chunkSize: CHUNK_BYTES,
      retryDelays: RETRY_MS,
      removeFingerprintOnSuccess: true,
      headers: authorization(),
      // The service does not know the path prefix that a proxy gives it.
      onUploadUrlAvailable: () => (upload.url = `${upload.options.endpoint}/${id()}`),
      onShouldRetry(error) {
        const { mayPass, status } = refusalOf(error);
        transfer.isRetrying = true;
        changed();
        // A failure with no request is the browser's: the file has changed or gone.
        return Boolean(error.originalRequest) && (mayPass || status === WRONG_OFFSET);
      },
      onProgress(sent) {
        transfer.isRetrying &&= sent <= part.sent;
        part.sent = sent;
        changed();
      },
      onSuccess: () => resolve(id()),
      onError: (error) => reject(error.originalRequest ? refusalOf(error) : error),
    });
    transfer.upload = upload;
    upload.findPreviousUploads().then(([earlier]) => {
      if (earlier) upload.resumeFromPreviousUpload(earlier);
      if (transfers.includes(transfer)) upload.start();
    }, reject);
  });
}

const discard = (datasets) => Promise.allSettled(datasets.map((id) => request("DELETE", pathOf("datasets", id))));

/** The files of one role as one dataset. */
async function joined(transfer, role) {
  const parts = apart(transfer, role);
  if (parts.length < 2) return parts[0] ?? null;
  if (!transfer.joined[role]) {
    transfer.joined[role] = (await post("datasets", { parts }, { once: `${transfer.id}-${role}` })).id;
    changed();
    await discard(parts);
  }
  return transfer.joined[role];
}

const apart = (transfer, role) => transfer.parts.filter((part) => part.role === role).map((part) => part.dataset);

/** The fields of the request that name its datasets. */
async function datasetsOf(transfer) {
  if (transfer.kind === "profiles") return { dataset: await joined(transfer, "archive") };
  const yardsticks = { reference: await joined(transfer, "reference"), truth: await joined(transfer, "truth") };
  if (transfer.kind === "audits") return { ...yardsticks, forecast: await joined(transfer, "forecast") };
  if (transfer.kind === "batches") return { ...yardsticks, forecasts: apart(transfer, "forecast") };
  const models = [];
  for (const { name, role, isApart } of transfer.body.models) {
    models.push({ name, forecasts: isApart ? apart(transfer, role) : [await joined(transfer, role)] });
  }
  return { ...yardsticks, models };
}

async function submit(transfer) {
  const body = withOptions({ ...transfer.body, ...(await datasetsOf(transfer)) }, transfer.options);
  return (await post(transfer.kind, body, { once: transfer.id })).id;
}

/** Its requests carry a key, so a repeat creates nothing. */
async function submitPatiently(transfer) {
  for (const pause of RETRY_MS) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (!transfers.includes(transfer)) break;
    try {
      return await submit(transfer);
    } catch (error) {
      if (!error.mayPass || error.status === QUEUE_FULL) throw error;
      transfer.isRetrying = true;
      changed();
    }
  }
  throw new Refusal(0);
}

export async function resume(transfer) {
  Object.assign(transfer, { state: "sending", problem: null, isRetrying: false });
  changed();
  try {
    for (const part of transfer.parts.filter((part) => !part.dataset)) {
      part.dataset = await send(transfer, part).catch((error) => {
        throw new Error(`The ${part.role} file ${part.name} could not be sent. ${error.message}`);
      });
      part.sent = part.size;
      changed();
    }
    Object.assign(transfer, { made: await submitPatiently(transfer), state: "done" });
    dispatchEvent(new Event("submitted"));
  } catch (error) {
    Object.assign(transfer, { state: "stopped", problem: error.message, lacksProfile: /^There is no profile/.test(error.message) });
  }
  changed();
}

export function resumeWithoutProfile(transfer) {
  transfer.body[transfer.kind === "profiles" ? "extend" : "profile"] = null;
  return resume(transfer);
}

/** `kind` is the collection to post to, `body` the request less its datasets, and `files` has a list for each role. */
export function begin(kind, body, options, files) {
  const describe = (role) => (file) => ({ role, file, name: file.name, size: file.size, lastModified: file.lastModified, sent: 0 });
  const parts = Object.entries(files).flatMap(([role, chosen]) => chosen.map(describe(role)));
  const transfer = { id: token(), kind, body, options, parts, joined: {} };
  transfers.splice(0, Infinity, ...transfers.filter(({ state }) => state !== "done"), transfer);
  resume(transfer);
}

export async function forget(transfer) {
  transfers.splice(transfers.indexOf(transfer), 1);
  changed();
  if (transfer.state === "done") return;
  const sent = [...transfer.parts.map((part) => part.dataset), ...Object.values(transfer.joined)];
  await Promise.allSettled([transfer.upload?.abort(true), discard(sent.filter(Boolean))]);
}

/** Stops every upload, and drops the file names that this tab and tus have stored. */
export function forgetAll() {
  for (const transfer of transfers.splice(0)) transfer.upload?.abort();
  for (const key of Object.keys(localStorage).filter((name) => name.startsWith("tus::"))) localStorage.removeItem(key);
  changed();
}

addEventListener("beforeunload", (event) => transfers.some(({ state }) => state === "sending") && event.preventDefault());
