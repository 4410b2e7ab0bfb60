// One request at a time brings every preview that is on the screen. A hidden tab asks for nothing.
import { ask, counted, pause, say } from "./common.js";

const PREVIEWS_A_SECOND = 24;
const cards = new Map([...document.querySelectorAll(".camera")].map((card) => [card.dataset.id, card]));

function isOnScreen(card) {
  const { top, bottom } = card.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function show(card, online, health, people, preview) {
  const image = card.querySelector("img");
  card.classList.toggle("offline", !online);
  card.querySelector(".health").textContent = health;
  card.querySelector(".now").textContent = people;
  if (preview) image.src = preview;
  image.hidden = !preview; // an old picture must not pass for a live one
}

function describe(camera) {
  if (!camera.online) return [camera.reason ? `✕ Offline: ${camera.reason}` : "Connecting", ""];
  const late = camera.behind_seconds > 1 ? ` · ${camera.behind_seconds.toFixed(0)} s behind` : "";
  const gate = camera.gate_open === null ? "" : camera.gate_open ? " · gate open" : " · gate shut";
  return [
    `${camera.recording ? "↻ Recording" : "● Live"} · ${Math.round(camera.frames_per_second)} frames/s${late}`,
    `${counted(camera.people, "person", "people")}${camera.failing ? `, ${camera.failing} failing` : ""}${gate}`,
  ];
}

async function refresh(shown) {
  const query = new URLSearchParams(shown.map((card) => ["preview", card.dataset.id]));
  query.set("large", shown.length <= 4 && shown.some((card) => card.clientWidth > 500));
  const problems = document.querySelector("#problems");
  try {
    const answer = await ask(`cameras?${query}`, { signal: AbortSignal.timeout(4000) });
    for (const camera of answer.cameras.filter(({ id }) => cards.has(id))) {
      show(cards.get(camera.id), camera.online, ...describe(camera), answer.previews[camera.id]);
    }
    const faults = Object.entries(answer.problems).filter(([part]) => !part.startsWith("Camera "));
    say(problems, faults.map(([part, fault]) => [`${part}: ${fault}`, "alarm"]));
  } catch (error) {
    for (const card of cards.values()) show(card, false, "✕ Unknown", "");
    say(problems, [[error.message, "alarm"]]);
  }
}

(async () => {
  for (;;) {
    const shown = [...cards.values()].filter(isOnScreen);
    if (!document.hidden) await refresh(shown);
    await pause(shown.length ? Math.max(160, (1000 * shown.length) / PREVIEWS_A_SECOND) : 1000);
  }
})();
