import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { finish, gated, idOf, newFolder, newMember, overHTTP, overStdio, rest } from './harness.js'

const transports = { stdio: (t) => overStdio(t), http: async (t) => overHTTP(t, (await newMember('ada')).token) }

for (const [transport, open] of Object.entries(transports)) {
  test(`commands over ${transport}`, async (t) => {
    const agent = await open(t)

    await t.test('a command needs nothing else, and its exit is no error', async () => {
      assert.equal(await agent.call('execute', { command: 'pwd; echo no >&2; exit 3' }), '/workspace\n[stderr]\nno\n[failed, exit code 3]')
      assert.equal(await agent.sh('cat; echo $A $PWD', { stdin: 'ü ', env: { A: 'b' }, cwd: 'tmp' }), 'ü b /workspace/tmp')
      assert.match(await agent.call('execute', { command: 'sleep 60', timeout_ms: 1 }), /^\[timed out, exit code \d+\]$/)
      assert.match(await agent.refused('execute', {}), /command/)
      assert.match(await agent.refused('execute', { command: 'true', cwd: 'nowhere' }), /nowhere/)
    })

    await t.test('a slow command becomes a task, whose result comes once', async () => {
      const id = idOf('task', await agent.call('execute', { command: gated('slow', 'echo $((6*7))'), wait_ms: 20 }))
      assert.match(await agent.call('task_status', { id }), /running/)
      assert.match(await agent.call('wait', { wait_ms: 1 }), new RegExp(`Still running: ${id}`))
      await finish(id, 'slow')
      const replies = await Promise.all([1, 2, 3].map(() => agent.call('read_file', { path: '.' })))
      assert.equal(replies.filter((text) => /Finished: task .*succeeded.*\n42/.test(text)).length, 1)
      assert.match(await agent.call('wait'), /No task is running/)
      assert.match(await agent.call('wait', { id }), /no result left/)
      assert.equal((await rest('GET', `/tasks/${id}`)).delivery, 'delivered')
    })

    await t.test('wait gives the result of a monitor, and stop ends a service', async () => {
      const id = idOf('task', await agent.call('monitor', { command: gated('watched', 'echo seen') }))
      const [result] = await Promise.all([agent.call('wait'), finish(id, 'watched')])
      assert.match(result, /succeeded.*\nseen/)
      const service = await agent.start('sleep 1000', { service: true })
      assert.match(await agent.call('task_status'), new RegExp(`^task ${service} .*running`))
      assert.match(await agent.call('task_stop', { id: service }), /Finished: .*stopped/)
    })

    await t.test('progress shows the output, and a cancelled call stops its command', async () => {
      const cancel = new AbortController()
      const onprogress = ({ message }) => message === 'step one' && cancel.abort()
      await assert.rejects(agent.reply('execute', { command: 'echo step one; sleep 1000' }, { signal: cancel.signal, onprogress }))
      assert.match(await agent.call('wait'), /stopped/)
    })
  })
}

