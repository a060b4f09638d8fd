// What the tests of E2B's clients share. e2e/e2b_test.go starts the server and sets the variables.
import assert from 'node:assert/strict'
import { setTimeout as delay } from 'node:timers/promises'

/** The package under test: the newest SDK, or the oldest that Sandlot supports. */
export const sdk = await import(process.env.TEST_E2B_PACKAGE)
export const oldest = process.env.TEST_E2B_PACKAGE === 'e2b-oldest'
export const url = process.env.E2B_API_URL

/** Options for a test that needs the lab's image as `base`, or commands that run as root. */
export const needsImage = { skip: process.env.TEST_NO_IMAGES ?? (!process.env.TEST_HAS_IMAGE && "the lab's image isn't here") }
export const needsRoot = { skip: process.env.TEST_NO_ROOT ?? (!process.env.TEST_HAS_ROOT && 'sandboxes have no root here') }

/** Makes a sandbox that is killed after the test. */
export async function sandbox(t, options = {}, Sandbox = sdk.Sandbox) {
  const made = await Sandbox.create(options)
  t.after(() => made.kill())
  return made
}

/** Calls the server as its admin, on either API, and returns the status, the headers and the parsed body. */
export async function call(method, path, body, headers = {}) {
  const response = await fetch(url + path, {
    method,
    headers: { Authorization: `Bearer ${process.env.E2B_API_KEY}`, ...headers },
    ...(body !== undefined && { body: typeof body === 'string' ? body : JSON.stringify(body) }),
  })
  const text = await response.text()
  const isJSON = response.headers.get('content-type')?.includes('json')
  return { status: response.status, headers: response.headers, body: isJSON ? JSON.parse(text) : text }
}

/** Adds a member to the workspace. The result has their `id`, their token's `tokenId`, and `apiKey`. */
export async function member(token = {}) {
  const user = await call('POST', '/v1/users', { name: `member-${crypto.randomUUID()}`, role: 'member' })
  const made = await call('POST', '/v1/tokens', { user: user.body.id, ...token })
  assert.equal(made.status, 201)
  return { id: user.body.id, tokenId: made.body.id, apiKey: `e2b_${Buffer.from(made.body.token).toString('hex')}` }
}

/** Returns the condition's first truthy value. */
export async function eventually(condition) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await delay(25)) {
    const value = await condition()
    if (value) return value
  }
  assert.fail(`never came true: ${condition}`)
}
