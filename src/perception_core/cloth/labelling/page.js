// A mark is [frame, state]. The first is at frame 0, and an empty state leaves frames out.
const KEYS = "1234567890ux";
const COLOURS = ["#8dd3c7", "#ffffb3", "#bebada", "#fb8072", "#80b1d3", "#fdb462", "#b3de69", "#fccde5", "#c9a27e",
  "#bc80bd", "#9aa3ad", "#eceff3"];
const FRAMES_PER_SECOND = 30;

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function report(text, failed = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("failed", failed);
}

async function request(options) {
  const response = await fetch("marks", options).catch(() => {
    throw new Error("`perception cloth label` is no longer running");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const job = await request().catch((error) => {
  report(error.message, true);
  throw error;
});
const meanings = { ...job.states, "": "leave out" };
const states = Object.keys(meanings);
const colour = (state) => COLOURS[states.indexOf(state)];
const name = (state) => `${state} ${meanings[state]}`.trim();

let marks = job.marks.length ? job.marks : job.guesses;
let saved = marks;
let frame = 0;
let player = null;
let saving = Promise.resolve();
const earlier = [];

const present = () => marks.findLastIndex(([first]) => first <= frame);

function save() {
  report("Saving");
  // One at a time, since each needs the revision that the last one returned.
  saving = saving.then(async () => {
    const sent = marks;
    try {
      Object.assign(job, await request({ method: "PUT", body: JSON.stringify({ marks: sent, revision: job.revision }) }));
      saved = sent;
      if (sent === marks) report(`Saved to ${job.table}`);
    } catch (error) {
      report(`Not saved: ${error.message}`, true);
    }
  });
}

function change(edited) {
  earlier.push(marks);
  marks = edited.toSorted((one, other) => one[0] - other[0]);
  drawMarks();
  save();
}

function mark(state) {
  const [first, current] = marks[present()];
  if (current === state) return;
  // The present state's own start is relabelled or, if that joins two like spans, removed.
  const others = marks.filter(([start]) => start !== frame);
  const edited = first === frame && marks[present() - 1]?.[1] === state ? others : [...others, [frame, state]];
  const next = marks[present() + 1];
  change(edited.filter((each) => each !== next || next[1] !== state));
}

function moveNearest() {
  const [nearest] = marks.slice(1).sort((one, other) => Math.abs(one[0] - frame) - Math.abs(other[0] - frame));
  if (nearest && frame > 0 && nearest[0] !== frame) change(marks.map((each) => (each === nearest ? [frame, each[1]] : each)));
}

function remove() {
  const index = present();
  if (index === 0) return;
  const rejoined = marks[index + 1]?.[1] === marks[index - 1][1];
  change(marks.toSpliced(index, rejoined ? 2 : 1));
}

function undo() {
  if (!earlier.length) return;
  marks = earlier.pop();
  drawMarks();
  save();
}

function togglePlay() {
  player = player ? clearInterval(player) : setInterval(() => (frame < job.frames - 1 ? go(frame + 1) : togglePlay()), 1000 / FRAMES_PER_SECOND);
  byId("play").textContent = player ? "Pause" : "Play";
}

function loadPicture() {
  const picture = byId("picture");
  // While one loads, no other is asked for, so that a fast drag never falls behind.
  if (picture.complete && picture.getAttribute("src") !== `frames/${frame}`) picture.src = `frames/${frame}`;
}

function go(wanted) {
  frame = Math.max(0, Math.min(job.frames - 1, Math.round(wanted)));
  const index = present();
  byId("scrubber").value = frame;
  byId("cursor").style.left = `${(100 * (frame + 0.5)) / job.frames}%`;
  byId("position").textContent = `Frame ${frame} of 0 to ${job.frames - 1}`;
  byId("remove").disabled = index === 0;
  [...byId("states").children].forEach((button, each) => (button.ariaCurrent = states[each] === marks[index][1]));
  [...byId("marks").children].forEach((button, each) => (button.ariaCurrent = each === index));
  loadPicture();
}

function stateButton(state, content, onclick) {
  const button = element("button", { onclick });
  button.append(...content);
  button.style.borderLeftColor = colour(state);
  return button;
}

function drawBar(id, drawn) {
  byId(id).replaceChildren(...drawn.map(([first, state], index) => {
    const span = element("div", { textContent: state, title: name(state) });
    const length = (drawn[index + 1]?.[0] ?? job.frames) - first;
    Object.assign(span.style, { left: `${(100 * first) / job.frames}%`, width: `${(100 * length) / job.frames}%`, background: colour(state) });
    return span;
  }));
}

function drawMarks() {
  drawBar("labels", marks);
  byId("marks").replaceChildren(...marks.map(([first, state]) => stateButton(state, [`${first}: ${name(state)}`], () => go(first))));
  byId("undo").disabled = !earlier.length;
  go(frame);
}

const actions = {
  arrowleft: (event) => go(frame - (event.shiftKey ? 10 : 1)),
  arrowright: (event) => go(frame + (event.shiftKey ? 10 : 1)),
  arrowup: () => go(marks.findLast(([first]) => first < frame)?.[0] ?? 0),
  arrowdown: () => go(marks[present() + 1]?.[0] ?? frame),
  home: () => go(0),
  end: () => go(job.frames),
  " ": togglePlay,
  m: moveNearest,
  delete: remove,
  backspace: remove,
  z: (event) => event.shiftKey || undo(),
  ...Object.fromEntries(states.map((state, index) => [KEYS[index], () => mark(state)])),
};
addEventListener("keydown", (event) => {
  const action = actions[event.key.toLowerCase()];
  if (!action || event.altKey || ((event.ctrlKey || event.metaKey) && action !== actions.z)) return;
  event.preventDefault();
  // A focused button would also take the space bar for a click.
  document.activeElement.blur();
  action(event);
});
addEventListener("beforeunload", (event) => marks === saved || event.preventDefault());

const scrub = (event) => {
  const { left, width } = byId("bars").getBoundingClientRect();
  if (event.buttons) go(((event.clientX - left) / width) * job.frames - 0.5);
};
Object.assign(byId("bars"), { onpointerdown: scrub, onpointermove: scrub });
byId("scrubber").max = job.frames - 1;
byId("scrubber").oninput = (event) => go(event.target.value);
byId("picture").onload = loadPicture;
for (const [id, action] of Object.entries({ play: togglePlay, move: moveNearest, remove, undo, save })) byId(id).onclick = action;
byId("states").append(...states.map((state, index) =>
  stateButton(state, [element("kbd", { textContent: KEYS[index].toUpperCase() }), name(state)], () => mark(state))));
byId("recording").textContent = job.recording;
report(job.marks.length ? `Loaded from ${job.table}` : "These are the model's guesses. Nothing is saved until you edit or save them.");
drawBar("guesses", job.guesses);
drawMarks();
