// What the pages' tests share. BROWSER is chromium or firefox, and BROWSER_PATH its program.
/* global CSSMediaRule, document, window */
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const PATIENCE = 120_000; // it only catches hangs
// Puppeteer turns telemetry and updates off. With no proxy and no names, nothing else gets out.
const BROWSERS = {
  chromium: {
    browser: "chrome",
    args: ["--no-sandbox", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"],
  },
  firefox: {
    browser: "firefox",
    extraPrefsFirefox: {
      "network.proxy.type": 0,
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "dom.ipc.processPrelaunch.enabled": false,
    },
  },
};

const browser = await puppeteer.launch({
  ...BROWSERS[process.env.BROWSER], executablePath: process.env.BROWSER_PATH, timeout: PATIENCE,
  env: { ...process.env, LANGUAGE: "en" } });
after(() => browser.close());

// One tab serves every check, since a new one costs more than a check does.
export const page = await browser.newPage();
await page.bringToFront();
page.setDefaultTimeout(PATIENCE);
let trouble = [];
page.on("pageerror", (error) => trouble.push(error.message));
page.on("console", (message) => trouble.push(message.text()));
page.on("request", (request) => /^(file|data):/.test(request.url()) || trouble.push(request.url()));

/** The URL of "page.html" or "page.html#part" in the working folder. */
export const urlOf = (address) => new URL(address, pathToFileURL("./")).href;

/** Loads the page afresh, even if only the part after # differs from what is shown. */
export async function open(address) {
  await page.goto("about:blank");
  await page.goto(urlOf(address));
}

/** Each check also fails on a script's error, or a request for anything but a file. */
export function check(name, address, body, viewport = { width: 1360, height: 860 }) {
  test(name, async () => {
    trouble = [];
    await page.setViewport(viewport);
    await open(address);
    await body();
    assert.deepEqual(trouble, []);
  });
}

/** The text of each match that is shown. */
export const texts = (selector) => page.evaluate((wanted) =>
  [...document.querySelectorAll(wanted)].filter((found) => found.checkVisibility())
    .map((found) => found.innerText), selector);
export const text = async (selector) => (await texts(selector))[0];
export const attribute = (selector, name) => page.evaluate((wanted, which) =>
  document.querySelector(wanted).getAttribute(which), selector, name);

export async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Whether all of the first match is within the window, with nothing over its middle. */
export const inView = (selector) => page.evaluate((wanted) => {
  const element = document.querySelector(wanted), box = element.getBoundingClientRect();
  return box.top >= 0 && box.left >= 0 && box.bottom <= window.innerHeight &&
    box.right <= window.innerWidth &&
    element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}, selector);

export const overflow = () =>
  page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);

/** Turns the rules of a media query on or off, which Puppeteer cannot ask of Firefox. */
export const setMedia = (query, on) => page.evaluate((wanted, instead) => {
  for (const rule of document.styleSheets[0].cssRules)
    if (rule instanceof CSSMediaRule && rule.conditionText === wanted) rule.media.mediaText = instead;
}, query, on ? "all" : "not all");
