import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { createServer, get } from 'node:http'
import { test } from 'node:test'
import { button, choose, crowded, dialog, eventually, gone, hasFocus, holder, inspect, markup, open, person, row, shows, tab, toasted, url } from './support.js'

/** An operator and a member, in a workspace whose policies bother no other test. */
async function team() {
  const operator = await person('lin', 'admin')
  const there = { 'Sandlot-Workspace': (await operator.call('POST', '/v1/workspaces', { name: 'research' })).id }
  const lin = { ...operator, ...holder((await operator.call('POST', '/v1/tokens', { name: 'laptop' }, there)).token) }
  const { id } = await lin.call('POST', '/v1/users', { name: 'ada', external_id: 'ada@example.com' })
  return { lin, ada: { id, ...holder((await lin.call('POST', '/v1/tokens', { user: id, name: 'agent' })).token) } }
}

/** Serves on loopback until the test ends, and returns its host. */
async function serve(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  t.after(() => server.close().closeAllConnections())
  await once(server, 'listening')
  return `127.0.0.1:${server.address().port}`
}

const views = (page) => page.getByRole('navigation', { name: 'Admin' })
const visit = (page, name) => views(page).getByRole('link', { name }).click()
const field = (within, label) => within.getByLabel(label, { exact: true })
const rows = (page) => page.locator('tbody tr')
const hasRows = (page, count) => eventually(async () => (await rows(page).count()) === count)

/** Fills in the open dialog by its labels, and submits it. An array is a choice, by its value. */
async function send(page, submit, values = {}) {
  for (const [label, value] of Object.entries(values)) {
    await (Array.isArray(value) ? field(dialog(page), label).selectOption(value) : field(dialog(page), label).fill(value))
  }
  await button(dialog(page), submit).click()
}

/** Like `send`, for a form that then closes. */
async function save(page, submit, values) {
  await send(page, submit, values)
  await gone(page.locator('dialog form'))
}

