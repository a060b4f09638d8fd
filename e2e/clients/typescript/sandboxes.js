import assert from "node:assert/strict"
import { test } from "node:test"
import { collect } from "@sandlot/sdk"
import { eventually, newBox, refused, sandlot, visit } from "./harness.js"

test("a sandbox keeps its files and variables through its life", async (t) => {
  const box = await newBox(t, { name: "life", env: { A: "1", B: "2", D: "4" } })
  await box.setEnv({ B: null, C: "3", D: undefined })
  for (const wrong of ["A", null]) await refused(box.setEnv(wrong, "5"), "invalid", /an object/)
  await box.run("echo kept >file")
  assert.equal((await box.pause()).state, "paused")
  assert.equal((await box.resume()).state, "running")
  assert.equal((await box.stop()).state, "off")
  assert.equal((await (await sandlot.sandboxes.get("life")).getInfo()).state, "off")
  assert.equal((await box.start()).state, "running")
  assert.equal((await box.run('cat file; echo "$A,$B,$C$D"')).stdout, "kept\n1,,3\n")
  assert.match(await box.instructions(), /\/workspace/)
  assert.equal((await box.restart()).state, "off")
  await box.destroy()
  assert.equal((await refused(box.getInfo(), "not_found")).status, 404)
  await refused(box.files.exists("file"), "not_found")
})

test("snapshots and forks hold the files of their moment, and lists page", async (t) => {
  const box = await newBox(t)
  await box.files.write("v", "1")
  const snapshot = await box.snapshot({ name: "first" })
  await box.files.write("v", "2")
  const labels = { family: "a b&c=d" }
  const [now, then] = [await box.fork({ labels }), await box.fork({ checkpoint: snapshot.id, count: 2, labels })]
  assert.deepEqual(await Promise.all([now, ...then].map((fork) => fork.files.read("v"))), ["2", "1", "1"])
  const family = await collect(sandlot.sandboxes.list({ label: ["family=a b&c=d"], limit: 1 }))
  assert.deepEqual(family.map(({ id }) => id).sort(), [now, ...then].map(({ id }) => id).sort())
  await Promise.all(family.map((fork) => fork.destroy({ purge: true })))
  await box.restore("first")
  assert.equal(await box.files.read("v"), "1")
  assert.ok((await collect(box.snapshots())).some(({ name }) => name === "first"))
})

test("a folder that is mounted twice is shared", { skip: process.env.TEST_NO_MOUNTS }, async (t) => {
  await sandlot.api.call("createFolder", { body: { name: "shared" } })
  const [writer, reader] = [await newBox(t), await newBox(t)]
  assert.equal((await writer.mount({ path: "/data", folder: "shared" })).state, "mounted")
  await reader.mount({ path: "/data", folder: "shared", read_only: true })
  await writer.files.write("/data/note", "hello")
  assert.equal(await reader.files.read("/data/note"), "hello")
  await reader.unmount("/data")
  assert.deepEqual(await reader.mounts(), [])
})

test("a port's URL works as it is", async (t) => {
  const box = await newBox(t)
  await box.files.write("index.html", "page")
  await box.processes.spawn("python3 -m http.server 8000", { kind: "service", notify_on_complete: false })
  await eventually(async () => (await box.ports.listening()).some(({ port }) => port === 8000))
  const page = { status: 200, body: "page" }
  assert.deepEqual(await visit(await box.ports.url(8000)), page)
  assert.deepEqual(await visit((await box.ports.sign(8000)).url), page)
  const { url } = await box.ports.open(8000)
  assert.equal((await visit(url)).status, 401)
  await box.ports.open(8000, { public: true })
  assert.equal(await box.ports.url(8000), url, "asking for a URL leaves it public")
  assert.deepEqual(await visit(url), page)
  await box.ports.close(8000)
  assert.equal((await visit(url)).status, 404)
})

test("a start that fails or is unconfirmed names the sandbox", async () => {
  const failed = await refused(sandlot.sandboxes.create({ hooks: { start: "echo no luck; false" } }), "failed", /no luck/)
  const slow = await refused(sandlot.sandboxes.create({ lifecycle: { ready_command: "false" }, wait_ms: 0 }), "unconfirmed", /starting/)
  for (const { ids } of [failed, slow]) await (await sandlot.sandboxes.get(ids[0])).destroy()
})

test("hooks hear of each change once, whoever makes it", async (t) => {
  const heard = []
  const box = await newBox(t, {
    onStart: async ({ sandbox, outcome }) => heard.push(`${outcome} ${(await sandbox.run("printf ok")).stdout}`),
    onStop: () => heard.push("stop"),
    onDestroy: () => heard.push("destroy"),
  })
  assert.deepEqual(heard.splice(0), ["created ok"])
  await box.start()
  await box.pause()
  await box.resume()
  await box.stop()
  assert.deepEqual(heard.splice(0), ["stop"])
  await box.start()
  assert.deepEqual(heard.splice(0), ["connected ok"])
  await (await sandlot.sandboxes.get(box.id)).destroy()
  await eventually(() => heard.length === 2)
  assert.deepEqual(heard, ["stop", "destroy"])
})

test("a sandbox that doesn't pass onStart is stopped", async (t) => {
  const { ids, cause } = await refused(sandlot.sandboxes.create({ onStart: () => Promise.reject(new Error("no licence")) }), "failed", /no licence/)
  assert.equal(cause.message, "no licence")
  const box = await sandlot.sandboxes.get(ids[0])
  t.after(() => box.destroy())
  assert.equal(box.info.state, "off")

  const errors = []
  await box.observe({ onStart: () => new Promise(() => {}), hookTimeoutMs: 1, onError: (error) => errors.push(error) })
  await refused(box.start(), "failed", /onStart took more than 1 ms/)
  assert.equal((await box.getInfo()).state, "off")
  assert.equal(errors.length, 1)
})

test("connecting to a running sandbox calls onStart, and a hook may change its sandbox", async (t) => {
  const scope = { kind: "session", key: "hooks" }
  const first = await newBox(t, { scope })
  const heard = []
  const second = await sandlot.sandboxes.create({
    scope,
    onStart: ({ outcome }) => heard.push(outcome),
    onStop: ({ sandbox }) => sandbox.destroy(),
    onDestroy: () => heard.push("destroy"),
    onError: (error) => heard.push(error),
  })
  assert.equal(second.id, first.id)
  await first.stop()
  await eventually(() => heard.length === 2)
  assert.deepEqual(heard, ["connected", "destroy"])
})

test("keepAlive sends heartbeats until its signal or the sandbox's stop", async (t) => {
  let beats = 0
  const counting = sandlot.with({ fetch: (url, init) => ((beats += url.endsWith("/heartbeat")), fetch(url, init)) })
  const box = await newBox(t, { lifecycle: { heartbeat_interval_ms: 1000 } }, counting)
  const enough = new AbortController()
  const [first, second] = [box.keepAlive(enough), refused(box.keepAlive(), "conflict")]
  await eventually(() => beats >= 3)
  enough.abort()
  await first
  await box.stop()
  await second
})
