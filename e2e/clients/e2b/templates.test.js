// sdks: e2b, e2b-oldest
import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { call, eventually, member, needsImage, needsRoot, oldest, sandbox, sdk, url } from './support.js'

const { BuildError, Sandbox, Template, waitForPort, waitForTimeout } = sdk
const needsBoth = { skip: needsImage.skip || needsRoot.skip }

/** Returns a name whose template is deleted after the test. */
function newName(t, apiKey = process.env.E2B_API_KEY) {
  const name = `test-${crypto.randomUUID()}`
  t.after(() => call('DELETE', `/templates/${name}`, undefined, { 'X-API-Key': apiKey }))
  return name
}

/** Template.build without its pauses between polls. The result also has the `log`, as one text. */
async function build(template, name, options = {}) {
  let log = ''
  template.logsRefreshFrequency = 20
  const info = await Template.build(template, name, { ...options, onBuildLogs: (entry) => (log += `${entry.message}\n`) })
  return { ...info, log }
}

function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), 'context-'))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    if (content.startsWith('->')) symlinkSync(content.slice(2), join(folder, name))
    else writeFileSync(join(folder, name), content)
  }
  return folder
}

const output = async (box, command) => (await box.commands.run(command)).stdout.trim()
const empty = () => Template().fromBaseImage()
const finished = (info, options) =>
  eventually(async () => {
    const build = await Template.getBuildStatus(info, options)
    return ['ready', 'error'].includes(build.status) && build
  })

