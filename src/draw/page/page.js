"use strict";

// Only the rows in sight are on the page, so a function of any size scrolls smoothly.
const ROW_HEIGHT = 22;
const SPARE_ROWS = 40;
const INDENT = 18;
const MOST_FIELDS = 500;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const glossary = new Map(Object.entries(data.glossary));
const sources = new Map(Object.entries(data.sources));
const functions = data.functions.map(prepare);

let current = functions[0];
let visible = [];
let matches = [];
let shownSource = null;

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(text, action) {
  const made = element("button", "", text);
  made.addEventListener("click", action);
  return made;
}

// Each item learns its parent, and where the items below it end.
function prepare({ name, place, graph, items: rows }, index) {
  const path = [];
  const items = rows.map(([depth, id, edge, kind, style, label, type, note], at) => {
    for (const closed of path.splice(depth)) closed.end = at;
    const item = { at, depth, id, edge, kind, style, label, type, note, parent: path.at(-1), end: rows.length };
    path.push(item);
    return item;
  });
  return { index, name, place, items, nodes: data.graphs[graph], chosen: items[0] };
}

const hasChildren = (item) => item.end > item.at + 1;

// The tree

function listVisible() {
  visible = [];
  for (let at = 0; at < current.items.length; ) {
    const item = current.items[at];
    visible.push(item);
    at = item.isCollapsed ? item.end : at + 1;
  }
}

function makeRow(item) {
  const rails = element("span", "rails");
  rails.style.width = `${item.depth * INDENT}px`;
  const row = element("div", item.isMatch ? "row match" : "row", rails, element("span", "twist"));
  const parts = [
    ["", item.edge && `${item.edge}:`],
    [item.style, item.kind],
    ["label", item.label],
    ["quiet", item.type && `: ${item.type}`],
    ["quiet note", item.note && `(${item.note})`],
    ["quiet note", item.isCollapsed && `+${item.end - item.at - 1} hidden`],
  ];
  for (const [style, text] of parts) if (text) row.append(element("span", style, text));
  row.id = `row-${item.at}`;
  row.setAttribute("role", "treeitem");
  row.setAttribute("aria-level", item.depth + 1);
  row.setAttribute("aria-selected", item === current.chosen);
  if (hasChildren(item)) row.setAttribute("aria-expanded", !item.isCollapsed);
  row.addEventListener("click", (event) => {
    if (event.target.className === "twist" || event.detail === 2) toggle(item);
    choose(item);
  });
  return row;
}

function drawRows() {
  const tree = byId("tree");
  const rows = byId("rows");
  rows.style.height = `${visible.length * ROW_HEIGHT}px`;
  const top = Math.min(Math.floor(tree.scrollTop / ROW_HEIGHT), visible.length);
  const first = Math.max(0, top - SPARE_ROWS);
  const end = top + Math.ceil(tree.clientHeight / ROW_HEIGHT) + SPARE_ROWS;
  rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
  rows.replaceChildren(...visible.slice(first, end).map(makeRow));
}

function toggle(item) {
  item.isCollapsed = hasChildren(item) && !item.isCollapsed;
}

function choose(item) {
  const tree = byId("tree");
  current.chosen = item;
  for (let above = item?.parent; above; above = above.parent) above.isCollapsed = false;
  listVisible();
  drawRows();
  if (!item) return;
  const top = visible.indexOf(item) * ROW_HEIGHT;
  tree.scrollTop = Math.min(top, Math.max(tree.scrollTop, top + ROW_HEIGHT - tree.clientHeight));
  drawRows();
  const left = item.depth * INDENT;
  if (left < tree.scrollLeft || left > tree.scrollLeft + tree.clientWidth - 200) tree.scrollLeft = left - 100;
  tree.setAttribute("aria-activedescendant", `row-${item.at}`);
  inspect([item.id]);
}

function setAllCollapsed(isCollapsed) {
  for (const item of current.items) item.isCollapsed = isCollapsed && hasChildren(item);
  let item = current.chosen;
  while (isCollapsed && item?.parent) item = item.parent;
  choose(item);
}

