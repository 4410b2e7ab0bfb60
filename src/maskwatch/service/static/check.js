import { ask, checkSize, counted, say } from "./common.js";

const [input, policy, drop, result, preview] = ["#photo", "#policy", ".drop", "#result", "#preview"].map((selector) =>
  document.querySelector(selector),
);
let latest = 0;

async function check() {
  const [file] = input.files;
  const turn = ++latest;
  if (!file) return;
  preview.hidden = true;
  say(result, [["Checking…"]]);
  try {
    checkSize([file]);
    const photo = await ask(`check?preview=true&policy=${policy.value}`, { method: "POST", body: file });
    if (turn !== latest) return;
    const counts = new Map();
    for (const { verdict, wear, kind } of photo.faces) {
      const words = `${verdict} (${wear === "mask" && kind ? `${kind} mask` : wear.replace("_", " ")})`;
      counts.set(words, (counts.get(words) ?? 0) + 1);
    }
    const each = [...counts].map(([words, count]) => `${count} ${words}`).join(", ");
    say(result, [[each ? `${counted(photo.faces.length, "face")}: ${each}` : "No face was found."]]);
    Object.assign(preview, { src: photo.preview, hidden: false });
  } catch (error) {
    if (turn === latest) say(result, [[`${file.name}: ${error.message}`, "alarm"]]);
  }
}

input.addEventListener("change", check);
policy.addEventListener("change", check);
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    drop.classList.toggle("over", type === "dragover");
    if (type === "drop" && event.dataTransfer.files.length) {
      input.files = event.dataTransfer.files;
      check();
    }
  });
}
