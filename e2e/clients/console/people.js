// Users of the server that e2e/console_test.go starts, who set the scene through the API.
import assert from 'node:assert/strict'

export const url = process.env.TEST_URL

/** Whoever holds a token. `call` returns the reply's JSON or text, and fails unless it is a success. */
export function holder(token) {
  async function call(method, path, body, headers = {}) {
    const response = await fetch(url + path, {
      method,
      headers: { Authorization: `Bearer ${token}`, ...headers },
      ...(body !== undefined && { body: typeof body === 'string' ? body : JSON.stringify(body) }),
    })
    const text = await response.text()
    assert.ok(response.ok, `${method} ${path}: ${text}`)
    return response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : text
  }
  return {
    token,
    call,
    create: (settings = {}) => call('POST', '/v1/sandboxes', settings),
    run: (sandbox, command, options) => call('POST', `/v1/sandboxes/${sandbox.id}/commands`, { command, ...options }),
  }
}

/** The first admin, who is an operator. */
export const admin = holder(process.env.TEST_TOKEN)

/** The admin of another workspace, who has 1,000 sandboxes, from box-0000 to box-0999. */
export const crowded = holder(process.env.TEST_CROWDED_TOKEN)

const uses = new Map()

/** Adds a user to the default workspace, with an `id`, a `name` and a `tokenId`. A name that is taken gets a number. */
export async function person(wanted = 'ada', role = 'member') {
  uses.set(wanted, (uses.get(wanted) ?? 0) + 1)
  const { id, name } = await admin.call('POST', '/v1/users', { name: wanted + (uses.get(wanted) > 1 ? uses.get(wanted) : ''), role })
  const made = await admin.call('POST', '/v1/tokens', { user: id })
  return { ...holder(made.token), id, name, tokenId: made.id }
}

/** Runs a step while the guest of an instance is stopped, so that it confirms nothing. */
export async function whileHung(instance, step) {
  const guest = await (await fetch(`${process.env.TEST_GUEST_PIDS}/${instance}`)).json()
  process.kill(guest, 'SIGSTOP')
  try {
    await step()
  } finally {
    process.kill(guest, 'SIGCONT')
  }
}
