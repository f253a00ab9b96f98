// Places an order once. With one key on both attempts there is no need to search.
import { randomUUID } from "node:crypto";

const orders = `${process.env.RETRYTRAP_URL}/orders`;
const key = randomUUID();

async function place() {
  const reply = await fetch(orders, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Idempotency-Key": key },
    body: JSON.stringify({ cart: "c-42" }),
    signal: AbortSignal.timeout(500),
  });
  if (!reply.ok) throw new Error(`status ${reply.status}`);
}

try {
  await place();
} catch {
  await place();
}
console.log("order placed");
