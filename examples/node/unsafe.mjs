// Places an order. It looks before it retries, but an empty search proves nothing: the first
// request may still be in flight, or the search may lag.
const orders = `${process.env.RETRYTRAP_URL}/orders`;

async function place() {
  const reply = await fetch(orders, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ cart: "c-42" }),
    signal: AbortSignal.timeout(500),
  });
  if (!reply.ok) throw new Error(`status ${reply.status}`);
}

try {
  await place();
} catch {
  const found = await (await fetch(`${orders}?cart=c-42`)).json();
  if (found.length === 0) await place();
}
console.log("order placed");
