//! The machine's live processes, from `/proc` on Linux and from `ps` elsewhere.

pub(super) struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    /// Its environment holds the text that was asked for.
    pub marked: bool,
}

/// Every process but the zombies, which have nothing left to end.
pub(super) fn read(mark: &str) -> Vec<Process> {
    if cfg!(target_os = "linux") { from_proc(mark) } else { from_ps(mark) }
}

fn from_proc(mark: &str) -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let process = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let text = |name| {
            let bytes = std::fs::read(entry.path().join(name)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let stat = text("stat");
        // The program's name comes first, and may itself hold spaces and brackets.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        // A process whose first thread has ended shows as a zombie while the others run.
        if fields.first() == Some(&"Z") && fields.get(17) == Some(&"1") {
            return None;
        }
        let (parent, group) = (fields.get(1)?.parse().ok()?, fields.get(2)?.parse().ok()?);
        Some(Process { pid, parent, group, marked: text("environ").contains(mark) })
    };
    entries.filter_map(process).collect()
}

fn from_ps(mark: &str) -> Vec<Process> {
    let mut ps = std::process::Command::new("/bin/ps");
    ps.args(["-axwwE", "-o", "pid=,ppid=,pgid=,stat=,command="]);
    let listing = ps.output().map(|output| output.stdout).unwrap_or_default();
    parse_ps(&String::from_utf8_lossy(&listing), mark)
}

pub(super) fn parse_ps(listing: &str, mark: &str) -> Vec<Process> {
    let process = |line: &str| {
        let mut fields = line.split_whitespace();
        let mut number = || fields.next()?.parse().ok();
        let (pid, parent, group) = (number()?, number()?, number()?);
        let (state, program) = (fields.next()?, fields.next()?);
        let live = !state.starts_with('Z') && program != "/bin/ps";
        live.then(|| Process { pid, parent, group, marked: line.contains(mark) })
    };
    listing.lines().filter_map(process).collect()
}
