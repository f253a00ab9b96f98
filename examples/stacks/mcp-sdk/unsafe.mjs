// After any failure it reconnects and calls again. The first call may have worked.
import { call } from "./call.mjs";

const file = () => call("create_issue", { title: "Fix race" });

console.log(await file().catch(file));
