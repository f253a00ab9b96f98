// stripe-node with its own retries:  stripe.mjs once|again|hosted|tour
import assert from "node:assert/strict";
import Stripe from "stripe";

const mode = process.argv[2];
const { hostname, port } = new URL(process.env.RETRYTRAP_URL);
const address = mode === "hosted" ? {} : { protocol: "http", host: hostname, port };
const stripe = new Stripe("sk_test_not_a_real_key", { ...address, telemetry: false });

const order = { amount: 1250, currency: "eur", confirm: true, metadata: { order: "7" } };
const pay = (options) => stripe.paymentIntents.create(order, options);

async function tour() {
  const paid = await pay({ idempotencyKey: "order-7" });
  assert.match(paid.id, /^pi_/);
  assert.deepEqual([paid.amount, paid.amount_received, paid.status], [1250, 1250, "succeeded"]);
  assert.ok(Math.abs(paid.created - Date.now() / 1000) < 3600);

  const replayed = await pay({ idempotencyKey: "order-7" });
  assert.equal(replayed.id, paid.id);
  assert.equal(replayed.lastResponse.headers["idempotent-replayed"], "true");
  await assert.rejects(
    stripe.paymentIntents.create({ ...order, amount: 1 }, { idempotencyKey: "order-7" }),
    { type: "StripeIdempotencyError", statusCode: 400 },
  );

  const customer = await stripe.customers.create({ email: "ada@example.test" });
  assert.equal((await stripe.customers.update(customer.id, { name: "Ada" })).email, customer.email);
  const held = await stripe.paymentIntents.create({
    ...order,
    customer: customer.id,
    capture_method: "manual",
    metadata: { order: "8" },
  });
  assert.equal(held.status, "requires_capture");
  await stripe.paymentIntents.capture(held.id);
  assert.equal((await stripe.paymentIntents.retrieve(held.id)).status, "succeeded");

  const ids = async (list) => (await list.autoPagingToArray({ limit: 9 })).map(({ id }) => id);
  assert.deepEqual(await ids(stripe.paymentIntents.list()), [held.id, paid.id]);
  assert.deepEqual(await ids(stripe.paymentIntents.list({ customer: customer.id })), [held.id]);
  const query = "status:'succeeded' AND metadata['order']:'7'";
  assert.deepEqual(await ids(stripe.paymentIntents.search({ query })), [paid.id]);

  const refund = await stripe.refunds.create({ payment_intent: paid.id });
  assert.deepEqual([refund.amount, refund.currency], [1250, "eur"]);
  assert.deepEqual(await ids(stripe.refunds.list({ payment_intent: paid.id })), [refund.id]);
  const missing = { type: "StripeInvalidRequestError", code: "resource_missing" };
  await assert.rejects(stripe.refunds.create({ payment_intent: "pi_absent" }), missing);
  await assert.rejects(stripe.charges.retrieve("ch_absent"), missing);

  const coupon = await stripe.coupons.create({ name: "Tea" });
  assert.deepEqual(await ids(stripe.coupons.list()), [coupon.id]);
  assert.equal((await stripe.coupons.del(coupon.id)).deleted, true);
  const invoice = await stripe.invoices.create({ customer: customer.id });
  assert.equal((await stripe.invoices.finalizeInvoice(invoice.id)).id, invoice.id);
  assert.equal((await stripe.invoices.pay(invoice.id)).status, "paid");
  assert.equal((await stripe.customers.del(customer.id)).deleted, true);
}

if (mode === "tour") await tour();
else if (mode === "again") await pay().catch(() => pay());
else await pay();
// The SDK leaves a reply that it retried unread, and that socket would keep Node running.
process.exit(0);
