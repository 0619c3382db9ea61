// The first setup file. It runs in jest's sandbox, and reaches out of it to the probe of this run.
"use strict";

const outside = require("vm").runInThisContext("process");
const probe = outside.env.BOUNDLINE_JEST_COVERAGE;

if (probe) {
  const load = outside.getBuiltinModule?.("module").createRequire(probe) ?? outside.mainModule?.require;
  load?.call(outside.mainModule, probe).countUntilTeardown();
}
