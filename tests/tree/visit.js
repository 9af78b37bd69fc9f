{
  const one = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const chosenRow = () => one(".row[aria-selected=true]");
  const words = (row) => [...row.children].map((part) => part.textContent).join(" ");
  const paper = () => getComputedStyle(document.body).backgroundColor;
  const searchFor = (text) => {
    press("/");
    document.activeElement.value = text;
    document.activeElement.dispatchEvent(new Event("input"));
    press("Escape");
  };
  const seen = { functions: all("#functions .name").map((name) => name.textContent), rowCounts: {} };
  const countRows = (name) => (seen.rowCounts[name] = all(".row").length);

  countRows("open");
  all(".twist")[2].click();
  countRows("clicked");
  press("ArrowRight");
  countRows("right");
  press("ArrowLeft");
  countRows("left");
  one("#collapse").click();
  countRows("all");
  press("*");
  countRows("again");

  press("End");
  seen.afterEnd = words(chosenRow());
  seen.inspected = one("#inspector").textContent;
  one("#inspector td button").click();
  seen.followed = one("#inspector").textContent;

  all("#functions > div")[1].click();
  seen.chosenByClick = one("#heading").textContent;
  seen.markedLine = one("#source .here").textContent;
  one("#collapse").click();
  press("[");
  seen.chosenByKey = one("#heading").textContent;

  searchFor("<\/SCRIPT>");
  seen.found = words(chosenRow());
  seen.foundCount = one("#found").textContent;
  seen.images = document.images.length;

  searchFor("bottom");
  seen.farBelow = words(chosenRow());
  const [row, pane] = [chosenRow(), one("#tree")].map((part) => part.getBoundingClientRect());
  seen.isInSight = row.top >= pane.top && row.bottom <= pane.bottom + 1;
  seen.rowsOnPage = all(".row").length;

  seen.papers = [paper()];
  one("#theme").click();
  seen.papers.push(paper());

  document.body.append(Object.assign(document.createElement("pre"), { id: "seen", textContent: JSON.stringify(seen) }));
}
