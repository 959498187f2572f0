// Drives an official TypeScript client. Reads one JSON line of settings, then one tool call a line,
// and prints one JSON line for each.
const readline = require("node:readline");

function load(name) {
  if (name === "client") {
    return { ...require("@modelcontextprotocol/client"), ...require("@modelcontextprotocol/client/stdio") };
  }
  const parts = ["index", "stdio", "streamableHttp"];
  return Object.assign({}, ...parts.map((part) => require(`@modelcontextprotocol/sdk/client/${part}.js`)));
}

async function connect({ package: name, mode, url, token, command }) {
  const sdk = load(name);
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  const transport = url
    ? new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit })
    : new sdk.StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env });

  // The older package tells only its transport which version was agreed.
  let version;
  const setVersion = transport.setProtocolVersion?.bind(transport);
  transport.setProtocolVersion = (agreed) => {
    version = agreed;
    setVersion?.(agreed);
  };

  const client = new sdk.Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(transport);
  const { tools } = await client.listTools();
  version = client.getNegotiatedProtocolVersion?.() ?? version;
  console.log(JSON.stringify({ version, tools: tools.map((tool) => tool.name) }));
  return client;
}

async function main() {
  let client;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    if (client) {
      const failure = (error) => ({ error: error.code, message: error.message });
      console.log(JSON.stringify(await client.callTool(JSON.parse(line)).catch(failure)));
    } else {
      client = await connect(JSON.parse(line));
    }
  }
  await client.close();
}

main();
