// Sends a large file by tus, so that it goes on after a cut. The site knows a file by its checksum, so nothing is kept
// here: after a reload, choosing the same file resumes it.
const BLOCK_BYTES = 16 * 2 ** 20;
// Some proxies take no more than 100 MB in a request.
const REQUEST_BYTES = 4 * BLOCK_BYTES;
// About ten minutes in all. They start anew whenever the upload gets further.
const PAUSES = [0, 1, 2, 4, 8, ...Array(40).fill(15)].map((seconds) => seconds * 1000);
const CHANGED = "The file cannot be read. If you changed it after choosing it, choose it again.";
const CUT = "The upload broke off. Send the same file again within a day, and it goes on where it stopped.";
const checksums = new WeakMap();

export function size(bytes) {
  const [unit, name] = bytes < 2 ** 20 ? [2 ** 10, "KB"] : [2 ** 20, "MB"];
  return `${(Math.ceil((bytes / unit) * 10) / 10).toLocaleString("en")} ${name}`;
}

// Browsers hash only on https and on localhost.
export const isResumable = (files) => files.length === 1 && files[0].size > BLOCK_BYTES && isSecureContext;

// As in competitions/checksums.py.
async function hash(file, state) {
  const buffer = new Uint8Array(64 + BLOCK_BYTES);
  let checksum = "";
  for (let start = 0; start < file.size; start += BLOCK_BYTES) {
    state.report?.(start / file.size, "Reading the file…");
    const block = new Uint8Array(await file.slice(start, start + BLOCK_BYTES).arrayBuffer());
    buffer.set(new TextEncoder().encode(checksum));
    buffer.set(block, checksum.length);
    const hashed = buffer.subarray(0, checksum.length + block.length);
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", hashed));
    checksum = [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  }
  return checksum;
}

// Call it when the file is chosen, so that reading it costs no time before a deadline. Null if it cannot be read.
export function checksumOf(file, report) {
  if (!checksums.has(file)) {
    const state = {};
    state.result = hash(file, state).catch(() => null);
    checksums.set(file, state);
  }
  checksums.get(file).report = report;
  return checksums.get(file).result;
}

const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));

function refusal(status, body) {
  try {
    return new Error(JSON.parse(body).detail);
  } catch {
    const isRefused = status >= 400 && status < 500;
    return new Error(isRefused ? `The server refused the upload (HTTP ${status}). Reload the page, and try again.` : CUT);
  }
}

// tus-js-client would take what it starts to be empty, but the site may hold some of this file already.
async function start(file, address, headers, report) {
  const checksum = await checksumOf(file, report);
  if (!checksum) throw new Error(CHANGED);
  const metadata = `filename ${base64(file.name)},checksum ${base64(checksum)}`;
  const reply = await fetch(address, {
    method: "POST",
    headers: { ...headers, "Tus-Resumable": "1.0.0", "Upload-Length": file.size, "Upload-Metadata": metadata },
  }).catch(() => Promise.reject(new Error("The server cannot be reached. Try again.")));
  if (reply.status !== 201) throw refusal(reply.status, await reply.text());
  return reply.headers.get("Location");
}

// Gives the upload's key, or throws an Error for the sender to read. `report` gets the share done, and a text.
export async function sendFile(file, address, form, report) {
  const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
  const uploadUrl = await start(file, address, headers, report);
  const isUnreadable = (error) => error.causingError instanceof DOMException;
  let share = 0;
  await new Promise((resolve, reject) => {
    const options = {
      uploadUrl,
      headers,
      chunkSize: REQUEST_BYTES,
      retryDelays: PAUSES,
      storeFingerprintForResuming: false,
      // A file that has changed would otherwise look like a network that is down.
      onBeforeRequest: () => file.slice(0, 1).arrayBuffer(),
      onProgress: (sent) => report((share = sent / file.size), `${size(sent)} of ${size(file.size)}`),
      onShouldRetry(error) {
        const status = error.originalResponse?.getStatus() ?? 0;
        report(share, "The connection was cut. Trying again…");
        return !isUnreadable(error) && (status === 0 || status === 409 || (status >= 500 && status !== 507));
      },
      onError(error) {
        const reply = error.originalResponse;
        reject(isUnreadable(error) ? new Error(CHANGED) : refusal(reply?.getStatus(), reply?.getBody()));
      },
      onSuccess: resolve,
    };
    new tus.Upload(file, options).start();
  });
  report(1, "Sent. The server is checking it…");
  return uploadUrl.split("/").pop();
}
