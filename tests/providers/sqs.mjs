// The AWS SDK with its own retries, which checks each MD5:  sqs.mjs fifo|content|standard|hosted
import assert from "node:assert/strict";
import { SQS } from "@aws-sdk/client-sqs";

const sqs = new SQS({
  ...(process.argv[2] !== "hosted" && { endpoint: process.env.RETRYTRAP_URL }),
  region: "eu-west-1",
  credentials: { accessKeyId: "not-a-real-id", secretAccessKey: "not-a-real-key" },
});
const fifo = process.argv[2] !== "standard";
const message = (id) => ({
  MessageBody: `Ship order ${id} \u00e9`,
  MessageGroupId: "orders",
  ...(fifo && process.argv[2] !== "content" && { MessageDeduplicationId: id }),
});

const { QueueUrl } = await sqs.getQueueUrl({ QueueName: fifo ? "orders.fifo" : "orders" });
assert.ok((await sqs.sendMessage({ QueueUrl, ...message("7") })).MessageId);
const Entries = ["8", "9"].map((Id) => ({ Id, ...message(Id) }));
const { Successful } = await sqs.sendMessageBatch({ QueueUrl, Entries });
assert.deepEqual(
  Successful.map(({ Id }) => Id),
  ["8", "9"],
);
assert.deepEqual((await sqs.listQueueTags({ QueueUrl })).Tags, {});
