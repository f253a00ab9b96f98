// The HTTP call that the examples share. It throws unless the reply is a success.

/**
 * @param {string} path
 * @param {object} body
 * @param {string} [key] an idempotency key
 */
export async function post(path, body, key) {
  const reply = await fetch(`${process.env.RETRYTRAP_URL}${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(2000),
  });
  if (!reply.ok) throw Object.assign(new Error(`error ${reply.status}`), { status: reply.status });
  return reply.json();
}