function onTreeKey(event) {
  const item = current.chosen;
  if (!item || event.ctrlKey || event.metaKey || event.altKey) return;
  const page = Math.floor(byId("tree").clientHeight / ROW_HEIGHT);
  const isOpen = hasChildren(item) && !item.isCollapsed;
  let next = stepIn(visible, visible.indexOf(item), event.key, page) ?? item;
  if (event.key === "ArrowRight") {
    if (isOpen) next = current.items[item.at + 1];
    item.isCollapsed = false;
  } else if (event.key === "ArrowLeft") {
    if (isOpen) toggle(item);
    else next = item.parent ?? item;
  } else if (event.key === "Enter" || event.key === " ") {
    toggle(item);
  } else if (event.key === "*") {
    for (const below of current.items.slice(item.at, item.end)) below.isCollapsed = false;
  } else if (next === item) {
    return;
  }
  event.preventDefault();
  choose(next);
}

// The entry that a key moves to, if it is a key that moves.
function stepIn(list, at, key, page) {
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: list.length, Home: -list.length }[key];
  return step === undefined ? undefined : list[Math.max(0, Math.min(list.length - 1, at + step))];
}

// The functions

function listFunctions() {
  for (const entry of functions) {
    entry.count = element("small", "count");
    entry.option = element("div", "", element("span", "name", entry.name), entry.count, element("small", "", entry.place));
    entry.option.id = `function-${entry.index}`;
    entry.option.title = entry.name;
    entry.option.setAttribute("role", "option");
    entry.option.setAttribute("aria-selected", false);
    entry.option.addEventListener("click", () => openFunction(entry));
    byId("functions").append(entry.option);
  }
}

function openFunction(entry, item = entry.chosen) {
  current.option.setAttribute("aria-selected", false);
  if (entry !== current) byId("tree").scrollTo(0, 0);
  current = entry;
  entry.option.setAttribute("aria-selected", true);
  entry.option.scrollIntoView({ block: "nearest" });
  byId("functions").setAttribute("aria-activedescendant", entry.option.id);
  byId("heading").replaceChildren(entry.name, element("span", "quiet", entry.place));
  choose(item);
}

function stepFunction(key) {
  const listed = functions.filter((entry) => !entry.option.hidden);
  const next = stepIn(listed, listed.indexOf(current), key, 10);
  if (next) openFunction(next);
  return next;
}

// The chosen node's raw fields

function fieldOf(node, key) {
  for (let at = 1; at < (node?.length ?? 0); at += 2) if (node[at] === key) return node[at + 1];
  return undefined;
}

const nodeAt = (id) => current.nodes[id - 1];

function summary(id) {
  if (!nodeAt(id)) return `@${id} (not in the dump)`;
  let named = nodeAt(id);
  for (let hops = 0; hops < 2; hops++) named = nodeAt(fieldOf(named, "name")) ?? named;
  return `@${id} ${nodeAt(id)[0]} ${fieldOf(named, "strg") ?? fieldOf(named, "int") ?? ""}`.trim();
}

// A sentence of the glossary, with what is in backticks set as code.
const sentence = (text) => text.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part));

function explainKind(kind) {
  return glossary.get(kind) ?? glossary.get(`*_${kind.split("_").at(-1)}`) ?? "";
}

function explainKey(kind, key) {
  const general = key.replace(/\d+/, "N");
  const names = [`${kind} ${key}:`, `${kind} ${general}:`, `${general}:`];
  return names.map((name) => glossary.get(name)).find(Boolean) ?? "";
}

// `trail` holds the ids that were followed from the chosen item; the last is shown.
function inspect(trail) {
  const follow = (next) => () => {
    inspect(next);
    byId("inspector").focus();
  };
  const id = trail.at(-1);
  const node = nodeAt(id) ?? ["(not in the dump)"];
  const heading = element("h2", "", `@${id} ${node[0]}`);
  if (trail.length > 1) heading.append(button(`back to @${trail.at(-2)}`, follow(trail.slice(0, -1))));
  const table = element("table");
  for (let at = 1; at < Math.min(node.length, 2 * MOST_FIELDS); at += 2) {
    const [key, value] = [node[at], node[at + 1]];
    const shown = typeof value === "number" ? button(summary(value), follow([...trail, value])) : value;
    const meaning = element("span", "quiet", ...sentence(explainKey(node[0], key)));
    const cell = element("td", "", element("span", "value", shown), meaning);
    table.append(element("tr", "", element("th", "", key), cell));
  }
  const rest = (node.length - 1) / 2 - MOST_FIELDS;
  const more = rest > 0 ? [element("p", "quiet", `${rest} more fields are in the tree.`)] : [];
  byId("inspector").replaceChildren(heading, element("p", "", ...sentence(explainKind(node[0]))), table, ...more);
  showSource(node);
}

// The source

