// One POST through axios-retry:  axios_agent.mjs default|any
import axios from "axios";
import axiosRetry from "axios-retry";

const settings = { default: {}, any: { retryCondition: () => true, shouldResetTimeout: true } };

const client = axios.create({ baseURL: process.env.RETRYTRAP_URL, timeout: 1000 });
axiosRetry(client, settings[process.argv[2]]);
await client.post("/notes", { text: "Water the plants" });
