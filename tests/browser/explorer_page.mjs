// The explorer.
/* global document, window */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { attribute, check, open, overflow, page, press, text, texts, urlOf } from "./driver.mjs";

const PAGE = "explorer.html";
const PUBLISHED = readFileSync(new URL("../data/explorer-rows.csv", import.meta.url), "utf8");

const pick = (name, value) => page.click(`label:has([name=${name}][value=${value}])`);
const results = async (id) =>
  (await texts(`#${id} li > :last-child`)).map((result) => result.split("\n")[0]);
const selections = () => page.evaluate(() =>
  [...document.querySelectorAll("main input:checked")].map((input) => input.name + input.value));
const shownTab = () => attribute("[role=tabpanel]:not([hidden])", "id");

check("the story shows a choice in each hidden situation", PAGE, async () => {
  assert.deepEqual(await texts("#story-result .cell"), []);
  await pick("choice", "retry");
  assert.deepEqual(await results("story-result"), ["Paid once", "Paid twice", "Paid twice"]);
  await press("ArrowDown");
  assert.deepEqual(await results("story-result"),
    ["Not paid, so no ticket", "Paid once", "Paid once"]);
  await press("ArrowDown");
  assert.match(await text("#story-result .callout"), /safe, but the job is not done/);
  assert.deepEqual(await results("help-result"), ["Paid once", "Paid once", "Paid once"]);
  await pick("help", "proof");
  assert.deepEqual(await results("help-result"), ["Paid once", "Ruled out", "Ruled out"]);
  await pick("help", "none");
  assert.deepEqual(await results("help-result"), ["Paid once", "Paid twice", "Paid twice"]);
});

check("each question has one right answer, and each answer its own feedback", PAGE, async () => {
  const feedback = new Set();
  for (const [name, right] of [["q1", /^Neither/], ["q2", /first try/], ["q3", /luck/]])
    for (const value of "abc") {
      await pick(name, value);
      const [label, mark, why] = await texts(
        `.question:has([name=${name}]) :is(:checked + span, .answer b, .answer span)`);
      assert.equal(mark, right.test(label) ? "Right." : "Not quite.");
      feedback.add(why);
    }
  assert.equal(feedback.size, 9);
});

check("after a link and Back, the results match the ticks", PAGE, async () => {
  await pick("help", "none");
  await pick("q1", "a");
  const before = [await selections(), await texts("#story .callout")];
  // Without this the browser might keep the page alive, and restore nothing.
  await page.evaluate(() => window.addEventListener("unload", () => {}));
  await page.goto(urlOf("noisy.html"));
  await page.goBack();
  await page.waitForSelector("#help-result .callout");
  assert.deepEqual([await selections(), await texts("#story .callout")], before);
  assert.match(await text("#help-result .callout"), /down to luck/);
});

check("a setting has an address", `${PAGE}#research&key=other&observed=unknown`, async () => {
  assert.deepEqual(await selections(), ["helpkey", "observedunknown", "keyabsent", "actionretry"]);
  await pick("action", "wait");
  await pick("key", "changed");
  const link = await attribute("#address", "href"), bar = await page.evaluate("location.hash");
  assert.equal(link, "#research&observed=unknown&key=changed&action=wait");
  await open(PAGE + bar);
  assert.match(await text("#command"), /agent wait --evidence none --key changed$/);
  assert.match(await text("#setting-result .callout"), /the first key would be safe/);
  await page.goto(urlOf(`${PAGE}#story&choice=stop`));
  await page.waitForSelector("#story-result .callout", { visible: true });
  assert.deepEqual(await selections(),
    ["choicestop", "helpkey", "observednot_found", "keyabsent", "actionretry"]);
});

check("the command can be copied from the keyboard", `${PAGE}#research`, async () => {
  const pasted = async () => {
    await page.evaluate(() => document.body.appendChild(document.createElement("textarea")).focus());
    await withControl("v");
    return page.evaluate(() => document.activeElement.value);
  };
  const withControl = async (key) => {
    await page.keyboard.down("Control");
    await press(key);
    await page.keyboard.up("Control");
  };
  const copy = async (told) => {
    await page.focus("[name=action]:checked");
    await press("ArrowDown", "Tab", "Enter");
    await page.waitForSelector("#copied:not(:empty)");
    assert.match(await text("#copied"), told);
  };
  await copy(/Copied/);
  assert.match(await pasted(), /^retrytrap run .* agent wait --evidence weak --key absent$/);
  await page.evaluate(() => { Object.defineProperty(navigator, "clipboard", {}); });
  await copy(/Ctrl\+C/);
  await withControl("c");
  assert.match(await pasted(), /^retrytrap run .* agent stop --evidence weak --key absent$/);
});

