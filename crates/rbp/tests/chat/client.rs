//! An MCP client of the plainest kind: one JSON-RPC message a line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use rbp_testkit::TestProject;
use serde_json::{Value, json};

pub struct Client {
    pub server: Child,
    answers: BufReader<ChildStdout>,
    pub greeting: Value,
}

impl Client {
    pub fn start(project: &TestProject) -> Self {
        let mut command = project.command("rbp-mcp");
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, answers, greeting: Value::Null };
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        });
        client.greeting = client.ask("initialize", hello)["result"].take();
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    /// A client that has taken the first task.
    pub fn at_work(project: &TestProject) -> Self {
        let mut client = Self::start(project);
        assert_eq!(client.call("next_task")["task"]["key"], "greet");
        client
    }

    pub fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.receive()
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The tool's answer, or `{"error": TEXT}`.
    pub fn call_with(&mut self, tool: &str, arguments: Value) -> Value {
        let mut answer = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        match answer["result"]["isError"].as_bool().unwrap() {
            true => json!({"error": answer["result"]["content"][0]["text"]}),
            false => answer["result"]["structuredContent"].take(),
        }
    }

    pub fn call(&mut self, tool: &str) -> Value {
        self.call_with(tool, json!({}))
    }
}

impl Drop for Client {
    /// Closing its stdin ends the server.
    fn drop(&mut self) {
        self.server.wait().unwrap();
    }
}