test('a template has its files, user and folder, keeps its variables to the build, and is cached', needsBoth, async (t) => {
  const name = newName(t)
  const fileContextPath = folderOf({ 'src/a.txt': name, 'src/deep/b.txt': 'b', 'src/c.md': 'c', 'src/link': '->a.txt', 'tool[1]': 'echo ran' })
  const recipe = () =>
    Template({ fileContextPath })
      .fromBaseImage()
      .copy('src/**/*.txt', 'texts')
      .copy('src', '/srv/all', { user: 'root', gzip: false })
      .copy('tool*', '/opt/bin/', { mode: 0o755 })
      .copy('src/link', '/srv/resolved', { resolveSymlinks: true })
      .setEnvs({ APP: '/srv/app', PATH: '/opt/bin:$PATH', QUOTED: `it's "$(so)" \\n \${` })
      .runCmd('echo "$(whoami) $PWD $(sudo whoami) $("tool[1]")" > texts/who; echo "$QUOTED" >> texts/who; printf "one\\ntwo"')
      .setUser('app')
      .setWorkdir('$APP')

  const first = await build(recipe(), name, { cpuCount: 1, memoryMB: 512 })
  assert.match(first.log, /\[6\/8\] RUN echo .*\none\ntwo\n\[7\/8\] USER app\n/)
  assert.match(first.log, /Uploaded 'src'/)
  assert.doesNotMatch(first.log, /CACHED|it's/)

  const box = await sandbox(t, { template: name })
  const seen = await output(box, `whoami; pwd; echo "[$QUOTED]"; cat /home/user/texts/who; cd /home/user; find texts -type f | sort
    stat -c '%U %N' /srv/app /srv/all/link /srv/resolved`)
  assert.deepEqual(seen.split('\n'), ['app', '/srv/app', '[]', 'user /home/user root ran', `it's "$(so)" \\n \${`, 'texts/a.txt', 'texts/deep/b.txt', 'texts/who',
    "app '/srv/app'", "root '/srv/all/link' -> 'a.txt'", "user '/srv/resolved'"])
  const { path } = await box.files.write('note', '')
  assert.deepEqual([path, (await box.files.getInfo(path)).owner], ['/home/app/note', 'app'])
  const info = await box.getInfo()
  assert.deepEqual([info.templateId, info.name, info.cpuCount, info.memoryMB], [first.templateId, name, 1, 512])

  const second = await build(recipe(), name)
  assert.equal(second.templateId, first.templateId)
  assert.match(second.log, /Skipping upload of 'src'[^]*RUN echo .*\nCACHED\n/)
  if (!oldest) assert.match((await build(recipe(), name, { skipCache: true })).log, /\none\ntwo\n/)
})

test('a failure names its step, and leaves no template to use', needsImage, async (t) => {
  const name = newName(t)
  const failing = (template) => template.runCmd('echo the cause >&2; exit 3')
  await assert.rejects(build(failing(empty().setEnvs({ A: '1' })).setUser('root'), name), (error) => {
    assert.ok(error instanceof BuildError)
    assert.match(error.message, /failed to run command 'echo .*status 3: the cause/)
    assert.match(error.stack, /at failing /)
    return true
  })
  for (const [template, step, message] of [
    [Template().fromImage('absent:1'), 'base', /no image "absent:1"/],
    [Template().fromTemplate('absent'), 'base', /'absent' not found/],
    [empty().runCmd('whoami', { user: 'stranger' }), '1', /invalid username: 'stranger'/],
    [empty().setWorkdir('/tmp').setUser('a\nroot::0'), '2', /isn't a user's name/],
  ]) {
    const { status, reason } = await finished(await Template.buildInBackground(template, name))
    assert.deepEqual([status, reason.step], ['error', step])
    assert.match(reason.message, message)
  }
  assert.equal(await Template.exists(name), false)
  assert.equal(await Template.exists('base'), true)
  await assert.rejects(Sandbox.create(name), /not found/)
})

test('tags name builds', needsImage, async (t) => {
  const name = newName(t)
  const one = await build(empty().setWorkdir('/one'), `${name}:V1`, { tags: ['stable'] })
  assert.deepEqual(one.tags, ['v1', 'stable'])
  assert.deepEqual([await Template.exists(name), await Template.exists(`${name}:v1`), await Template.exists(`${name}:v2`)], [true, true, false])
  await assert.rejects(Sandbox.create(name), /not found/)

  const two = await build(empty().setWorkdir('/two'), name)
  assert.deepEqual(await Template.assignTags(name, ['stable', 'v2']), { buildId: two.buildId, tags: ['stable', 'v2'] })
  await Template.removeTags(name, 'v1')
  const tags = await Template.getTags(one.templateId)
  assert.deepEqual(tags.map(({ tag, buildId }) => [tag, buildId]), ['default', 'stable', 'v2'].map((tag) => [tag, two.buildId]))
  const byBuild = await sandbox(t, { template: `${name}:${one.buildId}` })

  for (const tag of [':x', `${name}:`, one.buildId]) await assert.rejects(Template.assignTags(name, tag), /400.*tag/)
  await assert.rejects(Template.assignTags(`${name}:v1`, 'x'), /404/)
  await assert.rejects(Template.removeTags(name, 'default'), /not removed/)

  assert.equal((await call('DELETE', `/templates/${name}`)).status, 204)
  assert.equal(await Template.exists(name), false)
  assert.equal(await output(byBuild, 'pwd; ls /usr/bin/env'), '/one\n/usr/bin/env')
})

if (!oldest) {
  const listen = `exec perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 8123, Listen => 1); sleep'`
  const listeners = 'ss -Htln sport = :8123 | wc -l'

  test("a start command is running and ready in each sandbox, also a derived template's", needsImage, async (t) => {
    const [name, child] = [newName(t), newName(t)]
    const serve = `echo started $PARENT >> starts; ${listen}`
    await build(empty().setEnvs({ PARENT: 'app' }).setWorkdir('app').setStartCmd(serve, waitForPort(8123)), name)
    await build(Template().fromTemplate(name).setWorkdir('/srv/$PARENT'), child)
    const box = await sandbox(t, { template: child })
    assert.equal(await output(box, `pwd; cat ~/app/starts; ${listeners}`), '/srv/app\nstarted app\n1')
  })

  test('a wait that tests nothing is replaced by one for the ports that the build saw', needsImage, async (t) => {
    const name = newName(t)
    const box = await eventually(async () => { // on a busy machine the build may not see the port in its second
      await build(empty().setStartCmd(listen, waitForTimeout(1000)), name)
      const made = await sandbox(t, { template: name })
      const { items } = (await call('GET', `/v1/sandboxes/${made.sandboxId}/commands`)).body
      return items.length === 1 && made // the start command, and no sleep
    })
    assert.equal(await output(box, listeners), '1')
  })

  test('a start command that ends runs only in the build, which it can fail', needsImage, async (t) => {
    const name = newName(t)
    await build(empty().setStartCmd('echo $RANDOM$RANDOM | tee -a once', 'test -s once && ! pgrep -x tee && ! pgrep -f "[R]ANDOM"'), name)
    const box = await sandbox(t, { template: name })
    assert.deepEqual(await box.commands.list(), [])
    assert.match(await output(box, 'cat once'), /^\d+$/)

    const { reason } = await finished(await Template.buildInBackground(empty().setStartCmd('exit 7', 'false'), name))
    assert.equal(reason.step, 'finalize')
    assert.match(reason.message, /start command failed.*status 7/)
    assert.equal(await Template.exists(`${name}:default`), true)
  })

  test('a build in the background has a log to page through, and ends with its template', needsImage, async (t) => {
    const name = newName(t)
    const info = await Template.buildInBackground(empty().runCmd('seq 2500; sleep 600'), name)
    const read = (logsOffset) => Template.getBuildStatus(info, { logsOffset })
    await eventually(async () => (await read(2002)).logEntries.length)
    const { status, logEntries } = await read(101)
    assert.deepEqual([status, logEntries.length, logEntries[0].message], ['building', 100, '100'])
    const path = `/templates/${info.templateId}/builds/${info.buildId}`
    const { logs } = (await call('GET', `${path}/logs?level=warn`)).body
    assert.deepEqual(logs.map(({ step, message }) => [step, message]), [['1', "The rest of this step's output is left out"]])
    assert.equal((await call('GET', `${path}/logs?direction=backward&limit=2`)).body.logs[1].message, '2000')
    assert.equal((await call('POST', `/v2${path}`, { fromImage: 'base' })).status, 400)

    const steps = async () => (await call('GET', '/v1/sandboxes?scope=job')).body.items.length
    assert.equal(await steps(), 1)
    await call('DELETE', `/templates/${name}`)
    await assert.rejects(read(0), /404/)
    await eventually(async () => (await steps()) === 0)
  })

  test('a build ends with the token that started it', needsImage, async (t) => {
    const { apiKey, tokenId } = await member()
    const info = await Template.buildInBackground(empty().runCmd('sleep 600'), 'revoked', { apiKey })
    t.after(() => call('DELETE', `/templates/${info.templateId}`))
    await call('DELETE', `/v1/tokens/${tokenId}`)
    assert.match((await finished(info)).reason.message, /revoked/)
  })

  test("a member's template is their own until it is public, and never takes a name of the workspace's", needsImage, async (t) => {
    const [ada, bob] = [await member(), await member()]
    const as = ({ apiKey }, method, path, body) => call(method, path, body, { 'X-API-Key': apiKey })
    const name = newName(t)
    const idFor = async (who) => (await as(who, 'GET', `/templates/aliases/${name}`)).body.templateID
    const shared = await build(empty(), name)
    const own = await build(empty().setWorkdir('/ada'), name, { apiKey: ada.apiKey })
    const path = `/templates/${own.templateId}`
    assert.deepEqual([await idFor(ada), await idFor(bob)], [own.templateId, shared.templateId])
    assert.equal((await as(bob, 'DELETE', `/templates/${name}`)).status, 403)
    await assert.rejects(Template.assignTags(name, 'mine', { apiKey: bob.apiKey }), /isn't yours/)
    await assert.rejects(Sandbox.create(own.templateId, { apiKey: bob.apiKey }), /not found/)
    await assert.rejects(Template.getBuildStatus(own, { apiKey: bob.apiKey }), /not found/)
    await assert.rejects(build(empty(), name, { apiKey: (await member({ subagent: true })).apiKey }), /subagent/)

    await as(ada, 'PATCH', `/v2${path}`, { public: true })
    assert.equal(await output(await sandbox(t, { template: own.templateId, apiKey: bob.apiKey }), 'pwd'), '/ada')
    assert.equal(await idFor(bob), shared.templateId)
    await assert.rejects(Template.getBuildStatus(own, { apiKey: bob.apiKey }), /isn't yours/)
    await assert.rejects(build(empty(), own.templateId, { apiKey: bob.apiKey }), /isn't yours/)
    await as(ada, 'PATCH', `/v2${path}`, { public: false })
    assert.equal((await as(bob, 'GET', path)).status, 404)
    assert.equal((await call('DELETE', path)).status, 204)
  })

  test("an upload needs its URL, and is only its own user's", { skip: process.env.TEST_NO_IMAGES }, async (t) => {
    const [ada, name, hash] = [await member(), newName(t), 'a'.repeat(64)]
    const offer = async (headers) => {
      const { templateID } = (await call('POST', '/v3/templates', { name }, headers)).body
      return (await call('GET', `/templates/${templateID}/files/${hash}`, undefined, headers)).body
    }
    const put = async (to, body = Buffer.alloc(1024)) => (await fetch(to, { method: 'PUT', body })).status
    const offered = await offer({ 'X-API-Key': ada.apiKey })
    assert.ok(offered.url.startsWith(url) && !offered.present)
    assert.equal(await put(offered.url.split('?')[0]), 401)
    assert.equal(await put(offered.url.replace(hash, 'b'.repeat(64))), 401)
    assert.equal(await put(offered.url, 'no archive'), 400)
    assert.equal(await put(offered.url), 200)
    assert.deepEqual([(await offer({ 'X-API-Key': ada.apiKey })).present, (await offer()).present], [true, false])
    await call('DELETE', `/v1/tokens/${ada.tokenId}`)
    assert.equal(await put(offered.url), 401)
  })

  test('bad requests name their cause', async (t) => {
    const name = newName(t)
    const { templateID, buildID } = (await call('POST', '/v3/templates', { name })).body
    const path = `/templates/${templateID}/builds/${buildID}`
    const step = (type, ...args) => ({ fromImage: 'base', steps: [{ type, args }] })
    for (const [method, route, body, status, cause] of [
      ['POST', '/v3/templates', { name: 'a b' }, 400, /name: "a b"/],
      ['POST', '/v3/templates', { name: `${name}:` }, 400, /tag/],
      ['POST', '/v3/templates', { name, memoryMB: 1 }, 400, /memoryMB/],
      ['POST', '/v3/templates', { name, tags: Array.from({ length: 101 }, (_, i) => `${i}`) }, 400, /tags/],
      ['POST', `/v2${path}`, {}, 400, /fromImage/],
      ['POST', `/v2${path}`, step('ADD'), 400, /"ADD"/],
      ['POST', `/v2${path}`, step('ENV', 'A'), 400, /steps\[0\]/],
      ['POST', `/v2${path}`, step('COPY', 'a', 'b'), 400, /filesHash/],
      ['GET', `${path}/status?logsOffset=-1`, undefined, 400, /logsOffset/],
      ['POST', '/templates', {}, 501, /first build system/],
    ]) {
      const reply = await call(method, route, body)
      assert.equal(reply.status, status, `${route} ${JSON.stringify(body)}`)
      assert.match(reply.body.message, cause)
    }
    assert.equal((await call('GET', `${path}/status`)).body.status, 'waiting')
  })
}
