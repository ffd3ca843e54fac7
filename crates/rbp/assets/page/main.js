// The page's state, the parts at its top, and keeping up with the server.

const POLL = 1500;

let report = JSON.parse($("data").textContent);
const saved = report.details;
const view = { status: null, run: null, chosen: null, connected: true };
const drawn = new Map();
let byId;

/** Draws a part only if what it shows has changed, so that a selection or a scrolled log is left alone. */
function draw(id, shows, build) {
  const key = JSON.stringify(shows);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  fill($(id), build());
}

function summary(tasks, state, now) {
  const run = report.runs.at(-1);
  const proved = tasks.filter((row) => tone(row) === "closed" && row.evidence !== "imported").length;
  const closed = tasks.filter((row) => row.status === "closed").length;
  const turned = tasks.filter((row) => row.evidence === "red-green" && !row.doubted).length;
  const turns = run && `${counted(run.turns.length, "attempt")} in ${duration(endOf(run, now) - run.start)}`;
  const waiting = run?.waiting && `waiting until ${clock(run.waiting[0])}: ${run.waiting[1]}`;
  const figure = (value, label) => value && h("div", h("b", value), label);
  return [
    h(
      "div",
      h("div.title", h("h1", report.project), h(`span.pill.${state}`, state)),
      h("p.soft", run ? joined(`Run of ${moment(run.start)}`, turns, waiting) : "No run yet"),
    ),
    h(
      "div.figures",
      figure(`${number(closed)} of ${number(tasks.length)}`, "tasks closed"),
      figure(proved < closed && number(proved), "with a proof"),
      figure(turned > 0 && number(turned), "graded red-green"),
      figure(cost(report.usage), "spent"),
    ),
  ];
}

function attention() {
  const need = ({ task_id, why, command: line }) => {
    const row = byId.get(task_id);
    const reason = row && why.startsWith(row.title) ? why.slice(row.title.length + 2) : why;
    const sentence = withCode(reason.replace(/^[a-z]+:? /, (word) => word[0].toUpperCase() + word.slice(1)));
    const text = row ? h("a", linkTo(row.id), h("b", row.title), h("p.soft", sentence)) : sentence;
    return h(`div.need.${row ? tone(row) : "in_progress"}`, h("div", text), command(line));
  };
  const steps = report.attention;
  const later = report.state === "running" && h("span.soft", "Run these once the run has ended");
  const heading = h("div.heading", h("h2", `Needs you (${number(steps.length)})`), later);
  return steps.length > 0 && [heading, h("div.card.needs", steps.map(need))];
}

function live(now) {
  const [turns, queued] = view.connected ? [report.live, report.queued] : [[], []];
  const stream = ({ task }) =>
    h("div.card.stream", h("div.heading", h("a.clip", linkTo(task), byId.get(task)?.title ?? task), h("span.soft")), h("pre.output"));
  draw("live", turns.map(({ task }) => task), () => turns.length > 0 && [h("div.heading", h("h2", "At work"), h("span.soft.queue")), h("div.streams", turns.map(stream))]);
  $("live").querySelector(".queue")?.replaceChildren(queued.length > 0 ? `${number(queued.length)} more waiting for the gate` : "");
  $("live").querySelectorAll(".stream").forEach((card, at) => {
    const { attempt, start, output } = turns[at];
    card.querySelector("span").textContent = joined(attempt === null ? "the gate is testing" : `the agent is on attempt ${attempt}`, duration(now - start));
    const log = card.querySelector("pre");
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
    if (log.textContent === output) return;
    log.textContent = output;
    if (following) log.scrollTop = log.scrollHeight;
  });
}

function filters(tasks) {
  const button = (status, word, count) => {
    const onclick = () => change({ status });
    return (count > 0 || view.status === status) && h("button", { onclick, ariaPressed: view.status === status }, `${word} ${number(count)}`);
  };
  const some = Object.entries(STATUSES).map(([status, word]) => button(status, word, tasks.filter((row) => row.status === status).length));
  return [button(null, "all", tasks.length), some];
}

