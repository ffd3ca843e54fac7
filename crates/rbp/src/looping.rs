//! The event stream, as the tools that run the loop print it.

use rbp_core::{Project, Reader, Stream};

use crate::common::Common;
use crate::view::progress::{Lines, Progress};

pub fn stream(project: &Project, common: &Common, source_app: &str) -> Stream {
    let mut readers: Vec<Box<dyn Reader>> = vec![Box::new(Progress::new(!common.json()))];
    if common.json() {
        readers.push(Box::new(Lines));
    }
    Stream::new(project, source_app, readers)
}
