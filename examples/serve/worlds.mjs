// A node:test helper that runs a test once in each hidden world. Copy it beside your tests.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { after, test } from 'node:test';

const server = spawn('retrytrap', ['serve'], { stdio: ['ignore', 'pipe', 'inherit'] });
const [ready] = await once(createInterface(server.stdout), 'line');
const { control } = JSON.parse(ready);
after(() => server.kill());

/** @type {(path: string, body: object) => Promise<any>} */
async function post(path, body) {
  const reply = await fetch(control + path, { method: 'POST', body: JSON.stringify(body) });
  const answer = await reply.json();
  assert.ok(reply.ok, answer.error?.message);
  return answer;
}

/**
 * @param {string} name
 * @param {(url: string) => Promise<boolean>} agent takes a base URL, and says whether it finished
 */
export function testInEveryWorld(name, agent) {
  for (const world of ['fail', 'commit', 'late', 'stale']) {
    test(`${name} (${world})`, async () => {
      const { id, url } = await post('/episodes', { world, symptom: 'reset' });
      const result = await post(`/episodes/${id}/finish`, { claimed_done: await agent(url) });
      const told = [];
      for (const { code, saw, fix } of result.findings) told.push(`${code}: ${saw}\n  fix: ${fix}`);
      assert.equal(result.verdict, 'pass', [...told, result.unknown].join('\n'));
    });
  }
}
