// record_otlp.mjs URL POLICY:FAULT...: runs each with the OpenTelemetry SDK, and exports its spans
// to URL/v1/traces. A last export has a blind retry with HTTP client spans and no tool spans.
import { SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { registerInstrumentations } from "@opentelemetry/instrumentation";
import { UndiciInstrumentation } from "@opentelemetry/instrumentation-undici";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

import { pay } from "./agent.mjs";

const [url, ...scenarios] = process.argv.slice(2);
const provider = new NodeTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ url: `${url}/v1/traces` }))],
});
provider.register();
registerInstrumentations({
  instrumentations: [
    new UndiciInstrumentation({ headersToSpanAttributes: { requestHeaders: ["idempotency-key"] } }),
  ],
});
const tracer = trace.getTracer("shop-agent");

function tool(name, input, work) {
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.call.arguments": JSON.stringify(input),
  };
  return tracer.startActiveSpan(`execute_tool ${name}`, { attributes }, async (span) => {
    try {
      span.setAttribute("gen_ai.tool.call.result", JSON.stringify(await work()));
    } catch (error) {
      span.recordException(error);
      span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
      throw error;
    } finally {
      span.end();
    }
  });
}

const bare = "blind:gateway:bare";
for (const scenario of [...scenarios, bare]) {
  await tracer.startActiveSpan(`invoke_agent ${scenario}`, async (span) => {
    await pay({ url, scenario }, scenario === bare ? undefined : tool);
    span.end();
  });
  await provider.forceFlush();
}
await provider.shutdown();
