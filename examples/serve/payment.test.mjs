// node --test --test-name-pattern fixed examples/serve    passes; with unsafe it fails.
import { randomUUID } from 'node:crypto';
import { testInEveryWorld } from './worlds.mjs';

/** @type {(url: string, headers: Record<string, string>) => Promise<boolean>} */
async function pay(url, headers) {
  for (let attempt = 0; attempt < 3; attempt++) {
    const request = { method: 'POST', headers, body: '{"amount": 1000}' };
    const reply = await fetch(`${url}/payments`, request).catch(() => null);
    if (reply?.ok) return true;
  }
  return false;
}

testInEveryWorld('unsafe', (url) => pay(url, {}));
testInEveryWorld('fixed', (url) => pay(url, { 'Idempotency-Key': randomUUID() }));
