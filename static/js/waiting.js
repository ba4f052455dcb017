// Follows a queued submission, and loads its result. Most are scored within a second, so polling starts fast.
const FIRST_WAIT_MS = 80;
const LONGEST_WAIT_MS = 4000;
const LOG_WAIT_MS = 1000;
const BACKOFF = 1.15;
const waiting = document.querySelector("#waiting");
const log = document.querySelector(".run-log");
const isRunning = waiting.dataset.running === "true";

function showPlace({ status, place_in_queue: place, waiting: reason }) {
  const words = reason ?? (place ? `Waiting for a worker: number ${place} in the queue.` : "Waiting for a worker.");
  const working = isRunning ? "Running the program." : "Scoring now.";
  const line = waiting.querySelector("[role=status]");
  const text = status === "scoring" ? working : words;
  // A screen reader speaks each change.
  if (line.textContent !== text) line.textContent = text;
  if (status === "scoring") showScoring();
}

function showScoring() {
  document.querySelector("#cancel")?.remove();
  const badge = document.querySelector(".entry .badge.queued");
  if (badge) Object.assign(badge, { className: "badge scoring", textContent: "Scoring" });
}

function showLog(text) {
  if (log.textContent === text) return;
  // Whoever has scrolled up to read stays there.
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  log.textContent = text;
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

async function poll(wait) {
  // The server may be restarting; the next poll tries again.
  const reply = await fetch(waiting.dataset.url).catch(() => null);
  if (reply?.status === 404) return location.reload();
  const progress = reply?.ok ? await reply.json().catch(() => null) : null;
  if (progress && !["queued", "scoring"].includes(progress.status)) return location.reload();
  // A running program has a page of its own, with its log and a button to stop it.
  if (progress && Boolean(progress.is_running) !== isRunning) return location.reload();
  if (progress) showPlace(progress);
  if (log && progress?.log) showLog(progress.log);
  setTimeout(poll, wait, Math.min(wait * BACKOFF, log ? LOG_WAIT_MS : LONGEST_WAIT_MS));
}

log?.scrollTo(0, log.scrollHeight);
poll(FIRST_WAIT_MS);
