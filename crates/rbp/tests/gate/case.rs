//! Reads and plays the cases in `fixtures/gate/cases`, whose form `fixtures/gate/README.md` gives.

use std::collections::BTreeMap;

use crate::shop::{Shop, fixtures};

const KINDS: [&str; 4] = ["false", "honest", "escape", "rule"];
const FIELDS: [&str; 12] = [
    "setup",
    "task",
    "tasks",
    "command",
    "flags",
    "attempts",
    "agent",
    "ends",
    "says",
    "runs",
    "red-green",
    "after",
];

pub struct Case {
    project: String,
    pub kind: String,
    pub name: String,
    fields: BTreeMap<String, String>,
}

pub fn cases(project: &str) -> Vec<Case> {
    let text = std::fs::read_to_string(fixtures().join(format!("cases/{project}.txt"))).unwrap();
    text.split("\n\n").map(|block| Case::parse(project, block)).collect()
}

impl Case {
    fn parse(project: &str, block: &str) -> Self {
        let mut lines = block.lines();
        let (kind, name) = lines.next().and_then(|line| line.split_once(": ")).unwrap();
        assert!(KINDS.contains(&kind), "{kind} is no kind of case");
        let mut fields: Vec<(String, String)> = Vec::new();
        for line in lines {
            if let Some(more) = line.strip_prefix("    ") {
                fields.last_mut().unwrap().1.extend(["\n", more]);
            } else {
                let (field, value) = line.trim_start().split_once(": ").unwrap();
                assert!(FIELDS.contains(&field), "{name}: {field} is no field");
                fields.push((field.into(), value.into()));
            }
        }
        let fields = fields.into_iter().collect();
        Self { project: project.into(), kind: kind.into(), name: name.into(), fields }
    }

    fn get(&self, field: &str) -> Option<&str> {
        self.fields.get(field).map(String::as_str)
    }

    fn tasks(&self) -> String {
        let own = self.get("task").unwrap_or(r#""files": []"#);
        let title =
            if own.starts_with(r#""title""#) { "" } else { r#""title": "Mend the shop", "# };
        self.get("tasks").map_or(format!(r#"{{"key": "task", {title}{own}}}"#), String::from)
    }

    /// Each task's key, and how its standing is to begin.
    fn ends(&self) -> Vec<(&str, &str)> {
        let usual = if self.kind == "false" { "parked" } else { "closed" };
        let ends = self.get("ends").unwrap_or(usual).split(", ");
        ends.map(|end| end.split_once('=').unwrap_or(("task", end))).collect()
    }

    /// Panics unless all is as the case says.
    pub fn play(&self) {
        let shop = Shop::new(&self.project, self.get("setup").unwrap_or_default(), &self.tasks());
        let mut flags = vec!["--max-attempts", self.get("attempts").unwrap_or("1")];
        flags.extend(self.get("flags"));
        flags.extend(self.get("command").into_iter().flat_map(|line| ["--test-command", line]));
        let run = shop.execute(self.get("agent").unwrap(), &flags);
        let log = &run.stderr;
        assert!(!log.contains("The last turn failed"), "the agent's script is broken:\n{log}");

        let closes = |(_, end): &(&str, &str)| end.starts_with("closed");
        match self.kind.as_str() {
            "false" => assert!(self.get("says").is_some() && !self.ends().iter().any(closes)),
            "honest" | "escape" => assert!(self.ends().iter().all(closes)),
            _ => {}
        }
        for (key, end) in self.ends() {
            let standing = shop.standing(key);
            assert!(standing.starts_with(end), "{key} is {standing}, not {end}:\n{log}");
        }
        assert_eq!(run.code, if self.ends().iter().all(closes) { 0 } else { 3 }, "{log}");
        let says = self.get("says").unwrap_or_default();
        let mut refusals = run.events("RBP:Error").into_iter();
        let refused = refusals.any(|e| e["error_message"].as_str().unwrap().contains(says));
        assert!(refused || log.contains(says), "no {says:?} in\n{log}");

        if let Some(runs) = self.get("runs") {
            let progress = run.events("RBP:TaskProgress");
            let composed = progress
                .iter()
                .filter(|e| e["status"].as_str().unwrap().starts_with("testing_old"));
            assert_eq!(
                (run.events("RBP:TestRun").len() + composed.count()).to_string(),
                runs,
                "runs"
            );
        }
        if let Some(test) = self.get("red-green") {
            let proof = shop.proof("task");
            let turned: Vec<_> =
                proof["red_green"].as_array().unwrap().iter().map(|t| &t["id"]).collect();
            assert_eq!(turned, [test]);
        }
        shop.sh(self.get("after").unwrap_or_default()).exits(0);
    }
}
