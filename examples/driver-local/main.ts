// A whole driver module, whose machines are folders on the server's own machine. It isolates nothing.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { mkdir, readdir, readFile, realpath, rename, rm, symlink, writeFile } from 'node:fs/promises'
import { machine } from 'node:os'
import { basename, join } from 'node:path'
import { createInterface } from 'node:readline'
import { promisify } from 'node:util'

type Bound = { binding: string }
type Guest = { programs: Record<string, { path: string } | undefined>; args: string[]; orders: string }

class Refusal extends Error {
  constructor(readonly code: string, message: string) {
    super(message)
  }
}

let root = ''
const at = (binding: string, ...names: string[]) => join(root, basename(binding), ...names)

// A machine runs for as long as it has no file called `stopped`.
function stateOf(binding: string) {
  if (!existsSync(at(binding))) return 'gone'
  return existsSync(at(binding, 'stopped')) ? 'stopped' : 'running'
}

// The guest hands its variables to commands, so it gets none of ours but the PATH.
const run = (cwd: string, program: string, ...args: string[]) => promisify(execFile)(program, args, { cwd, env: { PATH: process.env.PATH } })

async function stopGuest(binding: string, folder = at(binding)) {
  if (existsSync(join(folder, 'guest'))) await run(folder, './guest', '--guest', 'stop', at(binding, 'run'))
}

async function startGuest(binding: string, guest: Guest) {
  const program = guest.programs[machine()]
  if (!program) throw new Refusal('unsupported', `there is no guest for ${machine()}`)
  await rm(at(binding, 'guest'), { force: true })
  await symlink(program.path, at(binding, 'guest')) // where a provider would upload it
  await writeFile(at(binding, 'orders'), guest.orders, { mode: 0o600 })
  const { stdout } = await run(at(binding), './guest', ...guest.args, 'orders')
  await writeFile(at(binding, 'started'), stdout)
}

const methods: Record<string, ((params: never) => Promise<object | void>) | undefined> = {
  async describe(hello: { installation: string; state_dir: string }) {
    await mkdir(hello.state_dir, { recursive: true, mode: 0o700 })
    root = join(await realpath(hello.state_dir), hello.installation)
    const isolation = { ok: false, why: "commands run as the server's user, on the server's machine" }
    return { protocol: 1, id: 'local', folder: 'workspace', listen: '127.0.0.1:0', capabilities: { isolation, stop: { ok: true } } }
  },
  async ping() {},
  async create({ name }: { name: string }) {
    await mkdir(at(name), { recursive: true, mode: 0o700 })
    return { binding: name }
  },
  async open({ binding, wake, guest }: Bound & { wake?: boolean; guest?: Guest }) {
    if (wake) await rm(at(binding, 'stopped'), { force: true })
    const state = stateOf(binding)
    if (state !== 'running') throw new Refusal(state === 'gone' ? 'not_found' : 'conflict', `machine ${binding} is ${state}`)
    if (guest) await startGuest(binding, guest)
    const started = await readFile(at(binding, 'started'), 'utf8')
    return { url: `ws://127.0.0.1:${(JSON.parse(started) as { port: number }).port}` }
  },
  async status({ binding }: Bound) {
    return { state: stateOf(binding) }
  },
  async list() {
    const names = existsSync(root) ? await readdir(root) : []
    return { machines: names.map((name) => ({ name, binding: name })) }
  },
  async stop({ binding }: Bound) {
    if (stateOf(binding) === 'gone') throw new Refusal('not_found', `there is no machine ${binding}`)
    await stopGuest(binding)
    await writeFile(at(binding, 'stopped'), '')
  },
  async destroy({ binding }: Bound) {
    const doomed = `${root}-${basename(binding)}` // so that it is gone at one stroke
    if (existsSync(at(binding))) await rename(at(binding), doomed)
    if (!existsSync(doomed)) return
    await stopGuest(binding, doomed)
    await run(doomed, 'chmod', '-R', 'u+rwX', '.').catch(() => {}) // rm says so, if that mattered
    await rm(doomed, { recursive: true, force: true })
  },
}

async function answer(line: string) {
  const { id, method, params } = JSON.parse(line) as { id: number; method: string; params: never }
  try {
    const call = Object.hasOwn(methods, method) ? methods[method] : undefined
    if (!call) throw new Refusal('unsupported', `there is no method ${method}`)
    return { id, result: (await call(params)) ?? {} }
  } catch (error) {
    return { id, error: { code: error instanceof Refusal ? error.code : 'failed', message: error instanceof Error ? error.message : String(error) } }
  }
}

// Calls overlap, so each is answered as it ends. Anything else that is printed goes to standard error.
for await (const line of createInterface({ input: process.stdin })) {
  void answer(line).then((reply) => console.log(JSON.stringify(reply)))
}