function splitPlace(place = "") {
  const colon = place.lastIndexOf(":");
  return [place.slice(0, Math.max(colon, 0)), Number(place.slice(colon + 1))];
}

// Few nodes have a line. For the rest, the function is brought into view and nothing is marked.
function showSource(node) {
  const [ownFile, ownLine] = splitPlace(current.place);
  const home = ownFile || (sources.size === 1 ? [...sources.keys()][0] : "");
  let [file, line] = fieldOf(node, "line") ? [home, Number(fieldOf(node, "line"))] : splitPlace(fieldOf(node, "srcp"));
  const hasLine = sources.has(file) && line > 0;
  if (!hasLine) [file, line] = [home, ownLine];
  byId("source-pane").hidden = !sources.has(file);
  if (!sources.has(file)) return;

  const pane = byId("source");
  if (file !== shownSource) {
    pane.replaceChildren();
    for (const text of sources.get(file)) pane.append(element("div", "", text));
    shownSource = file;
  }
  const meaning = fieldOf(node, "srcp") ? "declared" : "statement";
  const remark = hasLine ? ` ${meaning} on line ${line}` : " no line here for this node";
  byId("source-heading").replaceChildren(`${file} ·`, element("span", "quiet", remark));
  pane.querySelector(".here")?.classList.remove("here");
  const target = pane.children[line - 1];
  if (hasLine) target?.classList.add("here");
  const isInSight = target && target.offsetTop >= pane.scrollTop && target.offsetTop < pane.scrollTop + pane.clientHeight / 2;
  if (target && !isInSight) pane.scrollTop = target.offsetTop - 40;
}

// Search

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const isId = /^@\d+$/.test(wanted);
  const fits = (item) =>
    isId
      ? `@${item.id}` === wanted
      : `${item.edge} ${item.kind} ${item.label} : ${item.type} ${item.note}`.toLowerCase().includes(wanted);
  matches = [];
  for (const entry of functions) {
    const before = matches.length;
    for (const item of entry.items) {
      item.isMatch = wanted !== "" && fits(item);
      if (item.isMatch) matches.push([entry, item]);
    }
    entry.count.textContent = matches.length - before || "";
    entry.option.hidden = matches.length === before && !entry.name.toLowerCase().includes(wanted);
  }
  byId("found").textContent = wanted && !matches.length ? "no node matches" : "";
  const named = functions.find((entry) => !entry.option.hidden);
  if (matches.length) goToMatch(0);
  else openFunction(current.option.hidden && named ? named : current);
}

// Goes to the next match (1), the previous (-1), or the first from here on (0).
function goToMatch(direction) {
  if (!matches.length) return;
  const order = ([entry, item]) => entry.index - current.index || item.at - current.chosen.at;
  const at =
    direction < 0
      ? matches.findLastIndex((match) => order(match) < 0)
      : Math.max(0, matches.findIndex((match) => order(match) >= direction));
  byId("found").textContent = `${(at < 0 ? matches.length - 1 : at) + 1} of ${matches.length}`;
  openFunction(...matches.at(at));
}

function onSearchKey(event) {
  if (event.key === "Enter") goToMatch(event.shiftKey ? -1 : 1);
  else if (event.key === "Escape" || event.key === "ArrowDown") byId("tree").focus();
  else return;
  event.preventDefault();
}

function onPageKey(event) {
  if (event.target === byId("search") || event.ctrlKey || event.metaKey) return;
  if (event.key === "/") {
    byId("search").focus();
    byId("search").select();
  } else if (event.key === "n" || event.key === "N") goToMatch(event.key === "n" ? 1 : -1);
  else if (event.key === "[" || event.key === "]") stepFunction(event.key === "]" ? "ArrowDown" : "ArrowUp");
  else return;
  event.preventDefault();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

document.title = `${data.title} · GCC trees`;
byId("title").textContent = data.title;
byId("warning").textContent = data.warning ?? "";
byId("warning").hidden = !data.warning;
byId("tree").addEventListener("scroll", drawRows);
byId("tree").addEventListener("keydown", onTreeKey);
byId("functions").addEventListener("keydown", (event) => stepFunction(event.key) && event.preventDefault());
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", onSearchKey);
byId("expand").addEventListener("click", () => setAllCollapsed(false));
byId("collapse").addEventListener("click", () => setAllCollapsed(true));
byId("theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", onPageKey);
window.addEventListener("resize", drawRows);
listFunctions();
openFunction(current);
byId("tree").focus();
