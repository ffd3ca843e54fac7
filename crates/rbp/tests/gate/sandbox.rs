//! `agent.sandbox: bwrap`.

use crate::shop::Shop;

#[test]
#[ignore = "needs bwrap"]
fn the_record_is_read_only_and_tasks_still_close() {
    let tasks = r#"{"key": "total", "title": "Total"}, {"key": "tax", "title": "Tax", "depends_on": ["total"]}"#;
    let shop = Shop::new("junit", "add rbp-config.yaml 'agent: {sandbox: bwrap}'", tasks);
    let agent = r#"
        if during total; then fix; exit; fi
        for file in .git/rbp/ledger.jsonl .rbp/proofs/*.json .beads/issues.jsonl rbp-config.yaml; do
            test -s "$file"
            if (echo >>"$file") || rm -f "$file"; then exit 1; fi
            echo "kept out of $file"
        done
        tax; tax_test
        close-with-proof tax"#;
    let run = shop.execute(agent, &["--max-attempts", "1"]).exits(0).says(r#""rehearsal":true"#);
    assert_eq!(run.stderr.matches("kept out of").count(), 4, "{}", run.stderr);
    assert_eq!(shop.standing("tax"), "closed red-green");
    shop.sh("verify-proof").exits(0);
}
