import assert from "node:assert/strict"
import { chmod, mkdtemp, readFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { test } from "node:test"
import { createWorkspaceTools, LocalFilesystem, Workspace, WORKSPACE_TOOLS } from "@mastra/core/workspace"
import { collect } from "@sandlot/sdk"
import { SandlotSandbox } from "@sandlot/sdk/mastra"
import { eventually, runExample, sandlot, visit } from "./harness.js"

function newSandbox(t, options) {
  const sandbox = options instanceof SandlotSandbox ? options : new SandlotSandbox(options)
  t.after(() => sandbox.destroy())
  return sandbox
}

const output = async (sandbox, ...command) => (await sandbox.executeCommand(...command)).stdout

test("a workspace starts, stops and destroys its sandbox, with the hooks", async () => {
  const heard = []
  const sandbox = new SandlotSandbox({
    id: "thread/1: a name that no sandbox could have, since it is so very long and odd",
    onStart: async ({ sandbox, outcome }) => heard.push(`${outcome} ${await output(sandbox, "printf ok")}`),
    onStop: () => heard.push("stop"),
    onDestroy: () => heard.push("destroy"),
  })
  const workspace = new Workspace({ sandbox })
  assert.deepEqual([(await sandbox.getInfo()).status, sandbox.sandboxId, await sandbox.networking.getPortUrl(80)], ["pending", undefined, null])
  await workspace.init()
  assert.match(workspace.getInstructions(), /WORKSPACE\.md/)
  await sandbox.executeCommand("echo kept >file")
  await sandbox.stop()
  const info = await sandbox.getInfo()
  assert.deepEqual([info.status, info.metadata.state, info.provider, info.lastUsedAt instanceof Date], ["stopped", "off", "sandlot", true])
  assert.equal(await output(sandbox, "cat file"), "kept\n")

  await (await sandlot.sandboxes.get(sandbox.sandboxId)).destroy()
  assert.equal((await sandbox.executeCommand("cat file")).success, false, "one that is deleted is replaced")
  const { sandboxId } = sandbox
  await workspace.destroy()
  assert.deepEqual(heard, ["created ok", "stop", "connected ok", "created ok", "destroy"])
  await assert.rejects(sandlot.sandboxes.get(sandboxId), { code: "not_found" })
  await assert.rejects(sandbox.executeCommand("true"), { name: "SandboxNotReadyError" })
  await assert.rejects(new SandlotSandbox({ sandboxId }).start(), new RegExp(sandboxId))
})

test("an id has one sandbox, whose processes any provider finds", async (t) => {
  const [a, b] = [newSandbox(t, { id: "same" }), newSandbox(t, { id: "same" })]
  assert.deepEqual((await Promise.all([a.start(), b.start()])).map(({ outcome }) => outcome).sort(), ["connected", "created"])
  const { pid } = await a.processes.spawn("echo early; sleep 600")
  const c = a.clone({ sandboxId: b.sandboxId })
  assert.deepEqual(await c.processes.list(), [{ pid, command: "echo early; sleep 600", running: true }])
  const handle = await c.processes.get(pid)
  await eventually(() => handle.stdout === "early\n")
  assert.deepEqual([await c.processes.kill(pid), handle.exitCode, await c.processes.kill("nothing"), await c.processes.get("..")], [true, 143, false, undefined])
  await new SandlotSandbox({ id: "same" }).destroy()
  await assert.rejects(sandlot.sandboxes.get(a.sandboxId), { code: "not_found" })
})

test("a name that starts another sandbox's id doesn't find that one", async (t) => {
  const other = await sandlot.sandboxes.create()
  t.after(() => other.destroy())
  await new SandlotSandbox({ settings: { name: other.id.slice(0, 4) } }).destroy()
  assert.equal((await other.getInfo()).state, "running")
})

test("commands take Mastra's options", async (t) => {
  const sandbox = newSandbox(t, { env: { A: "1", B: "2" }, workingDirectory: "/home" })
  sandbox.setEnv((env) => ({ ...env, B: undefined, C: "3" }))
  assert.equal(await output(sandbox, 'cat; echo "$A,$B,$C,$D" $PWD', [], { env: { D: "4" }, cwd: "user" }), "1,,3,4 /home/user\n")
  assert.equal(await output(sandbox, "printf", ["%s|", "a b", "$HOME'"]), "a b|$HOME'|")
  const failed = await sandbox.executeCommand("echo bad >&2; exit 2")
  assert.deepEqual([failed.success, failed.exitCode, failed.stderr], [false, 2, "bad\n"])
  assert.equal((await sandbox.executeCommand("sleep 600", [], { timeout: 1 })).timedOut, true)
  const leave = new AbortController()
  assert.equal((await sandbox.executeCommand("echo up; sleep 600", [], { abortSignal: leave.signal, onStdout: () => leave.abort() })).killed, true)

  const cat = await sandbox.processes.spawn("cat")
  const read = cat.reader.toArray()
  cat.writer.end("é")
  assert.equal(Buffer.concat(await read).toString(), "é")
  assert.deepEqual(await sandbox.processes.list(), [{ pid: cat.pid, command: "cat", running: false, exitCode: 0 }])
  assert.deepEqual(await collect(sandlot.results.list()), [])
})

test("an agent's tools see one set of files", async (t) => {
  const sandbox = newSandbox(t)
  const workspace = new Workspace({ sandbox, filesystem: sandbox.filesystem })
  await workspace.init()
  const tools = await createWorkspaceTools(workspace)
  const names = { ...WORKSPACE_TOOLS.FILESYSTEM, ...WORKSPACE_TOOLS.SANDBOX }
  const use = (name, input) => tools[names[name]].execute(input, { workspace })
  await use("WRITE_FILE", { path: "site/index.html", content: "old page" })
  assert.match(await use("READ_FILE", { path: "site/index.html" }), /old page/)
  await use("EDIT_FILE", { path: "site/index.html", old_string: "old", new_string: "new" })
  assert.match(await use("EXECUTE_COMMAND", { command: "cat site/index.html" }), /new page/)
  assert.match(await use("LIST_FILES", { path: "." }), /index\.html/)
  assert.match(await use("GREP", { pattern: "new pa" }), /site\/index\.html/)

  const [, pid] = /PID: (\w+)/.exec(await use("EXECUTE_COMMAND", { command: "python3 -um http.server 8000", cwd: "site", background: true }))
  await eventually(async () => /Serving/.test(await use("GET_PROCESS_OUTPUT", { pid })))
  assert.deepEqual(await visit(await sandbox.networking.getPortUrl(8000)), { status: 200, body: "new page" })
  assert.match(await use("KILL_PROCESS", { pid }), /killed/)
})

test("the filesystem keeps Mastra's contract", async (t) => {
  const sandbox = newSandbox(t)
  const fs = sandbox.filesystem
  await sandbox.writeFiles([{ path: "d/run.sh", content: "echo ran", mode: 0o700 }, { path: "d/e/bytes", content: Buffer.from([0, 255]) }])
  assert.equal(await output(sandbox, "ln -s e d/link; d/run.sh"), "ran\n")
  await fs.appendFile("d/e/bytes", Buffer.from([254]))
  await fs.copyFile("d", "-copy", { recursive: true })
  await fs.moveFile("-copy/e/bytes", "moved")
  await fs.copyFile("moved", "new/copied")
  assert.deepEqual([...(await fs.readFile("/workspace/new/copied"))], [0, 255, 254])
  assert.deepEqual(await fs.readdir("d", { recursive: true, extension: "sh" }), [
    { name: "e", type: "directory" }, { name: "link", type: "directory", isSymlink: true, symlinkTarget: "e" }, { name: "run.sh", type: "file", size: 8 },
  ])
  await fs.writeFile("moved", "fresh", { expectedMtime: (await fs.stat("moved")).modifiedAt })

  for (const [name, call] of [
    ["StaleFileError", () => fs.writeFile("moved", "stale", { expectedMtime: new Date(0) })],
    ["FileNotFoundError", () => fs.readFile("missing")],
    ["FileNotFoundError", () => fs.deleteFile("missing")],
    ["FileExistsError", () => fs.writeFile("moved", "", { overwrite: false })],
    ["FileExistsError", () => fs.copyFile("d/run.sh", "moved", { overwrite: false })],
    ["FileExistsError", () => fs.moveFile("d/run.sh", "moved", { overwrite: false })],
    ["FileExistsError", () => fs.mkdir("moved")],
    ["IsDirectoryError", () => fs.readFile("d")],
    ["IsDirectoryError", () => fs.deleteFile("d")],
    ["NotDirectoryError", () => fs.readdir("moved")],
    ["DirectoryNotFoundError", () => fs.writeFile("no/parent", "", { recursive: false })],
    ["DirectoryNotEmptyError", () => fs.rmdir("d")],
    ["PermissionError", () => fs.writeFile("/usr/file", "")],
    ["SandboxAbortError", () => sandbox.writeFiles([], { abortSignal: AbortSignal.abort() })],
    ["SandboxError", () => sandbox.writeFiles([{ path: "setuid", content: "", mode: 0o4755 }])],
  ]) await assert.rejects(call, { name }, String(call))
  await fs.deleteFile("missing", { force: true })
  await fs.rmdir("d", { recursive: true })
  assert.deepEqual([await fs.exists("d"), await fs.exists("moved/below"), await fs.readFile("moved", { encoding: "utf8" })], [false, false, "fresh"])
})

test("a named checkpoint outlives its sandbox, and a seed is never written", async (t) => {
  const base = newSandbox(t, { checkpointName: "base", settings: { name: "template" } })
  for (const version of [1, 2]) {
    await base.executeCommand(`echo ${version} >v`)
    await base.snapshot()
  }
  await base.destroy()
  const session = { checkpointName: "session", seedCheckpointName: "base", idleTimeoutMinutes: 5, actingUserId: "zoe" }
  const first = newSandbox(t, base.clone(session))
  assert.equal(await output(first, "cat v; echo 3 >v"), "2\n")
  assert.deepEqual([first.sandlot.info.lifecycle.idle_stop_ms, first.sandlot.info.labels.mastra_user], [300_000, "zoe"])
  await first.snapshot()
  assert.equal(await output(newSandbox(t, base.clone(session)), "cat v"), "3\n")
  assert.deepEqual((await collect(sandlot.api.list("listCheckpoints"))).map(({ name }) => name.split("@")[0]), ["session", "base"])
})

test("a workspace's buckets and folders are mounted", { skip: process.env.TEST_NO_MOUNTS ?? (!process.env.S3_URL && "this user can't open /dev/fuse") }, async (t) => {
  const basePath = await mkdtemp(`${tmpdir()}/mounted`)
  await chmod(basePath, 0o777)
  const configured = (config) => Object.assign(new LocalFilesystem({ basePath }), { getMountConfig: () => config })
  const { S3_URL: endpoint, S3_KEY: accessKeyId, S3_SECRET: secretAccessKey } = process.env
  const sandbox = newSandbox(t)
  const workspace = new Workspace({
    sandbox,
    mounts: {
      "/local": new LocalFilesystem({ basePath }),
      "/bucket": configured({ type: "s3", bucket: "data", prefix: "in", endpoint, accessKeyId, secretAccessKey, readOnly: true }),
      "/other": configured({ type: "gcs" }),
    },
  })
  await workspace.init()
  assert.deepEqual(Array.from(sandbox.mounts.entries.values(), ({ state, error }) => error ?? state), [
    "mounted", "mounted", "the filesystem local can't be mounted: only S3 buckets and local folders can",
  ])
  assert.equal(await output(sandbox, "cp /bucket/greeting /local; touch /bucket/new || echo refused"), "refused\n")
  assert.equal(await readFile(`${basePath}/greeting`, "utf8"), "from the bucket")
  await sandbox.unmount("/bucket")
  await sandbox.stop()
  assert.equal(await output(sandbox, "cat /local/greeting /bucket/greeting"), "from the bucket")
  assert.deepEqual((await sandbox.getInfo()).mounts, [{ path: "/local", filesystem: "local" }])

  const remote = new SandlotSandbox({ client: sandlot.with({ url: "http://sandlot.invalid", fetch: () => assert.fail("it made a call") }) })
  assert.match((await remote.mount(new LocalFilesystem({ basePath }), "/local")).error, /on this machine/)
})

test("the example does what it says", async (t) => {
  assert.equal(await runExample(t, "mastra"), "Hello, Mastra")
})
