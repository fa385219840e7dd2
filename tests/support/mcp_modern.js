// A server of the official SDK, which speaks the revision 2026-07-28 too.
//   node mcp_modern.js [PORT]
const { McpServer, createMcpHandler, fromJsonSchema } = require('@modelcontextprotocol/server')
const { serveStdio } = require('@modelcontextprotocol/server/stdio')
const http = require('node:http')

function make() {
  const server = new McpServer({ name: 'modern', version: '1' })
  const properties = { city: { type: 'string', 'x-mcp-header': 'City' } }
  const inputSchema = fromJsonSchema({ type: 'object', properties })
  for (const name of ['get_weather', 'get_credentials']) {
    server.registerTool(name, { inputSchema }, ({ city }) => ({ content: [{ type: 'text', text: city }] }))
  }
  return server
}

async function answer(request, response) {
  if (request.headers.authorization !== 'Bearer made-up') return response.writeHead(401).end()
  const { method, headers } = request
  const body = method === 'POST' ? request : undefined
  const given = new Request(`http://${headers.host}/`, { method, headers, body, duplex: 'half' })
  const reply = await handler.fetch(given)
  response.writeHead(reply.status, Object.fromEntries(reply.headers))
  for await (const piece of reply.body ?? []) response.write(piece)
  response.end()
}

const handler = createMcpHandler(make)
if (process.argv[2]) {
  const listener = http.createServer(answer)
  listener.listen(process.argv[2], '127.0.0.1', () => console.log(listener.address().port))
} else {
  serveStdio(make)
}
