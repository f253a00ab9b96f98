// The HTML report.
/* global document, getComputedStyle, window */
import assert from "node:assert/strict";
import { attribute, check, inView, overflow, page, press, setMedia, text, texts, urlOf }
  from "./driver.mjs";

const PHONE = { width: 360, height: 740 };
const FIRST_CELL = 5; // the grid with trouble comes first

const shown = () => page.evaluate(() => [...document.querySelectorAll("article")]
  .filter((article) => article.checkVisibility()).map((article) => article.id).join());

check("opens on the duplicate, and tells its story", "small.html", async () => {
  assert.equal(await text(".verdict"), "FAIL");
  assert.equal(await text("article h2"), "POST /notes, call 1: commits late, reset");
  assert.match(await text("li:has(.decision)"), /not permitted\s+4 sends POST/);
  assert.equal((await texts(".held")).length, 1);
  assert.equal((await texts(".effect")).length, 3);
  assert.deepEqual(await texts(".worlds b"), ["1 effect", "ruled out", "2 effects", "2 effects"]);
  assert.match(await text(".grids > p"), /Amber marks .* An exact episode .* an omission left/);
});

check("shows the key on each attempt", "small.html#episode-2", async () => {
  const [first, again, note] = await texts(".key");
  assert.equal(again, first.replace("key", "same key as call 1"));
  assert.equal(note, "no key");
  assert.equal(await text(".decision"), "first decision: retry, permitted");
});

check("works from the keyboard", "small.html", async () => {
  for (const [keys, id] of [[["Tab", "Enter", "ArrowUp"], 6], [["ArrowLeft"], 6],
    [["p", "p"], 4], [["ArrowUp"], 3]]) {
    await press(...keys);
    assert.equal(await shown(), `episode-${id}`);
    assert.equal(await attribute("[aria-current]", "href"), `#episode-${id}`);
  }
  await page.evaluate(() => window.history.back());
  await page.waitForSelector("#episode-4.open");
  await page.focus(".cell");
  await press("Enter");
  assert.equal(await attribute(":focus", "id"), `episode-${FIRST_CELL}`);
});

check("works with no script", "scriptless.html", async () => {
  assert.equal(await shown(), "episode-7");
  await page.click(".cell");
  await page.waitForSelector("article:target");
  assert.equal(await shown(), `episode-${FIRST_CELL}`);
});

check("fits a phone", "small.html", async () => {
  assert.equal(await overflow(), 0);
  await page.click(".cell");
  assert.ok(await inView(".open h2"));
}, PHONE);

check("keeps long markup as text", "noisy.html", async () => {
  await page.click(".open details:has(> pre) summary");
  assert.match(await text("details > pre"), /^<\/script><img src=x/);
  assert.equal(await page.evaluate(() => window.hit ?? document.images.length), 0);
  assert.equal(await overflow(), 0);
}, PHONE);

check("shows the bad grid and step of five writes", "five.html", async () => {
  assert.equal((await texts(".grid")).length, 1);
  assert.ok(await page.$eval(".command", (command) => command.offsetHeight) < 150);
  await page.click(".finding a");
  for (const key of ["Shift", "n"]) {
    await press(key);
    assert.ok(await inView("[aria-current]"));
    assert.ok(await inView(".open .broken"));
  }
});

check("keeps a long route and prompt from hiding the verdict or the grid", "five.html", async () => {
  assert.ok(await inView(".verdict"));
  assert.ok(await inView(".grid caption"));
  assert.ok(await inView(".cell"));
}, { width: 390, height: 740 });

check("prints every cell on A4", "five.html", async () => {
  await setMedia("print", true);
  await page.evaluate(() => window.dispatchEvent(new window.Event("beforeprint")));
  assert.equal((await texts(".grid")).length, 5);
  assert.equal(await page.evaluate(() => [...document.querySelectorAll(".cell")]
    .filter((cell) => cell.getBoundingClientRect().right > window.innerWidth).length), 0);
}, { width: 700, height: 1000 });

check("builds a large run's episodes on demand", "large.html", async () => {
  assert.equal(await page.$("article#episode-304"), null);
  await page.goto(urlOf("large.html#episode-303"));
  await page.locator("article#episode-303 [rel=next]").click();
  assert.equal(await shown(), "episode-304");
  assert.equal(await text("article samp"), "a=</script>");
});

/** The page's brightness, and each text whose contrast is under the 4.5 that WCAG AA asks for. */
function measureColours() {
  const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3)
    .map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : luminance(colour);
  };
  const faint = [...document.querySelectorAll("body :not(script)")].filter((element) => {
    const pair = [luminance(getComputedStyle(element).color), behind(element)];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5;
  });
  return { light: behind(document.body) > 0.5, faint: faint.map((element) => element.outerHTML) };
}

for (const scheme of ["light", "dark"])
  check(`is legible in ${scheme}`, "small.html", async () => {
    await setMedia("(prefers-color-scheme: dark)", scheme === "dark");
    assert.deepEqual(await page.evaluate(measureColours), { light: scheme === "light", faint: [] });
  });
