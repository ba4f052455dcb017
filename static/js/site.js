// Adds the reader's own time to each <time>, runs countdowns, and works the Copy buttons.
const localFormat = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit",
});

function showLocalTimes() {
  for (const element of document.querySelectorAll("time[datetime]:not([data-local])")) {
    const moment = new Date(element.dateTime);
    // Without its offset, the same text is read in the reader's zone.
    const byOwnClock = new Date(element.dateTime.replace(/[+-]\d\d:\d\d$/, ""));
    element.dataset.local = "";
    if (byOwnClock - moment) {
      const beside = document.createElement("span");
      beside.className = "muted";
      beside.textContent = `(${localFormat.format(moment)} your time)`;
      element.append(" ", beside);
    }
  }
}

function timeLeft(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${days} d ${hours} h ${minutes} min left`;
  return hours ? `${hours} h ${minutes} min ${seconds % 60} s left` : `${minutes} min ${seconds % 60} s left`;
}

function showCountdowns() {
  for (const element of document.querySelectorAll("[data-countdown]")) {
    const left = new Date(element.dataset.countdown) - Date.now();
    element.textContent = left > 0 ? timeLeft(left) : (element.dataset.ended ?? "Time is up");
  }
}

// A button's data-copy is the id of an input or a textarea.
async function copy(button) {
  const field = document.getElementById(button.dataset.copy);
  const label = (button.dataset.label ??= button.textContent);
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from a site without HTTPS.
    button.textContent = "Selected: now copy it";
  }
  setTimeout(() => (button.textContent = label), 3000);
}

document.addEventListener("click", ({ target }) => target.dataset.copy && copy(target));
showLocalTimes();
showCountdowns();
setInterval(showCountdowns, 1000);
new MutationObserver(showLocalTimes).observe(document.body, { childList: true, subtree: true });
