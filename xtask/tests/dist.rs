//! The archive, unpacked outside the checkout.

use std::path::Path;

use rbp_testkit::TestProject;

/// A project with the archive unpacked in `../rbp`, whose binaries come first on PATH.
fn unpacked() -> TestProject {
    let mut project = TestProject::new();
    // The dev profile's binaries are several hundred megabytes.
    project.set_env("GZIP", "-1");
    let xtask = env!("CARGO_BIN_EXE_xtask");
    let built = Path::new(xtask).parent().unwrap().to_str().unwrap();
    let archive = project.run(xtask, &["dist", "--binaries", built, "--out", ".."]).exits(0).stdout;
    project.sh("mkdir ../rbp").exits(0);
    project.run("tar", &["-xzf", archive.trim(), "-C", "../rbp", "--strip-components=1"]).exits(0);
    project.sh("ln -s \"$PWD\"/../rbp/bin/* ../bin").exits(0);
    project
}

#[test]
#[ignore = "needs the binaries built, man, zsh and fish"]
fn the_archive_runs_a_plan_and_its_manuals_and_completions_work() {
    let project = unpacked();
    project.write("plan.md", "- [ ] Greet\n").commit_all("Start");
    let flags =
        ["--skip-review", "--agent-command", "touch hello", "--test-command", "test -e hello"];
    project.run("../rbp/bin/ralph-execute", &[&["plan.md"], &flags[..]].concat()).exits(0);
    project.run("../rbp/bin/verify-proof", &[]).exits(0);
    for file in ["LICENSE", "README.md", "docs/status.md", "share/rbp/schemas/event.json"] {
        assert!(project.has(format!("../rbp/{file}")), "{file}");
    }

    for command in rbp::args::commands() {
        let name = command.get_name();
        project.run(&format!("../rbp/bin/{name}"), &["--version"]).exits(0).says(name);
        let example = command.get_after_help().unwrap().to_string();
        let manual = project.run("man", &["--warnings", "-M", "../rbp/share/man", name]).exits(0);
        assert_eq!(manual.says(example.lines().nth(1).unwrap().trim()).stderr, "");

        let bash = format!(". ../rbp/share/bash-completion/completions/{name}
            COMP_WORDS=({name} --vers) COMP_CWORD=1
            set -- $(complete -p {name} | sed 's/.*-F //'); $1 {name} --vers {name}; echo $COMPREPLY");
        project.run("bash", &["-c", &bash]).exits(0).says("--version");
        let fish = format!(
            "source ../rbp/share/fish/vendor_completions.d/{name}.fish; complete -C '{name} --vers'"
        );
        project.run("fish", &["-c", &fish]).exits(0).says("--version");
        project.run("zsh", &["-n", &format!("../rbp/share/zsh/site-functions/_{name}")]).exits(0);
    }
}
