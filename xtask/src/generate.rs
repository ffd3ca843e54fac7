//! What is made from the code: schemas from the types, man pages and completions from the flags.

use std::fs;
use std::path::Path;

use clap_complete::Shell;

use crate::shell::Result;

pub fn schemas(folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    for (name, schema) in rbp_core::schemas() {
        fs::write(folder.join(format!("{name}.json")), format!("{schema:#}\n"))?;
    }
    Ok(())
}

/// Each file goes where its shell looks for it under a `share` folder.
pub fn completions(command: &clap::Command, share: &Path) -> Result {
    let name = command.get_name();
    let places = [
        (Shell::Bash, format!("bash-completion/completions/{name}")),
        (Shell::Zsh, format!("zsh/site-functions/_{name}")),
        (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
    ];
    for (shell, place) in places {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command.clone(), name, &mut script);
        write(&share.join(place), &script)?;
    }
    Ok(())
}

pub fn man_page(command: &clap::Command, share: &Path) -> Result {
    // clap_mangen would run the lines of the examples together.
    let after = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone().after_help(None::<&str>)).render(&mut page)?;
    let mut page = String::from_utf8(page)? + ".SH EXAMPLES\n.nf\n";
    for line in after.lines().filter(|line| *line != "Examples:") {
        let line = line.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq");
        page += &format!("\\&{}\n", line.strip_prefix("  ").unwrap_or(&line));
    }
    page += ".fi\n";
    write(&share.join(format!("man/man1/{}.1", command.get_name())), page.as_bytes())
}

fn write(file: &Path, content: &[u8]) -> Result {
    fs::create_dir_all(file.parent().ok_or("a file has no folder")?)?;
    Ok(fs::write(file, content)?)
}
