//! Starts PAI's dashboard for a run, where it is installed and not up yet.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use super::pai;
use crate::config::{Observability, environment};
use crate::error::{Error, Result};
use crate::process::Program;

const PATIENCE: Duration = Duration::from_secs(10);
const ANSWER_TIME: Duration = Duration::from_secs(1);

pub(super) fn launch(settings: &Observability) -> Result<()> {
    let wanted = settings.enabled && settings.auto_launch;
    let Some(manager) = wanted.then(pai::manager).flatten() else { return Ok(()) };
    if is_up(settings.server_port) {
        return Ok(());
    }
    detach(&manager, "start")?;
    let started = Instant::now();
    while !is_up(settings.server_port) {
        if started.elapsed() > PATIENCE {
            let message = format!("`{} start` did not bring the dashboard up", manager.display());
            return Err(
                Error::new(message).help("set observability.auto_launch: false to do without")
            );
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    if environment::has_screen() {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        detach(opener, &format!("http://localhost:{}", settings.dashboard_port))?;
    }
    Ok(())
}

/// Starts a program that outlives the run, and so must hold none of its pipes.
fn detach(program: impl AsRef<std::ffi::OsStr>, argument: &str) -> Result<()> {
    let line = r#""$0" "$1" </dev/null >/dev/null 2>&1 &"#;
    Program::shell(line).arg(program).arg(argument).timeout(PATIENCE).capture().map(drop)
}

fn is_up(port: u16) -> bool {
    let answers = |address| {
        let mut server = TcpStream::connect_timeout(&address, ANSWER_TIME)?;
        server.set_read_timeout(Some(ANSWER_TIME))?;
        server.write_all(b"GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n")?;
        server.read_exact(&mut [0; 5])
    };
    ("localhost", port).to_socket_addrs().is_ok_and(|mut all| all.any(|one| answers(one).is_ok()))
}