test("an operator's pages", async (t) => {
  const { lin, ada } = await team()
  const box = await ada.create({ name: 'builder' })
  t.after(() => ada.call('DELETE', `/v1/sandboxes/${box.id}?purge=true`)) // the harness doesn't know this workspace
  const page = await open(t, lin)
  await tab(page, 'Admin').click()

  await t.test("everybody's sandboxes have their usage, live", async () => {
    await shows(row(page, 'builder'), /ada.*Running.*%.*B/)
    const own = await lin.create({ scope: { kind: 'topic', key: 'x', title: markup } })
    await shows(row(page, `Topic: ${markup}`), lin.name)
    await lin.call('POST', `/v1/sandboxes/${own.id}/stop`)
    await shows(page.getByRole('definition'), '1 of 2')
    await inspect(page, 'admin-sandboxes')
    await page.getByRole('searchbox').fill('ada')
    await hasRows(page, 1)
  })

  await t.test('decisions arrive live, are filtered, and say why', async () => {
    await visit(page, 'Decisions')
    await shows(page.getByRole('heading'), 'No decisions yet')
    await ada.call('PUT', '/v1/conversations/chat', {})
    await ada.call('POST', '/v1/conversations/chat/commands', { command: 'echo report >report.txt', sandbox: box.id })
    await shows(row(page, 'builder'), /Named.*chat.*ada/)
    await field(page, 'Rule').selectOption('mismatch')
    await button(page, 'Clear filters').click()
    await row(page, 'builder').getByRole('button').click()
    await shows(dialog(page), box.id)
    await inspect(page, 'admin-decisions')
    await page.keyboard.press('Escape')
  })

  await t.test('the audit trail is filtered and paged', async () => {
    await Promise.all(Array.from({ length: 52 }, () => assert.rejects(ada.call('GET', '/v1/users'))))
    await eventually(async () => (await lin.call('GET', '/v1/audit?outcome=forbidden')).items.length === 52)
    await visit(page, 'Audit trail')
    await field(page, 'Action').fill('createSandbox')
    await hasRows(page, 2)
    await page.getByText('More filters').click()
    await inspect(page, 'admin-audit')
    await field(page, 'Member').selectOption(ada.id)
    await hasRows(page, 1)
    await rows(page).click()
    await dialog(page).getByRole('link', { name: box.id }).click()
    await eventually(async () => (await field(page, 'Target').inputValue()) === box.id && (await field(page, 'Action').inputValue()) === '')
    await field(page, 'Before').fill('2001-01-01T00:00')
    await button(page, 'Clear filters').click()
    await field(page, 'Outcome').selectOption('forbidden')
    await shows(rows(page), 'listUsers')
    await button(page, 'Next').click()
    await hasRows(page, 2)
    await button(page, 'Previous').click()
    await hasRows(page, 50)
  })

  await t.test('a member is added, changed and removed, and their token is shown once', async () => {
    await visit(page, 'Members')
    await row(page, 'ada@example.com').waitFor()
    await page.keyboard.press('n')
    await hasFocus(field(dialog(page), 'Name'))
    await send(page, 'Add', { Name: 'ada' })
    await shows(dialog(page).getByRole('alert'), 'ada')
    await save(page, 'Add', { Name: markup })
    await choose(page, `Actions for ${markup}`, 'Edit')
    await save(page, 'Save', { Role: ['admin'], 'External id': 'crm-7' })
    await shows(row(page, markup), /Admin.*crm-7/)
    await inspect(page, 'admin-members')

    await choose(page, `Actions for ${markup}`, 'Create a token')
    await save(page, 'Create', { Name: 'deploys', Expires: ['365'] })
    await button(page, 'Copy token').click()
    const secret = await page.evaluate(() => navigator.clipboard.readText())
    assert.equal((await holder(secret).call('GET', '/v1/me')).name, markup)
    await inspect(page, 'admin-token-once')
    await button(page, 'Done').click()
    await visit(page, 'Tokens')
    await shows(row(page, 'laptop'), 'This session')
    await shows(row(page, 'deploys'), /<img.*in 12 months/)
    assert.ok(!(await page.content()).includes(secret))
    await inspect(page, 'admin-tokens')
    await choose(page, 'Actions for deploys', 'Revoke')
    await save(page, 'Revoke')
    await gone(row(page, 'deploys'))
    await assert.rejects(holder(secret).call('GET', '/v1/me'), /unauthenticated/)

    await visit(page, 'Members')
    await choose(page, `Actions for ${markup}`, 'Remove')
    await save(page, 'Remove')
    await hasRows(page, 2)
  })

  await t.test("variables are set at each level, and reach a member's commands", async () => {
    await visit(page, 'Variables')
    await field(page, 'Member').selectOption(ada.id)
    for (const level of ['organisation', 'workspace', 'user']) {
      await button(page, 'Set variable').click()
      await save(page, 'Save', { Name: 'GREETING', Value: level, Level: [level] })
    }
    await choose(page, 'Actions for GREETING (Organisation)', 'Remove')
    await save(page, 'Remove')
    await choose(page, 'Actions for GREETING (Only ada)', 'Edit')
    const value = ` ${markup}\n\x1b[31m `
    await save(page, 'Save', { Value: value })
    assert.equal((await ada.run(box, 'printf %s "$GREETING"')).stdout, value)
    await shows(row(page, markup), 'Only ada')
    await shows(row(page, 'Workspace'), 'Overridden')
    await hasRows(page, 2)
    await inspect(page, 'admin-variables')
  })

  await t.test('a secret is set, rotated with its rule, and never shown', async () => {
    await visit(page, 'Secrets')
    await button(page, 'Set secret').click()
    await page.getByText('Methods, paths and headers').click()
    await inspect(page, 'admin-secret-form')
    await save(page, 'Save', { Name: 'GIT', Value: 'first-value', Hosts: 'git.test, *.git.test', Paths: '/acme/*', Headers: 'Authorization: Basic git:{value}' })
    await choose(page, 'Actions for GIT', 'Rotate or change')
    assert.equal(await field(dialog(page), 'New value').inputValue(), '')
    await save(page, 'Save', { 'New value': 'second-value', Hosts: 'git.test:8443' })
    await shows(row(page, 'GIT'), /git.test:8443.*\/acme\/\*.*Workspace/)
    assert.deepEqual((await ada.call('GET', '/v1/secrets/GIT')).headers, ['Authorization: Basic git:{value}'])
    assert.doesNotMatch(await page.content(), /first-value|second-value/)
    await inspect(page, 'admin-secrets')
    await choose(page, 'Actions for GIT', 'Delete')
    await save(page, 'Delete')
    await shows(page.getByRole('heading'), 'No secrets')
  })

  await t.test('knowledge is written, searched, read and deleted', async () => {
    await visit(page, 'Knowledge')
    await button(page, 'Add note').click()
    await save(page, 'Save', { Title: 'Staging', Text: 'Run the migrations before a deploy.', Tags: 'deploy, ops' })
    await ada.call('POST', '/v1/knowledge', { title: markup, body: '<script>alert(1)</script>\nsecond line' })
    await shows(row(page, markup), 'ada')
    await inspect(page, 'admin-knowledge')
    await page.getByRole('searchbox').fill('deploying')
    await hasRows(page, 1)
    await button(page, 'Staging').click()
    await button(dialog(page), 'Edit').click()
    await save(page, 'Save', { Text: `${markup} deploys` })
    await shows(dialog(page), /<img.* deploys.*deploy, ops/)
    await button(dialog(page), 'Delete').click()
    await save(page, 'Delete')
    await button(page, 'Clear filters').waitFor()
  })

  await t.test('artifacts go up, down, and to and from a sandbox', async () => {
    await visit(page, 'Artifacts')
    await button(page, 'Publish from a sandbox').click()
    await save(page, 'Publish', { Sandbox: [box.id], Path: 'report.txt', Description: markup })
    await shows(row(page, markup), /report.txt.*7 B.*builder/)
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name: 'Download report.txt' }).click()])
    assert.deepEqual([download.suggestedFilename(), await readFile(await download.path(), 'utf8')], ['report.txt', 'report\n'])

    await button(page, 'Upload').click()
    await field(dialog(page), 'File').setInputFiles({ name: 'plan.html', mimeType: 'text/html', buffer: Buffer.from(markup) })
    await save(page, 'Upload')
    await choose(page, 'Actions for plan.html', 'Copy to a sandbox')
    await save(page, 'Copy', { Sandbox: [box.id] })
    assert.equal((await ada.run(box, 'cat plan.html')).stdout, markup)
    await inspect(page, 'admin-artifacts')
    await choose(page, 'Actions for plan.html', 'Delete')
    await save(page, 'Delete')
    await hasRows(page, 1)
  })

  await t.test("a webhook's secret is shown once, and its deliveries can be retried", async (t) => {
    let status = 503
    const hook = `http://${await serve(t, (_, response) => response.writeHead(status).end())}/hook`
    await visit(page, 'Webhooks')
    await button(page, 'Add webhook').click()
    await save(page, 'Add', { URL: hook, Events: 'note.created, task.finished' })
    await shows(dialog(page), 'whsec_')
    await button(page, 'Done').click()
    await shows(row(page, hook), 'note.created, task.finished')
    await inspect(page, 'admin-webhooks')
    await page.getByRole('link', { name: hook }).click()
    await ada.call('POST', '/v1/knowledge', { title: 'news' })
    await shows(row(page, 'note.created'), /Pending.*503/)
    await button(page, 'note.created').click()
    await button(page, 'Retry now').click()
    await toasted(page, 'sent again')
    status = 204
    await shows(dialog(page), /Delivered.*HTTP 204.*503/)
    await inspect(page, 'admin-deliveries')
    await page.keyboard.press('Escape')
    await page.getByRole('link', { name: 'All webhooks' }).click()
    await choose(page, `Actions for ${hook}`, 'Delete')
    await save(page, 'Delete')
    await shows(page.getByRole('heading'), 'No webhooks')
  })

  await t.test('images are pulled with progress, loaded, built, made the default and removed', { skip: process.env.TEST_NO_IMAGES }, async (t) => {
    // A way to the registry on which each layer stalls half way, until `flow` is called.
    let flow
    const stalled = new Set()
    const flowing = new Promise((resolve) => (flow = resolve))
    const [registry, ...path] = process.env.TEST_PRIVATE_IMAGE.split('/')
    const host = await serve(t, (request, response) => {
      get(`http://${registry}${request.url}`, { headers: request.headers }, async (reply) => {
        const body = Buffer.concat(await reply.toArray())
        response.writeHead(reply.statusCode, reply.headers).write(body.subarray(0, body.length >> 1))
        if (body[0] === 0x1f) {
          stalled.add(response.on('close', () => stalled.delete(response)))
          await flowing
        }
        response.end(body.subarray(body.length >> 1))
      })
    })
    const name = [host, ...path].join('/')
    await visit(page, 'Images')
    await button(page, 'Pull image').click()
    await send(page, 'Pull', { Image: name })
    await dialog(page).getByRole('alert').waitFor()
    async function pull() {
      await page.getByText('Sign in to the registry').click()
      await send(page, 'Pull', { Image: name, 'User name': 'reader', 'Password or token': 'letmein' })
      await shows(page.getByRole('list', { name: 'Layers' }), /\d+ B of \d+ B/)
    }
    await pull()
    await inspect(page, 'admin-pull')
    await button(page, 'Cancel').click()
    await eventually(() => stalled.size === 0)
    await button(page, 'Pull image').click()
    await pull()
    flow()
    await choose(page, `Actions for ${name}`, 'Make default')
    await save(page, 'Save')
    await shows(row(page, name), /Default.*Pulled.*Workspace/)

    await button(page, 'Load').click()
    await field(dialog(page), 'File').setInputFiles(process.env.TEST_SAVED_IMAGE)
    await save(page, 'Load')
    await button(page, 'Build').click()
    await send(page, 'Build', { Name: 'derived', Dockerfile: `FROM saved:1\nLABEL a="${markup}"\nRUN true` }) // it has no shell
    await dialog(page).getByRole('alert').waitFor()
    await shows(page.getByRole('log'), markup)
    await inspect(page, 'admin-build')
    await save(page, 'Build', { Dockerfile: 'FROM saved:1\nENV A=1' })
    await shows(row(page, 'derived'), 'Built')
    await inspect(page, 'admin-images')

    await choose(page, `Actions for ${name}`, 'Remove')
    await send(page, 'Remove')
    await shows(dialog(page).getByRole('alert'), 'default')
    await button(page, 'Cancel').click()
    await button(page, 'Change default').click()
    await save(page, 'Save', { Image: [process.env.TEST_DRIVER === 'native' ? 'host' : ''] })
    await choose(page, `Actions for ${name}`, 'Remove')
    await save(page, 'Remove')
    await hasRows(page, 2)
  })

  await t.test("policies take effect, and don't overwrite somebody else's change", async () => {
    await visit(page, 'Policies')
    for (const [Pattern, action] of [['echo *', 'deny'], ['echo fine', 'allow']]) {
      await button(page, 'Add rule').click()
      await save(page, 'Save', { Pattern, Action: [action], Reason: markup })
      await row(page, Pattern).waitFor()
    }
    await assert.rejects(ada.run(box, 'echo fine'), /policy_denied/)
    await choose(page, 'Actions for echo fine', 'Move up')
    await shows(rows(page).first(), 'echo fine')
    assert.equal((await ada.run(box, 'echo fine')).stdout, 'fine\n')
    await button(page, 'Change default').click()
    await save(page, 'Save', { Action: ['confirm'] })
    await page.getByText('Confirm', { exact: true }).waitFor()
    await choose(page, 'Actions for echo *', 'Remove')
    await save(page, 'Remove')
    assert.deepEqual((await ada.call('GET', '/v1/policy/commands')).workspace, { default: 'confirm', rules: [{ pattern: 'echo fine', action: 'allow', reason: markup }] })

    await button(page, 'Edit the network policy').click()
    await lin.call('PUT', '/v1/policy/network', { deny: ['ads.test'] })
    await send(page, 'Save', { Allowed: 'git.test' })
    await shows(dialog(page).getByRole('alert'), 'Somebody has just changed')
    await button(page, 'Cancel').click()
    await page.getByText('ads.test').waitFor()
    await button(page, 'Edit the network policy').click()
    await save(page, 'Save', { Allowed: 'git.test\n*.git.test:443', 'Any other host': ['deny'] })
    assert.deepEqual((await ada.call('GET', '/v1/policy/network')).workspace, { default: 'deny', allow: ['git.test', '*.git.test:443'], deny: ['ads.test'] })

    await field(page, 'Member').selectOption(ada.id)
    for (const [name, values] of [['The whole workspace', { Running: '8' }], ['Each member', { Sandboxes: '5', Running: '2' }], ['ada', { Sandboxes: '1' }]]) {
      await button(page, `Edit quota: ${name}`).click()
      await save(page, 'Save', values)
    }
    assert.ok((await page.locator('.toast').count()) <= 1)
    await shows(row(page, 'Has limits of their own'), /1 of 1.*1 of 2/)
    await shows(row(page, 'The whole workspace'), '1 of 8')
    await assert.rejects(ada.create(), /exhausted/)
    await inspect(page, 'admin-policies')

    await button(page, 'Enforce').click()
    const { checks } = await lin.call('POST', '/v1/preflight', { hardened: true })
    const possible = checks.find(({ name }) => name === 'hardened').ok // it takes cgroups
    await send(page, 'Enforce')
    await (possible ? page.getByText('Every sandbox is hardened') : dialog(page).getByRole('alert')).waitFor()
    assert.equal(Boolean((await ada.call('GET', `/v1/sandboxes/${box.id}`)).hardened), possible)
    await page.keyboard.press('Escape')
  })

  await t.test("the doctor's report", async () => {
    await visit(page, 'Doctor')
    await page.getByText('Sandboxes can run here').waitFor()
    await shows(page.getByRole('listitem'), { native: /kernel.*Linux.*OK/, docker: /engine.*Docker.*OK/, kubernetes: /cluster.*Kubernetes.*OK/ }[process.env.TEST_DRIVER])
    await inspect(page, 'admin-doctor')
  })

  await t.test('an admin who is demoted loses the tab at once, and is told why', async () => {
    await lin.call('PATCH', `/v1/users/${ada.id}`, { role: 'admin' })
    await ada.call('PATCH', `/v1/users/${lin.id}`, { role: 'member' })
    await shows(page.getByRole('heading'), 'Only admins can see this')
    await gone(tab(page, 'Admin'))
    await inspect(page, 'admin-refused')
  })
})

test("an admin who is no operator isn't offered what operators do, and lists 1,000 sandboxes", async (t) => {
  const page = await open(t, crowded, '/admin/doctor')
  await shows(page.getByRole('heading'), 'Only operators can see this')
  assert.equal(await views(page).getByRole('link', { name: 'Doctor' }).count(), 0)
  await visit(page, 'Policies')
  await button(page, 'Edit quota: Each member').waitFor()
  assert.equal(await button(page, 'Edit quota: The whole workspace').count(), 0)
  await visit(page, 'Secrets')
  await button(page, 'Set secret').click()
  assert.doesNotMatch(await field(dialog(page), 'Level').innerText(), /Organisation/)
  await page.keyboard.press('Escape')

  await visit(page, 'All sandboxes')
  await shows(page.getByRole('definition'), 'of 1,000')
  assert.ok((await rows(page).count()) < 60)
  await page.getByRole('searchbox').fill('box-0500')
  await hasRows(page, 1)
  assert.equal(page.url(), `${url}/ui/admin/sandboxes?q=box-0500`)
})
