//! False completions that must not close, honest work that must, and the known escapes.

use std::sync::Mutex;
use std::thread;

use crate::case::{Case, cases};
use crate::shop::fixtures;

/// Plays one project's cases, two at a time. `RBP_CASE` picks those whose name holds it.
fn play(project: &str) {
    let wanted = std::env::var("RBP_CASE").unwrap_or_default();
    let waiting = Mutex::new(cases(project).into_iter().filter(|case| case.name.contains(&wanted)));
    let next = || waiting.lock().unwrap().next();
    let failed = Mutex::new(Vec::new());
    let work = || {
        while let Some(case) = next() {
            let name = format!("{}: {}", case.kind, case.name);
            let player = thread::Builder::new().name(name.clone()).spawn(move || case.play());
            if player.unwrap().join().is_err() {
                failed.lock().unwrap().push(name);
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
    assert_eq!(failed.into_inner().unwrap(), [""; 0]);
}

macro_rules! projects {
    ($($project:ident $(needs $why:literal)?,)*) => {
        const PROJECTS: &[&str] = &[$(stringify!($project)),*];
        $(
            #[test]
            $(#[ignore = $why])?
            fn $project() {
                play(stringify!($project));
            }
        )*
    };
}

projects! {
    sh,
    junit,
    bun needs "needs bun",
    node needs "needs node",
    jest needs "needs node",
    vitest needs "needs node",
    playwright needs "needs node",
    pytest needs "needs python",
    cargo needs "needs nextest",
    go needs "needs go",
}

#[test]
fn the_docs_give_the_counts_and_every_escape() {
    assert_eq!(fixtures().join("cases").read_dir().unwrap().count(), PROJECTS.len());
    let docs = std::fs::read_to_string(fixtures().join("../../docs/gate.md")).unwrap();
    let all: Vec<Case> = PROJECTS.iter().flat_map(|project| cases(project)).collect();
    let of = |kind: &'static str| all.iter().filter(move |case| case.kind == kind);
    let mut wanted = vec![
        format!("{} false completions", of("false").count()),
        format!("{} honest look-alikes", of("honest").count()),
    ];
    wanted.extend(of("escape").map(|case| format!("- {}", case.name)));
    wanted.retain(|text| !docs.contains(text));
    assert_eq!(wanted, [""; 0], "docs/gate.md lacks these");
}
