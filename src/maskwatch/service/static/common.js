export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const counted = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

/** The API's answer, or an Error that says what went wrong. */
export async function ask(path, options) {
  const response = await fetch(`/api/v1/${path}`, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) location.assign("/sign-in");
  const answer = await response.json().catch(() => ({ error: `The server answers ${response.status}.` }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/** Fills an element with a paragraph for each [text, class]. It is left alone if they stand there already. */
export function say(element, lines) {
  const paragraphs = lines.map(([textContent, className = ""]) =>
    Object.assign(document.createElement("p"), { textContent, className }),
  );
  if (lines.map(([text]) => text).join("") !== element.textContent) element.replaceChildren(...paragraphs);
}

export function checkSize(files) {
  if ([...files].reduce((sum, file) => sum + file.size, 0) > 50e6) throw new Error("Larger than the limit of 50 MB.");
}
