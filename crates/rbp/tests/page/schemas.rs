use std::path::{Path, PathBuf};

use rbp_testkit::{Run, TestProject};
use serde_json::Value;

use crate::shop::*;

fn workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[test]
fn the_schemas_in_the_docs_are_current() {
    for (name, schema) in rbp_core::schemas() {
        let file = std::fs::read(workspace(&format!("docs/schemas/{name}.json"))).unwrap();
        let is_current = serde_json::from_slice::<Value>(&file).unwrap() == schema;
        assert!(is_current, "docs/schemas/{name}.json is out of date: run `cargo xtask generate`");
    }
}

/// Checks a stream of JSON or YAML documents, of which there must be some.
fn validate(project: &TestProject, schema: &str, documents: &str) -> Run {
    const SCRIPT: &str = "
import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
read = yaml.safe_load_all if 'config' in schema['title'] else lambda lines: map(json.loads, lines)
documents = list(read(sys.stdin))
assert documents
jsonschema.Draft202012Validator.check_schema(schema)
for document in documents:
    jsonschema.Draft202012Validator(schema).validate(document)";
    let schema = workspace(&format!("docs/schemas/{schema}.json"));
    project.run_with_input("/usr/bin/python3", &["-c", SCRIPT, schema.to_str().unwrap()], documents)
}

#[test]
#[ignore = "needs python3-jsonschema and python3-yaml"]
fn what_the_binaries_really_write_is_valid_and_a_wrong_value_is_not() {
    let project = shop();
    let events = project.run("ralph-execute", &["plan.json", "--skip-review"]).exits(3).stdout;
    let status = project.run("ralph-status", &[]).exits(0).stdout;
    let files = |folder: PathBuf| folder.read_dir().unwrap().map(|file| file.unwrap().path());
    let plan = |file: PathBuf| project.run("spec-to-beads", &["--dry-run", file.to_str().unwrap()]);
    let plans: String =
        files(workspace("fixtures/plans")).map(|file| plan(file).exits(0).stdout).collect();
    let proof = |file| format!("{}\n", serde_json::from_str::<Value>(&project.read(file)).unwrap());
    let proofs: String = files(project.root().join(".rbp/proofs")).map(proof).collect();
    let template = project.read(workspace("crates/rbp/assets/rbp-config.yaml"));
    let config = format!("{template}\n---\n{}", project.read("rbp-config.yaml"));

    let cases = [
        ("event", events, r#""attempt":1"#, r#""attempt":"one""#),
        ("status", status, r#""parked""#, r#""lost""#),
        ("plan", plans, r#""done":false"#, r#""done":0"#),
        ("proof", proofs, r#""red-green""#, r#""blue""#),
        ("config", config, "max_attempts: 2", "max_attempts: 0"),
    ];
    for (schema, documents, right, wrong) in cases {
        validate(&project, schema, &documents).exits(0);
        validate(&project, schema, &documents.replace(right, wrong))
            .exits(1)
            .says("ValidationError");
    }
}
