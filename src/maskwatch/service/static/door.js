// The screen asks, rather than listens, so that it knows how old each answer is. It runs on old tablets too.
const FRESH_MS = 1000;
const SIGNS = { go: "✓", stop: "✕", wait: "…", idle: "", lost: "!" };
const LOST = { mood: "lost", text: "No connection", recording: false };
let expiry;

function show(state) {
  const text = document.querySelector("#text");
  document.body.className = state.mood;
  document.querySelector("#sign").textContent = SIGNS[state.mood];
  document.querySelector("#recording").hidden = !state.recording;
  if (text.textContent !== state.text) text.textContent = state.text;
}

async function poll() {
  const asked = Date.now();
  const request = new AbortController();
  const timeout = setTimeout(() => request.abort(), FRESH_MS);
  try {
    const response = await fetch(`${document.body.dataset.link}/state`, { signal: request.signal });
    const state = response.status === 401 ? { mood: "lost", text: "This link has expired" } : await response.json();
    const left = asked + FRESH_MS - Date.now();
    clearTimeout(expiry);
    show(left > 0 && state.mood && !document.hidden ? state : LOST);
    expiry = setTimeout(() => show(LOST), Math.min(left, FRESH_MS));
  } catch (error) {
    show(LOST);
  }
  clearTimeout(timeout);
  setTimeout(poll, document.hidden ? 1000 : 120);
}

// A tablet that sleeps must not wake to its last answer.
document.addEventListener("visibilitychange", () => show(LOST));
document.addEventListener("click", () => {
  if (document.documentElement.requestFullscreen) document.documentElement.requestFullscreen();
  if (navigator.wakeLock) navigator.wakeLock.request().catch(() => {});
});
poll();
