// Follows a queued submission, and loads its result. Most are scored within a second, so polling starts fast.
const FIRST_WAIT_MS = 80;
const LONGEST_WAIT_MS = 4000;
const BACKOFF = 1.15;
const waiting = document.querySelector("#waiting");

function showPlace({ status, place_in_queue: place }) {
  const words = place ? `Waiting for a worker: number ${place} in the queue.` : "Waiting for a worker.";
  const line = waiting.querySelector("[role=status]");
  const text = status === "scoring" ? waiting.dataset.working : words;
  // A screen reader speaks each change.
  if (line.textContent !== text) line.textContent = text;
  if (status === "scoring") showScoring();
}

function showScoring() {
  document.querySelector("#cancel")?.remove();
  const badge = document.querySelector(".entry .badge.queued");
  if (badge) Object.assign(badge, { className: "badge scoring", textContent: "Scoring" });
}

async function poll(wait) {
  // The server may be restarting; the next poll tries again.
  const reply = await fetch(waiting.dataset.url).catch(() => null);
  if (reply?.status === 404) return location.reload();
  const progress = reply?.ok ? await reply.json().catch(() => null) : null;
  if (progress && !["queued", "scoring"].includes(progress.status)) return location.reload();
  if (progress) showPlace(progress);
  setTimeout(poll, wait, Math.min(wait * BACKOFF, LONGEST_WAIT_MS));
}

poll(FIRST_WAIT_MS);
