// sdks: e2b, e2b-oldest
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, eventually, member, needsRoot, oldest, sandbox, sdk } from './support.js'

const { Sandbox } = sdk
const state = async (box) => (await box.getInfo()).state
const secondsLeft = async (box) => Math.round(((await box.getInfo()).endAt - Date.now()) / 60_000) * 60
const sh = async (box, script, options) => (await box.commands.run(script, options)).stdout.trim()

async function ids(options) {
  const found = []
  for (const pages = Sandbox.list(options); pages.hasNext; ) found.push(...(await pages.nextItems()).map((s) => s.sandboxId))
  return found
}

test('a sandbox is made, shown and killed once', async () => {
  const box = await Sandbox.create({ metadata: { purpose: 'test' }, envs: { A: 'b' }, timeoutMs: 600_000 })
  const info = await box.getInfo()
  assert.deepEqual([info.state, info.templateId, info.metadata], ['running', 'base', { purpose: 'test' }])
  assert.equal(await sh(box, 'echo $A $E2B_SANDBOX_ID $(id -un) $PWD'), `b ${box.sandboxId} user /home/user`)
  assert.deepEqual((await call('GET', `/v1/sandboxes/${box.sandboxId}`)).body.labels, { purpose: 'test' })
  assert.equal(await Sandbox.kill(box.sandboxId.slice(0, 12)), false)
  assert.equal(await Sandbox.kill(box.sandboxId), true)
  assert.equal(await Sandbox.kill(box.sandboxId), false)
  assert.equal(await box.isRunning(), false)
  await assert.rejects(box.getInfo(), sdk.SandboxNotFoundError)
  await assert.rejects(Sandbox.connect(box.sandboxId), sdk.SandboxNotFoundError)
})

