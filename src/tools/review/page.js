
const byId = (id) => document.getElementById(id);
const note = byId("note");
const choiceButtons = [...byId("choices").children];
let labeller;
/** Each case's fingerprint, and its choice and note as the server has confirmed them. */
let cases = [];
/** The place of the case on the screen. */
let place = -1;
/** Whether the gates are settled, if any rests on labels, and the cases that they wait for. */
let standing = { is_settled: null, waiting: [] };
let lastStep = Promise.resolve();

async function ask(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, keepalive: true };
  const response = await fetch(path, body && { ...post, body: JSON.stringify(body) }).catch(() => {
    throw new Error("the review has stopped. Run `understudy review` again, and open its new address");
  });
  if (!response.ok) throw new Error(await response.text());
  return body ? null : response.json();
}

/** Steps run one after another, and a failure stays on the screen until a step succeeds. */
function queue(step) {
  lastStep = lastStep.then(step).then(
    () => (byId("fault").hidden = true),
    (error) => Object.assign(byId("fault"), { hidden: false, textContent: `Not done: ${error.message}` }),
  );
}

async function save(choice) {
  const [saved, text] = [cases[place], note.value.trim()];
  if (choice === saved.choice && text === saved.note) return;
  await ask(`cases/${saved.answers}`, { choice, note: text });
  Object.assign(saved, { choice, note: text });
  standing = await ask("standing");
  showLabels();
}

const saveNote = () => place >= 0 && save(cases[place].choice);

async function show(wanted) {
  await saveNote();
  if (!cases[wanted] || wanted === place) return;
  const shown = await ask(`cases/${cases[wanted].answers}`);
  place = wanted;
  const turn = ({ role, text }) => element("div", "turn", element("div", "caption", role), textBlock(text));
  const earlier = shown.question.slice(0, -1).map(turn);
  const title = `${earlier.length} earlier message${earlier.length === 1 ? "" : "s"}`;
  byId("case").replaceChildren(
    earlier.length ? element("details", "", element("summary", "", title), ...earlier) : "",
    turn(shown.question.at(-1)),
    answerPair(["A", shown.a], ["B", shown.b]),
  );
  byId("place").textContent = `Case ${place + 1} of ${cases.length}`;
  byId("task").textContent = visible(shown.task);
  byId("id").textContent = visible(shown.id);
  byId("previous").disabled = place === 0;
  byId("next").disabled = place === cases.length - 1;
  note.value = cases[place].note;
  history.replaceState(null, "", `#${place + 1}`);
  showLabels();
  scrollTo(0, 0);
}

function showLabels() {
  const labelled = cases.filter((each) => each.choice).length;
  byId("count").textContent = `${labelled} of ${cases.length} labelled and saved · you are ${labeller}`;
  Object.assign(byId("progress"), { max: cases.length, value: labelled });
  byId("done").hidden = labelled < cases.length || standing.is_settled !== null;
  byId("settled").hidden = !standing.is_settled;
  byId("more").hidden = standing.is_settled !== false || standing.waiting.length > 0;
  byId("case").dataset.choice = cases[place].choice ?? "";
  for (const button of choiceButtons) button.setAttribute("aria-pressed", button.dataset.choice === cases[place].choice);
}

/** The first that a gate waits for. Otherwise it goes round to the start; -1 where every case has a label. */
function nextUnlabelled() {
  const waiting = new Set(standing.waiting);
  const awaited = cases.findIndex((each) => waiting.has(each.answers));
  if (awaited >= 0) return awaited;
  const later = cases.findIndex((each, index) => index > place && !each.choice);
  return later >= 0 ? later : cases.findIndex((each) => !each.choice);
}

function choose(choice) {
  const seen = place;
  queue(async () => {
    // A second press while the next case loads must not label what nobody has seen.
    if (place !== seen || place < 0) return;
    await save(choice);
    if (choice) await show(nextUnlabelled());
  });
}

const KEYS = {
  1: () => choose("a"),
  2: () => choose("b"),
  3: () => choose("both"),
  4: () => choose("neither"),
  0: () => choose(null),
  n: () => note.focus(),
  u: () => queue(() => show(nextUnlabelled())),
  arrowleft: () => queue(() => show(place - 1)),
  arrowright: () => queue(() => show(place + 1)),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const endsNote = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
  // The key's position stands in where the keyboard's letters are not Latin.
  const position = event.code.replace(/^(Key|Digit)/, "").toLowerCase();
  const shortcut = KEYS[event.key.toLowerCase()] ?? (/^[a-z]$/i.test(event.key) ? null : KEYS[position]);
  const action = event.target === note ? endsNote && (() => note.blur()) : shortcut;
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});
for (const button of choiceButtons) button.addEventListener("click", () => choose(button.dataset.choice));
byId("previous").addEventListener("click", KEYS.arrowleft);
byId("next").addEventListener("click", KEYS.arrowright);
note.addEventListener("blur", () => queue(saveNote));
addEventListener("pagehide", saveNote);

queue(async () => {
  ({ labeller, cases } = await ask("cases"));
  standing = await ask("standing");
  const wanted = Number(location.hash.slice(1)) - 1;
  await show(cases[wanted] ? wanted : Math.max(nextUnlabelled(), 0));
});
