// Daytona's own SDK makes each call that the module does. The tests build on each other.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Daytona, DaytonaAuthenticationError, DaytonaConflictError, DaytonaNotFoundError, DaytonaRateLimitError } from "@daytonaio/sdk";

const settings = { apiUrl: process.env.DAYTONA_API_URL, apiKey: process.env.DAYTONA_API_KEY, otelEnabled: false, useDeprecatedPolling: true };
const daytona = new Daytona(settings);
const run = async (sandbox, command) => (await sandbox.process.executeCommand(command, undefined, undefined, 60)).result;
let sandbox;

test("refusals have their classes", async () => {
  await assert.rejects(daytona.create(), DaytonaRateLimitError);
  await assert.rejects(new Daytona({ ...settings, apiKey: "wrong" }).get("first"), DaytonaAuthenticationError);
  await assert.rejects(daytona.get("first"), DaytonaNotFoundError);
});

test("a sandbox is created with its settings, under a name of its own", async () => {
  await daytona.create({
    name: "first", snapshot: "daytona-medium", target: "eu", labels: { owner: "us" },
    public: false, networkBlockAll: true, autoStopInterval: 30, autoDeleteInterval: -1,
  });
  sandbox = await daytona.get("first");
  assert.deepEqual(
    [sandbox.state, sandbox.snapshot, sandbox.target, sandbox.labels.owner, sandbox.autoStopInterval],
    ["started", "daytona-medium", "eu", "us", 30],
  );
  await assert.rejects(daytona.create({ name: "first" }), DaytonaConflictError);
});

test("files are uploaded and commands run", async () => {
  await sandbox.fs.uploadFiles([{ source: Buffer.from("uploaded\n"), destination: "/home/daytona/in/file" }]);
  assert.equal(await run(sandbox, "whoami; cat in/file"), "daytona\nuploaded\n");
  const failed = await sandbox.process.executeCommand("echo oops >&2; exit 3");
  assert.deepEqual([failed.exitCode, failed.result], [3, "oops\n"]);
});

test("a port is reached with its preview token", async () => {
  const { url, token } = await sandbox.getPreviewLink(8080);
  assert.equal((await fetch(url)).status, 401);
  assert.match(await (await fetch(url, { headers: { "X-Daytona-Preview-Token": token } })).text(), /port 8080 isn't open/);
});

test("files outlast a stop", async () => {
  await sandbox.stop(60, true);
  assert.equal(sandbox.state, "stopped");
  await assert.rejects(run(sandbox, "true"), /Is the Sandbox started/);
  await sandbox.start();
  assert.equal(await run(sandbox, "cat in/file"), "uploaded\n");
});

test("settings change while it runs", async () => {
  await sandbox.setAutostopInterval(90);
  await sandbox.updateNetworkSettings({ networkBlockAll: false });
  await sandbox.refreshActivity();
  await sandbox.refreshData();
  assert.deepEqual([sandbox.autoStopInterval, sandbox.networkBlockAll], [90, false]);
});

test("only a virtual machine pauses, and its processes outlast that", async () => {
  await assert.rejects(sandbox.pause(), /not in valid state/);
  const machine = await daytona.create({ snapshot: "daytona-vm-small" });
  const pid = (await run(machine, "setsid sleep 300 >/dev/null 2>&1 & echo $!")).trim();
  await machine.pause();
  assert.equal(machine.state, "paused");
  await machine.start();
  assert.match(await run(machine, `cat /proc/${pid}/stat`), /\(sleep\) [RS]/);
});

test("a snapshot makes sandboxes, and lists have pages", async () => {
  await sandbox.createSnapshot("kept");
  await run(sandbox, "rm in/file");
  const snapshot = await daytona.snapshot.get("kept");
  assert.equal(snapshot.state, "active");
  await assert.rejects(daytona.snapshot.activate(snapshot), /in active state/);
  const [copy] = await Promise.all(["us", "us", "them"].map((owner) => daytona.create({ snapshot: "kept", labels: { owner } })));
  assert.equal(await run(copy, "cat in/file"), "uploaded\n");

  const owners = [];
  for await (const found of daytona.list({ labels: { owner: "us" }, limit: 100 })) owners.push(found.labels.owner);
  assert.deepEqual(owners, ["us", "us", "us"]);

  await daytona.snapshot.delete(snapshot);
  await assert.rejects(daytona.snapshot.get("kept"), DaytonaNotFoundError);
});

test("a deleted sandbox is gone", async () => {
  await sandbox.delete(60, true);
  await assert.rejects(daytona.get(sandbox.id), DaytonaNotFoundError);
});
