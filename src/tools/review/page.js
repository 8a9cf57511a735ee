
const byId = (id) => document.getElementById(id);
const note = byId("note");
const choiceButtons = [...byId("choices").children];
/** A label stays on the screen this long, in milliseconds, so that a second press falls on the same case. */
const PAUSE = 300;
let labeller, strata;
/** Each case's fingerprint, and its choice and note as the server has confirmed them. */
let cases = [];
/** The place of the case on the screen. */
let place = -1;
/** Whether the gates are settled, if any rests on labels, and the cases that they wait for. */
let standing = { is_settled: null, waiting: [] };
/** A choice for the case on the screen that the server has not confirmed. */
let unsaved;
let latest;
/** The places that a label has led away from, the latest last. */
const labelled = [];
let lastStep = Promise.resolve();

async function ask(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, keepalive: true };
  const response = await fetch(path, body && { ...post, body: JSON.stringify(body) }).catch(() => {
    throw new Error("the review has stopped. Run `understudy review` again, and open its new address");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Steps run one after another. Each saves first, so a failure stays on the screen until all is saved. */
function queue(step = () => {}) {
  lastStep = lastStep.then(save).then(step).then(
    () => (byId("fault").hidden = true),
    (error) => Object.assign(byId("fault"), { hidden: false, textContent: `Not saved: ${error.message}` }),
  );
}

async function save() {
  if (place < 0) return;
  const [saved, text, chosen] = [cases[place], note.value.trim(), unsaved];
  const choice = chosen ? chosen.choice : saved.choice;
  const changes = choice !== saved.choice || text !== saved.note;
  if (changes) {
    const was = { choice: saved.choice, note: saved.note };
    Object.assign(saved, await ask(`cases/${saved.answers}`, { choice, note: text, was }));
    // Someone else's note may have come back with it.
    if (note.value.trim() === text && document.activeElement !== note) note.value = saved.note;
    else saved.note = text;
  }
  if (unsaved === chosen) unsaved = undefined;
  if (!changes) return;
  standing = await ask("standing");
  showLabels();
}

/** `mayLeave` is asked once the case has come. */
async function show(wanted, mayLeave = () => true) {
  if (!cases[wanted] || wanted === place) return;
  const shown = await ask(`cases/${cases[wanted].answers}`);
  await save();
  if (!mayLeave()) return;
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
  byId("previous").disabled = place === 0 && labelled.length === 0;
  byId("next").disabled = place === cases.length - 1;
  note.value = cases[place].note;
  history.replaceState(null, "", `#${place + 1}`);
  showLabels();
  scrollTo(0, 0);
}

function showLabels() {
  const done = cases.filter((each) => each.choice).length;
  const scope = strata.length ? ` in ${strata.length === 1 ? "the stratum" : "the strata"} ${visible(strata.join(", "))}` : "";
  byId("count").textContent = `${done} of ${cases.length} labelled and saved${scope} · you are ${labeller}`;
  Object.assign(byId("progress"), { max: cases.length, value: done });
  byId("scope").textContent = scope;
  byId("done").hidden = done < cases.length || (standing.is_settled !== null && !scope);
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
  if (place < 0) return;
  const [seen, pause] = [place, new Promise((done) => setTimeout(done, PAUSE))];
  const own = (unsaved = { choice });
  latest = own;
  queue(async () => {
    await pause;
    // A note that has been begun belongs to this case, and so does a later choice.
    const mayLeave = () => choice && latest === own && place === seen && document.activeElement !== note;
    if (mayLeave()) await show(nextUnlabelled(), mayLeave);
    if (place !== seen) labelled.push(seen);
  });
}

const move = (wanted) => queue(() => show(wanted(), () => !unsaved));

const KEYS = {
  1: () => choose("a"),
  2: () => choose("b"),
  3: () => choose("both"),
  4: () => choose("neither"),
  0: () => choose(null),
  n: () => note.focus(),
  u: () => move(nextUnlabelled),
  arrowleft: () => move(() => labelled.pop() ?? place - 1),
  arrowright: () => move(() => (labelled.splice(0), place + 1)),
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
for (const button of choiceButtons) {
  // The second click of a slow double-click may come after the pause.
  button.addEventListener("click", (event) => event.detail > 1 || choose(button.dataset.choice));
}
byId("previous").addEventListener("click", KEYS.arrowleft);
byId("next").addEventListener("click", KEYS.arrowright);
note.addEventListener("blur", () => queue());
addEventListener("pagehide", save);

queue(async () => {
  ({ labeller, strata, cases } = await ask("cases"));
  standing = await ask("standing");
  const wanted = Number(location.hash.slice(1)) - 1;
  await show(cases[wanted] ? wanted : Math.max(nextUnlabelled(), 0));
});
