// The tests share the examples' pinned packages.
import { createRequire } from "node:module";

export const load = createRequire(new URL("../../examples/stacks/", import.meta.url));
