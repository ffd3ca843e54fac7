// One task: its grade and what that rests on, then its diff and its attempts.

const part = (title, ...content) => content.flat().some(Boolean) && [h("h4", title), content];

/** `key` lets it stay open or shut when the task is drawn again. */
function fold(selector, key, open, summary, ...content) {
  const node = h(selector, { open }, h("summary", summary), content);
  node.dataset.key = key;
  return node;
}

function names(title, { first, count }, mark) {
  const item = (name) => h("li", mark && h("span.closed.toned", mark), h("code", name));
  const rest = [first.slice(8).map(item), count > first.length && h("li.soft", `and ${number(count - first.length)} more`)];
  const more = count > 8 && fold("details", title, false, h("span.soft", `${number(count - 8)} more`), h("ul", rest));
  return count > 0 && part(title, h("ul", first.slice(0, 8).map(item)), more);
}

function evidence(proof) {
  const { passed, failed, skipped } = proof.counts;
  const counts = joined(passed && `${counted(passed, "test")} passed`, failed && `${number(failed)} failed`, skipped && `${number(skipped)} skipped`);
  const step = ({ command, exit_code }) =>
    h("li.step", h("code", command), h(`span.toned.${exit_code ? "refused" : "closed"}`, `exit ${exit_code}`));
  const turned = new Set(proof.red_green.first);
  const added = proof.added.first.every((name) => turned.has(name)) ? { first: [], count: 0 } : proof.added;
  const allowed = [...proof.allowances, proof.local && "Proved over uncommitted changes, so a clone may not replay it."];
  return [
    part(proof.approved ? "Approved" : "To judge", proof.concerns.map((text) => h("p.prose", withCode(text))), proof.approved && h("p", `“${proof.approved}”`)),
    names("Red to green", proof.red_green, "✓ "),
    names("Changed tests", proof.changed_tests),
    names("New tests", added),
    names("Still owed", proof.owes),
    part("The gate ran", proof.steps.length > 0 && h("ul", proof.steps.map(step)), counts && h("p.soft", counts)),
    part("Allowed", allowed.map((text) => text && h("p", text))),
  ];
}

function fileDiff(text, at) {
  const lines = text.replace(/\n$/, "").split("\n");
  const hunks = lines.findIndex((line) => line.startsWith("@@"));
  const body = lines.slice(hunks < 0 ? 1 : hunks);
  const both = lines[0].replace("diff --git ", "");
  const path = both.match(/^a\/(.*) b\/\1$/)?.[1] ?? both.replace(/^a\/(.*) b\//, "$1 → ");
  const count = (sign) => body.filter((line) => line[0] === sign).length;
  const kinds = { "+": "div.added.tint", "-": "div.removed.tint", "@": "div.soft" };
  const summary = h("code", path, " ", h("span.added.toned", `+${count("+")}`), " ", h("span.removed.toned", `−${count("-")}`));
  return fold("details", path, at < 5 && body.length < 80, summary, h("pre.diff", body.map((line) => h(kinds[line[0]] ?? "div", line))));
}

function attempt(turn) {
  const outcome = outcomeOf(turn);
  const facts = joined(moment(turn.start), turn.end && duration(lengthOf(turn)), cost(turn.usage));
  const summary = [`Attempt ${turn.attempt} `, h(`span.toned.${outcome}`, OUTCOMES[outcome]), h("span.soft", ` · ${facts}`)];
  const log = (title, text) => text.trim() && part(title, h("pre.output", text));
  const logs = [log("Why it was refused", turn.refusal), log("The agent's output", turn.agent_log || turn.learned), log("The tests' output", turn.tests_log)];
  return fold("details.attempt", turn.start, false, summary, logs);
}

function detail(row, task, rows, byId) {
  const links = (label, others) => {
    const shown = others.slice(0, 30).map((other, at) => [at > 0 && ", ", h("a", { ...linkTo(other.id), title: other.title }, nameOf(other))]);
    return others.length > 0 && h("p.soft", `${label} `, shown, others.length > 30 && ` and ${others.length - 30} more`);
  };
  const known = (ids) => ids.map((id) => byId.get(id)).filter(Boolean);
  const { proof } = task;
  const facts = joined(cost(row.usage), row.attempts && counted(row.attempts, "attempt"), proof?.model ?? (proof?.agent !== "command" && proof?.agent), task.branch ?? task.commit?.slice(0, 10));
  let verdict = row.reason;
  if (row.status === "closed") verdict = GRADES[row.evidence] ?? "It was closed in the tracker, not by the gate.";
  else if (proof?.concerns.length) verdict = "All passes, but only a person can judge it.";
  if (row.doubted) verdict = "Its proof is missing or was edited, so none of it is shown.";
  const files = task.diff ? task.diff.split(/^(?=diff --git )/m) : [];
  return [
    h("div.heading", h("code.soft", joined(row.key, row.id)), h(`span.pill.${tone(row)}`, standing(row))),
    h("h3", row.title),
    facts && h("p.soft", facts),
    links("Needs", known(row.depends_on)),
    links("Comes after", known(row.after.filter((id) => !row.depends_on.includes(id)))),
    links("Needed by", rows.filter((other) => other.depends_on.includes(row.id))),
    verdict && h(`p.callout.tint.${tone(row)}`, withCode(verdict)),
    task.failure && part("Last refusal", h("pre.output", task.failure)),
    proof && evidence(proof),
    part(task.branch ? "Unproved work" : "Diff", files.map(fileDiff)),
    task.notices.map((notice) => h("p.soft", notice)),
    part("Attempts", task.attempts.map(attempt)),
    part("The task", task.description && h("p.prose", task.description), task.acceptance.map((line) => h("p", `– ${line}`))),
  ];
}
