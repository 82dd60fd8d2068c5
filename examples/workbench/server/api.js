// A stand-in for the order API, with 34 invented orders in memory.
const CUSTOMERS = ['Acme Tools', 'Birch & Sons', '北山茶行', null, 'Acme Foods', '<b>Bold</b> Ltd', 'Delta Marine']
const STATUSES = ['pending', 'pending', 'approved', 'pending', 'rejected']
const CENTS = [12950, 500000, 8400, 500001, 0, -2500, 123456, 99, 74000]
const MINUTES_OLD = [59, 60, 200, 1439, 1440, 2879, 2880]

const orders = Array.from({ length: 34 }, (_, n) => ({
  id: `SO-${1001 + n}`,
  customer: CUSTOMERS[n % CUSTOMERS.length],
  status: STATUSES[n % STATUSES.length],
  cents: CENTS[n % CENTS.length],
  entered_by: n % 6 === 5 ? 'clerk-1' : 'clerk-2',
  placed_at: new Date(Date.now() - 60000 * (MINUTES_OLD[n] ?? n * 700)).toISOString(),
}))

function list({ q = '', status, page, size }) {
  const found = orders.filter(
    (order) => (order.customer ?? '').toLowerCase().includes(q.toLowerCase()) && (!status || order.status === status),
  )
  return { items: found.slice((page - 1) * size, page * size), total: found.length }
}

function approve(ids) {
  const chosen = orders.filter((order) => ids.includes(order.id) && order.status === 'pending')
  for (const order of chosen) order.status = 'approved'
  return { approved: chosen.length }
}

export function answer(method, path, query, body) {
  if (method === 'GET' && path === '/api/orders') return { json: list(query) }
  if (method === 'POST' && path === '/api/orders/approve') return { json: approve(JSON.parse(body).ids) }
  return { status: 404, json: {} }
}
