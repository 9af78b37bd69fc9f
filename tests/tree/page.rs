//! The page in headless Chromium. `visit.js` acts as a user, and writes down what it then sees.

use std::fs;

use serde_json::{Value, json};

use crate::common::Build;
use crate::{assert_holds, tree};

const CHROMIUM: &str = "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir=\"$PWD/profile\" --window-size=1300,800";

#[test]
fn the_page_works_by_mouse_and_keyboard() {
    let source = format!(
        "void use(const char *);\n\
         int first(int n) {{ return n + 1; }}\n\
         void second(void) {{\n  const char *text = \"</script><img src=x><!--<script>\";\n  use(text);\n}}\n\
         void tall(void) {{ {} use(\"bottom\"); }}\n",
        "use(0);".repeat(2000)
    );
    let build = Build::new([("a.c", source)]);
    tree(&build, "a.c -o a.html");
    let page = fs::read_to_string(build.folder().join("a.html")).unwrap();
    assert!(!page.contains("http:") && !page.contains("https:"));
    build.write("visit.html", format!("{page}<script>{}</script>", include_str!("visit.js")));

    // Chromium's sandbox refuses to start for root.
    let sandbox = "$([ \"$(id -u)\" = 0 ] && echo --no-sandbox)";
    let shown = build.step(&format!("HOME=\"$PWD\" {CHROMIUM} {sandbox} --dump-dom \"file://$PWD/visit.html\"")).stdout;
    let notes =
        shown.split_once("<pre id=\"seen\">").expect("the visit did not finish").1.split_once("</pre>").unwrap().0;
    let seen: Value =
        serde_json::from_str(&notes.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).unwrap();
    let holds = |key: &str, parts: &[&str]| assert_holds(seen[key].as_str().unwrap(), parts);

    assert_eq!(seen["functions"], json!(["first", "second", "tall"]));
    assert_eq!(seen["rowCounts"], json!({"open": 7, "clicked": 3, "right": 7, "left": 3, "all": 1, "again": 7}));
    holds("afterEnd", &["integer_cst 1"]);
    holds("inspected", &["integer_cst", "A whole number", "printed as signed"]);
    holds("followed", &["integer_type", "prec"]);
    holds("chosenByClick", &["second"]);
    holds("markedLine", &["const char *text = \"</script><img src=x><!--<script>\";"]);
    holds("chosenByKey", &["first"]);
    holds("found", &["string_cst \"</script><img src=x><!--<script>\""]);
    assert_eq!(seen["foundCount"], "1 of 1");
    assert_eq!(seen["images"], 0);
    holds("farBelow", &["\"bottom\""]);
    assert_eq!(seen["isInSight"], true);
    assert!(seen["rowsOnPage"].as_u64().unwrap() < 200);
    assert_ne!(seen["papers"][0], seen["papers"][1]);
}
