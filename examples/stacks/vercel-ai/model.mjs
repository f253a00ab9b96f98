import { createOpenAICompatible } from "@ai-sdk/openai-compatible";

const baseURL = process.env.OPENAI_BASE_URL;
if (!baseURL) throw new Error("start this with: retrytrap model repeat -- node ...");

export const model = createOpenAICompatible({ name: "scripted", baseURL })("scripted");