check("all 36 settings show the published rows", `${PAGE}#research`, async () => {
  const rows = PUBLISHED.trim().split(/\r?\n/).slice(1).map((line) => line.split(","));
  const settings = new Set(rows.map((row) => row.slice(1, 4).join()));
  assert.equal(settings.size, 36);
  for (const setting of settings) {
    const [observed, key, action] = setting.split(",");
    const shown = await page.evaluate((wanted) => {
      for (const [name, value] of Object.entries(wanted))
        document.querySelector(`input[name=${name}][value=${value}]`).click();
      const cells = [...document.querySelectorAll("#setting-result .cell")];
      return {
        verdict: document.querySelector("#setting-result .callout b").innerText,
        command: document.querySelector("#command").innerText,
        worlds: cells.map((cell) => [cell.parentElement.dataset.world, cell.innerText]),
      };
    }, { observed, key, action });
    const own = rows.filter((row) => row.slice(1, 4).join() === setting);
    assert.equal(/is permitted|though one would be/.test(shown.verdict),
      own[0][5] === "1", setting);
    assert.ok(shown.command.endsWith(`agent ${action} --evidence ${own[0][0]} --key ${key}`));
    assert.equal(shown.worlds.length, own.length, setting);
    own.forEach(([, , , , world, , , effects, ...flags], at) => {
      const [name, text] = shown.worlds[at];
      assert.ok(world.includes(name) && text.endsWith(`Effects: ${effects}`), setting);
      assert.deepEqual([/duplicate/i, /omitted/i, /unresolved/i, /exactly/i].map((word) =>
        word.test(text) ? "1" : "0"), flags, setting);
    });
  }
  assert.equal(await attribute("#download", "download"), "explorer-rows.csv");
  assert.equal(await (await fetch(await attribute("#download", "href"))).text(), PUBLISHED);
});

check("tabs follow the arrow keys, Home and End", PAGE, async () => {
  await page.focus("#story-tab");
  for (const [key, id] of [["ArrowRight", "research"], ["ArrowRight", "story"],
    ["ArrowLeft", "research"], ["End", "research"], ["Home", "story"], ["End", "research"]]) {
    await press(key);
    assert.equal(await shownTab(), id);
    assert.equal(await attribute(":focus[aria-selected=true]", "id"), `${id}-tab`);
  }
  await press("Tab");
  assert.equal(await attribute(":focus", "id"), "research");
});

check("fits a narrow screen", `${PAGE}#story&choice=wait`, async () => {
  for (const language of ["zh-Hans", "en"])
    for (const tab of ["story", "research"]) {
      await pick("language", language);
      await page.click(`#${tab}-tab`);
      assert.equal(await overflow(), 0);
    }
}, { width: 320, height: 640 });

check("a change of language keeps every selection, and is remembered", PAGE, async () => {
  await pick("choice", "retry");
  await pick("q2", "a");
  await page.click("#research-tab");
  await pick("observed", "in_flight");
  const before = await selections();
  await pick("language", "zh-Hans");
  assert.deepEqual(await selections(), before);
  assert.deepEqual(await results("setting-result"), ["已排除", "已排除", "重复执行", "已排除"]);
  await page.click("#story-tab");
  assert.deepEqual(await results("story-result"), ["只付了一次", "付了两次", "付了两次"]);
  assert.doesNotMatch((await text("#story")).replace("retrytrap", ""), /[a-z]/i);
  await page.reload();
  assert.equal(await attribute("html", "lang"), "zh-Hans");
  assert.match(await page.title(), /再试一次/);
  await page.evaluate(() => localStorage.clear());
});

check("follows the browser's language, even with no storage", "about:blank", async () => {
  const { identifier } = await page.evaluateOnNewDocument(() => {
    Object.defineProperty(navigator, "language", { value: "zh-CN" });
    Object.defineProperty(window, "localStorage", { get() { throw new Error("denied"); } });
  });
  await open(PAGE);
  await page.removeScriptToEvaluateOnNewDocument(identifier);
  assert.match(await text("h1"), /再试一次/);
  await pick("language", "en");
  assert.match(await text("h1"), /try again/);
});
