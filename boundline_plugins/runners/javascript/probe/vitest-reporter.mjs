import { createRequire } from "node:module";

export default createRequire(import.meta.url)("./vitest.cjs").Reporter;
