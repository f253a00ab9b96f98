// Puts the simulator's rows into words. It decides nothing itself. The radio buttons hold all the
// state and are never rebuilt, so a change of language keeps every selection. The address repeats
// that state, as in #research&observed=unknown&key=same&action=wait, for links, reloads and Back.
/* global addEventListener, document, getSelection, history, HTMLElement, HTMLInputElement,
   location */

/** @typedef {{effects: number, duplicate: boolean, omission: boolean, unresolved: boolean,
 *             exact: boolean}} Outcome */
/** @typedef {{observed: string, key: string, action: string, basis: string | null,
 *             open_basis: string | null, worlds: Record<string, Outcome>,
 *             command: string}} Setting */

const LANGUAGES = ["en", "zh-Hans"];
const REMEMBERED = "retrytrap-language";
const SETTING = ["observed", "key", "action"];
const ALL_WORLDS = ["fail", "commit", "late", "stale"];
/** What the payer has, as an observation and a use of keys.
 * @type {Record<string, [string, string]>} */
const HELPS = {
  none: ["not_found", "absent"],
  key: ["not_found", "same"],
  proof: ["not_executed", "absent"],
};

/** @param {string} selector @param {ParentNode} within */
const all = (selector, within = document) =>
  [...within.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
/** @param {string} id */
const byId = (id) => all(`#${id}`)[0];

/** @type {{settings: Setting[], csv: string}} */
const data = JSON.parse(byId("data").textContent ?? "");
/** @type {Record<string, string[]>} */
const words = JSON.parse(byId("words").textContent ?? "");
const tabs = all("[role=tab]");
const radios = all("main input").filter((input) => input instanceof HTMLInputElement);

/** @param {string} name */
function chosen(name) {
  const [input] = all(`input[name=${name}]:checked`);
  return input instanceof HTMLInputElement ? input.value : "";
}

/** @param {string | undefined} name */
const say = (name) => words[name ?? ""][LANGUAGES.indexOf(chosen("language"))];
/** Chinese puts no space between sentences.
 * @param {string[]} names */
const sentences = (...names) => names.map(say).join(chosen("language") === "en" ? " " : "");

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @param {string} observed @param {string} key @param {string} action */
const settingOf = (observed, key, action) =>
  data.settings.filter((s) => s.observed === observed && s.key === key && s.action === action)[0];

/** @param {Outcome} outcome */
function nameAndTone(outcome) {
  if (outcome.unresolved) return [outcome.omission ? "open.missing" : "open.made", "plain"];
  if (outcome.exact) return ["exact", "good"];
  return [outcome.duplicate ? "duplicate" : "omission", "bad"];
}

/** @param {string} voice "story" or "world" @param {string} world @param {Setting} [setting] */
function worldCard(voice, world, setting) {
  const outcome = setting?.worlds[world];
  const card = make("li", setting && !outcome ? "excluded" : "",
    make("b", "", say(`${voice}.${world}`)), make("span", "soft", say(`${voice}.${world}.text`)));
  card.dataset.world = world;
  if (outcome) {
    const [name, tone] = nameAndTone(outcome);
    card.append(make("span", `cell ${tone}`, say(`${voice}.${name}`),
      make("small", "", say(`${voice}.count`).replace("#", String(outcome.effects)))));
  } else {
    card.append(make("span", "blank", say(setting ? "ruled_out" : "hidden.unchosen")));
  }
  return card;
}

/** @param {string} voice @param {string[]} worlds @param {Setting} [setting] */
const worldCards = (voice, worlds, setting) =>
  make("ul", "worlds", ...worlds.map((world) => worldCard(voice, world, setting)));

/** @param {string} tone @param {string} heading @param {string} text */
const callout = (tone, heading, text) =>
  make("p", `callout ${tone}`, make("b", "", heading), make("span", "", text));

/** @param {Setting} setting */
function toneOf(setting) {
  if (setting.action === "retry") return setting.basis ? "good" : "risky";
  return Object.values(setting.worlds).some((o) => o.omission && !o.unresolved) ? "risky" : "plain";
}

/** @param {string} id @param {string} lesson @param {Setting} [setting] */
function showStory(id, lesson, setting) {
  const worlds = Object.keys(settingOf(...HELPS.none, "retry").worlds);
  byId(id).replaceChildren(worldCards("story", worlds, setting));
  if (setting)
    byId(id).append(callout(toneOf(setting), say(`lesson.${lesson}`), say(`lesson.${lesson}.text`)));
}

/** @param {Setting} setting @returns {[string, string]} the verdict, and its reason */
function ruling({ action, basis, open_basis: openBasis, observed, key }) {
  const deed = action === "retry" ? "retry" : "other";
  if (basis) return [say(`verdict.${deed}.permitted`), say(`basis.${basis}`)];
  if (deed === "other" && openBasis)
    return [say("verdict.other.first_key"), sentences(`basis.${openBasis}`, `doubt.${key}`)];
  return [say(`verdict.${deed}.unsupported`), sentences(`doubt.${observed}`, `doubt.${key}`)];
}

/** @param {string} tab @param {string[]} names of radio buttons */
const addressOf = (tab, names) =>
  [`#${tab}`, ...names.map((name) => `${name}=${chosen(name)}`)].join("&");

/** @param {Setting} setting */
function showSetting(setting) {
  byId("setting-result").replaceChildren(
    callout(toneOf(setting), ...ruling(setting)), worldCards("world", ALL_WORLDS, setting));
  byId("command").replaceChildren(
    ...setting.command.split(" ").flatMap((word, i) => [i ? " " : "", make("span", "", word)]));
  byId("copied").replaceChildren();
  byId("address").setAttribute("href", addressOf("research", SETTING));
}

/** A browser may withhold the clipboard, and then the selection is there to be copied. */
async function copyCommand() {
  getSelection()?.selectAllChildren(byId("command"));
  try {
    await navigator.clipboard.writeText(byId("command").textContent ?? "");
    byId("copied").textContent = say("copy.done");
  } catch {
    byId("copied").textContent = say("copy.selected");
  }
}

/** @param {HTMLElement} question */
function showAnswer(question) {
  const name = all("input", question)[0].getAttribute("name") ?? "";
  const answer = all(".answer", question)[0], right = chosen(name) === question.dataset.right;
  answer.replaceChildren();
  if (chosen(name))
    answer.append(callout(right ? "good" : "risky", say(right ? "quiz.right" : "quiz.wrong"),
      say(`${name}.${chosen(name)}.why`)));
}

/** Each part is redrawn only by its own buttons, so that a screen reader hears only what changed.
 * @type {[string[], () => void][]} */
const parts = [
  [["choice"], () =>
    showStory("story-result", chosen("choice"), settingOf(...HELPS.none, chosen("choice")))],
  [["help"], () =>
    showStory("help-result", chosen("help"), settingOf(...HELPS[chosen("help")], "retry"))],
  [SETTING, () => showSetting(settingOf(chosen("observed"), chosen("key"), chosen("action")))],
];
for (const question of all(".question"))
  parts.push([[all("input", question)[0].getAttribute("name") ?? ""], () => showAnswer(question)]);

function showAll() {
  document.documentElement.lang = chosen("language");
  document.title = `retrytrap: ${say("title")}`;
  for (const element of all("[data-say]")) element.textContent = say(element.dataset.say);
  for (const [, show] of parts) show();
}

/** @param {HTMLElement} cell */
function drawBar(cell) {
  const count = Number(cell.dataset.count), total = Number(cell.dataset.of);
  const fill = make("span", "");
  fill.style.width = `${(100 * count) / total}%`;
  cell.append(make("div", "bar", make("span", "track", fill),
    make("span", "", `${count.toLocaleString("en")} / ${total.toLocaleString("en")}`)));
}

/** @param {HTMLElement} selected */
function selectTab(selected) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", String(tab === selected));
    tab.tabIndex = tab === selected ? 0 : -1;
    byId(tab.getAttribute("aria-controls") ?? "").hidden = tab !== selected;
  }
}

