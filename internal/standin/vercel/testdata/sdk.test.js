// Vercel's own SDK, which checks the shape of every reply, makes each call that the module does. The
// tests build on each other.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Sandbox, Snapshot } from "@vercel/sandbox";

const { VERCEL_API_URL, VERCEL_TOKEN, VERCEL_TEAM_ID, VERCEL_PROJECT_ID } = process.env;
const account = {
  token: VERCEL_TOKEN, teamId: VERCEL_TEAM_ID, projectId: VERCEL_PROJECT_ID,
  fetch: (url, options) => fetch(url.replace("https://vercel.com/api", VERCEL_API_URL), options), // it has no setting for this
};
const status = (wanted) => (error) => error.response.status === wanted;
const minute = 60_000;
let sandbox;

async function run(where, script) {
  const command = await where.runCommand("sh", ["-c", script]);
  return command.output();
}

test("refusals have their statuses", async () => {
  await assert.rejects(Sandbox.get({ ...account, token: "wrong", name: "first" }), status(403));
  await assert.rejects(Sandbox.get({ ...account, name: "first" }), status(404));
});

test("a sandbox is created with its settings, despite a rate limit, under a name of its own", async () => {
  await Sandbox.create({
    ...account, name: "first", image: "vercel/sandbox/ubuntu", ports: [8080], timeout: 10 * minute, resources: { vcpus: 4 },
    persistent: true, snapshotExpiration: 0, keepLastSnapshots: { count: 1 }, region: "fra1", networkPolicy: "deny-all", tags: { owner: "us" },
  });
  sandbox = await Sandbox.get({ ...account, name: "first" });
  assert.deepEqual([sandbox.status, sandbox.vcpus, sandbox.networkPolicy, sandbox.tags], ["running", 4, "deny-all", { owner: "us" }]);
  await assert.rejects(Sandbox.create({ ...account, name: "first" }), /already exists/);
});

test("files are written and commands run", async () => {
  await sandbox.writeFiles([{ path: "in/script", content: "#!/bin/sh\necho written\n", mode: 0o755 }]);
  assert.equal(await run(sandbox, "pwd; in/script"), "/vercel\nwritten\n");
  const failed = await sandbox.runCommand("sh", ["-c", "echo oops >&2; exit 3"]);
  assert.deepEqual([failed.exitCode, await failed.stderr()], [3, "oops\n"]);
});

test("only a declared port has an address", async () => {
  assert.throws(() => sandbox.domain(8081), /No route/);
});

test("a session is extended, up to the plan's limit", async () => {
  await sandbox.extendTimeout(5 * minute);
  assert.equal(sandbox.currentSession().timeout, 15 * minute);
  await assert.rejects(sandbox.extendTimeout(24 * 60 * minute), (error) => error.json.error.code === "sandbox_timeout_invalid");
});

test("a network policy changes for the session, and a timeout for the next", async () => {
  await sandbox.update({ networkPolicy: "allow-all", timeout: 12 * minute });
  assert.deepEqual([sandbox.currentSession().networkPolicy, sandbox.networkPolicy, sandbox.timeout], ["allow-all", "allow-all", 12 * minute]);
});

test("files outlast a session", async () => {
  const before = sandbox.currentSession().sessionId;
  await sandbox.stop();
  assert.equal((await Sandbox.get({ ...account, name: "first" })).status, "stopped");
  assert.equal(await run(sandbox, "in/script"), "written\n"); // which resumes it
  assert.notEqual(sandbox.currentSession().sessionId, before);
});

test("a snapshot makes sandboxes, and lists have pages", async () => {
  await sandbox.stop();
  const source = { type: "snapshot", snapshotId: (await Sandbox.get({ ...account, name: "first" })).currentSnapshotId };
  const [copy] = await Promise.all(["us", "us", "them"].map((owner) => Sandbox.create({ ...account, source, tags: { owner } })));
  assert.equal(await run(copy, "in/script"), "written\n");
  const ours = await (await Sandbox.list({ ...account, tags: { owner: "us" }, limit: 50 })).toArray();
  assert.deepEqual(ours.map((found) => found.tags.owner), ["us", "us", "us"]);

  await (await Snapshot.get({ ...account, snapshotId: source.snapshotId })).delete();
  await assert.rejects(Sandbox.create({ ...account, source }), status(410));
});

test("a deleted sandbox is gone", async () => {
  await sandbox.delete({ deleteOrphanSnapshots: true });
  await assert.rejects(Sandbox.get({ ...account, name: "first" }), status(404));
});
