//! `--tmux`, on a real tmux server of the test's own.

use rbp_testkit::{Run, eventually, is_running, tool};

use crate::support::Crew;

/// Its socket is in the project's temporary folder.
struct Server(Crew);

impl Server {
    fn new(tasks: &[&str], agent: &str) -> Self {
        let mut crew = Crew::new(tasks, agent);
        let folder = crew.outside("tmp");
        crew.set_env("TMUX_TMPDIR", folder).link_tool("tmux", &tool("tmux"));
        crew.write(crew.outside("home/.tmux.conf"), "set -g remain-on-exit on\n");
        Self(crew)
    }

    fn tmux(&self, args: &[&str]) -> Run {
        self.0.run("tmux", args)
    }

    fn windows(&self) -> Vec<String> {
        let listed = self.tmux(&["list-windows", "-t", "=rbp-project", "-F", "#W"]);
        let mut names: Vec<_> = listed.stdout.lines().map(String::from).collect();
        names.sort();
        names
    }

    #[track_caller]
    fn shows(&self, window: &str, text: &str) {
        let target = format!("rbp-project:{window}");
        eventually(text, || {
            self.tmux(&["capture-pane", "-p", "-t", &target]).stdout.contains(text)
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

const AGENT: &str = r#"echo "working on $KEY"; [ $KEY$TURN != a1 ] || linger
    until_true "test -e '$OUT/go'"; chore"#;

#[test]
#[ignore = "needs tmux"]
fn each_task_has_a_window_and_killing_one_fails_that_attempt() {
    let server = Server::new(&["a", "b"], AGENT);
    let (crew, a, b) = (&server.0, server.0.id("a"), server.0.id("b"));
    let run = crew.start(&["--jobs", "2", "--tmux"]);
    let agent = crew.lingering("a");
    server.shows(&a, "working on a");
    server.shows(&b, "working on b");
    server.shows("status", "0 of 2 closed, 2 under way");
    let mut names = vec![a.clone(), b, "status".into()];
    names.sort();
    assert_eq!(server.windows(), names);
    // A second session's window is the terminal from which a person attaches.
    server
        .tmux(&["new-session", "-d", "-s", "person", "TMUX= tmux attach -t rbp-project"])
        .exits(0);
    eventually("the person sees the status", || {
        server.tmux(&["capture-pane", "-p", "-t", "person:"]).stdout.contains("under way")
    });

    server.tmux(&["kill-window", "-t", &format!("rbp-project:{a}")]).exits(0);
    eventually("the agent is gone", || !is_running(&agent));
    crew.signal("go");
    run.finish().exits(0).says("tmux attach -t rbp-project");
    assert_eq!([&crew.task("a")["attempts"], &crew.task("b")["attempts"]], [2, 1]);
    assert!(crew.out("a.prompt2").contains("window was closed"));
    eventually("the session is gone", || server.windows().is_empty());
    crew.assert_green_and_tidy();
}

#[test]
#[ignore = "needs tmux"]
fn one_job_has_a_window_too_and_a_killed_loop_leaves_none() {
    let server = Server::new(&["a"], AGENT);
    let (crew, a) = (&server.0, server.0.id("a"));
    let run = crew.start(&["--tmux"]);
    crew.lingering("a");
    server.shows(&a, "working on a");
    drop(run);
    eventually("the session is gone", || server.windows().is_empty());
    crew.signal("go");
    crew.work(&["--tmux"]).exits(0);
}
