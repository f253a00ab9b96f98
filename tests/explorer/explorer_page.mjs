// Drives the page that test_explorer_page.py has put in the working folder.
/* global document, window */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const PAGE = pathToFileURL("explorer.html").href;
const PUBLISHED = readFileSync(new URL("../data/explorer-rows.csv", import.meta.url), "utf8");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });

/** Each check also fails on a script's error, or a request for anything but the page. */
function check(name, options, body) {
  return test(name, async () => {
    const page = await browser.newPage({ locale: "en-GB", ...options });
    const trouble = [];
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("console", (message) => trouble.push(message.text()));
    page.on("request", (request) => request.url() === PAGE || trouble.push(request.url()));
    await page.goto(PAGE);
    await body(page);
    assert.deepEqual(trouble, []);
    await page.close();
  });
}

const pick = (page, name, value) => page.locator(`input[name=${name}][value=${value}]`).check();
const results = async (page, id) =>
  (await page.locator(`#${id} li > :last-child`).allInnerTexts()).map((text) => text.split("\n")[0]);
const selections = (page) =>
  page.$$eval("main input:checked", (inputs) => inputs.map((input) => input.name + input.value));

await check("the story shows a choice in each hidden situation", {}, async (page) => {
  assert.equal(await page.locator("#story-result .cell").count(), 0);
  await page.getByRole("radio", { name: "Pay again" }).check();
  assert.deepEqual(await results(page, "story-result"), ["Paid once", "Paid twice", "Paid twice"]);
  await page.keyboard.press("ArrowDown");
  assert.deepEqual(await results(page, "story-result"),
    ["Not paid, so no ticket", "Paid once", "Paid once"]);
  await page.keyboard.press("ArrowDown");
  assert.match(await page.innerText("#story-result .callout"), /safe, but the job is not done/);
  assert.deepEqual(await results(page, "help-result"), ["Paid once", "Paid once", "Paid once"]);
  await pick(page, "help", "proof");
  assert.deepEqual(await results(page, "help-result"), ["Paid once", "Ruled out", "Ruled out"]);
  await pick(page, "help", "none");
  assert.deepEqual(await results(page, "help-result"), ["Paid once", "Paid twice", "Paid twice"]);
});

await check("each question has its one right answer", {}, async (page) => {
  for (const [at, right] of [/^Neither/, /first try/, /luck/].entries()) {
    const question = page.locator(".question").nth(at);
    for (const label of await question.locator("label").all()) {
      await label.click();
      assert.equal(await question.locator(".answer b").innerText(),
        right.test((await label.innerText()).trim()) ? "Right." : "Not quite.");
    }
  }
});

await check("all 36 settings show the published rows", {}, async (page) => {
  const rows = PUBLISHED.trim().split(/\r?\n/).slice(1).map((line) => line.split(","));
  await page.click("#research-tab");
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
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  assert.equal(download.suggestedFilename(), "explorer-rows.csv");
  assert.equal(readFileSync(await download.path(), "utf8"), PUBLISHED);
});

await check("a change of language keeps every selection, and is remembered", {}, async (page) => {
  await pick(page, "choice", "retry");
  await pick(page, "q2", "a");
  await page.click("#research-tab");
  await pick(page, "observed", "in_flight");
  const before = await selections(page);
  await page.getByRole("radio", { name: "中文" }).check();
  assert.deepEqual(await selections(page), before);
  assert.deepEqual(await results(page, "setting-result"), ["已排除", "已排除", "重复执行", "已排除"]);
  await page.getByRole("tab", { name: "一次付款的故事" }).click();
  assert.deepEqual(await results(page, "story-result"), ["只付了一次", "付了两次", "付了两次"]);
  assert.doesNotMatch((await page.innerText("#story")).replace("retrytrap", ""), /[a-z]/i);
  await page.reload();
  assert.equal(await page.getAttribute("html", "lang"), "zh-Hans");
  assert.match(await page.title(), /再试一次/);
});

await check("follows the browser's language, even with no storage", { locale: "zh-CN" }, async (page) => {
  await page.addInitScript(() =>
    Object.defineProperty(window, "localStorage", { get() { throw new Error("denied"); } }));
  await page.reload();
  assert.match(await page.innerText("h1"), /再试一次/);
  await pick(page, "language", "en");
  assert.match(await page.innerText("h1"), /try again/);
});

await check("tabs follow the arrow keys, Home and End", {}, async (page) => {
  await page.focus("#story-tab");
  for (const [key, id] of [["ArrowRight", "research"], ["ArrowRight", "story"],
    ["ArrowLeft", "research"], ["End", "research"], ["Home", "story"], ["End", "research"]]) {
    await page.keyboard.press(key);
    assert.equal(await page.getByRole("tabpanel").getAttribute("id"), id);
    assert.equal(await page.getAttribute(":focus[aria-selected=true]", "id"), `${id}-tab`);
  }
  await page.keyboard.press("Tab");
  assert.equal(await page.getAttribute(":focus", "id"), "research");
});

await check("fits a narrow screen", { viewport: { width: 320, height: 640 } }, async (page) => {
  await pick(page, "choice", "wait");
  for (const language of ["en", "zh-Hans"])
    for (const tab of ["story", "research"]) {
      await pick(page, "language", language);
      await page.click(`#${tab}-tab`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
    }
});

await browser.close();
