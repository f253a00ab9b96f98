// Slack's web client with its default retries:  slack.mjs post|tour
import assert from "node:assert/strict";
import { WebClient } from "@slack/web-api";

const slack = new WebClient("xoxb-not-a-real-token", {
  slackApiUrl: `${process.env.RETRYTRAP_URL}/api/`,
});

async function tour() {
  assert.ok((await slack.auth.test()).user_id);
  assert.equal((await slack.users.info({ user: "U1" })).user.id, "U1");
  const { id: channel } = (await slack.conversations.create({ name: "ops" })).channel;
  await assert.rejects(slack.conversations.create({ name: "ops" }), /name_taken/);
  assert.equal((await slack.conversations.list()).channels[0].id, channel);

  const metadata = { event_type: "deploy", event_payload: { run: 7 } };
  const { ts } = await slack.chat.postMessage({ channel, text: "Deploying", metadata });
  assert.match(ts, /^\d{10}\.\d{6}$/);
  await slack.chat.postMessage({ channel: "C0OTHER", text: "Elsewhere" });
  await slack.chat.update({ channel, ts, text: "Deployed" });
  await assert.rejects(slack.chat.update({ channel, ts: "1.1", text: "?" }), /message_not_found/);
  const { messages } = await slack.conversations.history({ channel });
  assert.deepEqual(
    messages.map((message) => [message.ts, message.text, message.metadata]),
    [[ts, "Deployed", metadata]],
  );
  await slack.reactions.add({ channel, timestamp: ts, name: "tada" });
  await slack.bookmarks.add({ channel_id: channel, title: "Log", type: "link" });
  const hook = await fetch(`${process.env.RETRYTRAP_URL}/services/T/B/x`, { method: "POST" });
  assert.equal(await hook.text(), "ok");
}

if (process.argv[2] === "tour") await tour();
else await slack.chat.postMessage({ channel: "C1", text: "Deployed" });