function taskList() {
  const words = $("search").value.trim().toLowerCase();
  const wanted = (row) => (!view.status || row.status === view.status) && joined(row.id, row.key, row.title).toLowerCase().includes(words);
  const rows = report.rows.filter(wanted);
  const none = report.rows.length > 0 ? "No task matches." : "No tasks yet. Import a plan with: spec-to-beads FILE";
  draw("tasks", [rows, none], () => (rows.length > 0 ? graph(rows) : h("p.soft", none)));
  markChosen(view.chosen);
}

async function ask(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

/** Asks again only when the task or its attempts have moved on. */
async function showChosen() {
  const row = byId.get(view.chosen);
  const turns = report.runs.flatMap((run) => run.turns.filter((turn) => turn.task === view.chosen));
  const key = JSON.stringify([row, turns, view.connected]);
  if (drawn.get("detail") === key) return;
  drawn.set("detail", key);
  const pane = $("detail");
  if (!row) return fill(pane);
  const task = saved ? saved[row.id] : await ask(`task/${encodeURIComponent(row.id)}`).catch(() => null);
  const same = pane.dataset.id === row.id;
  if (drawn.get("detail") !== key) return;
  if (!task) drawn.delete("detail");
  if (!task && same) return;
  const folds = () => [...pane.querySelectorAll("details")];
  const open = new Map(same ? folds().map((one) => [one.dataset.key, one.open]) : []);
  fill(pane, task ? detail(row, task, report.rows, byId) : h("p.soft", "The server does not answer."));
  for (const one of folds()) one.open = open.get(one.dataset.key) ?? one.open;
  if (!same) pane.scrollTop = 0;
  pane.dataset.id = row.id;
}

function firstToShow() {
  const named = report.rows.find((row) => linkTo(row.id).href === location.hash);
  const ids = [named?.id, ...report.attention.map((step) => step.task_id), report.runs.at(-1)?.turns.at(-1)?.task];
  return ids.find((id) => byId.has(id)) ?? report.rows.find((row) => !row.plan)?.id;
}

function render() {
  byId = new Map(report.rows.map((row) => [row.id, row]));
  view.chosen ??= firstToShow();
  const tasks = report.rows.filter((row) => !row.plan);
  const state = view.connected ? report.state : "disconnected";
  const now = saved || !view.connected ? (report.as_of ?? report.runs.at(-1)?.end ?? 0) : Date.now();
  const statuses = tasks.map((row) => [row.id, row.title, tone(row)]);
  document.title = joined(report.attention.length && `(${report.attention.length})`, report.project, state);
  const past = report.as_of && `This was saved on ${moment(report.as_of)}, while the run was going on.`;
  const trouble = view.connected ? (report.trouble ?? past) : "The server has stopped, so this may be out of date. ralph-status --serve starts it again.";
  Object.assign($("trouble"), { textContent: trouble, hidden: !trouble });

  fill($("summary"), summary(tasks, state, now));
  draw("mosaic", statuses, () => statuses.map(([id, title, kind]) => h(`a.${kind}`, { ...linkTo(id), title, tabIndex: -1 })));
  draw("attention", [report.attention, report.state], attention);
  live(now);
  const runs = report.runs.filter((run) => run.turns.length > 0);
  const run = runs.find((one) => one.start === view.run) ?? runs.at(-1);
  const ticking = run === runs.at(-1) && run?.turns.some((turn) => turn.end === null) && document.activeElement.tagName !== "SELECT";
  draw("timeline", [run, runs.length, ticking && now], () => run && timeline(runs, run, byId, now, (start) => change({ run: start })));
  draw("filters", [statuses, view.status], () => filters(tasks));
  taskList();
  showChosen();
}

function change(changes) {
  Object.assign(view, changes);
  render();
}

async function poll() {
  const next = await ask("overview").catch(() => null);
  report = next ?? report;
  setTimeout(poll, document.hidden ? 4 * POLL : POLL);
  change({ connected: next !== null });
}

addEventListener("hashchange", () => {
  change({ chosen: null });
  revealChosen();
});
// A link outside the list leads to a task that may be below the fold.
addEventListener("click", ({ target }) => {
  if (target.closest("a") && !target.closest(".split")) $("detail").scrollIntoView({ block: "nearest", behavior: "smooth" });
});
$("search").addEventListener("input", taskList);
render();
revealChosen();
if (!saved) setTimeout(poll, POLL);
