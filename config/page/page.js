// The review page. All that comes from a task goes in as text, never as markup.

const OPEN_LINES = 3000; // of all files together; the others are built when they are opened
const byId = (id) => document.getElementById(id);
let shown = null; // the task on the page, with its folder and the digest of its changes
let isBusy = false;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Characters that cannot be seen could make code read otherwise than it runs.
function visible(text) {
  const escape = (found) => `\\u{${found.codePointAt(0).toString(16)}}`;
  return text.replace(/(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escape);
}

function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function say(text, hasFailed = false) {
  byId("message").textContent = visible(text);
  byId("message").className = hasFailed ? "failed" : "";
}

function showLogin(isWanted) {
  byId("login").hidden = !isWanted;
  byId("review").hidden = byId("place").hidden = isWanted;
  if (!isWanted) return;
  sessionStorage.removeItem("proof");
  showTask(null);
  byId("name").focus();
}

async function request(method, path, { body, headers } = {}) {
  const response = await fetch(`/v1/${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: { "X-Qodersbx-Page": sessionStorage.getItem("proof") ?? "none", ...headers },
  });
  const answer = await response.json();
  if (response.status === 401) showLogin(true);
  if (!response.ok) throw Object.assign(new Error(answer.error), { answer });
  return answer;
}

function taskPath({ name, folder }, action = "") {
  return `tasks/${encodeURIComponent(name)}${action}?folder=${encodeURIComponent(folder)}`;
}

// One thing at a time. The buttons stay focusable meanwhile.
function action(work) {
  const setBusy = (value) => {
    isBusy = value;
    for (const button of document.querySelectorAll(".bar button")) button.ariaDisabled = value;
  };
  return async (event) => {
    event?.preventDefault();
    if (isBusy) return;
    setBusy(true);
    say("");
    await work().catch((error) => say(error.message, true));
    setBusy(false);
  };
}

function textBlock(lines, classOf = () => "") {
  const block = element("pre", "");
  for (const line of lines) block.append(element("div", classOf(line), visible(line) || " "));
  return block;
}

function patchLines({ patch }) {
  if (patch === null) return ["# too much to show here; see qodersbx task diff --patch"];
  let isInHead = false;
  return patch.replace(/\n$/, "").split("\n").filter((line) => {
    isInHead = line.startsWith("diff --git") || (isInHead && !line.startsWith("@@"));
    return !isInHead || /^(old|new|deleted) /.test(line);
  });
}

function fold(heading, isOpen, build) {
  const folded = element("details", "", element("summary", "", ...heading));
  const fill = () => folded.open && folded.children.length === 1 && folded.append(build());
  folded.open = isOpen;
  folded.addEventListener("toggle", fill);
  fill();
  return folded;
}

function reasons(title, entries) {
  if (!entries?.length) return "";
  const list = element("ul", "");
  for (const { path, reason } of entries)
    list.append(element("li", "", element("code", "", visible(path)), `: ${visible(reason)}`));
  return element("section", "", element("h3", "", title), list);
}

function showResults({ checks = [], conflicts, withheld }) {
  const outputs = checks.map(({ command, status, output }) => {
    const verdict = element("b", status ? "deleted" : "added", status ? "failed" : "passed");
    return fold([verdict, visible(command)], true, () => textBlock(output.trimEnd().split("\n")));
  });
  const lists = [reasons("Conflicts", conflicts), reasons("Not applied", withheld)];
  byId("results").replaceChildren(...outputs, ...lists);
}

function showTask(task) {
  shown = task;
  byId("task").hidden = !task;
  byId("files").replaceChildren();
  for (const button of byId("tasks").querySelectorAll("button"))
    button.ariaCurrent = button.value === task?.name;
  if (!task) return;
  const kinds = ["added", "modified", "deleted"].map(
    (kind) => `${task.changes.filter(({ change }) => change === kind).length} ${kind}`);
  byId("title").textContent = task.name;
  byId("summary").textContent = kinds.join(", ") + (task.running ? "; still running" : "");
  showResults(task);
  const classOf = (line) => ({ "+": "added", "-": "deleted", " ": "" })[line[0]] ?? "faint";
  let room = OPEN_LINES;
  for (const entry of task.changes) {
    const lines = patchLines(entry);
    const heading = [element("b", entry.change, entry.change), visible(entry.path)];
    room -= lines.length;
    byId("files").append(fold(heading, room >= 0, () => textBlock(lines, classOf)));
  }
}

async function openTask(place) {
  showTask({ ...(await request("GET", taskPath(place))), folder: place.folder });
}

async function listTasks(folder) {
  const tasks = await request("GET", `tasks?folder=${encodeURIComponent(folder)}`);
  byId("none").hidden = tasks.length > 0;
  byId("tasks").replaceChildren(...tasks.map(({ name, changes, running }) => {
    const facts = count(changes ?? 0, "change") + (running ? ", running" : "");
    const button = element("button", "", name, element("span", "faint", facts));
    button.value = name;
    button.onclick = action(async () => {
      await openTask({ name, folder });
      byId("title").focus();
    });
    return element("li", "", button);
  }));
  const stays = shown?.folder === folder && tasks.some(({ name }) => name === shown.name);
  return stays ? openTask(shown) : showTask(null);
}

async function enter() {
  const folders = await request("GET", "folders");
  byId("folders").replaceChildren(...folders.map((folder) => new Option(folder)));
  byId("folder").value ||= folders[0];
  showLogin(false);
  await listTasks(byId("folder").value);
  byId("tasks").querySelector("button")?.focus();
}

// With the digest, the service refuses any changes but those on the page.
async function land(verb) {
  const task = shown;
  say(verb === "apply" ? "Checking and applying…" : "Checking…");
  const answer = await request("POST", taskPath(task, `/${verb}`), { body: { digest: task.digest } })
    .catch((error) => error.answer ?? Promise.reject(error));
  if (answer.applied) await listTasks(task.folder);
  showResults(answer);
  const undo = answer.checkpoint ? `; qodersbx undo --to ${answer.checkpoint} takes that back` : "";
  const success = answer.applied
    ? `Applied ${count(answer.changes.length, "change")} of ${task.name}${undo}.`
    : `${task.name} merges, and passed ${count(answer.checks?.length ?? 0, "check")}.`;
  say(answer.error ?? success, Boolean(answer.error));
}

byId("login").onsubmit = action(async () => {
  const pair = `${byId("name").value.trim()}:${byId("token").value.trim()}`;
  const headers = { Authorization: `Basic ${btoa(pair.replace(/[^ -~]/g, "?"))}` };
  byId("token").value = "";
  sessionStorage.setItem("proof", (await request("POST", "session", { headers })).proof);
  await enter();
});
byId("logout").onclick = action(() => request("DELETE", "session").then(() => showLogin(true)));
byId("place").onsubmit = action(() => listTasks(byId("folder").value));
byId("check").onclick = action(() => land("check"));
byId("apply").onclick = action(() => land("apply"));
byId("drop").onclick = action(async () => {
  const lost = count(shown.changes.length + shown.withheld.length, "change");
  byId("question").textContent = `Drop the task ${shown.name}, with ${lost} not applied?`;
  byId("confirm").showModal();
});
byId("really").addEventListener("click", () => action(async () => {
  const task = shown;
  const { discarded } = await request("DELETE", taskPath(task));
  await listTasks(task.folder);
  say(`Dropped ${task.name}${discarded ? `, and with it ${discarded.slice(0, 500)}` : ""}.`);
})());

document.addEventListener("keydown", ({ key, target, ctrlKey, altKey, metaKey }) => {
  const step = { j: 1, k: -1 }[key];
  if (!step || ctrlKey || altKey || metaKey || target.matches("input")) return;
  const files = [...byId("files").querySelectorAll("summary")];
  files[Math.max(files.indexOf(target) + step, 0)]?.focus();
});

if (sessionStorage.getItem("proof")) action(enter)();
else showLogin(true);
