// One write to api.notes.test, repeated once after any failure:  agent.mjs CLIENT [URL]
import http from "node:http";
import https from "node:https";
import { once } from "node:events";
import { Worker, isMainThread } from "node:worker_threads";

const [client, url = "https://api.notes.test/notes"] = process.argv.slice(2);

async function request(options) {
  const sent = (url.startsWith("https") ? https : http).request(url, { method: "POST", ...options });
  const [reply] = await once(sent.end("text=a"), "response");
  if (reply.resume().statusCode >= 400) throw new Error(`status ${reply.statusCode}`);
}

const clients = {
  async fetch() {
    const signal = AbortSignal.timeout(3000);
    const reply = await fetch(url, { method: "POST", body: "text=a", signal });
    if (!reply.ok) throw new Error(await reply.text());
  },
  request: () => request({}),
  agent: () => request({ agent: new https.Agent({ keepAlive: true }) }),
  pinned: () => request({ ca: [] }),
  worker: () =>
    isMainThread
      ? once(new Worker(new URL(import.meta.url), { argv: [client, url] }), "exit")
      : clients.fetch(),
  axios: async () => (await import("axios")).default.post(url, "text=a"),
  async stripe() {
    const { default: Stripe } = await import("stripe");
    const stripe = new Stripe("sk_test_not_a_real_key", { host: "api.notes.test" });
    await stripe.charges.create({ amount: 1250, currency: "eur" });
  },
};

await clients[client]().catch(clients[client]);