function writeAddress() {
  const changed = radios.filter((radio) => radio.checked && !radio.defaultChecked);
  history.replaceState(null, "",
    addressOf(all("[role=tabpanel]:not([hidden])")[0].id, changed.map((radio) => radio.name)));
}

/** What the address leaves out, or spells in an unknown way, keeps its default. */
function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const radio of radios) radio.checked = radio.defaultChecked;
  for (const radio of radios) if (wanted.get(radio.name) === radio.value) radio.checked = true;
  selectTab(tabs.find((tab) => wanted.has(tab.getAttribute("aria-controls") ?? "")) ?? tabs[0]);
  showAll();
}

/** A browser may forbid storage, and the page must work all the same.
 * @param {(storage: Storage) => string | null | void} use */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

tabs.forEach((tab, at) => {
  tab.addEventListener("click", () => {
    selectTab(tab);
    writeAddress();
  });
  tab.addEventListener("keydown", (event) => {
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    const next = tabs[(to + tabs.length) % tabs.length];
    event.preventDefault();
    next.click();
    next.focus();
  });
});

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  for (const [names, show] of parts) if (names.includes(target.name)) show();
  writeAddress();
  if (target.name !== "language") return;
  withStorage((storage) => storage.setItem(REMEMBERED, target.value));
  showAll();
});

const remembered = withStorage((storage) => storage.getItem(REMEMBERED));
const language = LANGUAGES.find((known) => known === remembered) ??
  (navigator.language.startsWith("zh") ? "zh-Hans" : "en");
for (const input of all("input[name=language]"))
  if (input instanceof HTMLInputElement) input.checked = input.value === language;
byId("download").setAttribute("href", `data:text/csv,${encodeURIComponent(data.csv)}`);
all("[data-count]").forEach(drawBar);
byId("copy").addEventListener("click", copyCommand);
// On Back a browser would restore the ticks by itself, later and with no event.
for (const input of all("input")) input.setAttribute("autocomplete", "off");
addEventListener("hashchange", followAddress);
followAddress();
