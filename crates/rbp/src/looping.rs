//! The event stream, as the tools that run the loop print it.

use rbp_core::{Project, Reader, Stream};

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
