"use strict";

/** An element. Children that are strings become text nodes, so production text is never parsed. */
function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children.filter(Boolean).map((child) => (typeof child === "string" ? visible(child) : child)));
  return node;
}

/** Shows control characters as their symbols, such as ␛. */
function visible(text) {
  return text.replace(/[\0-\x08\x0b\x0c\x0e-\x1f]/g, (letter) => String.fromCharCode(0x2400 + letter.charCodeAt(0)));
}

function textBlock(text) {
  const block = element("pre", /^\s*[{[]\s*["{[]/.test(text) ? "text code" : "text", text);
  // Not the page's English: the browser then picks CJK fonts by the reader's languages.
  block.lang = "";
  return block;
}

function decisionChip(answer) {
  return answer.invalid
    ? element("bdi", "chip invalid", `invalid: ${answer.invalid}`)
    : element("bdi", "chip", answer.decision);
}

/** Two answers beside each other, each given as [who, answer]. */
function answerPair(...sides) {
  const side = ([who, answer]) => {
    const isPlain = !answer.decision || answer.decision === answer.text.trim() || answer.decision.length > 80;
    return element("div", "", element("div", "caption", who, !isPlain && decisionChip(answer)), textBlock(answer.text));
  };
  const pair = element("div", "pair", ...sides.map(side));
  markDifferences(pair);
  return pair;
}

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
// Whole numbers and words, so that Arabic letters stay joined; whole emoji; single letters where words have no spaces.
const TOKEN = new RegExp(
  `\\d+(?:\\.\\d+)+|(?:(?![${UNSPACED}])[\\p{L}\\p{N}_][\\p{M}\\u200c]*)+|\\s+|.(?:\\p{M}|\\p{Emoji_Modifier}|\\u200d.)*`,
  "gsu",
);
/** Past this many differing tokens, all but the two ends is marked. */
const MOST_EDITS = 3000;

/** Marks the words that a pair's two texts do not share. */
function markDifferences(pair) {
  const blocks = [...pair.querySelectorAll(".text")];
  const tokens = blocks.map((block) => block.textContent.match(TOKEN) ?? []);
  const shared = sharedTokens(...tokens);
  blocks.forEach((block, side) => {
    const own = (index) => shared[side][index] === 0;
    const runs = [];
    tokens[side].forEach((token, index) => {
      const differs = own(index) || (token === " " && own(index - 1) && own(index + 1));
      if (runs.at(-1)?.differs === differs) runs.at(-1).text += token;
      else runs.push({ differs, text: token });
    });
    block.replaceChildren(...runs.map((run) => (run.differs ? element("mark", "", run.text) : run.text)));
  });
}

/** For each side, 1 where the token is in a longest common subsequence, by Myers's algorithm. */
function sharedTokens(a, b) {
  const [inA, inB] = [new Uint8Array(a.length), new Uint8Array(b.length)];
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) inA[start] = inB[start] = 1;
  while (start < endA && start < endB && a[endA - 1] === b[endB - 1]) inA[--endA] = inB[--endB] = 1;

  // After each number of edits, the furthest path on each diagonal, with the run of shared tokens that it ends in.
  let paths = new Map([[1, { from: start, to: start }]]);
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    const next = new Map();
    for (let diagonal = -edits; diagonal <= edits; diagonal += 2) {
      const [below, above] = [paths.get(diagonal - 1), paths.get(diagonal + 1)];
      const before = !below || (above && below.to < above.to) ? above : below;
      const from = before.to + (before === below);
      let to = from;
      while (to < endA && to - diagonal < endB && a[to] === b[to - diagonal]) to++;
      next.set(diagonal, { from, to, diagonal, before: before.from < before.to ? before : before.before });
      if (to < endA || to - diagonal < endB) continue;
      for (let run = next.get(diagonal); run; run = run.before) {
        inA.fill(1, run.from, run.to);
        inB.fill(1, run.from - run.diagonal, run.to - run.diagonal);
      }
      return [inA, inB];
    }
    paths = next;
  }
  return [inA, inB];
}
