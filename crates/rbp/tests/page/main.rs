//! The status page, the summary for a pull request, and what every binary's manual promises.

mod browser;
mod files;
mod launch;
mod manual;
mod schemas;
mod serving;
mod shop;
