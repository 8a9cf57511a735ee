
/** The case browser. Its filters are in the address, so a link or a reload gives the same cases. */
function caseBrowser(book) {
  const PAGE = 25;
  const PREFIX = "#cases/";
  const SHOW = {
    all: () => true,
    differ: (said) => said.agrees === false,
    agree: (said) => said.agrees === true,
    invalid: (said) => Boolean(said.answer.invalid),
    missing: (said) => said.agrees === null,
    reviewed: (said) => Boolean(said.review),
  };
  const [section, form, list, more] = ["cases", "filters", "list", "more"].map((id) => document.getElementById(id));
  const fields = form.elements;
  const whole = (number) => Math.round(number).toLocaleString("en");
  const counted = (number, noun) => `${whole(number)} ${noun}${Math.round(number) === 1 ? "" : "s"}`;
  const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  let task, arm, matches, opened;

  /** Each choice is a name, or a name and its words. */
  function offer(select, choices, chosen, any) {
    const option = ([name, words = name]) => new Option(visible(words.replaceAll("`", "").slice(0, 120)), name);
    const options = choices.map((choice) => option([choice].flat()));
    select.replaceChildren(...(any ? [new Option(any, "")] : []), ...options);
    select.selectedIndex = Math.max(0, [...select.options].findIndex((option) => option.value === chosen));
    select.parentElement.hidden = select.options.length < 2;
  }

  function setFilters(wanted) {
    offer(fields.task, book.tasks.map((each) => each.name), wanted.task);
    task = book.tasks[fields.task.selectedIndex];
    offer(fields.arm, task.candidates.map((each) => each.name), wanted.arm);
    arm = task.candidates[fields.arm.selectedIndex] ?? { labels: [], gates: [], findings: [], answers: [] };
    offer(fields.from, arm.labels, wanted.from, "anything");
    offer(fields.to, arm.labels, wanted.to, "anything");
    offer(fields.stratum, [...new Set(task.cases.map((entry) => entry.stratum))], wanted.stratum, "any");
    offer(fields.gate, arm.gates, wanted.gate, "any gate or none");
    offer(fields.finding, arm.findings, wanted.finding, "anything");
    const usual = arm.answers.some(SHOW.differ) && !wanted.case ? "differ" : "all";
    fields.show.value = Object.hasOwn(SHOW, wanted.show) ? wanted.show : usual;
    fields.q.value = wanted.q ?? "";
    // A link from an earlier report may name what this one lacks.
    const lacking = Object.keys(wanted).filter((name) => fields[name] && fields[name].value !== wanted[name]);
    filter(wanted.case, lacking.map((name) => ` This report has no ${name} "${wanted[name]}".`).join(""));
  }

  function filter(id, remark = "") {
    const [from, to, gate, finding] = ["from", "to", "gate", "finding"].map((name) => fields[name].selectedIndex - 1);
    const words = folded(fields.q.value).split(/\s+/).filter(Boolean);
    const isShown = SHOW[fields.show.value];
    const hasWord = ({ entry, said }, word) => {
      entry.folded ??= folded([entry.id, entry.input, entry.reference?.text].join("\n"));
      said.folded ??= folded([said.answer.text, said.review].join("\n"));
      return entry.folded.includes(word) || said.folded.includes(word);
    };
    matches = arm.answers
      .map((said, place) => ({ entry: task.cases[place], said }))
      .filter(({ said }) => isShown(said) && (gate < 0 || said.gates?.includes(gate)))
      .filter(({ said }) => finding < 0 || said.findings?.includes(finding))
      .filter(({ said }) => (from < 0 || said.cell?.[0] === from) && (to < 0 || said.cell?.[1] === to))
      .filter(({ entry }) => fields.stratum.selectedIndex < 1 || entry.stratum === fields.stratum.value)
      .filter((match) => words.every((word) => hasWord(match, word)))
      .sort((a, b) => (b.entry.id === id) - (a.entry.id === id) || b.entry.weight - a.entry.weight);

    const requests = matches.reduce((sum, { entry }) => sum + entry.weight, 0);
    let tally = `${whole(matches.length)} of ${counted(task.cases.length, "case")}, standing for ${counted(requests, "request")}.`;
    if (task.cases.length < task.drawn) tally += ` This page holds only some of the ${whole(task.drawn)} drawn; cases.csv has all.`;
    document.getElementById("tally").replaceChildren(visible(tally + remark), ...elsewhere(fields.q.value.trim()));
    list.replaceChildren();
    showMore();
    opened = matches[0]?.entry.id === id ? id : undefined;
    if (matches.length === 1 || opened !== undefined) list.firstChild.open = true;
  }

  /** Links to the cases with this id that the filters hide. */
  function elsewhere(id) {
    const isHidden = (each) => each !== task || !matches.some(({ entry }) => entry.id === id);
    return book.tasks.filter((each) => isHidden(each) && each.cases.some((entry) => entry.id === id)).flatMap((each) => {
      const link = element("a", "", `The id ${id} is in the task ${each.name}.`);
      link.href = PREFIX + new URLSearchParams({ task: each.name, arm: fields.arm.value, case: id });
      return [" ", link];
    });
  }

  function showMore() {
    const shown = list.childElementCount;
    list.append(...matches.slice(shown, shown + PAGE).map(row));
    more.hidden = list.childElementCount === matches.length;
  }

  function row({ entry, said }) {
    const chip = (answer) => (answer.invalid ? element("span", "chip invalid", "invalid") : decisionChip(answer));
    const summary = element(
      "summary",
      "",
      element("bdi", "id", entry.id),
      element("span", "move", chip(said.reference ?? entry.reference), said.agrees ? "=" : "→", chip(said.answer)),
      element("bdi", "snippet", snippet(entry.input)),
    );
    const details = element("details", "case", summary);
    details.addEventListener("toggle", () => details.append(...body(entry, said)), { once: true });
    summary.addEventListener("click", () => {
      opened = details.open ? undefined : entry.id;
      remember();
    });
    return details;
  }

  /** The last line of some length, since a template most often ends with the case's own words. */
  function snippet(input) {
    const lines = input.trim().split("\n");
    return (lines.findLast((line) => line.length > 30) ?? lines.join(" ")).slice(0, 240);
  }

  function body(entry, said) {
    const fact = (title, text) => text && element("span", "", element("b", "", title), " ", element("bdi", "", text));
    const control = { true: "reproduced the reference", false: "did not reproduce the reference" }[entry.reproduced];
    const facts = [
      fact("Id", entry.id),
      fact("Stratum", entry.stratum),
      fact("Stands for", counted(entry.weight, "request")),
      fact("Truth", entry.truth),
      fact("Control", control),
      ...(said.gates ?? []).map((gate) => fact("Counts against", arm.gates[gate])),
      fact("Review", said.review),
    ];
    return [
      element("p", "facts", ...facts),
      element("div", "caption", "Input"),
      textBlock(entry.input),
      answerPair([book.reference, said.reference ?? entry.reference], [arm.name, said.answer]),
    ];
  }

  function remember() {
    const set = [...new FormData(form)].filter(([, value]) => value !== "");
    if (opened !== undefined) set.push(["case", opened]);
    history.replaceState(null, "", PREFIX + new URLSearchParams(set));
  }

  function follow(address) {
    if (!address.startsWith(PREFIX)) return false;
    setFilters(Object.fromEntries(new URLSearchParams(address.slice(PREFIX.length))));
    section.scrollIntoView();
    return true;
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    const kept = { task: fields.task.value, arm: fields.arm.value, show: fields.show.value, q: fields.q.value };
    if (target === fields.task || target === fields.arm) setFilters(kept);
    else filter();
    remember();
  });
  document.getElementById("clear").addEventListener("click", () => {
    setFilters({ task: fields.task.value, arm: fields.arm.value, show: "all" });
    remember();
  });
  more.addEventListener("click", showMore);
  addEventListener("hashchange", () => follow(location.hash));
  // A link to the present address raises no hashchange.
  addEventListener("click", ({ target }) => {
    if (target.closest("a")?.getAttribute("href") === location.hash) follow(location.hash);
  });
  if (!follow(location.hash)) setFilters({});
}

document.querySelectorAll(".example .pair").forEach(markDifferences);
addEventListener("beforeprint", () => document.querySelectorAll(".fold, .example").forEach((each) => (each.open = true)));

function unfold(address) {
  const target = document.getElementById(decodeURIComponent(address.slice(1)));
  if (target?.matches(".fold")) target.open = true;
}
document.querySelector("nav").addEventListener("click", ({ target }) => target.hash && unfold(target.hash));
if (!location.hash.startsWith("#cases/")) unfold(location.hash);

/** A table that is wider than its place gives each cell a line of its own. */
const fitter = new ResizeObserver((changes) => {
  for (const { target, contentRect } of changes) {
    if (contentRect.width === 0 || contentRect.width === target.fitted) continue;
    target.fitted = contentRect.width;
    requestAnimationFrame(() => {
      target.classList.remove("stacked");
      target.classList.toggle("stacked", target.scrollWidth > target.clientWidth + 1);
    });
  }
});
document.querySelectorAll(".scroll").forEach((each) => fitter.observe(each));

const casebook = document.getElementById("casebook");
if (casebook) caseBrowser(JSON.parse(casebook.textContent));
