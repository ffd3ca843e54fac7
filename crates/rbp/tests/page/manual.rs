use std::collections::BTreeSet;
use std::process::Command;

use rbp::args::commands;
use rbp_testkit::{Run, TestProject};

use crate::shop::shop;

#[test]
fn the_list_that_man_pages_and_the_archive_are_made_from_has_every_binary() {
    let ask = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let metadata =
        Run::from(Command::new(env!("CARGO")).args(ask).output().unwrap()).exits(0).json();
    let packages = metadata["packages"].as_array().unwrap().iter();
    let targets = packages.flat_map(|package| package["targets"].as_array().unwrap());
    let built = targets.filter(|target| target["kind"][0] == "bin" && target["name"] != "xtask");
    let built: BTreeSet<_> = built.map(|target| target["name"].as_str().unwrap()).collect();
    let commands = commands();
    let listed: BTreeSet<_> = commands.iter().map(clap::Command::get_name).collect();
    assert_eq!(listed, built, "add the binary to `commands` in crates/rbp/src/args/mod.rs");
}

#[test]
fn every_binary_has_examples_in_its_help_and_the_flags_in_them_exist() {
    let mut project = TestProject::new();
    project.set_env("COLUMNS", "80");
    for command in commands() {
        let name = command.get_name();
        let help = project.run(name, &["--help"]).exits(0).stdout;
        let written = command.get_after_help().expect(name).to_string();
        assert!(help.contains(&written), "a wrapped example cannot be pasted: {help}");
        let (options, examples) = help.split_once("\nExamples:\n").expect(name);
        let calls: Vec<_> =
            examples.split(['\n', '|']).filter_map(|call| Some(call.split_once(name)?.1)).collect();
        assert!(!calls.is_empty(), "no example calls {name}");
        let words =
            calls.iter().flat_map(|call| call.split(['\'', '"']).next().unwrap().split([' ', '=']));
        for flag in words.filter(|word| word.starts_with("--")) {
            assert!(options.contains(flag), "{name} has no {flag}");
        }
        project.run(name, &["--version"]).exits(0).says(env!("CARGO_PKG_VERSION"));
    }
}

#[test]
fn an_approval_that_was_pasted_with_its_placeholder_is_turned_away() {
    shop()
        .run("close-with-proof", &["cart", "--approve", "REASON"])
        .exits(2)
        .says("your own words");
}

#[test]
fn no_color_is_honoured_even_where_colour_is_forced() {
    let mut project = shop();
    project.set_env("CLICOLOR_FORCE", "1");
    let coloured = |project: &TestProject, name: &str, args: &[&str]| {
        let run = project.run(name, args);
        (run.stdout + &run.stderr).contains('\x1b')
    };
    for wanted in [true, false] {
        for command in commands() {
            let name = command.get_name();
            assert_eq!(coloured(&project, name, &["--help"]), wanted, "{name}");
            assert_eq!(coloured(&project, name, &["--no-such-flag"]), wanted, "{name}");
        }
        assert_eq!(coloured(&project, "ralph-status", &["-C", "nowhere"]), wanted);
        assert_eq!(coloured(&project, "ralph-loop", &["1", "--format", "text"]), wanted);
        project.set_env("NO_COLOR", "1");
    }
}
