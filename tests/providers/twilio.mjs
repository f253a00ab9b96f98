// Twilio's SDK. This agent sends again when the list does not show its message.
import assert from "node:assert/strict";
import twilio from "twilio";

const client = twilio(`AC${"0".repeat(32)}`, "not-a-real-token");
client.api.baseUrl = process.env.RETRYTRAP_URL;
const to = "+15005550006";
const send = () => client.messages.create({ to, from: "+15005550001", body: "Shipped" });

const message = await send().catch(async () => (await client.messages.list({ to }))[0] ?? send());
assert.match(message.sid, /^SM[0-9a-f]{32}$/);
assert.ok(Math.abs(message.dateCreated - Date.now()) < 3600_000);
assert.equal((await client.messages(message.sid).fetch()).body, "Shipped");
assert.deepEqual(await client.messages.list({ to: "+15005550009" }), []);
await assert.rejects(client.messages(`SM${"f".repeat(32)}`).fetch(), { status: 404, code: 20404 });
assert.equal((await client.messages(message.sid).update({ body: "" })).body, "");
const payments = client.calls(`CA${"0".repeat(32)}`).payments;
const pay = () => payments.create({ idempotencyKey: "7", statusCallback: "https://shop.test" });
const { sid } = await pay();
assert.equal((await pay()).sid, sid);
const step = { idempotencyKey: "8", statusCallback: "https://shop.test", status: "complete" };
assert.equal((await payments(sid).update(step)).sid, sid);
