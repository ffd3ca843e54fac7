//! A plan on a real Slurm cluster, which has a network of its own and cannot see the project.

use std::fs::File;
use std::process::{Child, Stdio};

use rbp_testkit::{eventually, is_running, tool};

use crate::support::Crew;

/// As docs/parallel.md gives it.
const RECIPE: &str =
    r#"srun --quiet --ntasks=1 --cpus-per-task=2 --chdir=/tmp --job-name="$RBP_TASK_ID""#;

struct Cluster<'a> {
    crew: &'a Crew,
    daemons: Child,
}

impl<'a> Cluster<'a> {
    fn start(crew: &'a mut Crew) -> Self {
        let folder = crew.outside("cluster");
        crew.set_env("CLUSTER", &folder).set_env("SLURM_CONF", folder.join("slurm.conf"));
        crew.write(folder.join("start.sh"), include_str!("slurm.sh"));
        let log = File::create(folder.join("log")).unwrap();
        let mut unshare = crew.command("unshare");
        unshare.args(["--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "sh"]);
        unshare.args([folder.join("start.sh"), crew.root(), crew.outside("home")]);
        unshare.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        let cluster = Self { daemons: unshare.spawn().unwrap(), crew };
        let (crew, pid) = (cluster.crew, cluster.daemons.id().to_string());
        eventually("the daemons have started", || {
            assert!(is_running(&pid), "the cluster could not be set up");
            folder.join("started").exists()
        });
        for name in ["srun", "scancel", "sinfo", "squeue"] {
            let enter = format!(
                "exec nsenter --target {pid} --net --uts '{}' \"$@\"",
                tool(name).display()
            );
            crew.script(crew.outside("bin").join(name), &enter);
        }
        eventually("both nodes are idle", || {
            crew.run("sinfo", &["-ho", "%D %t"]).stdout == "2 idle\n"
        });
        cluster
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        // Closing its stdin ends the first process of the namespace, and with that all the others.
        let _ = self.daemons.wait();
        if std::thread::panicking() {
            eprintln!("{}", self.crew.read(self.crew.outside("cluster/log")));
        }
    }
}

#[test]
#[ignore = "needs Slurm, and root to run it"]
fn a_plan_runs_on_two_nodes_and_a_cancelled_job_uses_up_no_attempt() {
    let agent = r#"echo "$SLURMD_NODENAME" >> "$OUT/nodes"; ls "$OUT/../project" >> "$OUT/visible"
        meet 2; [ $KEY$TURN != a1 ] || linger; chore"#;
    let mut crew = Crew::new(&["a", "b", "c a b"], agent);
    crew.commit("tests/first.sh", r#"echo "$SLURM_JOB_NAME" >> "$OUT/tested""#);
    let cluster = Cluster::start(&mut crew);
    let (crew, a) = (cluster.crew, cluster.crew.id("a"));

    let run =
        crew.start(&["--jobs", "2", "--max-attempts", "1", "--remote-tests", "--remote", RECIPE]);
    crew.lingering("a");
    crew.run("scancel", &["--name", &a]).exits(0);
    run.finish().exits(0).says("this turn uses up no attempt");

    assert_eq!(["a", "b", "c"].map(|key| crew.turns(key)), [2, 1, 1]);
    assert_eq!(crew.task("a")["attempts"], 1);
    assert!(crew.out("nodes").contains("n1") && crew.out("nodes").contains("n2"));
    assert_eq!(crew.out("visible"), "");
    assert!(
        crew.out("tested").starts_with("tests\n")
            && crew.out("tested").lines().all(|job| job == "tests")
    );
    eventually("no job is left", || crew.run("squeue", &["-h"]).exits(0).stdout.is_empty());
    crew.assert_green_and_tidy();
}
