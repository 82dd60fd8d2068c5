// The development server: `node server/serve.js dist/legacy.js`. A path's first part says who is signed in.
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { answer } from './api.js'

const READER = { user: 'clerk-1', tenant: 'north', permissions: ['orders:read'] }
const SESSIONS = {
  south: { ...READER, user: 'clerk-2', tenant: 'south' },
  private: { ...READER, do_not_track: true },
  approver: { ...READER, permissions: ['orders:read', 'orders:approve'] },
  manager: { ...READER, permissions: ['orders:*'] },
}

createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://localhost')
  const send = (type, body, status = 200) => response.writeHead(status, { 'Content-Type': type }).end(body)
  if (pathname === '/app.js') return send('text/javascript', readFileSync(process.argv[2]))
  if (pathname === '/analytics') return send('text/plain', '', 204)
  if (pathname.startsWith('/api/')) {
    const { status, json } = answer(request.method, pathname, Object.fromEntries(searchParams), await text(request))
    return send('application/json', JSON.stringify(json), status)
  }
  const session = SESSIONS[pathname.split('/')[1]] ?? READER
  send('text/html', readFileSync('static/index.html', 'utf8').replace('/* session */ null', JSON.stringify(session)))
}).listen(process.env.PORT ?? 8000, '127.0.0.1')