test('connect only extends a deadline, and setTimeout also shortens it', async (t) => {
  const box = await sandbox(t, { timeoutMs: 1_200_000 })
  await box.connect({ timeoutMs: 600_000 })
  assert.equal(await secondsLeft(box), 1200)
  await box.connect({ timeoutMs: 1_800_000 })
  assert.equal(await secondsLeft(box), 1800)
  await box.setTimeout(600_000)
  assert.equal(await secondsLeft(box), 600)
  await assert.rejects(box.setTimeout(2_000_000_000), /can't be greater than/)
  await box.setTimeout(0)
  await eventually(async () => !(await box.isRunning()))
  await assert.rejects(box.getInfo(), sdk.SandboxNotFoundError)
})

test('a pause keeps processes, and only connect undoes it', async (t) => {
  const box = await sandbox(t)
  const sleeper = await box.commands.run('sleep 1000', { background: true })
  await sleeper.disconnect()
  assert.deepEqual([await box.pause(), await box.pause(), await box.isRunning(), await state(box)], [true, false, false, 'paused'])
  await assert.rejects(box.commands.run('true'))
  await assert.rejects(box.setTimeout(60_000), sdk.SandboxNotFoundError)
  await box.connect({ timeoutMs: 600_000 })
  assert.equal(await secondsLeft(box), 600)
  await sh(box, `kill -0 ${sleeper.pid}`)
})

test('at its deadline a sandbox can pause, and a call then resumes it', async (t) => {
  const box = await sandbox(t, { timeoutMs: 0, lifecycle: { onTimeout: 'pause', autoResume: true } })
  await eventually(async () => (await call('GET', `/v1/sandboxes/${box.sandboxId}`)).body.state === 'paused')
  assert.equal(await sh(box, 'echo awake'), 'awake')
  assert.deepEqual([await state(box), await secondsLeft(box)], ['running', 300])
  assert.deepEqual((await box.getInfo()).lifecycle, { onTimeout: 'pause', autoResume: true })
})

test('the list filters, orders and pages', async (t) => {
  const metadata = { 'a key&=': `100% é+ü ${crypto.randomUUID()}` }
  const made = []
  for (const extra of [{}, { second: 'yes' }, {}]) made.push(await sandbox(t, { metadata: { ...metadata, ...extra } }))
  const [a, b, c] = made.map((box) => box.sandboxId)
  await made[0].pause()
  assert.deepEqual(await ids({ query: { metadata }, limit: 2 }), [c, b, a])
  assert.deepEqual(await ids({ query: { metadata: { ...metadata, second: 'yes' } } }), [b])
  assert.deepEqual(await ids({ query: { metadata, state: ['paused'] } }), [a])
  assert.deepEqual(await ids({ query: { metadata, state: ['running'] } }), [c, b])
  if (oldest) return
  assert.deepEqual(await ids({ query: { metadata, template: 'base' }, order: 'asc', limit: 1 }), [a, b, c])
  assert.deepEqual(await ids({ query: { metadata, template: 'other' } }), [])
  assert.deepEqual(await ids({ query: { metadata, startedAfter: (await made[1].getInfo()).startedAt } }), [c, b])
})

test('a snapshot outlives its sandbox, as a template', async (t) => {
  const box = await Sandbox.create({ envs: { KEPT: 'yes' } })
  await sh(box, process.env.TEST_NO_PERSISTENCE ? 'echo one >note' : 'echo one >/tmp/note; ln -s /tmp/note')
  const plain = await box.createSnapshot()
  await box.createSnapshot({ name: 'Prepared' })
  await sh(box, 'echo two >note')
  const named = await box.createSnapshot({ name: 'prepared' })
  await box.kill()
  assert.deepEqual(named, { snapshotId: 'prepared:default', names: ['prepared:default'] })
  assert.deepEqual(await Sandbox.listSnapshots({ sandboxId: box.sandboxId }).nextItems(), [named, plain])
  const [first, second] = [await sandbox(t, { template: plain.snapshotId }), await sandbox(t, { template: 'prepared' })]
  assert.equal(await sh(first, 'echo $(cat note) $KEPT $E2B_SANDBOX_ID'), `one yes ${first.sandboxId}`)
  assert.equal(await sh(second, 'cat note'), 'two')
  for (const { snapshotId } of [plain, named]) {
    assert.deepEqual([await Sandbox.deleteSnapshot(snapshotId), await Sandbox.deleteSnapshot(snapshotId)], [true, false])
    await assert.rejects(Sandbox.create(snapshotId), /404: template .* not found/)
  }
})

test("a volume's files are shared by its API and the sandboxes that mount it", { skip: process.env.TEST_NO_MOUNTS }, async (t) => {
  const [owner, stranger] = [await member(), await member()]
  const volume = await sdk.Volume.create(`data-${owner.id}`, owner)
  await assert.rejects(volume.makeDir('/a/b'), /not found/)
  assert.equal((await volume.makeDir('/a/b', { force: true, mode: 0o750 })).mode, 0o750)
  await assert.rejects(volume.makeDir('/a'), /409/)
  const written = await volume.writeFile('../../a/note', 'from outside', { mode: 0o600 })
  assert.deepEqual([written.path, written.type, written.size, written.uid, written.mode], ['/a/note', 'file', 12, 1000, 0o600])
  await assert.rejects(volume.writeFile('/a/note', 'lost', { force: false }), /409: \/a\/note already exists/)

  const box = await sandbox(t, { ...owner, volumeMounts: { '/mnt/data': volume } })
  assert.deepEqual((await box.getInfo()).volumeMounts, [{ name: volume.name, path: '/mnt/data' }])
  assert.equal(await sh(box, 'cd /mnt/data; cat a/note; printf from-inside >reply; ln -s /home/user/private link; touch ~/private'), 'from outside')
  assert.equal(await volume.readFile('/reply'), 'from-inside')
  await assert.rejects(volume.readFile('/link'), /not found/)
  assert.deepEqual((await volume.list('/', { depth: 2 })).map((e) => `${e.path} ${e.type}`),
    ['/a directory', '/a/b directory', '/a/note file', '/link symlink', '/reply file'])
  const given = volume.updateMetadata('/reply', { uid: 7, mode: 0o644 })
  if (needsRoot.skip) await assert.rejects(given, /allow_root/)
  else assert.equal(await given.then(() => sh(box, 'stat -c %u:%g /mnt/data/reply')), '7:1000')
  await volume.remove('/a')
  assert.equal(await volume.exists('/a'), false)
  await assert.rejects(volume.remove('/'), /400/)

  const other = await sdk.Volume.create(`other-${stranger.id}`, stranger)
  assert.deepEqual(await sdk.Volume.list(stranger), [{ volumeId: other.volumeId, name: other.name }])
  await assert.rejects(sdk.Volume.connect(volume.volumeId, stranger), /not found/)
  await assert.rejects(volume.list('/', { token: other.token }), sdk.AuthenticationError)
  await assert.rejects(Sandbox.create({ ...stranger, volumeMounts: { '/data': volume } }), /404/)
  await assert.rejects(sdk.Volume.destroy(volume.volumeId, owner), new RegExp(box.sandboxId))
  await box.kill()
  await volume.list('/')
  assert.deepEqual([await sdk.Volume.destroy(volume.volumeId, owner), await sdk.Volume.destroy(volume.volumeId, owner)], [true, false])
})

if (!oldest) {
  test('a pause that keeps only files ends processes, and traffic leaves it so', async (t) => {
    const box = await sandbox(t, { lifecycle: { onTimeout: 'pause', autoResume: true } })
    // A container has its host's boot id, so there the start of process 1 tells.
    const boot = () => sh(box, process.env.TEST_DRIVER === 'native' ? 'cat /proc/sys/kernel/random/boot_id' : 'cut -d" " -f22 /proc/1/stat')
    const boots = [await boot()]
    await sh(box, 'echo kept >note')
    await box.pause({ mode: 'filesystem' })
    assert.deepEqual([await box.isRunning(), await state(box)], [false, 'paused'])
    boots.push(await box.connect().then(boot))
    await box.pause()
    boots.push(await box.connect({ onResume: 'reboot' }).then(boot))
    assert.equal(new Set(boots).size, 3)
    assert.equal(await sh(box, 'cat note'), 'kept')
  })

  test('forks have their own files, ids and deadlines', async (t) => {
    const box = await sandbox(t, { metadata: { family: 'ours' }, network: { allowPublicTraffic: false } })
    await sh(box, 'echo parent >note')
    const forks = await box.fork({ count: 2, timeoutMs: 600_000 })
    t.after(() => Promise.all(forks.map((fork) => fork.kill())))
    await sh(forks[0], 'echo changed >note')
    assert.equal(await sh(forks[1], 'echo $(cat note) $E2B_SANDBOX_ID'), `parent ${forks[1].sandboxId}`)
    const info = await forks[1].getInfo()
    assert.deepEqual([info.metadata, info.network.allowPublicTraffic, await secondsLeft(forks[1])], [{ family: 'ours' }, false, 600])
  })

  test('metrics and logs tell what a sandbox did', async (t) => {
    const box = await sandbox(t)
    await sh(box, 'echo a-mark')
    const [metric] = await eventually(() => box.getMetrics().then((all) => all.length > 0 && all))
    assert.ok(metric.cpuCount >= 1 && metric.memUsed < metric.memTotal && metric.diskUsed < metric.diskTotal, JSON.stringify(metric))
    assert.deepEqual(await box.getMetrics({ start: new Date(0), end: new Date(Date.now() - 3_600_000) }), [])
    const latest = await call('GET', `/sandboxes/metrics?sandbox_ids=${box.sandboxId},gone`)
    assert.deepEqual(Object.keys(latest.body.sandboxes), [box.sandboxId])
    await box.kill()
    const logs = async (query) => (await call('GET', `/v2/sandboxes/${box.sandboxId}/logs?${query}`)).body.logs.map((e) => e.message.split(':')[0])
    assert.deepEqual(await logs('search=a-mark'), ['command.started', 'command.finished'])
    assert.deepEqual([await logs('limit=1'), await logs('limit=1&direction=backward')], [['sandbox.created'], ['sandbox.deleted']])
    assert.deepEqual([await logs('level=error'), await logs(`cursor=${Date.now() + 60_000}`)], [[], []])
  })

  test('a create with a key happens once', async (t) => {
    const idempotencyKey = crypto.randomUUID()
    await assert.rejects(Sandbox.create('absent', { idempotencyKey }), /404/)
    const [a, b] = await Promise.all([sandbox(t, { idempotencyKey }), Sandbox.create({ idempotencyKey })])
    assert.equal(a.sandboxId, b.sandboxId)
    await assert.rejects(Sandbox.create({ idempotencyKey, envs: { A: 'b' } }), /409/)
  })

  test("a sandbox from Sandlot's own API can be connected to, and has no deadline", async (t) => {
    const { id } = (await call('POST', '/v1/sandboxes', {})).body
    const box = await Sandbox.connect(id, { timeoutMs: 0 })
    t.after(() => box.kill())
    assert.equal(await sh(box, 'echo here'), 'here')
    assert.ok(!(await ids()).includes(id))
    await assert.rejects(box.setTimeout(1000), /wasn't made through E2B's API/)
  })

  test("a member's key reaches nothing of another's", async (t) => {
    const [owner, stranger] = [await member(), await member()]
    const box = await sandbox(t, { apiKey: owner.apiKey })
    const own = await sandbox(t, { apiKey: stranger.apiKey })
    const { snapshotId } = await box.createSnapshot()
    t.after(() => Sandbox.deleteSnapshot(snapshotId, owner))
    const as = (method, path, body) => call(method, path, body, { 'X-API-KEY': stranger.apiKey })
    assert.deepEqual(await ids(stranger), [own.sandboxId])
    assert.deepEqual((await as('GET', '/snapshots')).body, [])
    assert.deepEqual((await as('GET', `/sandboxes/metrics?sandbox_ids=${box.sandboxId}`)).body.sandboxes, {})
    assert.equal((await as('POST', '/sandboxes', { templateID: snapshotId })).status, 404)
    assert.equal((await as('DELETE', `/templates/${snapshotId}`)).status, 404)
    assert.equal(await box.isRunning(), true)
  })

  test('an access token ends with its key, and a deadline outlasts its user', async () => {
    const user = await member()
    const box = await Sandbox.create({ apiKey: user.apiKey })
    const cut = assert.rejects((await box.commands.run('sleep 1000', { background: true })).wait())
    await call('DELETE', `/v1/tokens/${user.tokenId}`)
    await cut
    await assert.rejects(box.commands.run('true'), sdk.AuthenticationError)
    await call('DELETE', `/v1/users/${user.id}`)
    await Sandbox.setTimeout(box.sandboxId, 0)
    await eventually(async () => (await call('GET', `/v1/sandboxes/${box.sandboxId}`)).status === 404)
  })

  test("a page of any site may call E2B's routes, and no others", async () => {
    const ask = (method, path) => call('OPTIONS', path, undefined, { 'Access-Control-Request-Method': method, 'Access-Control-Request-Headers': 'authorization' })
    const allowed = ({ headers }) => ['origin', 'methods', 'headers'].map((name) => headers.get(`access-control-allow-${name}`))
    for (const [method, path] of [['DELETE', '/sandboxes/id'], ['POST', '/process.Process/Start'], ['POST', '/files']]) {
      assert.deepEqual(allowed(await ask(method, path)), ['*', method, 'authorization'])
    }
    assert.deepEqual(allowed(await ask('POST', '/v1/sandboxes')), [null, null, null])
    assert.deepEqual(allowed(await call('GET', '/sandboxes/absent')), ['*', null, null])
  })

  test('what is wrong or unsupported is named', async () => {
    const create = (more) => ['POST', '/v2/sandboxes', { templateID: 'base', ...more }]
    for (const [status, cause, request] of [
      [400, /templateID/, ['POST', '/sandboxes', {}]],
      [400, /malformed JSON/, ['POST', '/sandboxes', '{']],
      [400, /timeout/, create({ timeout: 1e12 })],
      [400, /negative/, create({ timeout: -1 })],
      [400, /autoResume/, create({ autoPause: true, autoPauseMemory: false, autoResume: { enabled: true } })],
      [400, /ALL_TRAFFIC/, create({ network: { allowOut: ['one.test'], denyOut: ['10.0.0.0/8'] } })],
      [400, /isn't a rule/, create({ network: { allowOut: ['https://one.test'] } })],
      [400, /maskRequestHost/, create({ network: { maskRequestHost: 'a b/c' } })],
      [400, /wildcard/, create({ network: { rules: { '*': [] } } })],
      [400, /header/, create({ network: { rules: { 'one.test': [{ transform: { headers: { Host: 'x' } } }] } } })],
      [400, /state/, ['GET', '/v2/sandboxes?state=asleep']],
      [400, /cursor/, ['GET', '/v2/sandboxes?nextToken=x']],
      [400, /metadata/, ['GET', '/v2/sandboxes?metadata=a%3D%25']],
      [...(process.env.TEST_NO_MOUNTS ? [501, /mount/] : [404, /no folder/]), create({ volumeMounts: [{ name: 'absent', path: '/data' }] })],
      [501, /egressProxy/, create({ network: { egressProxy: { address: 'one.test:1080' } } })],
      [501, /iam/, create({ iam: { tokens: { a: { audience: 'b', tokenType: 'JWT-SVID' } } } })],
      [501, /mcp-gateway/, create({ templateID: 'mcp-gateway', mcp: {} })],
      [501, /no such call/, ['POST', '/sandboxes/id/novelty']],
      [501, /teams/, ['GET', '/teams']],
    ]) {
      const { body } = await call(...request)
      assert.ok(body.code === status && cause.test(body.message), `${JSON.stringify(request)} gave ${JSON.stringify(body)}`)
    }
    await assert.rejects(Sandbox.create({ apiKey: 'e2b_00' }), sdk.AuthenticationError)
  })
}
