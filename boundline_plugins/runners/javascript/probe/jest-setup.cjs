"use strict";

const globals = require("@jest/globals");

globals.jest.requireActual("./planted.cjs").plant(globals, globals.jest.requireActual("assert"));
