// The server holds the files and the work. This tab keeps only their ids, so a reload loses nothing.
const $ = (id) => document.getElementById(id);
const form = $("settings"), player = $("player");
const kept = JSON.parse(sessionStorage.timbrel ?? '{"ids": [], "form": {}}');
const VERBS = { restore: "Restore", convert: "Convert", age: "Age" };
const WORDS = {
  waiting: "Waiting", working: "Working", ready: "Ready", stopped: "Stopped",
  damaged: "This file is damaged", failed: "That did not work",
};
let files = [], side = "before", adding = Promise.resolve(), asked = 0, recorder;

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};
const isBusy = ({ task }) => ["waiting", "working"].includes(task?.status);
const chosen = () => files.find(({ id }) => id === kept.chosen) ?? files[0];
const folderOf = (file) => `files/${file.id}/${file.task.result.folder}`;

async function ask(method, path, body, headers) {
  const response = await fetch(`api/${path}`, { method, body, headers }).catch(() => {
    throw new Error("Timbrel is no longer running; start it again");
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.error ?? "the server failed");
  return answer;
}

function complain(words) {
  $("problem").append(`${words}. `);
  $("problem").hidden = false;
  $("problem").scrollIntoView({ block: "nearest" });
}

const acting = (action) => async (event) => {
  event.preventDefault();
  Object.assign($("problem"), { hidden: true, textContent: "" });
  try {
    await action(event);
    await refresh();
  } catch (error) {
    complain(`That did not work: ${error.message}`);
  }
};

function settings() {
  const values = Object.fromEntries(new FormData(form));
  for (const name of ["strength", "pitch", "loudness"]) {
    if (name in values) values[name] = values[name] === "" ? null : Number(values[name]);
  }
  for (const name of ["level", "full_band"]) if (values[name]) values[name] = true;
  if (values.action !== "restore" && !values.voice) values.reference = kept.reference?.id ?? "";
  return values;
}

function isStale(task) {
  const now = settings();
  return Object.keys({ ...now, ...task.settings }).some((key) => now[key] !== task.settings[key]);
}

function statusOf(file) {
  if (!file.task) return "";
  const { status, notes, result } = file.task;
  if (status !== "ready") return WORDS[status] + (["damaged", "failed"].includes(status) ? `: ${notes[0]}.` : "");
  return isStale(file.task) ? "Made with other settings. Press the button again." : `Ready: ${result.name}`;
}

function play(file) {
  const sounds = { before: file.lufs, ...file.task?.result.sounds };
  if (!(side in sounds)) side = "before";
  for (const button of $("sides").querySelectorAll("button")) {
    button.hidden = !(button.dataset.side in sounds);
    button.ariaPressed = button.dataset.side === side;
  }
  $("matched").hidden = !("after" in sounds);
  const source = `${side === "before" ? `files/${file.id}` : folderOf(file)}/${side}.flac`;
  if (player.getAttribute("src") === source) return;
  const same = player.dataset.file === file.id, at = player.currentTime, playing = !player.paused;
  const quietest = Math.min(sounds.before ?? 0, sounds.after ?? 0);
  player.volume = Math.min(1, 10 ** ((quietest - (sounds[side === "after" ? side : "before"] ?? quietest)) / 20));
  player.src = source;
  player.dataset.file = file.id;
  if (same) player.currentTime = at;
  if (same && playing) player.play().catch(() => {}); // a quick second switch interrupts it
}

function showMade(file) {
  const { result, notes } = file.task, folder = folderOf(file);
  $("made").className = isStale(file.task) ? "stale" : "";
  if ($("made").dataset.folder === folder) return;
  $("made").dataset.folder = folder;
  Object.assign($("download"), { href: `${folder}/${result.file}`, download: result.name });
  Object.assign($("log"), { href: `${folder}/log.json`, download: `${result.name}.json`, hidden: !result.findings });
  $("notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  $("findings").innerHTML = result.findings; // it holds only the server's own words and numbers
  $("picture").src = `${folder}/spectrograms.jpg`;
  side = "after";
}

function showFiles() {
  const rows = files.map((file) => [file.id, file === chosen(), files.length > 1 ? statusOf(file) : ""]);
  if ($("files").dataset.rows === String(rows)) return;
  $("files").dataset.rows = rows;
  $("files").replaceChildren(...files.map((file, place) => {
    const onclick = () => show(kept.chosen = file.id);
    const name = element("button", { onclick, ariaPressed: files.length > 1 && file === chosen() }, file.name);
    const { result } = file.task ?? {}, status = rows[place][2];
    const link = status.startsWith("Ready") && { href: `${folderOf(file)}/${result.file}`, download: result.name };
    return element("li", {}, name, link ? element("a", link, "Download") : status);
  }));
}

function show() {
  const action = form.elements.action.value, file = chosen(), status = file?.task?.status;
  for (const group of form.querySelectorAll("fieldset")) {
    group.hidden = group.disabled = !group.dataset.for.includes(action);
  }
  for (const output of form.querySelectorAll("output")) output.value = output.previousElementSibling.value;
  $("start").textContent = `${VERBS[action]} ${files.length > 1 ? `all ${files.length}` : "it"}`;
  $("stop").hidden = !files.some(isBusy);
  $("reference-name").textContent = kept.reference?.name ?? "";
  showFiles();
  kept.form = Object.fromEntries(new FormData(form));
  sessionStorage.timbrel = JSON.stringify(kept);
  if (($("result").hidden = !file)) return player.pause();
  if ($("status").textContent !== statusOf(file)) {
    $("status").textContent = statusOf(file);
    $("result").scrollIntoView({ block: "nearest" });
  }
  $("status").className = ["damaged", "failed"].includes(status) ? "bad" : "";
  $("salvage").hidden = status !== "damaged";
  $("progress").hidden = !isBusy(file);
  $("progress").value = file.task?.progress ?? 0;
  if (!($("made").hidden = status !== "ready")) showMade(file);
  play(file);
}

async function refresh() {
  const mine = ++asked, found = await ask("GET", `uploads?ids=${kept.ids}`);
  if (mine === asked) show(files = found);
}

const send = (file) => ask("POST", `uploads?name=${encodeURIComponent(file.name)}`, file);

function replaceWith(dropped) {
  const note = $("drop").querySelector("b"), usual = "Drop recordings or videos here";
  return (adding = adding.then(async () => {
    const old = kept.ids.splice(0);
    await refresh();
    for (const id of old) await ask("DELETE", `uploads/${id}`);
    for (const file of dropped) {
      note.textContent = `Reading ${file.name}`;
      await send(file).then(({ id }) => kept.ids.push(id), (error) => complain(`${file.name}: ${error.message}`));
      await refresh();
    }
  }).catch((error) => complain(error.message)).finally(() => (note.textContent = usual)));
}

const start = (id, more) => ask("PUT", `uploads/${id}/task`, JSON.stringify({ ...settings(), ...more }), { "content-type": "application/json" });

const taken = (input) => {
  const picked = [...input.files];
  input.value = ""; // so that the same file can be chosen again
  return picked;
};

form.onsubmit = acting(async () => {
  await adding;
  if (!kept.ids.length) throw new Error("add a recording first");
  for (const id of kept.ids) await start(id);
});
form.oninput = () => show();
$("stop").onclick = acting(() => Promise.all(kept.ids.map((id) => ask("DELETE", `uploads/${id}/task`))));
$("salvage").onclick = acting(() => start(chosen().id, { salvage: true }));
$("choose").onchange = acting(({ target }) => target.files.length && replaceWith(taken(target)));
$("reference").onchange = acting(async ({ target }) => {
  if (!target.files.length) return;
  kept.reference = await send(taken(target)[0]);
  $("own-voice").checked = true;
});
$("sides").onclick = ({ target }) => show(side = target.dataset.side ?? side);
$("record").onclick = acting(async () => {
  if (recorder?.state === "recording") return recorder.stop();
  const untouched = { noiseSuppression: false, echoCancellation: false, autoGainControl: false };
  recorder = new MediaRecorder(await navigator.mediaDevices.getUserMedia({ audio: untouched }));
  recorder.ondataavailable = ({ data }) => {
    for (const track of recorder.stream.getTracks()) track.stop();
    $("record").textContent = "Record";
    replaceWith([new File([data], "recording")]);
  };
  recorder.start();
  $("record").textContent = "Stop recording";
});
document.ondragover = (event) => event.preventDefault();
document.ondrop = acting(({ dataTransfer }) => dataTransfer.files.length && replaceWith([...dataTransfer.files]));
player.onplay = () => $("sample").pause();

const about = await ask("GET", "about");
$("limits").append(` A file may have ${about.minutes} minutes and ${about.megabytes} MB.`);
$("voices").append(...about.voices.map((name, place) => {
  const onclick = () => {
    const again = $("sample").src.endsWith(name) && !$("sample").paused;
    player.pause();
    $("sample").src = `api/voices/${name}`;
    if (!again) $("sample").play().catch(() => {});
  };
  const radio = element("input", { type: "radio", name: "voice", value: name, checked: !place });
  return element("span", {}, element("label", {}, radio, ` ${name}`), element("button", { type: "button", onclick, ariaLabel: `Hear ${name}` }, "▶"));
}));
for (const [name, value] of Object.entries(kept.form)) {
  form.elements[name][form.elements[name].type === "checkbox" ? "checked" : "value"] = value;
}
await refresh();
setInterval(() => files.some(isBusy) && refresh().catch((error) => show(files = [], complain(error.message))), 400);
