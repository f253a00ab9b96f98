// Import this first: it keeps the frameworks from sending traces, whatever the shell has set.
for (const prefix of ["LANGSMITH", "LANGCHAIN"]) {
  process.env[`${prefix}_TRACING`] = "";
  process.env[`${prefix}_TRACING_V2`] = "";
}
process.env.OPENAI_AGENTS_DISABLE_TRACING = "1";
