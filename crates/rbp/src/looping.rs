//! The event stream, as the tools that run the loop print it.

use rbp_core::{Check, Project, Reader, Result, Stream};

use crate::args::looping::{Looping, Override};
use crate::common::Common;
use crate::view::compat::RunLines;
use crate::view::progress::{Lines, Progress};

/// `epic` is given for a sprint.
pub fn stream(project: &Project, common: &Common, source_app: &str, epic: Option<u32>) -> Stream {
    let mut readers: Vec<Box<dyn Reader>> =
        vec![Box::new(Progress::new(!common.json() && !common.compat))];
    if common.json() {
        readers.push(Box::new(Lines));
    } else if common.compat {
        readers.push(Box::new(RunLines::new(project, epic)));
    }
    Stream::new(project, source_app, readers)
}

/// Reads `--done-check`, and prints its warnings.
pub fn done_check(project: &Project, flags: &Looping) -> Result<Option<Check>> {
    let Some(given) = &flags.done_check else { return Ok(None) };
    let (check, warnings) = project.read_done_check(given)?;
    warnings.iter().for_each(|warning| crate::output::warn(warning));
    Ok(Some(check))
}

/// For work that is no run, and has only warnings to show.
pub fn warnings(project: &Project) -> Stream {
    Stream::new(project, "RBP", vec![Box::new(Progress::new(false))])
}

/// `project` once a killed run has been cleared up, which may have put its settings back.
pub fn recovered(project: Project, common: &Common, flags: &[Override]) -> Result<Project> {
    if project.recover(&warnings(&project))? { common.project(flags) } else { Ok(project) }
}
