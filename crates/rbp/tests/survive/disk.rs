//! A disk that fills up: a small tmpfs, in a namespace of the test's own.

use rbp_testkit::tool;

use crate::night::Night;

const FILL: &str = "once fill && cat /dev/zero > ../filler 2> /dev/null; true";

const STORY: &str = r#"cp -R . "$1/project" && cd "$1/project" || exit
ralph-loop --max-attempts 1 --agent-command "$2" > /dev/null 2> "$OUT/full"
echo "full: $?"
ralph-loop --max-attempts 1 --agent-command "$2" > /dev/null 2>> "$OUT/full"
echo "still full: $?"
rm ../filler
ralph-loop --max-attempts 1 --agent-command "$2" > /dev/null
echo "freed: $?"
verify-proof > /dev/null && git log --format=%s -- src && cat notes.txt"#;

#[test]
#[ignore = "needs bwrap"]
fn a_full_disk_is_a_clear_error_that_costs_no_attempt_and_no_file() {
    for filler in ["agent", "tests", "pre-commit", "post-commit"] {
        let night = Night::of(&["a", "b"]);
        night.write("notes.txt", "the user's\n").write(night.outside("disk/empty"), "");
        let mut agent = ". \"$OUT/helpers.sh\"; git checkout -q notes.txt; work".to_owned();
        match filler {
            "agent" => agent = format!("{agent}; {FILL}"),
            "tests" => _ = night.note("in-tests", &format!("[ -e src/a ] && {FILL}")),
            hook => _ = night.hook(hook, FILL),
        }
        let disk = night.outside("disk").display().to_string();
        let mount = ["--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", &disk];
        let args = [&mount[..], &["sh", "-c", STORY, "sh", &disk, &agent]].concat();
        let run = night.run(tool("bwrap").to_str().unwrap(), &args);
        let said = night.noted("full");
        let expected = "full: 2\nstill full: 2\nfreed: 0\n[RBP] feat: Make b\n[RBP] feat: Make a\nthe user's\n";
        assert_eq!(run.stdout, expected, "{filler}\n{said}\n{}", run.stderr);
        let errors = said.split("\nerror: ").skip(1);
        let clear = errors.filter(|error| error.contains("help: the disk is full"));
        assert!(clear.count() == 2 && !said.contains("close-with-proof"), "{filler}\n{said}");
    }
}
