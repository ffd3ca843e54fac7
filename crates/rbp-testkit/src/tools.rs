//! Finding what only the ignored tests need. A missing thing fails the test; it never skips it.

use std::path::{Path, PathBuf};

/// The outside program `name`, from the folder that `.ci/tools` fills or else from PATH.
///
/// Each bd release has its own name there, such as `bd-1.3.0`.
pub fn tool(name: &str) -> PathBuf {
    let cached = tool_cache().join("bin").join(name);
    if cached.exists() {
        return cached;
    }
    which::which(name).unwrap_or_else(|_| panic!("this test needs {name}; run .ci/tools"))
}

pub(crate) fn tool_cache() -> PathBuf {
    let default = || std::env::home_dir().unwrap_or_default().join(".cache/rbp-ci");
    std::env::var_os("RBP_CI_CACHE").map_or_else(default, PathBuf::from)
}

/// A path in the `shared` folder beside the checkout, which holds other people's plans.
pub fn shared_file(path: &str) -> PathBuf {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(path);
    file.canonicalize().unwrap_or_else(|_| panic!("this test needs ../shared/{path}"))
}
