import { ask, checkSize, say } from "./common.js";

const [form, result] = ["#enrol", "#result"].map((selector) => document.querySelector(selector));

/** Shows the lines that `work` gives, or its failure, and then who is enrolled now. */
async function change(work) {
  say(result, [["Working…"]]);
  try {
    say(result, await work());
    const page = new DOMParser().parseFromString(await (await fetch(location)).text(), "text/html");
    document.querySelector("#enrolled").replaceWith(page.querySelector("#enrolled"));
  } catch (error) {
    say(result, [[error.message, "alarm"]]);
  }
}

function outcome({ source, error, person, resembles, new: isNew }) {
  if (error) return [`${source}: ${error}`, "alarm"];
  const done = `${source}: ${isNew ? "enrolled" : "already enrolled"} as ${person}`;
  return resembles.length ? [`${done}; this face also matches ${resembles.join(", ")}`, "alarm"] : [done];
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  change(async () => {
    checkSize(form.elements.photos.files);
    const records = await ask("people", { method: "POST", body: new FormData(form) });
    if (records.every(({ error }) => !error)) form.reset();
    return records.map(outcome);
  });
});

document.addEventListener("click", ({ target }) => {
  const name = decodeURIComponent(target.dataset.name ?? "");
  if (!name || !confirm(`Forget ${name}? Their faces are deleted, and their visits lose the name.`)) return;
  change(async () => {
    await ask(`people?name=${target.dataset.name}`, { method: "DELETE" });
    return [[`Forgot ${name}`]];
  });
});
