// One run's attempts over time, a lane for each job.

const OUTCOMES = { closed: "closed", pending: "pending", refused: "refused", parked: "parked", stopped: "no verdict", running: "at work" };

const outcomeOf = (turn) => turn.outcome ?? "running";
const lengthOf = (turn, now) => (turn.end ?? now) - turn.start;
const endOf = (run, now) => (run.turns.some((turn) => turn.end === null) ? Math.max(now, run.end) : run.end);

function timeline(runs, run, byId, now, choose) {
  const end = endOf(run, now);
  const span = Math.max(end - run.start, 1);
  const percent = (part, whole) => `${(100 * part) / whole}%`;
  const lanes = [];
  for (const turn of run.turns) {
    const [row, length] = [byId.get(turn.task), lengthOf(turn, end)];
    const title = joined(row?.title, `attempt ${turn.attempt}`, OUTCOMES[outcomeOf(turn)], duration(length), cost(turn.usage));
    const bar = h(`a.bar.${outcomeOf(turn)}`, { ...linkTo(turn.task), title, tabIndex: -1 });
    Object.assign(bar.style, { left: percent(turn.start - run.start, span), width: percent(length, span) });
    bar.classList.toggle("wide", length / span > 0.004);
    if (length / span > 0.04) {
      const gate = h("i.gate");
      gate.style.width = percent(turn.judged === null ? 0 : turn.start + length - turn.judged, length);
      bar.append(gate, h("span", row ? nameOf(row) : turn.task));
    }
    (lanes[turn.lane] ??= []).push(bar);
  }
  const seen = new Set(run.turns.map(outcomeOf));
  const legend = Object.entries(OUTCOMES).filter(([outcome]) => seen.has(outcome));
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => h("span", clock(run.start + part * span, span < 6e5 ? "medium" : "short")));
  const option = (one) => h("option", { value: one.start, selected: one === run }, joined(moment(one.start), counted(one.turns.length, "attempt")));
  const picker = { ariaLabel: "Run", onchange: ({ target }) => choose(Number(target.value)) };
  return [
    h(
      "div.heading",
      h("h2", "Attempts"),
      runs.length > 1 && h("select", picker, runs.map(option).reverse()),
      h("div.legend", legend.map(([outcome, word]) => h(`span.${outcome}`, word))),
    ),
    h(
      "div.card.chart",
      lanes.map((bars, lane) => h("div.lane", h("span", `Job ${lane + 1}`), h("div.track", bars))),
      h("div.lane", h("span"), h("div.axis", ticks)),
    ),
  ];
}
