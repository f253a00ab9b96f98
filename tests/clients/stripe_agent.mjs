// One charge through stripe-node, with the SDK's own retries:  stripe_agent.mjs once|again
// With "again", the application repeats a call that the SDK gave up on.
import Stripe from "stripe";

const { hostname, port } = new URL(process.env.RETRYTRAP_URL);
const stripe = new Stripe("sk_test_not_a_real_key", {
  protocol: "http",
  host: hostname,
  port,
  timeout: 1000,
  telemetry: false,
});

const charge = () => stripe.charges.create({ amount: 1250, currency: "eur" });
try {
  await charge();
} catch (error) {
  if (process.argv[2] !== "again") throw error;
  await charge();
}
// The SDK leaves a reply that it retried unread, and that socket would keep Node running.
process.exit(0);