test('files, output and what lasts', async (t) => {
  const agent = await overStdio(t)

  // readOn follows the notes of a tool's replies, and returns the text between them.
  async function readOn(tool, args) {
    const reply = await agent.call(tool, args)
    assert.ok(Buffer.byteLength(reply) < 21_000)
    const [, text, offset, column] = /^([^]*)\[[^[]*read on with offset=(\d+)(?: column=(\d+))?\]$/.exec(reply) ?? []
    if (!offset) return reply
    const next = { ...args, offset: Number(offset), ...(tool === 'read_file' && { column: Number(column ?? 0) }) }
    return (column ? text.slice(0, -1) : text) + (await readOn(tool, next))
  }
  const numbers = Array.from({ length: 20_000 }, (_, i) => `${i + 1}\n`).join('')

  await t.test('long output keeps both ends, and says how to get the rest', async () => {
    const reply = await agent.call('execute', { command: 'seq 20000' })
    assert.ok(reply.length < 21_000 && reply.endsWith('\n20000\n[succeeded, exit code 0]'))
    const [, start, id, offset] = /^([^[]*)\[truncated.* task_output with id=(\w+) stream=stdout offset=(\d+)/.exec(reply)
    assert.equal(start + (await readOn('task_output', { id, offset: Number(offset) })).replace(/\[the output ends.*/, ''), numbers)
    assert.match(await agent.call('task_output', { id, offset: -6 }), /^20000\n/)
  })

  await t.test('output that the log dropped is named', async () => {
    const id = /id=(\w+)/.exec(await agent.call('execute', { command: 'seq 700000' }))[1]
    const [, end] = /dropped.*offset=(\d+)/.exec(await agent.call('task_output', { id, offset: 2_000_000 }))
    assert.match(await agent.call('task_output', { id, offset: Number(end) }), /^\d*\n\d+\n/)
  })

  await t.test('a long file is read in pages, and so is a long line', async () => {
    const content = `${numbers}${'é'.repeat(25_000)}\nend`
    await agent.call('write_file', { path: 'a b/long.txt', content })
    assert.equal(await readOn('read_file', { path: 'a b/long.txt' }), content)
    assert.match(await agent.call('read_file', { path: 'a b/long.txt', offset: 7, limit: 2 }), /^7\n8\n\[.*offset=9\]$/)
    assert.match(await agent.call('read_file', { path: 'a b/long.txt', offset: 99_999 }), /ends in line 20002/)
    assert.match(await agent.call('read_file', { path: 'a b' }), /^long.txt \(\d+ bytes\)/)
    assert.match(await agent.refused('read_file', { path: 'absent' }), /^not_found/)
    assert.equal(await agent.call('search_files', { pattern: '^1999[89]$', glob: '*.txt' }), [19998, 19999].map((n) => `/workspace/a b/long.txt:${n}:${n}\n`).join(''))
    assert.match(await agent.call('search_files', { pattern: '1' }), /narrow the search/)
  })

  await t.test('an image is shown, and another binary file described', async () => {
    const content = Buffer.from('GIF89a\x01\x00\x01\x00\x00\x00\x00;', 'latin1').toString('base64')
    await agent.call('write_file', { path: 'dot', content, base64: true })
    assert.deepEqual((await agent.reply('read_file', { path: 'dot' })).content[1], { type: 'image', mimeType: 'image/gif', data: content })
    assert.match(await agent.call('read_file', { path: '/bin/sh' }), /binary file/)
  })

  await t.test('edits that are sent at once all land, and keep the mode', async () => {
    await agent.sh('echo a b c c >letters; chmod 755 letters')
    await Promise.all(['a', 'b'].map((letter) => agent.call('edit_file', { path: 'letters', old_text: letter, new_text: letter.toUpperCase() })))
    assert.match(await agent.refused('edit_file', { path: 'letters', old_text: 'c', new_text: '' }), /more than once/)
    assert.equal(await agent.sh('cat letters; stat -c %a letters'), 'A B c c\n755')
  })

  await t.test('a fork is apart until its checkpoint is restored, and no other sandbox is in reach', async () => {
    await agent.sh('echo old >state')
    await agent.call('checkpoint', { name: 'before' })
    const fork = idOf('Forked:', await agent.call('fork'))
    await agent.call('edit_file', { fork, path: 'state', old_text: 'old', new_text: 'new' })
    assert.deepEqual([await agent.sh('cat state'), await agent.sh('cat state', { fork })], ['old', 'new'])
    await agent.call('checkpoint', { action: 'restore', name: idOf('checkpoint', await agent.call('checkpoint', { fork })) })
    assert.equal(await agent.sh('cat state'), 'new')
    await agent.call('checkpoint', { action: 'restore', name: 'before' })
    assert.equal(await agent.sh('cat state'), 'old')
    assert.match(await agent.call('checkpoint', { action: 'list' }), /before/)
    assert.match(await agent.call('fork', { action: 'list' }), new RegExp(fork))
    await agent.call('fork', { action: 'discard', fork })
    assert.match(await agent.call('fork', { action: 'list' }), /no forks/)

    const other = await rest('POST', '/sandboxes', {})
    const saved = await rest('POST', `/sandboxes/${other.id}/checkpoints`, {})
    assert.match(await agent.refused('execute', { command: 'true', fork: other.id }), /no fork/)
    assert.match(await agent.refused('fork', { action: 'discard', fork: other.id }), /no fork/)
    assert.match(await agent.refused('checkpoint', { action: 'restore', name: saved.id }), /neither/)
  })

  await t.test('notes and artifacts reach another sandbox', async () => {
    await agent.call('knowledge_add', { body: 'The staging database listens on port 6543.', tags: ['ops'] })
    await agent.call('artifact_publish', { path: 'letters', name: 'report.txt' })
    const next = await overStdio(t)
    assert.match(await next.call('knowledge_search', { query: 'staging database' }), /ops.*\n.*6543/)
    assert.match(await next.call('artifact_fetch'), /report.txt/)
    await next.call('artifact_fetch', { artifact: 'report.txt' })
    assert.equal(await next.call('read_file', { path: 'report.txt' }), 'A B c c\n')
    assert.match(await next.refused('artifact_fetch', { artifact: 'report.txt' }), /^exists/)
  })

  await t.test('a web server gets a URL, and is browsed', async () => {
    const page = `<title>Tea</title><button onclick="document.body.innerText='ü'.repeat(15000)+' ordered'">Order</button>`
    await agent.call('write_file', { path: 'site/index.html', content: `<meta charset=utf-8>${page}` })
    await agent.start('python3 -m http.server -b 127.0.0.1 -d site 8000', { service: true })
    await agent.sh('until (echo >/dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.02; done')
    assert.match(await agent.call('preview', { port: 8000 }), /^http:\/\/8000-\w+\.localhost:\d+\/\?sandlot_token=/)
    if (process.env.TEST_NO_MOUNTS) return // Chromium is the host's
    assert.match(await agent.call('browse', { url: 'localhost:8000' }), /200 .* Tea\]\n\[button 1: Order\]/)
    assert.match(await agent.call('browse', { action: 'click', ref: 1 }), /offset=10000\]$/)
    assert.match(await agent.call('browse', { offset: 10_000 }), /\nü{5000} ordered/)
    assert.equal((await agent.reply('browse', { action: 'screenshot' })).content[1].mimeType, 'image/png')
  })
})

test('--dir shares the folder live, and a fork gets a copy', { skip: process.env.TEST_NO_MOUNTS }, async (t) => {
  const folder = newFolder()
  const agent = await overStdio(t, '/', '--project', folder, '--dir', '.')
  assert.doesNotMatch(agent.client.getInstructions(), /WORKSPACE\.md/)
  writeFileSync(join(folder, 'mine'), 'editor')
  assert.equal(await agent.sh('ls; cat mine; echo sandbox >theirs'), 'mine\neditor')
  assert.equal(readFileSync(join(folder, 'theirs'), 'utf8'), 'sandbox\n')
  assert.equal(await agent.call('read_file', { path: join(folder, 'mine') }), 'editor')

  assert.match(await agent.call('checkpoint'), /doesn't hold .*\/workspace/)
  assert.equal(await agent.sh('cat mine; rm mine', { fork: idOf('Forked:', await agent.call('fork')) }), 'editor')
  assert.ok(existsSync(join(folder, 'mine')))
  assert.match(await (await overStdio(t, folder)).refused('read_file', { path: 'mine' }), /not_found/)

  const { sandbox_id: sandbox } = await rest('GET', `/tasks/${await agent.start('true')}`)
  const subagent = await overHTTP(t, (await rest('POST', '/tokens', { subagent: true })).token, `?sandbox=${sandbox}`)
  assert.ok(!(await subagent.tools()).fork)
  await rest('POST', `/sandboxes/${sandbox}/mounts`, { path: '/more', host_path: newFolder() })
  assert.match(await (await overStdio(t, folder, '--dir', '.')).call('execute', { command: 'ls -d /more' }), /^\/more\n/)
})

test('a repository brings planning and worktrees', async (t) => {
  const folder = newFolder()
  const git = (...args) => execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], { cwd: folder })
  const commit = (text) => {
    writeFileSync(join(folder, 'a'), text)
    git('add', 'a')
    git('commit', '-qm', text)
  }
  git('init', '-qb', 'main')
  commit('one\n')
  const agent = await overStdio(t, folder, '--repo', '.')
  assert.deepEqual([await agent.call('read_file', { path: 'a' }), await agent.sh('cat a')], ['one\n', 'one'])
  assert.deepEqual(Object.keys(await agent.tools()).filter((name) => /worktree|archive|prune/.test(name)), ['worktree_create', 'worktree_diff', 'worktree_rebase'])

  const mission = idOf('mission', await agent.call('plan', { title: 'Release' }))
  const item = idOf('work item', await agent.call('plan', { mission, items: [{ title: 'Count on' }] }))
  const worktree = idOf('worktree', await agent.call('worktree_create', { work_item: item }))
  await agent.sh('echo two >a; git commit -qam two', { worktree })
  await rest('POST', `/sandboxes/${(await rest('GET', `/worktrees/${worktree}`)).sandbox}/stop`)
  assert.match(await agent.call('worktree_diff', { worktree }), /^modified a \+1 -1\n[^]*\n\+two/)
  commit('uno\n')
  assert.match(await agent.call('worktree_rebase', { worktree }), /conflict.*\na\n/)
  await agent.call('write_file', { path: `/workspace/worktrees/${worktree}/a`, content: 'dos\n' })
  assert.match(await agent.call('worktree_rebase', { worktree, action: 'continue' }), /rebased/)
  assert.match(await agent.call('plan'), /Release \(1 items\)/)
})
