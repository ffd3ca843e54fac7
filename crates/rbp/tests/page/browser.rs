use crate::shop::*;

#[test]
#[ignore = "needs chromium and playwright"]
fn in_a_real_browser_the_page_follows_a_run_and_markup_stays_text() {
    let project = shop().with_node_modules();
    let page = Served::new(&project);
    let _run = held_run(&project);
    let server = page.server.0.id().to_string();
    let args = ["-e", include_str!("browser.cjs"), &page.url, &server, MARKUP, SECRET];
    project.run("node", &args).exits(0).says("all was seen");
}
