//! A project that used the RBP shell scripts, after `rbp-install`.

mod bmad;
mod contracts;
mod events;
mod faults;
mod habits;
mod hooks;
mod install;
mod real;
mod runs;
mod settings;
mod support;
mod validate;
