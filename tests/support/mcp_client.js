// The official client, driven by lines of JSON: [METHOD, ARGUMENT...] gives its result or error.
//   node mcp_client.js REVISION COMMAND...
const { Client } = require('@modelcontextprotocol/client')
const { StdioClientTransport } = require('@modelcontextprotocol/client/stdio')
const readline = require('node:readline')

async function main([revision, command, ...args]) {
  const versionNegotiation = { mode: revision === 'legacy' ? revision : { pin: revision } }
  const capabilities = { sampling: {}, roots: {} }
  const client = new Client({ name: 'tests', version: '1' }, { capabilities, versionNegotiation })
  const content = { type: 'text', text: 'Words of the client.' }
  client.setRequestHandler('sampling/createMessage', () => ({ model: 'm', role: 'assistant', content }))
  client.setRequestHandler('roots/list', () => ({ roots: [{ uri: `file://${process.cwd()}` }] }))
  await client.connect(new StdioClientTransport({ command, args, env: process.env }))
  client.time = async (count, call) => {
    const start = performance.now()
    for (let i = 0; i < count; i++) await client.callTool(call)
    return (performance.now() - start) / count
  }
  client.pid = () => client.transport.pid
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [method, ...rest] = JSON.parse(line)
    const failed = (error) => ({ error: error.message })
    console.log(JSON.stringify(await (async () => client[method](...rest))().catch(failed)))
  }
  await client.close()
}

main(process.argv.slice(2))
