// An agent in the GenAI conventions, on the stock SDK and its exporter of chunked OTLP/JSON.
import { SpanKind } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

const { AGENT, MARKER } = process.env;
const provider = new NodeTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
const tracer = provider.getTracer("support");

function inSpan(name, options, work) {
  return tracer.startActiveSpan(name, options, async (span) => {
    await work?.();
    span.end();
  });
}

function operation(name, subject, attributes, work) {
  const all = { "gen_ai.operation.name": name, ...attributes };
  return inSpan(`${name} ${subject}`, { attributes: all }, work);
}

function tool(name, statement) {
  const call = { "gen_ai.tool.name": name, "gen_ai.tool.call.arguments": MARKER };
  const query = { "db.system.name": "sqlite", "db.query.text": statement };
  return operation("execute_tool", name, call, async () => {
    await inSpan("query", { kind: SpanKind.CLIENT, attributes: query });
    await new Promise((resolve) => setTimeout(resolve, 5));
  });
}

await operation("invoke_agent", AGENT, { "gen_ai.agent.name": AGENT }, async () => {
  await operation("chat", "scripted", { "gen_ai.request.model": "scripted" });
  await tool("read_order", `SELECT total FROM orders WHERE status <> '${MARKER}'`);
  await tool("issue_refund", "INSERT INTO refunds SELECT id, total FROM orders WHERE id = 1");
});
await provider.shutdown();
