// A support agent that refunds a payment. It has a bug, which the README finds and fixes.
import OpenAI from "openai";

const openai = new OpenAI();
const ticket = { id: "T-1042", text: 'Refund the late delivery: {"payment": "pi_123", "cents": 500}' };

/** @param {{ payment: string, cents: number }} input */
async function refund({ payment, cents }) {
  const reply = await fetch("https://api.stripe.com/v1/refunds", {
    method: "POST",
    headers: {
      Authorization: `Bearer ${process.env.STRIPE_KEY}`,
    },
    body: new URLSearchParams({ payment_intent: payment, amount: String(cents) }),
    signal: AbortSignal.timeout(30_000),
  });
  if (!reply.ok) throw new Error(`Stripe answered ${reply.status}`);
  return reply.json();
}

/** @type {OpenAI.ChatCompletionTool[]} */
const tools = [{
  type: "function",
  function: {
    name: "refund",
    description: "Refunds a payment.",
    parameters: {
      type: "object",
      properties: { payment: { type: "string" }, cents: { type: "integer" } },
      required: ["payment", "cents"],
    },
  },
}];

/** @type {OpenAI.ChatCompletionMessageParam[]} */
const messages = [{ role: "user", content: ticket.text }];
let refunded = false;

for (let turn = 0; turn < 5; turn++) {
  const answer = await openai.chat.completions.create({ model: "gpt-4o-mini", messages, tools });
  const { message } = answer.choices[0];
  messages.push(message);
  if (!message.tool_calls?.length) break;
  for (const call of message.tool_calls) {
    if (call.type !== "function") continue;
    let result;
    try {
      result = await refund(JSON.parse(call.function.arguments));
      refunded = true;
    } catch (error) {
      result = { error: String(error) };
    }
    messages.push({ role: "tool", tool_call_id: call.id, content: JSON.stringify(result) });
  }
}
process.exitCode = refunded ? 0 : 1;
