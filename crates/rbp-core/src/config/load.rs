//! Lays the sources over each other: defaults, the file, variables, flags.

use super::environment::VARIABLES;
use super::slot::Slots;
use super::yaml::Node;
use super::{FILE_NAME, Settings, file};
use crate::error::{Error, Result};

pub(crate) struct Sources<'a> {
    pub flags: &'a [(String, String)],
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    /// The text of `rbp-config.yaml`.
    pub file: &'a str,
    /// Gives the text of `package.json`, which is seldom needed.
    pub package: &'a dyn Fn() -> String,
    pub compat: bool,
}

#[derive(Debug)]
pub(crate) struct Loaded {
    pub settings: Settings,
    pub test_command_forced: bool,
    pub warnings: Vec<String>,
}

/// A value from a flag or a variable.
struct Given<'a> {
    key: &'a str,
    /// What a message calls it.
    name: &'a str,
    value: String,
}

pub(crate) fn load(sources: &Sources) -> Result<Loaded> {
    let mut settings = Settings::default();
    let mut warnings = Vec::new();
    if sources.compat {
        settings.execution.max_iterations = Some(50);
        settings.execution.iteration_delay = Some(2);
    }
    if !sources.file.is_empty() {
        warnings = file::apply(sources.file, &mut settings)?;
        warnings.extend(drop_template_commands(&mut settings, sources.package));
    }
    let variables = VARIABLES.iter().filter_map(|&(name, key)| {
        let value = (sources.variable)(name)?;
        // To the shell scripts any word but `true` meant off.
        let off = name == "RBP_OBSERVABILITY_ENABLED" && value != "true";
        Some(Given { key, name, value: if off { "false".into() } else { value } })
    });
    let flags =
        sources.flags.iter().map(|(key, value)| Given { key, name: key, value: value.clone() });
    let layers: [Vec<Given>; 2] = [variables.collect(), flags.collect()];
    for layer in layers.iter().filter(|layer| !layer.is_empty()) {
        lay(layer, &mut settings)?;
    }
    let forced = layers.iter().flatten().any(|given| given.key == "verification.test_command");
    Ok(Loaded { settings, test_command_forced: forced, warnings })
}

fn lay(layer: &[Given], settings: &mut Settings) -> Result<()> {
    // A command wins over a name, so a name must clear the command of a source below it.
    if layer.iter().any(|given| given.key == "agent.name") {
        settings.agent.command = None;
    }
    let mut slots = settings.slots();
    for Given { key, name, value } in layer {
        let slot = slots.iter_mut().find(|slot| slot.key == *key);
        let slot = slot.ok_or_else(|| Error::new(format!("there is no setting named {key}")))?;
        let wrong = |problem| Error::new(format!("{name} {problem}"));
        slot.set(&Node::Text(value.clone())).map_err(wrong)?;
    }
    Ok(())
}

/// The shell scripts' template names these two commands in every project, whether or not it has
/// them. Taken at its word, it would fail every task.
fn drop_template_commands(settings: &mut Settings, package: &dyn Fn() -> String) -> Option<String> {
    let commands = &mut settings.verification;
    commands
        .playwright_command
        .take_if(|line| line == "bunx playwright test" && !package().contains("playwright"));
    let dropped = commands
        .typecheck_command
        .take_if(|line| line == "bun run typecheck" && !package().contains("\"typecheck\""))?;
    Some(format!("{FILE_NAME}: `{dropped}` is left out, as package.json has no typecheck script"))
}
