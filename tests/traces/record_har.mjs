// record_har.mjs URL BROWSER POLICY:FAULT...: has Playwright record them all in embed.har, and one
// blind retry without its content in omit.har.
import { chromium } from "playwright-core";

import { pay } from "./agent.mjs";

const [url, executablePath, ...scenarios] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const recordings = { embed: scenarios, omit: ["blind:gateway:omit"] };
for (const [content, played] of Object.entries(recordings)) {
  const context = await browser.newContext({ recordHar: { path: `${content}.har`, content } });
  const page = await context.newPage();
  await page.goto(`${url}/home`);
  for (const scenario of played) await page.evaluate(pay, { url, scenario });
  // Playwright hears of requests in order, so after this it has the end of every earlier one.
  await Promise.all([
    page.waitForEvent("requestfinished", (sent) => sent.url().endsWith("/end")),
    page.evaluate(() => fetch("/end").then((reply) => reply.text())),
  ]);
  await context.close();
}
await browser.close();
