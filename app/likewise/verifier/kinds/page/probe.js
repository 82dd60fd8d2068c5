// Runs in each document before the page's own scripts. Time passes only when the harness says so, and chance is seeded.
// Playwright's own clock cannot be set back without a new browser context, which would double the cost of a case.
(start) => {
  if (location.hostname !== 'localhost') return
  const KEY = 'likewise'
  const FRAME_MS = 16
  const MOST_TIMERS = 5000
  const nextFrame = window.requestAnimationFrame.bind(window)

  // A document that follows another in one case takes over its time.
  let { now, seed } = JSON.parse(sessionStorage.getItem(KEY)) ?? { now: start, seed: 0 }
  if (window === top) {
    sessionStorage.removeItem(KEY)
    addEventListener('pagehide', () => sessionStorage.setItem(KEY, JSON.stringify({ now, seed })))
  }
  const opened = now

  const RealDate = Date
  window.Date = new Proxy(RealDate, {
    construct: (target, parts, kind) => Reflect.construct(target, parts.length ? parts : [now], kind),
    apply: () => new RealDate(now).toString(),
  })
  RealDate.now = () => now
  RealDate.prototype.constructor = window.Date
  performance.now = () => now - opened
  const { get: formatOf } = Object.getOwnPropertyDescriptor(Intl.DateTimeFormat.prototype, 'format')
  Object.defineProperty(Intl.DateTimeFormat.prototype, 'format', {
    get() {
      return (date = now) => formatOf.call(this)(date)
    },
  })
  if (window.Temporal) {
    const here = (zone = 'UTC') => Temporal.Now.instant().toZonedDateTimeISO(zone)
    Object.assign(Temporal.Now, {
      instant: () => Temporal.Instant.fromEpochMilliseconds(now),
      zonedDateTimeISO: here,
      plainDateTimeISO: (zone) => here(zone).toPlainDateTime(),
      plainDateISO: (zone) => here(zone).toPlainDate(),
      plainTimeISO: (zone) => here(zone).toPlainTime(),
    })
  }

  // Each moment has a sequence of its own, so the numbers that a framework draws as it loads shift no later ones.
  let drawnAt, draws
  function random() {
    draws = drawnAt === now ? draws + 1 : 1
    drawnAt = now
    let bits = Math.imul(now - start, 0x9e3779b1) + Math.imul(draws, 0x85ebca77) + Math.imul(seed + 1, 0xc2b2ae3d)
    bits = Math.imul(bits ^ (bits >>> 16), 0x7feb352d)
    bits = Math.imul(bits ^ (bits >>> 15), 0x846ca68b)
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32
  }
  Math.random = random
  crypto.getRandomValues = (array) => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength)
    bytes.forEach((_, at) => (bytes[at] = random() * 256))
    return array
  }
  const digit = (mark) => Math.floor(mark === 'x' ? random() * 16 : 8 + random() * 4).toString(16)
  crypto.randomUUID = () => 'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, digit)

  // Timers keep a time of their own, which lacks the millisecond that each action takes.
  const timers = new Map()
  let elapsed = 0
  let lastId = 0
  let depth = 0
  function schedule(callback, delay, parts, repeats) {
    // As in any browser, timers that set timers are slowed down.
    const ms = Math.max(Math.trunc(delay) || 0, depth > 5 || repeats ? 4 : 0)
    const run = typeof callback === 'function' ? () => callback.apply(window, parts) : () => (0, eval)(callback)
    timers.set(++lastId, { id: lastId, run, due: elapsed + ms, every: repeats && ms, depth: depth + 1 })
    return lastId
  }
  if (window === top) {
    const idle = { didTimeout: false, timeRemaining: () => FRAME_MS }
    window.setTimeout = (callback, delay, ...parts) => schedule(callback, delay, parts, false)
    window.setInterval = (callback, delay, ...parts) => schedule(callback, delay, parts, true)
    window.requestAnimationFrame = (callback) => schedule(() => callback(performance.now()), FRAME_MS, [], false)
    window.requestIdleCallback = (callback) => schedule(callback, FRAME_MS, [idle], false)
    for (const name of ['clearTimeout', 'clearInterval', 'cancelAnimationFrame', 'cancelIdleCallback']) {
      window[name] = (id) => void timers.delete(Number(id))
    }
  }

  let changes = 0
  let sent = 0
  let reading = 0
  new MutationObserver(() => changes++).observe(document, { subtree: true, childList: true, attributes: true, characterData: true })
  function watch(owner, name, notice) {
    owner[name] = new Proxy(owner[name], { apply: (...call) => notice(Reflect.apply(...call)) })
  }
  const countSent = (result) => (sent++, result)
  watch(window, 'fetch', countSent)
  watch(XMLHttpRequest.prototype, 'send', countSent)
  for (const name of ['json', 'text', 'blob', 'arrayBuffer', 'formData']) {
    watch(Response.prototype, name, (promise) => (reading++, promise.finally(() => (reading--, changes++))))
  }

  // A message lets the page's own queued work run first, as React's does.
  const channel = new MessageChannel()
  const turn = () =>
    new Promise((resume) => {
      channel.port1.onmessage = resume
      channel.port2.postMessage(null)
    })

  async function fire(timer) {
    timers.delete(timer.id)
    if (timer.every) timers.set(timer.id, { ...timer, due: timer.due + timer.every })
    depth = timer.depth
    try {
      timer.run()
    } catch (error) {
      reportError(error)
    }
    await turn()
    await turn()
    depth = 0
  }

  // Whether a whole frame has gone by in which nothing happened.
  async function rests() {
    const before = changes + sent
    for (const animation of document.getAnimations()) {
      if (animation.playState === 'running' && animation.effect.getComputedTiming().endTime < Infinity) animation.finish()
    }
    await new Promise(nextFrame)
    await turn()
    await turn()
    return before === changes + sent && !reading && document.readyState === 'complete'
  }

  function moveTo(moment) {
    now += moment - elapsed
    elapsed = moment
  }

  // Returns how much of `ms` is left, and whether a timer ran. It stops at one that sends a request, so that the
  // answer always comes before the next timer.
  async function pass(ms) {
    const end = elapsed + ms
    const sentBefore = sent
    let fired = 0
    while (sent === sentBefore) {
      const [timer] = [...timers.values()].filter(({ due }) => due <= end).sort((a, b) => a.due - b.due || a.id - b.id)
      if (!timer || fired === MOST_TIMERS) {
        moveTo(end)
        break
      }
      moveTo(Math.max(timer.due, elapsed))
      fired++
      await fire(timer)
    }
    return [end - elapsed, fired > 0]
  }

  // Vue ignores an event that is no later than its listener, and ids are often made of the time.
  const tick = () => void now++

  function restart(nextSeed) {
    sessionStorage.clear()
    window.name = ''
    now = start
    seed = nextSeed
  }

  Object.defineProperty(window, '__likewise', { value: { rests, pass, tick, restart } })
}
