//! Points each real CLI at the scripted model, with a dummy key and no other traffic.

use serde_json::json;

use super::ModelServer;
use crate::{TestProject, tool};

impl ModelServer {
    /// Puts the real `cli` on the project's PATH, set up in its HOME to ask this server.
    pub fn serve(&self, project: &mut TestProject, cli: &str) {
        if !project.outside("bin").join(cli).exists() {
            project.link_tool(cli, &tool(cli));
        }
        match cli {
            "claude" => self.claude(project),
            "codex" => self.codex(project),
            "gemini" => self.gemini(project),
            "copilot" => self.copilot(project),
            "opencode" => self.opencode(project),
            _ => panic!("the scripted model has no set-up for {cli}"),
        }
    }

    fn claude(&self, project: &mut TestProject) {
        project.set_env("ANTHROPIC_BASE_URL", self.url());
        // Claude reports a usage limit's reset time only to a subscriber, not for an API key.
        project.set_env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
        project.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    }

    fn codex(&self, project: &mut TestProject) {
        // Codex ignores OPENAI_BASE_URL; only a provider in its settings keeps it on loopback.
        let settings = format!(
            r#"model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
"#,
            self.url()
        );
        project.write(project.outside("home/.codex/config.toml"), settings);
        project.set_env("OPENAI_API_KEY", "dummy");
    }

    fn copilot(&self, project: &mut TestProject) {
        project.set_env("COPILOT_OFFLINE", "true").set_env("COPILOT_MODEL", "claude-sonnet-4.5");
        project.set_env("COPILOT_PROVIDER_BASE_URL", self.url());
        project.set_env("COPILOT_PROVIDER_TYPE", "anthropic");
        project.set_env("COPILOT_PROVIDER_API_KEY", "dummy");
    }

    fn opencode(&self, project: &mut TestProject) {
        let options = json!({"baseURL": self.url() + "/v1", "apiKey": "dummy"});
        let settings = json!({
            "model": "anthropic/claude-sonnet-4-5",
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": options}},
        });
        project.set_env("OPENCODE_CONFIG_CONTENT", settings.to_string());
        for traffic in ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"] {
            project.set_env(&format!("OPENCODE_DISABLE_{traffic}"), "1");
        }
        // At start it would install its plugin package.
        project.set_env("npm_config_offline", "true").set_env("npm_config_registry", self.url());
    }

    fn gemini(&self, project: &mut TestProject) {
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        });
        project.write(project.outside("home/.gemini/settings.json"), settings.to_string());
        project.set_env("GOOGLE_GEMINI_BASE_URL", self.url()).set_env("GEMINI_API_KEY", "dummy");
    }
}
