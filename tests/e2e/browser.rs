//! The report in a real browser.

use std::process::Command;

use serde_json::{Value, json};

use crate::project::Project;

const HOSTILE: &str = "=cmd|x<img src=x onerror=alert(1)></td></svg><script>document.title=1</script>";

/// Measures the report from outside, since its own policy forbids scripts.
const FRAMES: &str = r#"<pre id="found"></pre>
<iframe src="out/latest/report.html" width="360"></iframe><iframe src="out/latest/report.html" width="1300"></iframe>
<script>onload = () => found.textContent = JSON.stringify(Array.from(frames, ({document: page}) => ({
  overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  foreign: page.querySelectorAll("script, img, link, [src], [href]").length,
  figures: Array.from(page.querySelectorAll("svg"), (svg) => svg.getBoundingClientRect()).filter((box) => box.width > 250 && box.height > 150).length,
  text: page.querySelector("table#confident_errors td:last-child").innerText,
})))</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_page_fits_prints_and_shows_hostile_text_as_text() {
    let project = Project::shipped();
    project.json(&project.own_tables(json!({"text": HOSTILE, "classes": ["<img src=x>", "@b&c"]})));
    project.write("frames.html", FRAMES);
    let chromium = |task: &str, page: &str| {
        let flags = "--headless --no-sandbox --allow-file-access-from-files --disable-background-networking --user-data-dir=profile";
        let mut command = Command::new("chromium");
        let done =
            command.args(flags.split(' ')).arg(task).arg(project.path(page)).current_dir(project.path("."));
        String::from_utf8(done.output().expect("install Chromium").stdout).unwrap()
    };
    let page = chromium("--dump-dom", "frames.html");
    let found = page.split_once("\"found\">").unwrap().1.split_once("</pre>").unwrap().0;
    let found: Vec<Value> = serde_json::from_str(&found.replace("&lt;", "<").replace("&gt;", ">")).unwrap();
    let saved = std::fs::read_dir(project.path("out/latest/report/figures")).unwrap().count();
    assert!(found.len() == 2 && saved > 15, "{saved} figures, {found:?}");
    for frame in found {
        assert_eq!(json!([frame["overflows"], frame["foreign"], frame["figures"]]), json!([false, 0, saved]));
        assert!(frame["text"].as_str().unwrap().starts_with(HOSTILE), "{frame}");
    }

    let figure = chromium("--dump-dom", "out/latest/report/figures/latents.svg");
    assert!(figure.contains("right: @b&amp;c") && !figure.contains("parsererror"));
    chromium("--print-to-pdf=report.pdf", "out/latest/report.html");
    assert!(project.path("report.pdf").metadata().unwrap().len() > 50_000);
    let errors = project.read("out/latest/report/tables/confident_errors.csv");
    assert!(errors.contains(",'=cmd") && !errors.contains(",=") && !errors.contains(",@"), "{errors}");
}
