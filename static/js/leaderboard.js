// Keeps an open leaderboard up to date, and its comparison at two ticks.
const REFRESH_MILLISECONDS = 3000;
const board = document.getElementById("board");
let ticked = [];

// Replacing the board would throw away what the reader is in the middle of.
function isInUse() {
  const search = board.querySelector("[type=search]");
  return board.querySelector(":checked, details[open], :focus-visible") || search?.value !== search?.defaultValue;
}

function replaceBoard(fresh) {
  const scrolled = board.querySelector(".table-frame")?.scrollLeft ?? 0;
  // Under its old address, a plot would not be fetched again.
  const mark = `&version=${fresh.dataset.version}`;
  for (const image of fresh.querySelectorAll("img")) image.setAttribute("src", image.getAttribute("src") + mark);
  for (const source of fresh.querySelectorAll("source")) source.srcset += mark;
  board.dataset.version = fresh.dataset.version;
  board.replaceChildren(...fresh.childNodes);
  board.querySelector(".table-frame")?.scrollTo(scrolled, 0);
}

async function refresh() {
  if (document.hidden || isInUse()) return;
  const reply = await fetch(location.href, { headers: { "If-None-Match": `"${board.dataset.version}"` } });
  if (reply.status !== 200) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("board");
  if (fresh && !isInUse()) replaceBoard(fresh);
}

async function keepRefreshing() {
  // While the site cannot be reached, the next round tries again.
  await refresh().catch(() => {});
  setTimeout(keepRefreshing, REFRESH_MILLISECONDS);
}

board.addEventListener("change", ({ target }) => {
  if (target.name !== "entry") return;
  ticked = [...new Set([...ticked, ...board.querySelectorAll(":checked")])].filter((box) => box.checked);
  if (ticked.length > 2) ticked.shift().checked = false;
  document.getElementById("compare").classList.toggle("ready", ticked.length === 2);
});
setTimeout(keepRefreshing, REFRESH_MILLISECONDS);
